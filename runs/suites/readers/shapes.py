"""Rows from the shapes that a table takes in JSON, YAML and Python: a list of records, a dict of
lists, each orientation of pandas' `to_json`, a data frame, a Series, and bare values."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, groupby, islice
from typing import Any

from judges.core.errors import BadInput
from runs.suites.readers.input_file import INDEX, Headers, InputFile, Item, Row
from runs.suites.readers.values import column_key, is_blank

_WRAPPERS = (
    "cases",
    "data",
    "Data",
    "rows",
    "examples",
    "questions",
    "items",
    "records",
    "traces",
    "testCases",
)
# A file may give one of these for all of its rows.
_SHARED = {"database", "db_id", "db_name", "context", "judge", "trial"}
_SPLIT = {"columns", "index", "data", "name", "index_names", "column_names"}


class _SharedLine(int):
    """A line number that does not tell records apart, so messages add the record's own."""

    record = 0

    def __str__(self) -> str:
        return f"{int(self)} (record {self.record})"


def document_rows(items: Iterable[Item], source: InputFile, headers: Headers) -> Iterator[Row]:
    """The rows of a JSON or YAML file, from its top-level values."""
    items = iter(items)
    head = list(islice(items, 2))
    if head and "messages" in headers.main and _is_message(head[0].value, headers):
        return _conversations(chain(head, items))
    if len(head) == 1 and not head[0].list_number and isinstance(head[0].value, Mapping):
        line = head[0].line
        records = _reshaped(head[0].value, source, headers)
        return _rows((Item(line, record, 1) for record in records), source, headers)
    return _rows(_unwrapped(chain(head, items), source, headers), source, headers)


def _is_message(value: Any, headers: Headers) -> bool:
    is_turn = isinstance(value, Mapping) and value.keys() >= {"role", "content"}
    return is_turn and headers.known.intersection(_keys(value)) <= {"id"}


def _conversations(items: Iterable[Item]) -> Iterator[Row]:
    """A row for each top-level list of chat messages."""
    for _, listed in groupby(items, lambda item: item.list_number):
        lines, messages, _ = zip(*listed, strict=True)
        yield Row(lines[0], {"messages": list(messages)})


def python_rows(value: Any, source: InputFile, headers: Headers) -> Iterator[Row]:
    """The rows of a Python value. pandas, polars and pyarrow are recognised without an import."""
    if _is_pandas(value):
        value = _from_pandas(value, headers)
    elif isinstance(value, Mapping):
        value = _reshaped(value, source, headers)
    elif hasattr(value, "to_dicts"):
        value = value.to_dicts()
    elif hasattr(value, "to_pylist"):
        from runs.suites.readers import parquet

        value = parquet.records(value) if hasattr(value, "schema") else value.to_pylist()
    elif isinstance(value, set | frozenset | bytes) or not isinstance(value, Iterable):
        raise source.refusal(
            f"expected a list, a dict or a data frame, not {type(value).__name__}."
        )
    return _rows((Item(number, item, 1) for number, item in enumerate(value, 1)), source, headers)


def _rows(items: Iterable[Item], source: InputFile, headers: Headers) -> Iterator[Row]:
    """The items are all records, all lists of cells, or all bare values, as the first one is."""
    items = iter(items)
    head = []
    for item in items:
        head.append(item)
        if item.value is not None:
            break
    first = head[-1].value if head else None
    is_bare = bool(headers.main) and not isinstance(first, Mapping) and not _is_column(first)
    is_cells = _is_column(first)
    previous = 0
    for number, (line, value, list_number) in enumerate(chain(head, items), 1):
        if line == previous:
            line = _SharedLine(line)
            line.record = number
        previous = line
        if is_bare and (list_number == 1 or (headers.by_id and not list_number)):
            yield Row(line, {headers.main[0]: value})
        elif is_cells and _is_column(value):
            yield Row(line, {str(place): cell for place, cell in enumerate(value)})
        elif isinstance(value, Mapping):
            if len(value) == 1 or not all(map(is_blank, value.values())):
                yield Row(line, dict(value))
        elif value is not None:
            cause = f"expected a record with named fields, not {str(value)[:40]!r}."
            raise source.refusal(cause, line)


def _unwrapped(items: Iterable[Item], source: InputFile, headers: Headers) -> Iterator[Item]:
    for item in items:
        inner = None
        if isinstance(item.value, dict) and not item.value.keys().isdisjoint(_WRAPPERS):
            with source.errors_at(item.line):
                inner = _wrapped(item.value, headers)
        if inner:
            yield from (item._replace(value=record) for record in inner)
        else:
            yield item


def _wrapped(document: Mapping[Any, Any], headers: Headers) -> Iterable[Any] | None:
    """The records of a file in the shape `{"cases": [...]}`. One with a row's field is a row."""
    lists = [name for name in _WRAPPERS if isinstance(document.get(name), list)]
    if not (lists and headers.known):
        return None
    outer = {name.partition(".")[0] for name in headers.main}.difference(_WRAPPERS)
    if any(k in headers.known or k in outer for k in {*_keys(document)} - {"id", "database"}):
        return None
    if headers.is_record(document):
        return None
    first, *others = [name for name in lists if document[name]] or lists[:1]
    if others and first != "cases":
        raise BadInput(f"both {first!r} and {others[0]!r} could hold the rows. Name one cases.")
    return chain.from_iterable(map(_squad_questions, document[first]))


def _squad_questions(item: Any) -> Iterator[Any]:
    """SQuAD's own files nest questions in paragraphs, and those in articles."""
    paragraphs = item.get("paragraphs") if isinstance(item, Mapping) else None
    if not (paragraphs and _are_records(paragraphs) and all("qas" in p for p in paragraphs)):
        yield item
        return
    for paragraph in paragraphs:
        shared = {"title": item.get("title"), "context": paragraph.get("context")}
        questions = paragraph["qas"]
        yield from (shared | each for each in questions) if _are_records(questions) else [questions]


