"""Ready-made outputs, each matched to its case or else refused: none is ever shifted."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, cast

import orjson

from judges.core.errors import BadInput
from judges.core.expected import accepted
from judges.core.output import DETAILS, Output
from runs.suites import limits
from runs.suites.alternatives import looks_like_gold, split_statements
from runs.suites.cases import input_of, output_of, spelled_as_expected
from runs.suites.columns import (
    DETAIL_HEADERS,
    HEADERS,
    headers_of,
    match_columns,
    missing_column,
    rival_columns,
)
from runs.suites.expected_rows import name_of
from runs.suites.keys import GOLD, KEY_HEADERS, QUESTION, USE_IDS, CaseKeys, key_cells
from runs.suites.models import SuiteVersion
from runs.suites.order import in_order, of_other_cases
from runs.suites.other_tools import converted
from runs.suites.other_tools.payloads import is_response
from runs.suites.other_tools.traces import TRACE_ID
from runs.suites.questions import question_hashes
from runs.suites.readers import (
    INDEX,
    SUFFIXES,
    Headers,
    InputFile,
    Row,
    Table,
    read_table,
    table_of,
)
from runs.suites.readers.values import as_text, case_key, column_key
from runs.suites.result_files import NO_FILES, SCRIPT_FILES, NamedFiles, is_folder, open_folder
from runs.suites.spool import Spool

LINE_SUFFIXES = (".txt", ".sql")

_BIRD_MARK = "\t----- bird -----\t"
# Where no column is named as an output, these can mean nothing else in a file of outputs.
_LAST_RESORTS = ("answer", "completion", "sql", "query")
_HEADERS = Headers(
    HEADERS.union(_LAST_RESORTS, KEY_HEADERS),
    (*headers_of("output"), *_LAST_RESORTS, "messages", "output_sql", "output_rows"),
    by_id=True,
)
_CHOOSE = "Name one of them output."
_WHOLE = re.compile(r"-?[0-9]+")
_INSIDE_A_QUERY = re.compile(
    r"\s+(?!\s|select\b|with\b)|\s*(?:\)|--|(?:from|where|join|left|inner|on|and|or|group|order"
    r"|having|limit|union)\b)",
    re.IGNORECASE,
)

# Each output, by the primary key of its case.
Outputs = Mapping[int, Output]


class _OnDisk(Mapping[int, Output]):
    """Outputs that are read from a spool as they are needed."""

    def __init__(self, spool: Spool, places: dict[int, int]) -> None:
        self._spool, self._places = spool, places

    def __getitem__(self, case: int) -> Output:
        return cast(Output, self._spool.at(self._places[case]))

    def __iter__(self) -> Iterator[int]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)


def read_outputs(given: Any, version: SuiteVersion, *, uploaded: bool = False) -> Outputs:
    """The outputs in a file, a folder, a list, a dict by id, a Series or a data frame."""
    if is_folder(given):
        return _from_folder(given, version)
    if not isinstance(given, str | Path):
        return match_outputs(table_of(_as_records(given), "outputs"), version, SCRIPT_FILES)
    source = InputFile.at(given)
    if source.suffix in LINE_SUFFIXES:
        return _respelled(_from_text(source, version), version, shortened=False)
    if source.suffix not in SUFFIXES:
        endings = ", ".join(SUFFIXES + LINE_SUFFIXES)
        raise source.refusal(f"its name must end in one of {endings}.")
    files = NO_FILES if uploaded else NamedFiles(source.path.parent)
    return match_outputs(read_table(given, streamed=True), version, files)


def _from_folder(given: str | Path, version: SuiteVersion) -> Outputs:
    """Each case's rows from ID.csv or ID.parquet, and its query from ID.sql."""
    cases = version.ordered_cases().values_list("pk", "key", "metadata")
    names = {pk: name_of(key, metadata) for pk, key, metadata in cases}
    outputs, size = {}, 0
    with open_folder(given) as folder:
        for pk, name in names.items():
            rows = next(iter(folder.results(name)), None)
            if output := Output.found(folder.query(name), {"output_rows": rows}):
                outputs[pk] = output
            if (size := size + len(orjson.dumps(rows))) > limits.EXPANDED_TABLE_BYTES:
                most = limits.megabytes(limits.EXPANDED_TABLE_BYTES)
                raise folder.source.refusal(f"its rows come to more than {most}.")
        folder.report([name for pk, name in names.items() if pk not in outputs], [*names.values()])
    return outputs


