"""A query's result, and how it is shown."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from operator import itemgetter
from typing import Any

from judges.core.outcome import Grid

Row = tuple[Any, ...]

SHOWN_ROWS = 20
SHOWN_COLUMNS = 50
SHOWN_CHARACTERS = 200
# Browsers read JSON numbers as doubles.
LARGEST_EXACT = 2**53


@dataclass(frozen=True, slots=True)
class Rows:
    """`types` holds the engine's name for each column's type, where the engine has one."""

    columns: tuple[str, ...]
    rows: list[Row]
    types: tuple[str, ...] = ()

    def with_rows(self, rows: list[Row]) -> "Rows":
        return Rows(self.columns, rows, self.types)

    def project(self, positions: Sequence[int]) -> "Rows":
        """At least one of its columns, in this order."""
        return Rows(
            tuple(self.columns[at] for at in positions),
            list(zip(*(map(itemgetter(at), self.rows) for at in positions), strict=True)),
            tuple(self.types[at] for at in positions) if self.types else (),
        )

    def position(self, name: str) -> int | None:
        """Where the column of this name is; letter case counts only to tell two apart."""
        if name in self.columns:
            return self.columns.index(name)
        folded = [column.casefold() for column in self.columns]
        return folded.index(name.casefold()) if name.casefold() in folded else None


def grid(result: Rows) -> Grid:
    """The first rows, as JSON values of bounded size that any database can store."""
    return {
        "columns": [printable(name) for name in result.columns[:SHOWN_COLUMNS]],
        "rows": [list(map(shown, row[:SHOWN_COLUMNS])) for row in result.rows[:SHOWN_ROWS]],
        "count": len(result.rows),
    }


def shown(value: Any) -> Any:
    if value is None:
        return None
    if isinstance(value, int):
        return value if abs(value) <= LARGEST_EXACT else str(value)
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, Decimal) and value.is_finite() and Decimal(str(float(value))) == value:
        return float(value)
    if isinstance(value, bytes):
        return printable(f"0x{value[:SHOWN_CHARACTERS].hex()}")
    return printable(str(value))


def printable(text: str, length: int = SHOWN_CHARACTERS) -> str:
    """Cut to length, with no NUL or lone surrogate."""
    if len(text) > length:
        text = text[:length] + "…"
    return text.encode(errors="replace").decode().replace("\0", "\N{SYMBOL FOR NULL}")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
