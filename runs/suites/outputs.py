"""Ready-made outputs, each matched to its case or else refused: none is ever shifted."""

from collections.abc import Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from judges.core.errors import BadInput
from runs.suites.cases import case_key
from runs.suites.columns import ALIASES, FALLBACKS, HEADERS
from runs.suites.models import SuiteVersion
from runs.suites.readers import SUFFIXES, Row, Source, Table, read_table
from runs.suites.readers.values import as_plain, as_text, column_key
from runs.suites.store import drafts_of

LINE_SUFFIXES = (".txt", ".sql")

_BIRD_MARK = "\t----- bird -----\t"
_USE_IDS = "A table with the columns id and output needs no order."
# Where no column is named as an output, these can mean nothing else in a file of outputs.
_LAST_RESORTS = ("answer", "completion", "sql", "query")


class _Slot(NamedTuple):
    pk: int
    key: str
    database: str


def read_outputs(path: str | Path, version: SuiteVersion) -> dict[int, str]:
    """The file's outputs by the primary key of their case. A table may leave cases out."""
    source = Source.at(path)
    if source.suffix in LINE_SUFFIXES:
        return _by_line(source, _slots(version))
    if source.suffix not in SUFFIXES:
        endings = ", ".join(SUFFIXES + LINE_SUFFIXES)
        raise source.refusal(f"its name must end in one of {endings}.")
    return match_outputs(read_table(path, HEADERS.union(_LAST_RESORTS)), version)


def match_outputs(table: Table, version: SuiteVersion) -> dict[int, str]:
    """As `read_outputs`, for a table that is already open."""
    slots = _slots(version)
    rows = iter(table)
    head = list(islice(rows, 2))
    if len(head) == 1 and not _find(head[0].cells, "output", *_LAST_RESORTS):
        outputs = _from_mapping(table.source, head[0], slots)
    elif _find(head[0].cells, "id"):
        outputs = _by_id(Table(table.source, chain(head, rows)), slots)
    else:
        outputs = _by_row(Table(table.source, chain(head, rows)), slots, version)
    if absent := [slot.key for slot in slots if slot.pk not in outputs]:
        count = f"{len(absent):,} of the suite's {len(slots):,} cases"
        table.source.note(f"there is no output for {count}, such as {absent[0]!r}.")
    return outputs


def _slots(version: SuiteVersion) -> list[_Slot]:
    return [_Slot(*row) for row in version.ordered_cases().values_list("pk", "key", "database")]


def _by_line(source: Source, slots: Sequence[_Slot]) -> dict[int, str]:
    with source.open_text() as file:
        lines = [line.removesuffix("\n") for line in file]
    held = len(lines)
    while lines and not lines[-1].strip():
        lines.pop()
    if len(lines) != len(slots):
        blank = next((number for number, line in enumerate(lines, 1) if not line.strip()), 0)
        hint = f"Line {blank} is blank, which counts as an empty output. " if blank else ""
        if len(lines) < min(held, len(slots)):
            hint = "Blank lines at the end are not counted: any line could be the lost one. "
        raise source.refusal(
            f"it has {len(lines):,} lines but the suite has {len(slots):,} cases, so they cannot "
            f"be matched by position. {hint}{_USE_IDS}"
        )
    outputs = {}
    for number, (slot, line) in enumerate(zip(slots, lines, strict=True), 1):
        # Spider's own files put a tab and the database's name after each query.
        text = line.removesuffix(f"\t{slot.database}") if slot.database else line
        outputs[slot.pk] = _text(text.strip(), source, number)
    return outputs


def _by_id(table: Table, slots: Sequence[_Slot]) -> dict[int, str]:
    cases = {slot.key: slot.pk for slot in slots}
    lines: dict[str, int] = {}
    outputs = {}
    for row in table:
        key = case_key(_text(row.cells.get(_find(row.cells, "id")), table.source, row.line))
        if key not in cases:
            raise table.source.refusal(_unknown(key, slots), row.line)
        if key in lines:
            raise table.source.repeated(key, lines[key], row.line)
        lines[key] = row.line
        if (output := _output(row, table.source)) is not None:
            outputs[cases[key]] = output
    return outputs