def match_outputs(table: Table, version: SuiteVersion, files: NamedFiles = NO_FILES) -> Outputs:
    """A table's outputs. One that has keys may leave cases out."""
    source, keys = table.source, CaseKeys(version, table.source)
    table, spool = converted(table).expecting(_HEADERS), Spool()
    rows = list(_with_fields(table, files, version.is_sql, spool))
    places = (row.cells["output"] for row in rows if row.cells["output"] is not None)
    ids: Sequence[str | None]
    if INDEX in rows[0].cells and any(_BIRD_MARK in spool.at(place).text for place in places):
        ids = _bird_ids(rows, source, version, spool)
    else:
        ids = _ids(rows, source, version, keys)
    cases = dict(version.cases.values_list("key", "pk"))
    lines: dict[str, int] = {}
    outputs = {}
    for key, (line, cells) in zip(ids, rows, strict=True):
        if key is None:
            continue
        if key not in cases:
            raise source.refusal(keys.unknown(key), line)
        if key in lines:
            raise source.repeated(key, lines[key], line)
        lines[key] = line
        if cells["output"] is not None:
            outputs[cases[key]] = cells["output"]
    if absent := [key for key in keys.ids if cases[key] not in outputs]:
        count = f"{len(absent):,} of the suite's {len(cases):,} cases"
        cut = " A reply that failed or was cut short is none." * ("custom_id" in rows[0].cells)
        source.note(f"there is no output for {count}, such as {absent[0]!r}.{cut}")
    found = _OnDisk(spool, outputs)
    rival = _other_text_column(rows)
    is_suspect = rival is not None and _are_golds(found, version)
    column = None
    if table.shortened or is_suspect:
        column = _layout(next(iter(table)).cells, version.is_sql).get("output")
    if is_suspect and column_key(str(column)) in _LAST_RESORTS:
        raise source.refusal(
            f"{column!r} holds the suite's own golds, so the outputs may be {rival!r}. {_CHOOSE}"
        )
    return _respelled(found, version, shortened=column in table.shortened)


def _are_golds(outputs: Outputs, version: SuiteVersion) -> bool:
    golds = version.cases.values_list("pk", "expected").iterator(200)
    return all(outputs[pk].text in accepted(gold) for pk, gold in golds if pk in outputs)


def _other_text_column(rows: Sequence[Row]) -> str | None:
    """A column with no known meaning whose text differs from row to row."""
    for name, first in rows[0].cells.items():
        is_text = isinstance(first, str) and name not in _HEADERS.known | {INDEX, TRACE_ID, GOLD}
        if is_text and any(row.cells.get(name) != first for row in rows):
            return name
    return None


def _ids(
    rows: Sequence[Row], source: InputFile, version: SuiteVersion, keys: CaseKeys
) -> Sequence[str | None]:
    """Each row's case: by its key, by its question if it is a conversation, or by its place."""
    columns = rows[0].cells.keys()
    if columns >= {TRACE_ID, "messages"} and ("id" in columns or columns.isdisjoint(KEY_HEADERS)):
        known, own = set(keys.ids), [case_key(row.cells.get("id")) for row in rows]
        if known.isdisjoint(own):
            return keys.by_question(rows, may_be_in_order=False) or []
        if left := sum(key not in known for key in own):
            source.note(
                f"{left:,} of its {len(rows):,} traces are for no case, and were passed over."
            )
        return [key if key in known else None for key in own]
    is_asked = isinstance(rows[0].cells.get("input"), str)
    found: Sequence[str | None] | None = keys.of(rows, order_is_checked=is_asked)
    if not (found or is_asked) and any(QUESTION in row.cells for row in rows):
        found = keys.by_question(rows, may_be_in_order=True)
    try:
        return found or in_order(rows, source, version, keys)
    except BadInput:
        # Ragas's and DeepEval's records have no id, and need not be in the suite's order.
        has_details = not columns.isdisjoint(("contexts", "tool_calls"))
        if is_asked and has_details and (found := keys.by_own_question(rows)):
            return found
        raise


