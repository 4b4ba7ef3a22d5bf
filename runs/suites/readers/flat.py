"""How a table of text cells carries lists, mappings and formulas without loss.

A row's `json_cells` names its cells that hold JSON, where an empty cell is null. In a file that has
this column, an apostrophe before a cell that a spreadsheet would run as a formula is not part of
the text.
"""

import re
from collections.abc import Mapping
from typing import Any

import orjson

from judges.core.errors import BadInput
from runs.suites.readers.json_text import DECODER
from runs.suites.readers.values import TOO_DEEP, as_text, column_key

JSON_CELLS = "json_cells"

_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@])")
_NUMBER = re.compile(r"[+-]?[0-9]+(?:\.[0-9]+)?")
# What XML cannot hold, and what a spreadsheet takes for the escape of such a character.
_NOT_FOR_SHEETS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|_x[0-9A-Fa-f]{4}_")


def flatten(record: Mapping[str, Any], *, for_sheet: bool = False) -> dict[str, str | None]:
    """The record with text or nothing in every cell, and `json_cells` last."""
    cells: dict[str, str | None] = {}
    encoded = []
    for column, value in record.items():
        if isinstance(value, str) and not (for_sheet and _NOT_FOR_SHEETS.search(value)):
            cells[column] = value
        elif value is None:
            cells[column] = None
            encoded.append(column)
        else:
            text = orjson.dumps(value).decode()
            cells[column] = _NOT_FOR_SHEETS.sub(_json_escape, text) if for_sheet else text
            encoded.append(column)
    cells[JSON_CELLS] = " ".join(encoded)
    return cells


def unflatten(cells: dict[str, Any]) -> dict[str, Any]:
    """The reverse of `flatten`, in place."""
    for name in as_text(cells.pop(JSON_CELLS)).replace(",", " ").split():
        column = name if name in cells else column_key(name)
        text = cells.get(column)
        if not isinstance(text, str):
            continue
        try:
            cells[column] = DECODER.decode(text) if text else None
        except RecursionError:
            raise BadInput(TOO_DEEP) from None
        except ValueError:
            raise BadInput(f"{JSON_CELLS} lists {name}, but that cell is not JSON.") from None
    return cells


def defuse(cell: str) -> str:
    """The cell as a spreadsheet must be given it in a CSV file, to show it as text."""
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def undefuse(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _json_escape(match: re.Match[str]) -> str:
    return f"\\u{ord(match[0][0]):04x}{match[0][1:]}"
