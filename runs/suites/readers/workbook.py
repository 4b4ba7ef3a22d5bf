"""xlsx workbooks: the sheet that holds the table, with each cell as a person sees it."""

import datetime
import io
import re
import warnings
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from itertools import islice
from typing import Any
from xml.etree.ElementTree import ParseError

import openpyxl
from openpyxl.utils import range_boundaries
from openpyxl.utils.escape import unescape

from judges.core.errors import BadInput
from judges.core.grid import HEAD_ROWS, Grid, GridRow, count_known, find_grid
from runs.suites import limits
from runs.suites.readers import grid
from runs.suites.readers.input_file import Headers, InputFile, Row
from runs.suites.readers.values import column_key

_DAMAGE = (
    ParseError, LookupError, ValueError, TypeError, AttributeError, OverflowError, RuntimeError,
    EOFError, OSError, zlib.error, zipfile.BadZipFile,
)  # fmt: skip
_FIXED_FORMAT = re.compile(r"(?:#,##)?(?P<whole>0+)(?:\.(?P<fraction>0+))?(?P<percent>%)?")
# openpyxl streams these parts, and holds any other whole.
_STREAMED = re.compile(
    r"worksheets/|sharedStrings|media/|pivotCacheRecords|calcChain", re.IGNORECASE
)
_MERGED = re.compile(rb"""mergeCell ref=["']([A-Z]{1,3}[0-9]{1,7}:[A-Z]{1,3}[0-9]{1,7})["']""")
_NOT_CALCULATED = b'calcId="124519" fullCalcOnLoad="1"'
_LARGEST_PART = 50 * limits.MEGABYTE
_MOST_ROWS = 1 << 20
_MOST_CELLS = 100 * limits.ROWS


# By the row on which they start, the place and last row of cells that are merged downwards.
Merges = dict[int, list[tuple[int, int]]]


