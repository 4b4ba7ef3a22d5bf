"""CSV and TSV, whichever separator the file really has."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, TextIO

from judges.core.errors import BadInput
from runs.suites import limits
from runs.suites.readers import flat, grid
from runs.suites.readers.source import Row, Source
from runs.suites.readers.values import TOO_LONG

_SEPARATORS = ",;\t|"
_EXCEL_HINT = re.compile(r"sep=.\s*")


def rows(source: Source, known: frozenset[str]) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), 2 * limits.CELL_CHARACTERS))
    with source.open_unfenced(newline="") as file:
        if file.read(3) == "```":
            raise source.refusal("remove the ``` code fence and any text after it.", 1)
        lines = _lines(file, source, _dialect(file, source, known))
        for line, cells in grid.records(lines, source, known, ragged=False):
            if flat.JSON_CELLS in cells:
                cells = {column: flat.undefuse(cell) for column, cell in cells.items()}
            yield Row(line, cells)


def _dialect(file: TextIO, source: Source, known: frozenset[str]) -> dict[str, Any]:
    """The separator that gives the best header. The extension's own wins a tie."""
    separators = dict.fromkeys(("\t" if source.suffix == ".tsv" else ",") + _SEPARATORS)
    headers = {separator: _header(file, source, separator, known) for separator in separators}

    def merit(separator: str) -> tuple[int, int]:
        return grid.recognised(headers[separator], known), grid.width(headers[separator])

    separator = max(separators, key=merit)
    later = [cell for cell in headers[separator][1:] if cell]
    dialect = {
        "delimiter": separator,
        "skipinitialspace": bool(later) and all(cell.startswith(" ") for cell in later),
        "strict": True,
    }
    if separator == "\t" and not _parses(file, dialect):
        # Most programs write tab-separated text with no quoting, so a quote is only a quote.
        dialect["quoting"] = csv.QUOTE_NONE
    return dialect


def _header(file: TextIO, source: Source, separator: str, known: frozenset[str]) -> list[str]:
    head: list[grid.Line] = []
    with suppress(BadInput):
        lines = _lines(file, source, {"delimiter": separator})
        head.extend(islice((line for line in lines if grid.width(line[1])), grid.HEAD_LINES))
    bare = [(line, [cell.strip(' "') for cell in cells]) for line, cells in head]
    return head[grid.find_header(bare, known)][1] if head else []


def _parses(file: TextIO, dialect: dict[str, Any]) -> bool:
    file.seek(0)
    with suppress(csv.Error):
        return all(True for _ in csv.reader(file, **dialect))
    return False


def _lines(file: TextIO, source: Source, dialect: dict[str, Any]) -> Iterator[grid.Line]:
    held: list[str] = []
    line = 1

    def physical_lines() -> Iterator[str]:
        for text in file:
            held.append(text)
            yield "" if line == 1 and _EXCEL_HINT.fullmatch(text) else text

    file.seek(0)
    reader = csv.reader(physical_lines(), **dialect)
    while True:
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            # Over several lines, a stray quote may as well be one that swallowed other rows.
            if len(held) > 1 or "expected after" not in str(error):
                raise source.refusal(_cause(str(error)), line) from None
            cells = _split_loosely(held[0].rstrip("\r\n"), dialect["delimiter"])
        yield line, cells
        line += len(held)
        held.clear()


def _split_loosely(text: str, separator: str) -> list[str]:
    """A line whose inner quotes were not doubled: only a quote before a separator ends a cell."""
    mark = re.escape(separator)
    end = f" *(?:{mark}|$)"
    cell = re.compile(f'{mark}(?: *"((?:[^"]|""|"(?!{end}))*+)"(?={end}) *|([^{mark}]*))')
    found = islice(cell.finditer(separator + text), limits.COLUMNS + 1)
    return [match[2] if match[1] is None else match[1].replace('""', '"') for match in found]


def _cause(message: str) -> str:
    if "field limit" in message:
        return f"{TOO_LONG[:-1]}, or a double quote is never closed."
    if "end of data" in message:
        return "a double quote opens a cell and is never closed."
    return 'text follows a closing double quote. Inside a quoted cell, write a quote as "".'