def _respelled(outputs: Outputs, version: SuiteVersion, *, shortened: bool) -> Outputs:
    """Reading 4.0 as 4, here or in the suite, must not set an output apart from its gold."""
    if shortened or any(output.text.endswith(".0") for output in outputs.values()):
        golds = dict(version.cases.values_list("pk", "expected"))
        given = [gold for gold in golds.values() if gold is not None]
        # A suite does not keep its file's spelling, so any such column may have been shortened.
        has_gap = len(given) < len(golds) and all(_WHOLE.fullmatch(str(gold)) for gold in given)
        spool, places = Spool(), {}
        for pk, output in outputs.items():
            text = spelled_as_expected(output.text, golds[pk], shortened, has_gap)
            places[pk] = spool.add(Output.stored(text, output.details))
        return _OnDisk(spool, places)
    return outputs


def _as_records(given: Any) -> Any:
    """A script's dict is by id, and an object of its that names no column is itself the output."""

    def record(value: Any) -> Mapping[Any, Any]:
        names = {column_key(str(key)) for key in value} if isinstance(value, Mapping) else set()
        is_record = names & {*_HEADERS.main, "id", *KEY_HEADERS} and not is_response(value)
        return value if is_record else {"output": value}

    if isinstance(given, Mapping):
        is_table = any(key in _HEADERS.main and not isinstance(v, str) for key, v in given.items())
        if is_table or given.keys() >= {"id", "output"} or given.keys() >= {"columns", "data"}:
            return given
        return [{**record(value), "id": key} for key, value in given.items()]
    return list(map(record, given)) if isinstance(given, list | tuple | Iterator) else given


def _with_fields(table: Table, files: NamedFiles, sql: bool, spool: Spool) -> Iterator[Row]:
    """Each row with only what could be its key, any question, and the place of its "output"."""
    layouts: dict[tuple[str, ...], dict[str, str]] = {}
    for line, cells in table:
        with table.source.errors_at(line):
            if (layout := layouts.get(columns := tuple(cells))) is None:
                layout = layouts[columns] = _layout(cells, sql)
            fields = {name: cells[column] for name, column in layout.items()}
            if "instruction" in fields:
                parts = fields["instruction"], fields.pop("input", None)
                fields["instruction"] = "\n\n".join(map(as_text, parts))
            output = output_of(fields, files, sql=sql)
            if "messages" in fields and (asked := input_of(fields)):
                fields[QUESTION] = question_hashes(asked)
        fields |= dict.fromkeys(fields.keys() & DETAILS)
        yield Row(line, fields | {"output": None if output is None else spool.add(output)})


def _layout(cells: Mapping[str, Any], sql: bool) -> dict[str, str]:
    """The columns that hold the output, and those that could show which case it is for."""
    columns = {column_key(str(column)): column for column in cells}
    layout = key_cells(columns)
    rest = {name: cells[column] for name, column in columns.items() if name not in layout}
    question = next((name for name in headers_of("input") if name in rest), None)
    if question and question != "instruction":
        layout["input"] = columns[question]
    if question in ("input", "instruction") and "instruction" in rest:
        layout["instruction"] = columns["instruction"]
    matched = match_columns(rest, dict.fromkeys(("input", "expected"), ""), hint=_CHOOSE)
    if "database" in matched:
        layout.setdefault("db_id", columns[matched["database"]])
    others = rest.keys() - (_HEADERS.known - {"query"}) - DETAIL_HEADERS
    # Beside a question, an `answer` is the expected one: scoring it would pass every case.
    if not (question or "output" in matched) and (resort := _last_resort(rest, sql)):
        matched["output"] = resort
    if not matched.keys() & {"output", "output_sql", "output_rows", "tool_calls", "messages"}:
        raise missing_column("output", cells)
    golds = (name for name in headers_of("expected") if name != matched.get("output"))
    if gold := next((name for name in golds if isinstance(rest.get(name), str)), None):
        layout[GOLD] = columns[gold]
    for name in others - {matched.get("output")}:
        if not isinstance(rest[name], list | Mapping):
            layout[name] = columns[name]
    fields = matched.keys() & {"output", *DETAILS}
    return layout | {field: columns[matched[field]] for field in fields}


