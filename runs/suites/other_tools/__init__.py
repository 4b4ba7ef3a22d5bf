"""Other tools' files as tables with a suite's columns, and columns that are chosen by a path."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from itertools import chain
from typing import Any

from judges.core.errors import BadInput
from runs.suites.other_tools import data_sets, langfuse, otlp, requests
from runs.suites.other_tools.messages import chat_messages, first_of, snake_case
from runs.suites.other_tools.steps import Step
from runs.suites.other_tools.traces import record_of
from runs.suites.paths import take_columns
from runs.suites.readers import Headers, InputFile, Row, Table
from runs.suites.readers.flat import JSON_CELLS
from runs.suites.readers.values import TOO_DEEP
from runs.suites.spool import Spool

Record = dict[str, Any]
Converter = Callable[[Record], Record]

_DATA_SETS = (
    (data_sets.is_deepeval, data_sets.from_deepeval),
    (data_sets.is_langfuse_item, data_sets.from_langfuse_item),
    (data_sets.is_ragas, data_sets.from_ragas),
    (data_sets.is_old_ragas, data_sets.from_old_ragas),
    (data_sets.is_langsmith, data_sets.from_langsmith),
    (requests.may_hold_a_call, requests.from_call),
    (requests.has_input, requests.from_items),
)


def with_traces_joined(table: Table) -> Table:
    """The table, in which the spans or observations of each trace have become one row."""
    spool = Spool()
    places: list[int] = []

    def read(headers: Headers) -> Iterator[Row]:
        if not places:
            rows = iter(table.read(headers._replace(is_record=_is_record)))
            if (first := next(rows, None)) is None:
                return
            rows = chain([first], rows)
            if not (otlp.is_export(first.cells) or langfuse.are_observations(first.cells)):
                yield from rows
                return
            places.extend([spool.add(row) for row in _traces(rows, table.source)])
        yield from map(spool.at, places)

    return replace(table, read=read)


def converted(table: Table, mapping: Mapping[str, str] | None = None) -> Table:
    """The table with a suite's columns, and one for each header or path that `mapping` chooses."""
    joined, chosen = with_traces_joined(table), mapping or {}
    has_paths = any("." in header for header in chosen.values())

    def read(headers: Headers) -> Iterator[Row]:
        for row in joined.read(headers):
            line, cells = row
            convert = None if JSON_CELLS in cells else _converter(tuple(cells))
            # Most files have only texts under `input`, and should not be slowed.
            if convert is requests.from_items and not requests.has_lists(cells):
                convert = None
            if convert or has_paths:
                with table.source.errors_at(line), malformed_refused():
                    row = Row(line, _converted(cells, convert, chosen))
            yield row

    return replace(table, read=read)


@contextmanager
def malformed_refused() -> Iterator[None]:
    """Turn the errors of reading a record that lacks its tool's form into BadInput."""
    try:
        yield
    except BadInput:
        raise
    except RecursionError:
        raise BadInput(TOO_DEEP) from None
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        cause = f"a record lacks {error}" if isinstance(error, KeyError) else error
        raise BadInput(f"this is not in the form that its tool writes: {cause}.") from None


def _converted(cells: Record, convert: Converter | None, mapping: Mapping[str, str]) -> Record:
    """A chosen column is taken out first, so that it does not serve as another field too."""
    taken, rest = take_columns(cells, mapping.values())
    if convert and (found := convert(rest)) is not rest:
        later, found = take_columns(found, set(mapping.values()) - taken.keys())
        # The converter's choice for a field gives way to the user's.
        made = {name for name in mapping if name in found and found[name] is not rest.get(name)}
        return {name: cell for name, cell in found.items() if name not in made} | later | taken
    return rest | taken if taken.keys() - cells.keys() else cells


@lru_cache(maxsize=256)
def _converter(columns: tuple[str, ...]) -> Converter | None:
    if langfuse.is_trace(columns):
        return langfuse.trace_record
    # Langfuse's expectedOutput is told from DeepEval's expected_output by its spelling.
    names = {snake_case(str(column)) for column in columns} | (
        {"expectedoutput"} if "expectedOutput" in columns else set()
    )
    return next((convert for fits, convert in _DATA_SETS if fits(names)), None)


def _is_record(document: Mapping[Any, Any]) -> bool:
    """Whether a file's only object is another tool's record, and so no table of columns."""
    record = dict(document)
    turns = first_of(record, "messages", "input")
    return (
        isinstance(record.get("inputs"), dict)
        or (isinstance(turns, list) and bool(chat_messages(turns[:1])))
        or _converter(tuple(record)) in (data_sets.from_langfuse_item, langfuse.trace_record)
        or otlp.is_export(record)
        or langfuse.are_observations(record)
        or requests.is_call(record)
    )


def _traces(rows: Iterable[Row], source: InputFile) -> Iterator[Row]:
    """A trace's steps may be anywhere in the file, so they wait on disk until it has been read."""
    spool = Spool()
    traces: dict[str, tuple[int, list[int]]] = {}
    for line, cells in rows:
        with source.errors_at(line), malformed_refused():
            for step in _steps(cells):
                traces.setdefault(step.trace, (line, []))[1].append(spool.add(step))
    if not traces:
        raise source.refusal("it holds no spans.")
    for line, places in traces.values():
        with source.errors_at(line), malformed_refused():
            record = record_of(map(spool.at, places))
        yield Row(line, record)


def _steps(record: Record) -> Iterator[Step]:
    if langfuse.are_observations(record):
        return langfuse.steps_in(record)
    if not otlp.is_export(record):
        raise BadInput("this record holds no spans, unlike the first.")
    return otlp.steps_in(record)
