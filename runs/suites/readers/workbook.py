"""xlsx workbooks. Each cell is read as the text that a person sees in it."""

import datetime
import re
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, closing
from itertools import islice
from typing import Any

import openpyxl
from openpyxl.utils.escape import unescape

from judges.core.errors import BadInput
from runs.suites import limits
from runs.suites.readers import grid
from runs.suites.readers.source import Row, Source

_FIXED_FORMAT = re.compile(r"(?:#,##)?(?P<whole>0+)(?:\.(?P<fraction>0+))?(?P<percent>%)?")
_SHEET_ROWS = 1_048_576


def rows(source: Source, known: frozenset[str]) -> Iterator[Row]:
    source.open_archive(limits.EXPANDED_TABLE_BYTES).close()
    # These concern parts of a workbook that openpyxl could not write back.
    warnings.filterwarnings("ignore", module="openpyxl")
    try:
        with ExitStack() as stack:
            book = _Book(source, stack)
            lines = book.lines(book.best_sheet(known))
            yield from grid.records(lines, source, known, ragged=True)
    except BadInput:
        raise
    except Exception as error:
        # openpyxl passes on whatever its zip, XML and number parsers raise.
        raise source.refusal(f"the workbook is damaged: {error}.") from None


class _Book:
    def __init__(self, source: Source, stack: ExitStack) -> None:
        self._source = source
        self._stack = stack
        self._formulas = self._open(data_only=False)

    def best_sheet(self, known: frozenset[str]) -> str:
        """The first visible sheet whose header has the most known names."""
        merits = {}
        for sheet in self._formulas.worksheets:
            head = [
                [_shown(cell) for cell in cells] for cells in islice(_cells(sheet), grid.HEAD_LINES)
            ]
            names = max((grid.recognised(cells, known) for cells in head), default=0)
            merits[sheet.title] = (
                sheet.sheet_state == "visible",
                min(names, 2),
                any(map(grid.width, head)),
            )
        best: str = max(merits, key=merits.__getitem__)
        if list(merits.values()).count(merits[best]) > 1:
            self._source.note(f"only the sheet {best!r} was read.")
        return best

    def lines(self, title: str) -> Iterator[grid.Line]:
        results: Iterator[tuple[int, Any]] | None = None
        for line, cells in enumerate(_cells(self._formulas[title]), 1):
            if any(cell.data_type == "f" for cell in cells):
                # A formula's saved result takes a second pass, which most files never need.
                results = results or enumerate(_cells(self._open(data_only=True)[title]), 1)
                saved = next(row for number, row in results if number == line)
                cells = [_result(cell, other) for cell, other in zip(cells, saved, strict=True)]
            yield line, [_shown(cell) for cell in cells]

    def _open(self, *, data_only: bool) -> Any:
        file = self._stack.enter_context(self._source.path.open("rb"))
        book = openpyxl.load_workbook(file, read_only=True, data_only=data_only, keep_links=False)
        return self._stack.enter_context(closing(book))


def _cells(sheet: Any) -> Iterator[Any]:
    # Some programs state a size that is smaller than the sheet, which would drop rows.
    sheet.reset_dimensions()
    return islice(sheet.iter_rows(), _SHEET_ROWS)


def _result(formula: Any, saved: Any) -> Any:
    """A formula that was never worked out is text that began with an equals sign."""
    return formula if saved.value is None and saved.data_type == "n" else saved


def _shown(cell: Any) -> str:
    value = cell.value
    if isinstance(value, str):
        return unescape(value) if "_x" in value else value
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return _number(value, cell.number_format)
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    return str(value)


def _number(value: float, number_format: str) -> str:
    """Zeros and a percent sign that the format adds are kept; digits that it hides are too."""
    fixed = _FIXED_FORMAT.fullmatch(number_format)
    if not fixed:
        return str(value) if isinstance(value, int) else f"{value:.15g}"
    percent = fixed["percent"] or ""
    exact = f"{value * (100 if percent else 1):.15g}"
    places = len(fixed["fraction"] or "")
    length = len(fixed["whole"]) + (places + 1 if places else 0)
    padded = f"{float(exact):0{length}.{places}f}"
    return (padded if float(padded) == float(exact) else exact) + percent