def _reshaped(document: Mapping[Any, Any], source: InputFile, headers: Headers) -> Iterable[Any]:
    """The records that one mapping stands for, which may be only itself."""
    try:
        if headers.is_record(document):
            return [document]
        if isinstance(document.get("data"), list):
            if document.keys() <= _SPLIT and document.keys() & {"columns", "index"}:
                return _from_split(document, headers)
            if isinstance(schema := document.get("schema"), Mapping) and "fields" in schema:
                return _from_table(schema, document["data"], headers)
        return _wrapped(document, headers) or _from_mapping(document, headers)
    except BadInput as error:
        raise source.refusal(str(error)) from None


def _from_mapping(document: Mapping[Any, Any], headers: Headers) -> Iterable[Any]:
    fields = dict(zip(_keys(document), document.values(), strict=True))
    values = list(document.values())
    main = next((name for name in headers.main if name in fields), None)
    if main and _is_pandas(fields[main]) and all(map(_is_pandas, values)):
        return _from_pandas(fields[main].to_frame().iloc[:, :0].assign(**document), headers)
    if main and _is_column(fields[main]) and _is_column(fields.get("id", [])):
        plain = [n for n, v in fields.items() if n in headers.known - _SHARED and not _is_column(v)]
        if plain:
            raise BadInput(
                f"{main} is a list but {plain[0]} is not. For several rows, give each column a "
                "list. For one row, put the whole record in a list."
            )
        return _from_lists(document)
    if main:
        keys = fields[main].keys() if _are_records(values) else None
        if keys and all(column.keys() <= keys for column in values):
            return ({INDEX: k} | {c: v.get(k) for c, v in document.items()} for k in keys)
        return [document]
    if not values or not headers.main or headers.known.intersection(fields):
        return [document]
    is_numbered = all(map(str.isdecimal, fields))
    if _are_records(values) and (is_numbered or headers.known.intersection(_keys(values[0]))):
        return ({INDEX: key, **record} for key, record in document.items())
    if headers.by_id or is_numbered:
        return ({INDEX: key, headers.main[0]: value} for key, value in document.items())
    return [document]


def _from_lists(columns: Mapping[Any, Any]) -> Iterator[dict[Any, Any]]:
    """Rows from a list for each column. A column that is one value has it in every row."""
    lists = {name: column for name, column in columns.items() if _is_list(column)}
    if len({len(column) for column in lists.values()}) > 1:
        lengths = ", ".join(f"{name} has {len(column):,}" for name, column in lists.items())
        raise BadInput(f"the columns differ in length: {lengths[:200]}.")
    rows = zip(*lists.values(), strict=True)
    return ({**columns, **dict(zip(lists, cells, strict=True))} for cells in rows)


def _from_split(document: Mapping[str, Any], headers: Headers) -> Iterator[dict[Any, Any]]:
    """pandas' orientation "split". A Series has no columns."""
    rows, names, index = document["data"], document.get("columns"), document.get("index")
    if names is None:
        names, rows = headers.main[:1], [[value] for value in rows]
    if not (_is_list(names) and all(_is_list(row) and len(row) == len(names) for row in rows)):
        raise BadInput("each row of data needs one cell for each of the columns.")
    columns = {name: [row[n] for row in rows] for n, name in enumerate(_distinct(names))}
    return _from_lists(columns if index is None else {INDEX: index, **columns})


def _from_table(schema: Mapping[str, Any], rows: list[Any], headers: Headers) -> Iterable[Any]:
    """pandas' orientation "table", which names what had no name "index" and "values"."""
    if not _are_records(rows):
        return rows
    names = {"index": INDEX} if schema.get("primaryKey") == ["index"] else {}
    if headers.main and len(rows[0]) == 2:
        names["values"] = headers.main[0]
    return ({names.get(name, name): cell for name, cell in row.items()} for row in rows)


def _from_pandas(table: Any, headers: Headers) -> Iterator[dict[Any, Any]]:
    if table.ndim == 1:
        table = table.to_frame(headers.main[0] if headers.main else table.name)
    columns = {name: _cells(table.iloc[:, n]) for n, name in enumerate(_distinct(table.columns))}
    levels = {
        INDEX if name is None else str(name): table.index.get_level_values(level).tolist()
        for level, name in enumerate(table.index.names)
    }
    return _from_lists(levels | columns)


def _cells(column: Any) -> Any:
    """As a double, a single-precision 0.1 gains digits that it never had."""
    if str(column.dtype).lower() in ("float32", "float[pyarrow]"):
        return [float(str(cell)) for cell in column.astype("float32").to_numpy()]
    return column.tolist()


def _distinct(columns: Iterable[Any]) -> list[str]:
    names: dict[str, None] = {}
    for name in map(str, columns):
        if name in names:
            raise BadInput(f"the column {name!r} appears twice.")
        names[name] = None
    return list(names)


def _keys(record: Mapping[Any, Any]) -> list[str]:
    return [column_key(str(key)) for key in record]


def _is_pandas(value: Any) -> bool:
    return hasattr(value, "iloc")


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) > 0


def _is_column(value: Any) -> bool:
    """Whether this is a list of cells. A list of chat messages is one cell."""
    return _is_list(value) and not (_are_records(value) and "role" in value[0])


def _are_records(items: Any) -> bool:
    is_filled = isinstance(items, Sequence) and len(items) > 0
    return is_filled and all(isinstance(item, Mapping) for item in items)
