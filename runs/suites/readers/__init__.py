"""The one reader of tables, from files and from Python, shared by pages, commands and the API."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from judges.core.errors import BadInput
from runs.suites import limits
from runs.suites.readers import flat, grid, json_text, shapes
from runs.suites.readers.input_file import INDEX, Headers, InputFile, Item, Row, file_stem
from runs.suites.readers.values import is_blank

__all__ = [
    "INDEX",
    "SUFFIXES",
    "Headers",
    "InputFile",
    "Row",
    "Table",
    "documents",
    "file_stem",
    "read_table",
    "table_of",
]  # fmt: skip

CSV_SUFFIXES = (".csv", ".tsv")
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
YAML_SUFFIXES = (".yaml", ".yml")
SUFFIXES = (*CSV_SUFFIXES, *JSON_SUFFIXES, *YAML_SUFFIXES, ".xlsx", ".parquet")

_ANY = Headers()
_WHOLE = re.compile(r"-?(0|[1-9][0-9]{0,14})\.0")


@dataclass(frozen=True, slots=True)
class Table:
    """Rows that are read afresh each time they are iterated. `source` words errors about them.

    Match a row's keys through `values.column_key`, and take its cells through `values.as_text` or
    `values.as_plain`, which enforce the limits. `shortened` gathers the columns whose 4.0 is given
    as 4.
    """

    source: InputFile
    read: Callable[[Headers], Iterable[Row]]
    headers: Headers = _ANY
    shortened: set[str] = field(default_factory=set)

    def expecting(self, headers: Headers) -> "Table":
        return replace(self, headers=headers)

    def __iter__(self) -> Iterator[Row]:
        # pandas writes 4.0 for 4 in a column with a gap. A column's first value shows whether the
        # table must be searched for such columns.
        filled: set[str] = set()
        whole: set[str] | None = None
        for row in self._rows():
            cells = row.cells
            if whole is None and not filled.issuperset(cells):
                fresh = [c for c in cells if c not in filled and not is_blank(cells[c])]
                filled.update(fresh)
                if any(self._is_whole(cells[column]) for column in fresh):
                    whole = self._whole_columns_with_gaps()
                    self.shortened.update(whole)
            for column in whole or ():
                if self._is_whole(cell := cells.get(column, "")):
                    cells[column] = cell[:-2] if isinstance(cell, str) else int(cell)
            yield row

    def _rows(self) -> Iterator[Row]:
        count = 0
        for line, cells in self.read(self.headers):
            count += 1
            if count > limits.ROWS:
                raise self.source.refusal(f"there are more than {limits.ROWS:,} rows.")
            try:
                yield Row(line, flat.unflatten(cells) if flat.JSON_CELLS in cells else cells)
            except BadInput as error:
                raise self.source.refusal(str(error), line) from None
        if not count:
            raise self.source.refusal("there are no rows.")

    def _is_whole(self, cell: Any) -> bool:
        is_number = isinstance(cell, float) or self.source.suffix in CSV_SUFFIXES
        return is_number and bool(_WHOLE.fullmatch(str(getattr(cell, "spelling", cell))))

    def _whole_columns_with_gaps(self) -> set[str]:
        gaps: set[str] = set()
        others: set[str] = set()
        for _, cells in self.read(self.headers):
            if flat.JSON_CELLS in cells:
                # Evalsite's own files hold each cell exactly.
                return set()
            for column in cells.keys() - others:
                if is_blank(cells[column]):
                    gaps.add(column)
                elif not self._is_whole(cells[column]):
                    others.add(column)
        return gaps - others


def read_table(path: str | Path, headers: Headers = _ANY, *, streamed: bool = False) -> Table:
    """A file in any of the formats. It may be larger if its rows are `streamed`, not kept."""
    source = InputFile.at(path, streamed=streamed)
    source.check_size()
    if source.suffix in CSV_SUFFIXES:
        return Table(source, partial(grid.delimited_rows, source), headers)
    if source.suffix in JSON_SUFFIXES + YAML_SUFFIXES:
        return Table(source, lambda h: shapes.document_rows(_items(source), source, h), headers)
    source = replace(source, unit="row")
    if source.suffix == ".xlsx":
        from runs.suites.readers import workbook

        return Table(source, workbook.Workbook(source).rows, headers)
    if source.suffix == ".parquet":
        from runs.suites.readers import parquet

        return Table(source, lambda _: parquet.rows(source), headers)
    raise source.refusal(f"its name must end in one of {', '.join(SUFFIXES)}.")


def table_of(value: Any, name: str) -> Table:
    """A list of records or of values, a dict of columns or by id, a data frame or a Series."""
    source = InputFile(Path(), name, "row")
    value = list(value) if isinstance(value, Iterator) else value
    return Table(source, partial(shapes.python_rows, value, source))


def documents(source: InputFile) -> Iterator[tuple[int, Any]]:
    """The values of a JSON or YAML file, each with its line; a top-level list gives its items."""
    return ((line, value) for line, value, _ in _items(source))


def _items(source: InputFile) -> Iterator[Item]:
    if source.suffix in YAML_SUFFIXES:
        from runs.suites.readers import yaml_text

        return yaml_text.items(source)
    return json_text.items(source)