class Workbook:
    """A file that is opened once, however often its rows are read."""

    def __init__(self, source: InputFile) -> None:
        self._source = source
        self._merges = cache(_merges)

    def rows(self, headers: Headers) -> Iterator[Row]:
        try:
            sheet = self._best_sheet(headers)
            found = find_grid(self._cells(sheet), grid.among(headers.known))
            if merges := self._merges(sheet):
                found = found._replace(below=self._unmerged(found, merges, headers))
            yield from grid.records(found, self._source, headers.known, ragged=True)
        except BadInput:
            raise
        except _DAMAGE as error:
            cause = str(error).partition("\n")[0].rstrip(".")
            raise self._source.refusal(f"the workbook cannot be read: {cause}.") from None

    @cached_property
    def _with_formulas(self) -> Any:
        with self._source.open_archive(limits.EXPANDED_TABLE_BYTES) as archive:
            for part in archive.infolist():
                if part.file_size > _LARGEST_PART and not _STREAMED.search(part.filename):
                    raise ValueError(f"{part.filename} is over {limits.megabytes(_LARGEST_PART)}")
        return self._load(data_only=False)

    @cached_property
    def _with_results(self) -> Any:
        """openpyxl gives a formula or its saved result, so a sheet with formulas is read twice."""
        return self._load(data_only=True)

    @cached_property
    def _is_calculated(self) -> bool:
        """XlsxWriter, which pandas uses, saves 0 for each formula and asks to be calculated."""
        with self._source.open_archive(limits.EXPANDED_TABLE_BYTES) as archive:
            parts = (name for name in archive.namelist() if name.endswith("workbook.xml"))
            return not any(_NOT_CALCULATED in archive.read(name) for name in parts)

    def _result(self, cell: Any, saved: Any) -> Any:
        """A formula that was never worked out is text that began with an equals sign."""
        is_unset = saved.value is None or (saved.value == 0 and not self._is_calculated)
        return cell if is_unset and saved.data_type == "n" else saved

    def _unmerged(self, found: Grid, merges: Merges, headers: Headers) -> Iterator[GridRow]:
        """The rows under the header, each with the text of any merged cell that reaches it."""
        main = {n for n, name in enumerate(found.header) if column_key(name) in headers.main}
        reaching: dict[int, tuple[int, str]] = {}
        for number, cells in found.below:
            reaching = {place: held for place, held in reaching.items() if held[0] >= number}
            for place, (_, text) in reaching.items():
                if place in main:
                    cause = f"its {found.header[place]} is merged with the row above. Unmerge them."
                    raise self._source.refusal(cause, number)
                cells += [""] * (place + 1 - len(cells))
                cells[place] = text
            for place, last in merges.get(number, ()):
                if place < len(cells):
                    reaching[place] = last, cells[place]
            yield number, cells

    def _load(self, *, data_only: bool) -> Any:
        with self._source.open_bytes() as file, _without_warnings():
            content = io.BytesIO(file.read())
            return openpyxl.load_workbook(
                content, read_only=True, data_only=data_only, keep_links=False
            )

    def _best_sheet(self, headers: Headers) -> Any:
        """The first visible sheet whose header has the most known names."""
        merits = {}
        for sheet in self._with_formulas.worksheets:
            head = [cells for _, cells in islice(self._cells(sheet), HEAD_ROWS)]
            names = max((count_known(row, grid.among(headers.known)) for row in head), default=0)
            merits[sheet] = sheet.sheet_state == "visible", min(names, 2), any(head)
        if not merits:
            raise ValueError("it has no sheet, or is in the Strict format. Save it as plain xlsx")
        best = max(merits, key=merits.__getitem__)
        if list(merits.values()).count(merits[best]) > 1:
            self._source.note(f"only the sheet {best.title!r} was read.")
        return best

    def _cells(self, sheet: Any) -> Iterator[GridRow]:
        """The text of each row that has any."""
        results = None
        for number, row in _sheet_rows(sheet):
            if any(cell.data_type == "f" for cell in row):
                results = results or _sheet_rows(self._with_results[sheet.title])
                saved = next(cells for place, cells in results if place == number)
                row = [self._result(*pair) for pair in zip(row, saved, strict=True)]
            cells = ["" if cell.value is None else _shown(cell) for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            if len(cells) > limits.COLUMNS:
                raise ValueError(f"row {number} has more than {limits.COLUMNS:,} columns")
            if cells:
                yield number, cells


def _merges(sheet: Any) -> Merges:
    """openpyxl does not give a streamed sheet's merged cells, which are listed after its rows."""
    found, text = set(), b""
    with sheet._get_source() as file:
        while chunk := file.read(limits.MEGABYTE):
            text = text[-50:] + chunk
            found.update(_MERGED.findall(text))
    merges = defaultdict(list)
    for cells in found:
        column, first, _, last = range_boundaries(cells.decode())
        if first and column and last and last > first:
            merges[first].append((column - 1, last))
    return merges


def _sheet_rows(sheet: Any) -> Iterator[tuple[int, Any]]:
    # The size that a sheet states may be wrong, and would cut or pad its rows.
    sheet.reset_dimensions()
    rows, cells = enumerate(sheet.iter_rows(), 1), 0
    while True:
        with _without_warnings():
            batch = list(islice(rows, 100))
        if not batch:
            return
        cells += sum(len(row) for _, row in batch)
        if batch[-1][0] > _MOST_ROWS or cells > _MOST_CELLS:
            raise ValueError("a sheet has too many rows or cells, counting empty ones")
        yield from batch


@contextmanager
def _without_warnings() -> Iterator[None]:
    """openpyxl warns of each feature that it would not save again, such as a drop-down list."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")
        yield


def _shown(cell: Any) -> str:
    value = getattr(cell.value, "text", cell.value)
    if isinstance(value, str):
        return unescape(value) if "_x" in value else value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return _number(value, cell.number_format)
    if isinstance(value, datetime.time) and not value.second and "s" not in cell.number_format:
        return value.isoformat("minutes")
    return str(value).removesuffix(" 00:00:00")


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
