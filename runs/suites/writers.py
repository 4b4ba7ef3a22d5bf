"""Records as a stream of bytes, in each format that the reader takes back without loss."""

import csv
import io
import os
import re
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from itertools import chain, starmap
from pathlib import Path
from typing import Any

import orjson

from judges.core.errors import BadInput
from runs.suites.bulk import batches
from runs.suites.readers import flat

Record = Mapping[str, Any]
# A column of `int` or `float` holds numbers or nothing. One of `str` may hold any JSON value.
Columns = Mapping[str, type]

FORMATS = {
    "jsonl": "application/jsonl",
    "json": "application/json",
    "csv": "text/csv; charset=utf-8",
    "tsv": "text/tab-separated-values; charset=utf-8",
    "yaml": "application/yaml",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "parquet": "application/vnd.apache.parquet",
}

# JSON leaves these as they are, but YAML forbids them or takes them for line breaks.
_NOT_FOR_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_PLAIN_KEY = re.compile(r"[a-z][a-z_]{3,50}(?<!true)(?<!false)(?<!null)|id|run")
_CELL_LENGTH = 32_767
_SHEET_ROWS = 1_048_576
_CUT = " [cut to fit a spreadsheet cell]"


def format_of(path: str | Path, formats: Collection[str] = FORMATS) -> str:
    """The format that a file's name asks for. Refuses a file that could not be written."""
    path = Path(path)
    name = path.suffix.lower().removeprefix(".")
    name = "yaml" if name == "yml" else name
    if name not in formats:
        endings = ", ".join(f".{name}" for name in formats)
        raise BadInput(f"Cannot write {path}: its name must end in one of {endings}.")
    if not path.parent.is_dir():
        raise BadInput(f"Cannot write {path}: there is no folder {path.parent}.")
    return name


def stream(
    records: Iterable[Record], columns: Columns, format: str, *, may_cut: bool = False
) -> Iterator[bytes]:
    """A cell too long for a spreadsheet is cut, with a mark, if `may_cut`; else it is refused."""
    if format == "xlsx":
        return _through_file(lambda path: _write_workbook(path, records, columns, may_cut))
    if format == "parquet":
        return _through_file(lambda path: _write_parquet(path, records, columns))
    if format in ("csv", "tsv"):
        return _delimited(records, columns, "," if format == "csv" else "\t")
    return {"jsonl": _json_lines, "json": _json_array, "yaml": _yaml}[format](records)


def save(chunks: Iterable[bytes], path: str | Path) -> None:
    """Write the file whole or not at all, so that a failure keeps what was there."""
    path = Path(path)
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".export-") as folder:
            draft = Path(folder, "draft")
            with draft.open("wb") as file:
                file.writelines(chunks)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
    except OSError as error:
        raise BadInput(f"Cannot write {path}: {error.strerror}.") from None


def _json_lines(records: Iterable[Record]) -> Iterator[bytes]:
    for batch in batches(records):
        yield b"\n".join(map(orjson.dumps, batch)) + b"\n"


def _json_array(records: Iterable[Record]) -> Iterator[bytes]:
    yield b"["
    for number, batch in enumerate(batches(records)):
        yield (b",\n" if number else b"\n") + b",\n".join(map(orjson.dumps, batch))
    yield b"\n]\n"


def _yaml(records: Iterable[Record]) -> Iterator[bytes]:
    """One field to a line. Each value is written as JSON, which YAML reads as it is."""

    def field(key: str, value: Any) -> str:
        name = key if _PLAIN_KEY.fullmatch(key) else orjson.dumps(key).decode()
        return f"{name}: {orjson.dumps(value).decode()}\n"

    for batch in batches(records):
        text = "".join("- " + "  ".join(starmap(field, record.items())) for record in batch)
        yield _NOT_FOR_YAML.sub(lambda match: f"\\u{ord(match[0]):04x}", text).encode()


def _delimited(records: Iterable[Record], columns: Columns, separator: str) -> Iterator[bytes]:
    def lines(rows: Iterable[Iterable[Any]]) -> str:
        text = io.StringIO()
        csv.writer(text, delimiter=separator).writerows(
            [flat.defuse(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
        )
        return text.getvalue()

    # Excel takes a file for UTF-8 only if it starts with a byte-order mark.
    yield lines([_header(columns)]).encode("utf-8-sig")
    for batch in batches(_flat_rows(records, columns)):
        yield lines(batch).encode()


def _header(columns: Columns) -> list[str]:
    return [*columns, flat.JSON_CELLS]


def _flat_rows(
    records: Iterable[Record], columns: Columns, *, for_sheet: bool = False
) -> Iterator[list[Any]]:
    """The cells of each record, in the order of `_header`."""
    texts = [name for name, kind in columns.items() if kind is str]
    names = _header(columns)
    for record in records:
        cells = flat.flatten({name: record.get(name, "") for name in texts}, for_sheet=for_sheet)
        yield [cells[name] if name in cells else record.get(name) for name in names]


def _through_file(write: Callable[[Path], None]) -> Iterator[bytes]:
    """The bytes of a file that a library must write whole."""
    with tempfile.TemporaryDirectory(prefix="evalsite-export-") as folder:
        write(path := Path(folder, "export"))
        with path.open("rb") as file:
            yield from iter(lambda: file.read(1 << 20), b"")


def _write_parquet(path: Path, records: Iterable[Record], columns: Columns) -> None:
    import pyarrow.parquet

    types = {int: pyarrow.int64(), float: pyarrow.float64(), str: pyarrow.large_string()}
    schema = pyarrow.schema([(name, types[columns.get(name, str)]) for name in _header(columns)])
    with pyarrow.parquet.ParquetWriter(path, schema, compression="zstd") as writer:
        for batch in batches(_flat_rows(records, columns), 2_000):
            writer.write_table(pyarrow.table(list(zip(*batch, strict=True)), schema=schema))


def _write_workbook(path: Path, records: Iterable[Record], columns: Columns, may_cut: bool) -> None:
    """One sheet. Text is always written as text, so no cell can be a formula."""
    import xlsxwriter

    options = {"constant_memory": True, "use_zip64": True, "tmpdir": path.parent}
    with xlsxwriter.Workbook(path, options) as book:
        sheet = book.add_worksheet("Evalsite")
        sheet.freeze_panes(1, 0)
        sheet.set_column(0, len(columns), 22)
        rows = chain([_header(columns)], _flat_rows(records, columns, for_sheet=True))
        for row, cells in enumerate(rows):
            if row >= _SHEET_ROWS:
                raise BadInput(f"A spreadsheet holds {_SHEET_ROWS:,} rows. Choose another format.")
            for column, cell in enumerate(cells):
                if isinstance(cell, int | float):
                    sheet.write_number(row, column, cell)
                elif cell:
                    sheet.write_string(row, column, _fitted(cell, row + 1, may_cut))


def _fitted(text: str, row: int, may_cut: bool) -> str:
    # A spreadsheet counts in UTF-16 units, of which a character takes one or two.
    if len(text) <= _CELL_LENGTH // 2 or len(units := text.encode("utf-16-le")) <= 2 * _CELL_LENGTH:
        return text
    if not may_cut:
        raise BadInput(
            f"Row {row} has more text than the {_CELL_LENGTH:,} characters that a spreadsheet "
            "cell holds. Choose another format."
        )
    return units[: 2 * (_CELL_LENGTH - len(_CUT))].decode("utf-16-le", "ignore") + _CUT
