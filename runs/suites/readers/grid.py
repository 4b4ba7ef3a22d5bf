"""CSV and TSV files, and a spreadsheet's rows, as records under their header."""

from collections import Counter
from collections.abc import Iterator

from judges.core.grid import BadRow, Grid, IsKnown, split_text, width
from runs.suites import limits
from runs.suites.readers import flat
from runs.suites.readers.input_file import INDEX, Headers, InputFile, Row
from runs.suites.readers.values import column_key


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
    for line, cells in grid.rows(fewest, ragged=ragged):
        if has_gaps or len(cells) > len(columns):
            yield Row(line, _with_unnamed(columns, cells))
        else:
            yield Row(line, dict(zip(columns, cells, strict=True)))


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
