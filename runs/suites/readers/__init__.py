"""The one reader of tabular files, shared by uploads, commands and the API."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from judges.core.errors import BadInput
from runs.suites import limits
from runs.suites.readers import flat, grid, json_text
from runs.suites.readers.source import Row, Source
from runs.suites.readers.values import column_key, is_blank

__all__ = ["SUFFIXES", "Row", "Source", "Table", "documents", "read_table", "table_of"]

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
YAML_SUFFIXES = (".yaml", ".yml")
SUFFIXES = (".csv", ".tsv", *JSON_SUFFIXES, *YAML_SUFFIXES, ".xlsx", ".parquet")

_WRAPPERS = ("cases", "data", "rows", "examples", "questions", "items", "records")


@dataclass(frozen=True, slots=True)
class Table:
    """Rows that are read as they are iterated, once. `source` words errors about them."""

    source: Source
    rows: Iterable[Row]

    def __iter__(self) -> Iterator[Row]:
        count = 0
        for line, cells in self.rows:
            count += 1
            if count > limits.ROWS:
                raise self.source.refusal(f"there are more than {limits.ROWS:,} rows.")
            try:
                yield Row(line, flat.unflatten(cells) if flat.JSON_CELLS in cells else cells)
            except BadInput as error:
                raise self.source.refusal(str(error), line) from None
        if not count:
            raise self.source.refusal("there are no rows.")


def read_table(path: str | Path, known: Iterable[str] = ()) -> Table:
    """Any tabular file. `known` lists headers that the caller expects, which tell the header
    from a title above it. Match a row's keys through `values.column_key`, and take its cells
    through `values.as_text` or `values.as_plain`, which enforce the limits."""
    source = Source.at(path)
    source.check_size()
    headers = frozenset(map(column_key, known))
    if source.suffix in (".csv", ".tsv"):
        return Table(source, grid.delimited_rows(source, headers))
    if source.suffix in JSON_SUFFIXES + YAML_SUFFIXES:
        return Table(source, _records(documents(source), source, headers))
    source = replace(source, unit="row")
    if source.suffix == ".xlsx":
        from runs.suites.readers import workbook

        return Table(source, workbook.rows(source, headers))
    if source.suffix == ".parquet":
        from runs.suites.readers import parquet

        return Table(source, parquet.rows(source))
    raise source.refusal(f"its name must end in one of {', '.join(SUFFIXES)}.")


def table_of(records: Iterable[Any], name: str) -> Table:
    """Records that are already in memory."""
    source = Source(Path(), name, "row")
    return Table(source, _records(enumerate(records, 1), source, frozenset()))


def documents(source: Source) -> Iterator[tuple[int, Any]]:
    """The values of a JSON or YAML file, each with its line; a top-level list gives its items."""
    if source.suffix in YAML_SUFFIXES:
        from runs.suites.readers import yaml_text

        return yaml_text.documents(source)
    return json_text.documents(source)


class _SharedLine(int):
    """A line number that does not tell records apart, so messages add the record's own."""

    record = 0

    def __str__(self) -> str:
        return f"{int(self)} (record {self.record})"


def _records(
    values: Iterable[tuple[int, Any]], source: Source, known: frozenset[str]
) -> Iterator[Row]:
    previous = 0
    for number, (line, value) in enumerate(values, 1):
        if line == previous:
            line = _SharedLine(line)
            line.record = number
        previous = line
        if value is None:
            continue
        if not isinstance(value, Mapping):
            cause = f"expected a record with named fields, not {str(value)[:40]!r}."
            raise source.refusal(cause, line)
        if wrapped := _wrapped(value, known):
            yield from _records(((int(line), item) for item in wrapped), source, frozenset())
        elif len(value) == 1 or not all(map(is_blank, value.values())):
            yield Row(line, dict(value))


def _wrapped(value: Mapping[str, Any], known: frozenset[str]) -> list[Any] | None:
    """The records of a file in the shape `{"cases": [...]}`."""
    for wrapper in _WRAPPERS if known else ():
        if isinstance(items := value.get(wrapper), list):
            others = known.intersection(map(column_key, value)) - {"id", "database"}
            return None if others else items
    return None