def _last_resort(cells: Mapping[str, Any], sql: bool) -> str | None:
    """The column of outputs in a file in which none has an output's name."""
    # pandas calls the column of a Series with no name 0.
    if list(cells) == ["0"]:
        return "0"
    names = [name for name in _LAST_RESORTS if name in cells]
    if "query" in names and not (looks_like_gold(cells["query"]) or (sql and len(names) == 1)):
        names.remove("query")
    if len(names) > 1:
        raise rival_columns("output", names[0], names[1], _CHOOSE)
    return next(iter(names), None)


def _bird_ids(
    rows: Sequence[Row], source: InputFile, version: SuiteVersion, spool: Spool
) -> list[str]:
    """BIRD keys its predictions by position, and follows each with its database, which is cut."""
    cases = list(version.ordered_cases().values_list("key", "database"))
    named = {str(place): case for place, case in enumerate(cases)}
    if not case_key(rows[0].cells[INDEX]).isdecimal():
        named = {case[0]: case for case in cases}
    ids = []
    for _, cells in rows:
        if (key := case_key(cells[INDEX])) not in named:
            first, *_, last = [*named, *named]
            raise source.refusal(f"the key {key!r} is not among the suite's, {first} to {last}.")
        case, expected = named[key]
        if cells["output"] is not None:
            output = spool.at(cells["output"])
            query, _, database = output.text.partition(_BIRD_MARK)
            cells["output"] = spool.add(Output.stored(query, output.details))
            if expected and database.strip() not in ("", expected):
                raise source.refusal(
                    f"the output under {key!r} is for the database {database.strip()}, but that "
                    f"case is on {expected}. The file was made for another suite, or another order."
                )
        ids.append(case)
    return ids


def _from_text(source: InputFile, version: SuiteVersion) -> Outputs:
    """One output to a line or, in a .sql file, to a query that ends in a semicolon."""
    cases = list(version.ordered_cases().values_list("pk", "database"))
    with source.open_text(keep_lines=False) as file:
        text = file.read()
    lines = text.removesuffix("\n").split("\n")
    held = len(lines)
    while lines and not lines[-1].strip():
        lines.pop()
    queries = split_statements(text) if source.suffix == ".sql" and ";" in text else []
    is_laid_out = 10 * sum(1 for line in lines if _INSIDE_A_QUERY.match(line)) > len(lines)
    if queries and (is_laid_out or len(queries) == len(cases) != len(lines)):
        if len(queries) != len(cases):
            raise _miscount(source, f"{len(queries):,} queries, counted by `;`,", len(cases))
        lines = queries
    elif len(lines) != len(cases):
        blank = next((number for number, line in enumerate(lines, 1) if not line.strip()), 0)
        hint = f"Line {blank} is blank, which counts as an empty output. " if blank else ""
        if len(lines) < min(held, len(cases)):
            hint = "Blank lines at the end are not counted: any line could be the lost one. "
        raise _miscount(source, f"{len(lines):,} lines", len(cases), hint)
    endings = [line.rpartition("\t")[2].strip() if "\t" in line else "" for line in lines]
    for place in of_other_cases(endings, [database for _, database in cases]):
        cause = f"output {place + 1} is for the database {endings[place]}, but that case is not."
        raise source.refusal(f"{cause} {USE_IDS}")
    outputs = {}
    for number, ((pk, database), line) in enumerate(zip(cases, lines, strict=True), 1):
        # Spider's own files put a tab and the database's name after each query.
        line = line.removesuffix(f"\t{database}") if database else line
        with source.errors_at(number):
            outputs[pk] = Output.stored(as_text(line.strip()))
    return outputs


def _miscount(source: InputFile, held: str, cases: int, hint: str = "") -> Exception:
    return source.refusal(
        f"it has {held} but the suite has {cases:,} cases, so they cannot be matched by position. "
        f"{hint}{USE_IDS}"
    )
