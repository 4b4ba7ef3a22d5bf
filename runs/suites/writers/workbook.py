"""A workbook of one sheet, in which no cell can be a formula.

openpyxl writes a workbook only once it has every row, and several times more slowly.
"""

import zipfile
from collections.abc import Iterable, Iterator
from typing import Any
from xml.sax.saxutils import escape

from judges.core.errors import BadInput
from runs.suites.bulk import batches
from runs.suites.writers.shape import Columns, Record, Spout, flat_rows, header

_CELL_LENGTH = 32_767
_SHEET_ROWS = 1_048_576
_CUT = " [cut to fit a spreadsheet cell]"

_STANDARD = "http://schemas.openxmlformats.org"
_MAIN = f"{_STANDARD}/spreadsheetml/2006/main"
_RELATIONS = f"{_STANDARD}/officeDocument/2006/relationships"
_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml"


def _relation(kind: str, target: str) -> str:
    return (
        f'<Relationships xmlns="{_STANDARD}/package/2006/relationships">'
        f'<Relationship Id="rId1" Type="{_RELATIONS}/{kind}" Target="{target}"/></Relationships>'
    )


_PARTS = {
    "[Content_Types].xml": (
        f'<Types xmlns="{_STANDARD}/package/2006/content-types"><Default Extension="rels" '
        'ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
        '<Default Extension="xml" ContentType="application/xml"/>'
        f'<Override PartName="/xl/workbook.xml" ContentType="{_TYPE}.sheet.main+xml"/>'
        f'<Override PartName="/xl/worksheets/sheet1.xml" ContentType="{_TYPE}.worksheet+xml"/>'
        "</Types>"
    ),
    "_rels/.rels": _relation("officeDocument", "xl/workbook.xml"),
    "xl/workbook.xml": (
        f'<workbook xmlns="{_MAIN}" xmlns:r="{_RELATIONS}">'
        '<sheets><sheet name="Evalsite" sheetId="1" r:id="rId1"/></sheets></workbook>'
    ),
    "xl/_rels/workbook.xml.rels": _relation("worksheet", "worksheets/sheet1.xml"),
}
_SHEET_START = (
    f'<worksheet xmlns="{_MAIN}"><sheetViews><sheetView workbookViewId="0">'
    '<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/></sheetView>'
    '</sheetViews><sheetFormatPr defaultColWidth="22" defaultRowHeight="15"/><sheetData>'
)


def stream(records: Iterable[Record], columns: Columns, *, may_cut: bool) -> Iterator[bytes]:
    names = header(columns)
    letters = [_letters(place) for place in range(len(names))]
    spout = Spout()
    with zipfile.ZipFile(spout, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, xml in _PARTS.items():
            archive.writestr(name, xml)
        with archive.open("xl/worksheets/sheet1.xml", "w") as sheet:
            sheet.write((_SHEET_START + _row(1, names, letters, may_cut)).encode())
            for batch in batches(enumerate(flat_rows(records, columns, for_sheet=True), 2)):
                sheet.write("".join(_row(*row, letters, may_cut) for row in batch).encode())
                yield spout.drain()
            sheet.write(b"</sheetData></worksheet>")
    yield spout.drain()


def _row(number: int, cells: list[Any], letters: list[str], may_cut: bool) -> str:
    if number > _SHEET_ROWS:
        raise BadInput(f"A spreadsheet holds {_SHEET_ROWS:,} rows. Choose another format.")
    parts = [f'<row r="{number}">']
    for letter, cell in zip(letters, cells, strict=True):
        if isinstance(cell, int | float):
            parts.append(f'<c r="{letter}{number}"><v>{cell}</v></c>')
        elif cell:
            text = escape(_fitted(cell, number, may_cut)).replace("\r", "&#13;")
            parts.append(
                f'<c r="{letter}{number}" t="inlineStr">'
                f'<is><t xml:space="preserve">{text}</t></is></c>'
            )
    return "".join(parts) + "</row>"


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


def _letters(place: int) -> str:
    before, last = divmod(place, 26)
    return (_letters(before - 1) if before else "") + chr(ord("A") + last)
