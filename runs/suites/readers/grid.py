"""From lines of cells, as CSV and spreadsheets hold them, to records under a header."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, dropwhile, islice

from runs.suites import limits
from runs.suites.readers.source import Row, Source
from runs.suites.readers.values import column_key

Line = tuple[int, list[str]]

HEAD_LINES = 30


def recognised(cells: Sequence[str], known: frozenset[str]) -> int:
    """How many known headers these cells spell."""
    return len(known.intersection(column_key(cell) for cell in cells if len(cell) < 200))


def width(cells: Sequence[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def find_header(head: Sequence[Line], known: frozenset[str]) -> int:
    """The header's place among a file's first lines. A title and export details may precede it."""
    widths = [width(cells) for _, cells in head]
    counts = Counter(count for count in widths if count)
    usual = max(counts, key=lambda count: (counts[count], count), default=0)

    def merit(place: int) -> tuple[int, bool]:
        names = recognised(head[place][1], known)
        wide = widths[place] >= usual
        opens_table = wide and (place == 0 or usual == 1 or widths[place - 1] < usual)
        # One known word can as well be a title, or a value in a row of data.
        return 2 if names > 1 else names if opens_table else 0, wide

    return max(range(len(head)), key=merit)


def records(
    lines: Iterable[Line], source: Source, known: frozenset[str], *, ragged: bool
) -> Iterator[Row]:
    """The rows under the header. Unless `ragged`, a row that stops short of a known column is
    refused, since any of its cells could be the missing one."""
    lines = dropwhile(lambda line: not width(line[1]), lines)
    head = list(islice(lines, HEAD_LINES))
    if not head:
        return
    place = find_header(head, known)
    header_line, header = head[place]
    if place:
        source.note(f"the header is on {source.unit} {header_line}; what is above it was skipped.")
    columns = _columns(header, source, header_line)
    needed = 0 if ragged else max((n for n, c in enumerate(columns, 1) if c in known), default=0)
    has_gaps = "" in columns
    for line, cells in chain(head[place + 1 :], lines):
        if cells == header or not any(map(str.strip, cells)):
            continue
        if len(cells) != len(columns):
            if len(cells) < needed or (not ragged and width(cells[len(columns) :])):
                raise source.refusal(_miscount(len(cells), len(columns)), line)
            cells += [""] * (len(columns) - len(cells))
        if has_gaps or len(cells) > len(columns):
            yield Row(line, _with_unnamed(columns, cells))
        else:
            yield Row(line, dict(zip(columns, cells, strict=True)))


def _columns(header: list[str], source: Source, line: int) -> list[str]:
    columns = [column_key(cell) for cell in header]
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
        if column or cell.strip():
            named[column or f"column_{place + 1}"] = cell
    return named


def _miscount(cells: int, columns: int) -> str:
    return (
        f"this row has {cells} {'cell' if cells == 1 else 'cells'} but the header has {columns}. "
        "Put a cell that holds a separator or a line break in double quotes."
    )
