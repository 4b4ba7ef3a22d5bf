"""From the rows of a table to checked cases."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from judges.core.conversation import asking, awaits_reply
from judges.core.digest import digest
from judges.core.errors import BadInput
from judges.core.expected import tool_calls
from judges.core.output import DETAILS, Output, conversation_in
from judges.core.recorded import is_frame
from runs.suites import limits
from runs.suites.alternatives import looks_like_gold
from runs.suites.columns import GOLD_SQL, HEADERS, headers_of, match_columns, missing_column
from runs.suites.expected_rows import (
    EXPECTED_ROWS,
    from_json,
    holds_rows,
    results_in,
    with_results,
)
from runs.suites.fields import (
    context_in,
    database_in,
    expected_in,
    messages_in,
    metadata_in,
    transcript,
    within_cell_limit,
    within_name_limit,
)
from runs.suites.other_tools import converted
from runs.suites.other_tools.payloads import reply_fields
from runs.suites.readers import INDEX, Headers, InputFile, Table, read_table
from runs.suites.readers.flat import JSON_CELLS
from runs.suites.readers.values import as_plain, as_text, case_key, column_key, is_blank
from runs.suites.result_files import NO_FILES, NamedFiles, names_a_file

_LISTED = re.compile(r"""\[\s*["'].*["']\s*\]""", re.DOTALL)
_EARLIER_INDEX = re.compile(r"unnamed:_0(\.[0-9]+)?")
# promptfoo's JSON Lines and JSON, and Inspect's JSON.
_RESULTS_KEYS = ({"testCase", "success"}, {"evalId", "results"}, {"eval", "samples"})
_NO_QUESTIONS = (
    "none of its records has a question. If they are traces, have the application record its "
    "messages. Otherwise choose the column (in a command, with --column input=PATH)."
)


class _NoQuestion(BadInput):
    """The row has no column for the input, or nothing in it."""


@dataclass(slots=True)
class _Unasked:
    """A file's rows with no question. Only a later row may show that the file is a log."""

    source: InputFile
    is_log: bool
    count: int = 0
    cause: str = "there are no rows."
    line: int | None = None

    def add(self, cause: str, line: int) -> None:
        if not self.count:
            self.cause, self.line = cause, line
        self.count += 1

    def refuse_unless_log(self) -> None:
        if self.count and not self.is_log:
            raise self.source.refusal(self.cause, self.line)

    def report(self, cases: int, found_columns: bool) -> None:
        """Note how many were passed over, or refuse a file that gave no case."""
        if not cases and self.is_log and found_columns:
            raise self.source.refusal(_NO_QUESTIONS)
        if not cases:
            raise self.source.refusal(self.cause, self.line)
        if self.count:
            has, was = ("has", "was") if self.count == 1 else ("have", "were")
            self.source.note(
                f"{self.count:,} of its {cases + self.count:,} records {has} no question, and "
                f"{was} passed over. The first is on {self.source.unit} {self.line}."
            )


@dataclass(slots=True)
class Draft:
    """A case before it is stored. `output` is its text, or None where the file gives none."""

    key: str
    input: str
    expected: Any = None
    output: str | None = None
    database: str = ""
    context: str = ""
    messages: list[dict[str, str]] | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    output_details: dict[str, Any] | None = None

    @property
    def stamp(self) -> str:
        """Changes when any field does."""
        return digest(self.as_record())

    def as_record(self) -> dict[str, Any]:
        """The case as a file gives it."""
        return {
            "id": self.key,
            "input": self.messages or self.input,
            "expected": self.expected,
            "output": self.output,
            "database": self.database,
            "context": self.context,
            "metadata": self.metadata,
            **((self.output is not None and self.output_details) or {}),
        }


def open_cases(path: str | Path, mapping: Mapping[str, str] | None = None) -> Table:
    return converted(open_records(path, mapping), mapping)


def open_records(path: str | Path, mapping: Mapping[str, str] | None = None) -> Table:
    """A file of cases as it is written, before another tool's columns are converted."""
    return read_table(path, _headers(mapping or {}), streamed=True)


def holds_queries(table: Table, mapping: Mapping[str, str] | None = None) -> bool:
    """Whether the header of the expected answers says that they are SQL."""
    mapping = mapping or {}
    line, cells = next(iter(table.expecting(_headers(mapping))))
    with table.source.errors_at(line):
        column = match_columns(cells, mapping, sql=True).get("expected", "")
    name = column_key(column)
    is_named = name in (*GOLD_SQL, "sql", "query")
    return is_named and (name.endswith("_sql") or looks_like_gold(cells[column]))


def holds_results(table: Table, mapping: Mapping[str, str] | None, files: NamedFiles) -> bool:
    """Whether its first case has recorded rows, or every expected answer names a file of them."""
    table = table.expecting(_headers(mapping or {}))
    line, cells = next(iter(table))
    with table.source.errors_at(line):
        column = match_columns(cells, mapping or {}, sql=True).get("expected", "")
    if any(
        holds_rows(cells[n]) for n in cells if column_key(str(n)) in (EXPECTED_ROWS, "output_rows")
    ):
        return True
    if not files.has(cells.get(column)):
        return False
    answers = (row.cells.get(column) for row in table)
    return all(is_blank(cell) or names_a_file(cell) or looks_like_gold(cell) for cell in answers)


def read_cases(
    table: Table,
    mapping: Mapping[str, str] | None = None,
    *,
    sql: bool = False,
    files: NamedFiles = NO_FILES,
) -> Iterator[Draft]:
    """Each row as a case. An error names the file, the line and the cause.

    In a log, which has conversations or traces or whose input is chosen by a path, a row with no
    question is counted and passed over.
    """
    mapping = mapping or {}
    unasked = _Unasked(table.source, is_log="." in mapping.get("input", ""))
    layouts: dict[tuple[str, ...], dict[str, str]] = {}
    lines: dict[str, int] = {}
    listed = has_lists = False
    table = table.expecting(_headers(mapping))
    index_is_id = cache(lambda: _index_is_id(table))
    for line, cells in table:
        index = None if INDEX in mapping.values() else cells.pop(INDEX, None)
        if index is not None and all(map(is_blank, cells.values())):
            continue
        try:
            if (layout := layouts.get(columns := tuple(cells))) is None:
                layout = layouts[columns] = _layout(cells, mapping, sql)
            unasked.is_log |= "messages" in layout
            draft = _draft(len(lines) + unasked.count + 1, cells, layout, sql, files)
            label = "" if index is None else case_key(index)
        except _NoQuestion as error:
            unasked.add(str(error), line)
            if lines:
                unasked.refuse_unless_log()
            continue
        except BadInput as error:
            raise table.source.refusal(str(error), line) from None
        unasked.refuse_unless_log()
        if draft.output and table.shortened:
            shortened = (layout.get(name) in table.shortened for name in ("output", "expected"))
            draft.output = spelled_as_expected(draft.output, draft.expected, *shortened)
        if label and "id" not in (*layout, *mapping) and index_is_id():
            draft.key = label
        elif label and not label.isdecimal():
            draft.metadata.setdefault("index", label)
        if draft.key in lines:
            raise table.source.repeated(draft.key, lines[draft.key], line)
        lines[draft.key] = line
        listed = listed or bool(isinstance(draft.expected, str) and _LISTED.match(draft.expected))
        has_lists = has_lists or isinstance(draft.expected, list)
        yield draft
    unasked.report(cases=len(lines), found_columns=bool(layouts))
    for name, header in mapping.items():
        if header and not any(name in layout for layout in layouts.values()):
            raise table.source.refusal(f"there is no column {header!r} to take the {name} from.")
    if listed and not has_lists and table.source.suffix in (".csv", ".tsv", ".xlsx"):
        table.source.note(
            "an expected answer looks like a list, but was read as text. For a list of accepted "
            f"answers, add a column {JSON_CELLS} that holds the name of that column."
        )


def case_from(record: Mapping[str, Any], *, sql: bool, number: int = 1) -> Draft:
    """One record as a case. `number` is its id if it has none."""
    try:
        return _draft(number, dict(record), _layout(record, {}, sql), sql, NO_FILES)
    except BadInput as error:
        raise BadInput(f"The case cannot be saved: {error}") from None


def output_of(
    fields: Mapping[str, Any], files: NamedFiles = NO_FILES, *, sql: bool = False
) -> Output | None:
    """The output in a row's cells, by field. Every suite, file and request takes outputs here."""
    cell = fields.get("output")
    details = {name: fields[name] for name in DETAILS if name in fields}
    if isinstance(cell, Output):
        details |= cell.details
        cell = cell.text
    elif is_frame(cell) or (sql and files.folder and names_a_file(cell, bare=True)):
        details["output_rows"], cell = cell, None
    elif isinstance(cell, Mapping) and (reply := reply_fields(as_plain(cell))):
        if (cell := reply.pop("output")) is None:
            return None
        details = reply | details
    text = None if as_plain(cell) is None else as_text(cell)
    rows = details.pop("output_rows", None)
    details = within_cell_limit(as_plain(details)) if details else details
    if holds_rows(rows):
        details["output_rows"] = files.result(from_json(rows))
    return Output.found(text, details)


def spelled_as_expected(
    output: str, expected: Any, output_shortened: bool, expected_shortened: bool
) -> str:
    """The output, or the expected answer where the two differ only as one's 4.0 was read as 4."""
    accepted = expected if isinstance(expected, list) else [expected]
    if output_shortened and output not in accepted and f"{output}.0" in accepted:
        return f"{output}.0"
    return expected if expected_shortened and expected and output == f"{expected}.0" else output


def input_of(fields: Mapping[str, Any]) -> Any:
    """A row's own input or, if it has none, the turns of its conversation that ask."""
    own = fields.get("input")
    if "messages" in fields and is_blank(own):
        return asking(conversation_in(as_plain(fields["messages"]))) or own
    return own


def _headers(mapping: Mapping[str, str]) -> Headers:
    chosen = {field: column_key(header) for field, header in mapping.items() if header}
    main = (chosen["input"],) if "input" in chosen else (*headers_of("input"), "query", "messages")
    return Headers(HEADERS.union(chosen.values()), main)


def _index_is_id(table: Table) -> bool:
    """Whether a data frame's index names its rows, and does more than count them from 0."""
    with suppress(BadInput):
        labels = [case_key(row.cells.get(INDEX)) for row in table]
        counts = all(label == str(place) for place, label in enumerate(labels))
        fit = all(0 < len(label) <= limits.NAME_CHARACTERS for label in labels)
        return fit and not counts and len(set(labels)) == len(labels)
    return False


def _layout(cells: Mapping[str, Any], mapping: Mapping[str, str], sql: bool) -> dict[str, str]:
    if len(cells) > limits.COLUMNS:
        raise BadInput(f"there are more than {limits.COLUMNS:,} columns.")
    if any(cells.keys() >= keys for keys in _RESULTS_KEYS):
        raise BadInput(
            "these are another tool's results, not cases. To make runs of them, upload the file "
            "on the New run page, or give it to `evalsite import` on the server."
        )
    layout = match_columns(cells, mapping, sql=sql)
    if "input" not in layout and ("messages" not in layout or mapping.get("input")):
        advice = (
            "Name the column of questions input, or choose it "
            "(in a command, with --column input=HEADER)."
        )
        if "custom_id" in cells and not mapping:
            advice = "A batch's output holds no questions: give it as the outputs of a suite."
        raise _NoQuestion(str(missing_column(mapping.get("input") or "input", cells, advice)))
    for column in cells.keys() - layout.values():
        # Each time pandas reads and saves a table, its row numbers become one more column.
        if _EARLIER_INDEX.fullmatch(column_key(str(column))) and as_text(cells[column]).isdecimal():
            layout[column] = column
    return layout


def _is_unanswered(given: Mapping[str, Any], output: Output) -> bool:
    """Whether the row's only reply is to an earlier question than its conversation's last."""
    has_own = as_plain(given.get("output")) is not None or not is_blank(given.get("input"))
    return bool(output.messages) and not has_own and awaits_reply(output.messages)


def _draft(
    number: int, cells: dict[str, Any], layout: Mapping[str, str], sql: bool, files: NamedFiles
) -> Draft:
    given = {name: cells[column] for name, column in layout.items()}
    output, asked = output_of(given, files, sql=sql), input_of(given)
    queries = sql or column_key(layout.get("expected", "")) in ("query", "sql")
    expected = expected_in(given.get("expected"), queries, files)
    if output and expected and tool_calls(expected) is None and _is_unanswered(given, output):
        output = None
    # Beside no output, or with another kind of value, the name of a detail is metadata.
    used = output.details if output and as_plain(given.get("output")) is not None else {}
    for name, column in layout.items():
        is_input = name == "messages" and asked is not given.get("input")
        if (
            name not in DETAILS
            or name in used
            or holds_rows(given[name] if name == "output_rows" else None)
            or is_input
            or as_text(given[name]) == "[]"
        ):
            del cells[column]
    messages = messages_in(asked)
    text = transcript(messages) if messages else as_text(asked)
    if (instruction := as_text(given.get("instruction"))).strip() and not messages:
        text = as_text(f"{instruction}\n\n{text}") if text.strip() else instruction
    elif instruction:
        cells[layout["instruction"]] = instruction
    if not text.strip():
        raise _NoQuestion("the input is empty.")
    listed = next((name for name in cells if column_key(str(name)) == EXPECTED_ROWS), None)
    if listed and (results := results_in(cells[listed], files)):
        del cells[listed]
        expected = with_results(expected, results, cells)
    return Draft(
        key=within_name_limit(case_key(given.get("id")), "id") or str(number),
        input=text,
        expected=expected,
        output=output.text if output else None,
        database=database_in(given.get("database")),
        context=context_in(given.get("context")),
        messages=messages,
        metadata=metadata_in(cells),
        output_details=(output and output.details) or None,
    )
