"""Records as a stream of bytes, in each format that the reader takes back without loss."""

import csv
import io
import os
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import orjson

from judges.core.errors import BadInput
from runs.suites.bulk import batches
from runs.suites.readers import flat
from runs.suites.writers.shape import Columns, Record, flat_rows, header

FORMATS = {
    "jsonl": "application/jsonl",
    "json": "application/json",
    "csv": "text/csv; charset=utf-8",
    "tsv": "text/tab-separated-values; charset=utf-8",
    "yaml": "application/yaml",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "parquet": "application/vnd.apache.parquet",
}


def format_of(path: str | Path) -> str:
    """The format that a file's name asks for. Refuses a file that could not be written."""
    path = Path(path)
    name = path.suffix.lower().removeprefix(".")
    name = "yaml" if name == "yml" else name
    if name not in FORMATS:
        endings = ", ".join(f".{name}" for name in FORMATS)
        raise BadInput(f"Cannot write {path}: its name must end in one of {endings}.")
    if not path.parent.is_dir():
        raise BadInput(f"Cannot write {path}: there is no folder {path.parent}.")
    return name


def stream(
    records: Iterable[Record], columns: Columns, format: str, *, may_cut: bool = False
) -> Iterator[bytes]:
    """A cell too long for a spreadsheet is cut, with a mark, if `may_cut`; else it is refused."""
    if format == "xlsx":
        from runs.suites.writers import workbook

        return workbook.stream(records, columns, may_cut=may_cut)
    if format == "parquet":
        from runs.suites.writers import parquet

        return parquet.stream(records, columns)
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
    from runs.suites.writers import yaml_text

    return yaml_text.stream(records)


def _delimited(records: Iterable[Record], columns: Columns, separator: str) -> Iterator[bytes]:
    def lines(rows: Iterable[Iterable[Any]]) -> str:
        text = io.StringIO()
        csv.writer(text, delimiter=separator).writerows(
            [flat.defuse(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
        )
        return text.getvalue()

    # Excel takes a file for UTF-8 only if it starts with a byte-order mark.
    yield lines([header(columns)]).encode("utf-8-sig")
    for batch in batches(flat_rows(records, columns)):
        yield lines(batch).encode()