def _by_row(table: Table, slots: Sequence[_Slot], version: SuiteVersion) -> dict[int, str]:
    """Rows with no id are in the suite's order, which their questions must bear out."""
    inputs = (draft.input for draft in drafts_of(version))
    outputs = {}
    count = 0
    for count, row in enumerate(table, 1):
        output = _output(row, table.source)
        if count > len(slots):
            continue
        question = row.cells.get(_find(row.cells, "input"))
        if (
            (asked := next(inputs))
            and isinstance(question, str)
            and question.split() != asked.split()
        ):
            cause = f"this row's question is not that of the suite's case {count}. {_USE_IDS}"
            raise table.source.refusal(cause, row.line)
        if output is not None:
            outputs[slots[count - 1].pk] = output
    if count != len(slots):
        raise table.source.refusal(
            f"it has {count:,} rows and no id column, but the suite has {len(slots):,} cases, so "
            f"they cannot be matched by position. {_USE_IDS}"
        )
    return outputs


def _from_mapping(source: Source, row: Row, slots: Sequence[_Slot]) -> dict[int, str]:
    """One object of outputs. Its keys are positions from 0 if all are numbers, or else ids."""
    if all(str(key).isdecimal() for key in row.cells):
        if "0" not in row.cells and not any(_BIRD_MARK in str(text) for text in row.cells.values()):
            raise source.refusal(f"its keys could be ids or positions from 0. {_USE_IDS}")
        named = {str(place): slot for place, slot in enumerate(slots)}
    else:
        named = {slot.key: slot for slot in slots}
        if not named.keys() & row.cells.keys():
            raise _no_output_column(row, source)
    outputs = {}
    for key, value in row.cells.items():
        if (slot := named.get(key)) is None:
            first, *_, last = [*named, *named]
            raise source.refusal(f"the key {key!r} is not among the suite's, {first} to {last}.")
        output, _, database = _text(value, source, None).partition(_BIRD_MARK)
        if database.strip() and slot.database and database.strip() != slot.database:
            raise source.refusal(
                f"the output under {key!r} is for the database {database.strip()}, but that case "
                f"is on {slot.database}. The file was made for another suite, or another order."
            )
        if value is not None:
            outputs[slot.pk] = output
    return outputs


def _find(cells: dict[str, Any], field: str, *last_resorts: str) -> str:
    if field in cells:
        return field
    columns = {column_key(str(column)): column for column in cells}
    names = (field, *ALIASES[field], *FALLBACKS.get(field, ()), *last_resorts)
    return next((columns[name] for name in names if name in columns), "")


def _output(row: Row, source: Source) -> str | None:
    # Beside a question, an `answer` is the expected one: scoring it would pass every case.
    last_resorts = () if _find(row.cells, "input") else _LAST_RESORTS
    if not (column := _find(row.cells, "output", *last_resorts)):
        raise _no_output_column(row, source)
    if column_key(column) != "output":
        others = {name: cell for name, cell in row.cells.items() if name != column}
        if other := _find(others, "output"):
            cause = f"both {column!r} and {other!r} could be the output. Name one of them output."
            raise source.refusal(cause, row.line)
    cell = row.cells[column]
    text = _text(cell, source, row.line)
    return None if as_plain(cell) is None else text


def _text(cell: Any, source: Source, line: int | None) -> str:
    try:
        return as_text(cell)
    except BadInput as error:
        raise source.refusal(str(error), line) from None


def _no_output_column(row: Row, source: Source) -> BadInput:
    found = ", ".join(as_text(column)[:40] for column in list(row.cells)[:20])
    return source.refusal(f"there is no output column among {found}.", row.line)


def _unknown(key: str, slots: Sequence[_Slot]) -> str:
    if not key:
        return "the id is empty."
    examples = ", ".join(repr(slot.key) for slot in slots[:3])
    return f"the suite has no case with the id {key[:200]!r}. Its ids start {examples}."
