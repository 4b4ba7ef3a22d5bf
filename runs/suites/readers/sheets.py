"""The sheets of an xlsx archive as lines of text, each cell as a person sees it.

openpyxl knows the number formats and dates. Its own reader takes several times as long, and gives a
formula or its saved result but not both.
"""

import datetime
import posixpath
import re
import zipfile
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree.ElementTree import Element, TreeBuilder, XMLParser, parse

from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format, is_timedelta_format
from openpyxl.utils.cell import column_index_from_string
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel
from openpyxl.utils.escape import unescape

from judges.core.grid import GridRow
from runs.suites import limits

_FIXED_FORMAT = re.compile(r"(?:#,##)?(?P<whole>0+)(?:\.(?P<fraction>0+))?(?P<percent>%)?")


class Sheet(NamedTuple):
    name: str
    visible: bool
    part: str


class Book:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        main = _part_of(self._relations(""), "officeDocument")
        relations = self._relations(main)
        book = self._root(main)
        self._ns = book.tag.removesuffix("workbook")
        self._text_tag = self._ns + "t"
        self.sheets = [
            Sheet(
                sheet.get("name", ""), sheet.get("state", "visible") == "visible", relations[v][1]
            )
            for sheet in book.iterfind("{*}sheets/{*}sheet")
            for name, v in sheet.items()
            if name.endswith("}id")
        ]
        settings = book.find("{*}workbookPr")
        from_1904 = settings is not None and settings.get("date1904") in ("1", "true")
        self._epoch = MAC_EPOCH if from_1904 else WINDOWS_EPOCH
        self._formats = self._number_formats(_part_of(relations, "styles"))
        shared = _part_of(relations, "sharedStrings")
        self._strings = list(map(self._text, self._each(shared, "*", "si"))) if shared else []

    def lines(self, sheet: Sheet) -> Iterator[GridRow]:
        line = 0
        for row in self._each(sheet.part, "*/{*}sheetData", "row"):
            line = int(row.get("r") or line + 1)
            cells: list[str] = []
            place = 0
            for cell in row:
                letters = cell.get("r", "").rstrip("0123456789")
                place = column_index_from_string(letters) if letters else place + 1
                if len(cell) and (text := self._shown(cell)):
                    if place > limits.COLUMNS:
                        raise ValueError(f"row {line} has more than {limits.COLUMNS:,} columns")
                    if place > len(cells) + 1:
                        cells += [""] * (place - 1 - len(cells))
                    cells.append(text)
            yield line, cells

    def _shown(self, cell: Element) -> str:
        kind = cell.get("t", "n")
        if kind == "inlineStr":
            return self._text(cell[-1])
        value = cell.findtext(self._ns + "v")
        if not value:
            # A formula that was never worked out is text that began with an equals sign.
            formula = cell.findtext(self._ns + "f")
            return f"={formula}" if formula and kind == "n" else ""
        if kind == "s":
            return self._strings[int(value)]
        if kind == "b":
            return "TRUE" if value == "1" else "FALSE"
        if kind != "n":
            return unescape(value)
        number_format = self._formats.get(cell.get("s", "0"), "General")
        if number_format != "General" and is_date_format(number_format):
            return _moment(float(value), number_format, self._epoch)
        return _number(value, number_format)

    def _text(self, item: Element) -> str:
        """Plain text, or runs of formatted text. A phonetic guide is not part of either."""
        tag = self._text_tag
        text = item.findtext(tag)
        if text is None:
            text = "".join(run.findtext(tag, "") for run in item.findall(self._ns + "r"))
        return unescape(text) if "_x" in text else text

    def _each(self, part: str, path: str, name: str) -> Iterator[Element]:
        """The children with this name of the element at the path, without holding them all.

        `iterparse` would also hand over every element inside them, which is slower.
        """
        builder = TreeBuilder()
        top, parser = builder.start("top", {}), XMLParser(target=builder)
        tag = self._ns + name
        with self._archive.open(part) as file:
            while chunk := file.read(1 << 16):
                parser.feed(chunk)
                if (parent := top.find(path)) is not None:
                    # The last may be unfinished.
                    yield from (child for child in parent[:-1] if child.tag == tag)
                    del parent[:-1]
        parser.close()
        yield from top.iterfind(f"{path}/{tag}")

    def _number_formats(self, part: str) -> dict[str, str]:
        """Each cell style's number format, by the style's number."""
        if not part:
            return {}
        styles = self._root(part)
        formats = {str(number): code for number, code in BUILTIN_FORMATS.items()}
        for own in styles.iterfind("{*}numFmts/{*}numFmt"):
            formats[own.get("numFmtId", "")] = own.get("formatCode", "")
        used = (style.get("numFmtId", "0") for style in styles.iterfind("{*}cellXfs/{*}xf"))
        return {str(number): formats.get(key, "General") for number, key in enumerate(used)}

    def _relations(self, part: str) -> dict[str, tuple[str, str]]:
        """The kind and the path of each part that this one refers to, by id."""
        folder, name = posixpath.split(part)
        return {
            link.attrib["Id"]: (
                link.attrib["Type"].rpartition("/")[2],
                posixpath.normpath(posixpath.join("/", folder, link.attrib["Target"]))[1:],
            )
            for link in self._root(posixpath.join(folder, "_rels", f"{name}.rels"))
        }

    def _root(self, part: str) -> Element:
        if self._archive.getinfo(part).file_size > 50 * limits.MEGABYTE:
            raise ValueError(f"{part} is over 50 MB")
        with self._archive.open(part) as file:
            return parse(file).getroot()


def _part_of(relations: dict[str, tuple[str, str]], kind: str) -> str:
    return next((path for found, path in relations.values() if found == kind), "")


def _moment(days: float, number_format: str, epoch: datetime.datetime) -> str:
    moment = from_excel(days, epoch, is_timedelta_format(number_format))
    if isinstance(moment, datetime.time) and not moment.second and "s" not in number_format:
        return moment.isoformat("minutes")
    return str(moment).removesuffix(" 00:00:00")


def _number(stored: str, number_format: str) -> str:
    """Zeros and a percent sign that the format adds are kept; digits that it hides are too."""
    fixed = _FIXED_FORMAT.fullmatch(number_format)
    if not fixed:
        return stored if stored.isdecimal() else f"{float(stored):.15g}"
    percent = fixed["percent"] or ""
    exact = f"{float(stored) * (100 if percent else 1):.15g}"
    places = len(fixed["fraction"] or "")
    length = len(fixed["whole"]) + (places + 1 if places else 0)
    padded = f"{float(exact):0{length}.{places}f}"
    return (padded if float(padded) == float(exact) else exact) + percent
