"""CSV and TSV files, and a spreadsheet's rows, as records under their header."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from judges.core.grid import BadRow, Grid, IsKnown, split_text, width
from runs.suites import limits
from runs.suites.readers import flat
from runs.suites.readers.input_file import INDEX, Headers, InputFile, Row
from runs.suites.readers.values import column_key

_TOTALS = re.compile(r"\s*(?:(?:grand )?totals?|sum|average|avg|mean|median|overall):?\s*", re.I)
_FIGURE = re.compile(r"[-$€£\s]*[0-9][0-9.,\s]*[%€]?")


def among(known: frozenset[str]) -> IsKnown:
    return lambda cell: column_key(cell) in known


def delimited_rows(source: InputFile, headers: Headers) -> Iterator[Row]:
    known = headers.known
    usual = "\t" if source.suffix == ".tsv" else ","
    try:
        with source.open_text(newline="") as file:
            _, grid = split_text(file, usual, among(known))
            for line, cells in records(grid, source, known, ragged=False):
                if flat.JSON_CELLS in cells:
                    cells = {column: flat.undefuse(cell) for column, cell in cells.items()}
                yield Row(line, cells)
    except BadRow as error:
        raise source.refusal(str(error), error.line) from None


def records(grid: Grid, source: InputFile, known: frozenset[str], *, ragged: bool) -> Iterator[Row]:
    """The rows by column. Unless `ragged`, each must reach the last known column."""
    if grid.has_title:
        source.note(f"the header is on {source.unit} {grid.line}; what is above it was skipped.")
    columns = _columns(grid.header, source, grid.line)
    fewest = 0 if ragged else max((n for n, c in enumerate(columns, 1) if c in known), default=0)
    has_gaps = "" in columns or INDEX in columns
    rows: Iterable[tuple[int, list[str]]] = grid.rows(fewest, ragged=ragged)
    for line, cells in rows if flat.JSON_CELLS in columns else _without_totals(rows, source):
        if has_gaps or len(cells) > len(columns):
            yield Row(line, _with_unnamed(columns, cells))
        else:
            yield Row(line, dict(zip(columns, cells, strict=True)))


def _without_totals(
    rows: Iterable[tuple[int, list[str]]], source: InputFile
) -> Iterator[tuple[int, list[str]]]:
    """The rows but for any at the end that sum up the others."""
    above: list[str] = []
    held = []
    for row in rows:
        if _sums_up(row[1], above):
            held.append(row)
            continue
        yield from held
        yield row
        above, held = row[1], []
    if held:
        source.note(f"the totals from {source.unit} {held[0][0]} on were skipped.")


def _sums_up(cells: list[str], above: list[str]) -> bool:
    """Whether a row is a word such as Total and figures, and lacks a cell that `above` has."""
    if not _TOTALS.fullmatch(next(filter(None, cells), "")):
        return False
    figures = [cell for cell in cells if cell.strip()][1:]
    has_gap = any(
        over.strip() and not cell.strip() for over, cell in zip(above, cells, strict=False)
    )
    return bool(figures) and has_gap and all(map(_FIGURE.fullmatch, figures))


def _columns(header: list[str], source: InputFile, line: int) -> list[str]:
    columns = [column_key(cell) for cell in header]
    # pandas gives its index no header, and then reads it back under this one.
    if columns[:1] in ([""], ["unnamed:_0"]) and len(columns) > 1 and columns[1]:
        columns[0] = INDEX
    if width(columns) > limits.COLUMNS:
        raise source.refusal(f"there are more than {limits.COLUMNS:,} columns.", line)
    for column, count in Counter(columns).items():
        if column and count > 1:
            raise source.refusal(f"the column {column!r} appears twice.", line)
    return columns


def _with_unnamed(columns: list[str], cells: list[str]) -> dict[str, str]:
    """A cell under no header is kept under its column's number, if it holds anything."""
    named = {}
    for place, cell in enumerate(cells):
        column = columns[place] if place < len(columns) else ""
        if column not in ("", INDEX) or cell.strip():
            named[column or f"column_{place + 1}"] = cell
    return named
