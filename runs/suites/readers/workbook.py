"""xlsx workbooks: the sheet that holds the table."""

import zipfile
import zlib
from collections.abc import Iterator
from itertools import islice
from xml.etree.ElementTree import ParseError

from judges.core.errors import BadInput
from judges.core.grid import HEAD_ROWS, count_known, find_grid
from runs.suites import limits
from runs.suites.readers import grid
from runs.suites.readers.sheets import Book, Sheet
from runs.suites.readers.source import Headers, Row, Source

_DAMAGE = (
    ParseError, LookupError, ValueError, OverflowError, RuntimeError, EOFError, zlib.error,
    zipfile.BadZipFile,
)  # fmt: skip


def rows(source: Source, headers: Headers) -> Iterator[Row]:
    known = headers.known
    with source.open_archive(limits.EXPANDED_TABLE_BYTES) as archive:
        try:
            book = Book(archive)
            lines = book.lines(_best_sheet(book, source, known))
            yield from grid.records(find_grid(lines, grid.among(known)), source, known, ragged=True)
        except BadInput:
            raise
        except _DAMAGE as error:
            raise source.refusal(f"the workbook cannot be read: {error}.") from None


def _best_sheet(book: Book, source: Source, known: frozenset[str]) -> Sheet:
    """The first visible sheet whose header has the most known names."""
    merits = {}
    for sheet in book.sheets:
        head = [cells for _, cells in islice(book.lines(sheet), HEAD_ROWS)]
        names = max((count_known(cells, grid.among(known)) for cells in head), default=0)
        merits[sheet] = sheet.visible, min(names, 2), any(head)
    best = max(merits, key=merits.__getitem__)
    if list(merits.values()).count(merits[best]) > 1:
        source.note(f"only the sheet {best.name!r} was read.")
    return best
