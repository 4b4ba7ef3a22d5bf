"""A query's result, and how it is shown."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from enum import Flag, auto
from operator import itemgetter
from typing import Any

from judges.core.outcome import Grid

Row = tuple[Any, ...]

SHOWN_ROWS = 20
SHOWN_COLUMNS = 50
SHOWN_CHARACTERS = 200
# Browsers read JSON numbers as doubles.
LARGEST_EXACT = 2**53


class Step(Flag):
    """Something that a query does on the way to one of its columns."""

    READS = auto()  # It reads rows. Without this, nothing is known of where the values came from.
    JOINS = auto()
    TOTALS = auto()  # SUM, COUNT or AVG
    ADDS = auto()  # It adds or subtracts numbers, which may cancel out.
    DIVIDES = auto()  # AVG, or any division
    RATIO = auto()  # A division by something other than a constant
    HUNDREDTHS = auto()  # A division by 100, or the like
    SHARE = auto()  # Its name, or that of all that it reads, says that it is a share.
    GENERATED = auto()  # The rows were made up, so the size of a value says nothing.
    ROUNDS = auto()
    SINGLE_PRECISION = auto()
    DAY_NUMBERS = auto()  # Times as numbers of days, in which a second is a small fraction
    STATISTIC = auto()  # A variance, a power or the like, which is no amount of anything
    UNORDERED = auto()  # It gathers a list in no stated order.


@dataclass(frozen=True, slots=True)
class Origin:
    """How a column was computed, as far as that bears on comparing its values."""

    steps: Step = Step(0)  # noqa: RUF009
    # The table and column, if it shows a stored column unchanged.
    stored: tuple[str, str] | None = None
    # Whether someone chose its name, as with AS.
    labelled: bool = False
    # The decimal places that it is rounded to last.
    places: int | None = None
    # A number for each outer join or subquery that leaves it empty for a row with no partner.
    partners: frozenset[int] = frozenset()
    # What stands between the items of an unordered list. None for an array or JSON.
    separator: str | None = None
    # The error that adding up floats of this column's size can leave behind.
    noise: float = 0.0


UNKNOWN = Origin()


@dataclass(frozen=True, slots=True)
class Rows:
    """`types` holds the engine's name for each column's type, where the engine has one.

    `origins` is empty until the query has been read for them.
    """

    columns: tuple[str, ...]
    rows: list[Row]
    types: tuple[str, ...] = ()
    origins: tuple[Origin, ...] = ()

    def origin(self, at: int) -> Origin:
        return self.origins[at] if self.origins else UNKNOWN

    def with_rows(self, rows: list[Row]) -> "Rows":
        return Rows(self.columns, rows, self.types, self.origins)

    def project(self, positions: Sequence[int]) -> "Rows":
        """At least one of its columns, in this order."""
        return Rows(
            tuple(self.columns[at] for at in positions),
            list(zip(*(map(itemgetter(at), self.rows) for at in positions), strict=True)),
            tuple(self.types[at] for at in positions) if self.types else (),
            tuple(self.origins[at] for at in positions) if self.origins else (),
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
        "columns": [excerpt(name) for name in result.columns[:SHOWN_COLUMNS]],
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
        return excerpt(f"0x{value[:SHOWN_CHARACTERS].hex()}")
    return excerpt(str(value))


def excerpt(text: str, length: int = SHOWN_CHARACTERS) -> str:
    """Cut to length, with no NUL or lone surrogate."""
    if len(text) > length:
        text = text[:length] + "…"
    return text.encode(errors="replace").decode().replace("\0", "\N{SYMBOL FOR NULL}")


def mentioned(value: Any) -> str:
    """A value as a sentence shows it: short, with text in quotes."""
    if value is None or isinstance(value, bool):
        return {None: "NULL", True: "true", False: "false"}[value]
    text = excerpt(f"{value:.15g}" if isinstance(value, float) else str(value), 60)
    return f"'{text}'" if isinstance(value, str) else text


def series(items: Sequence[str], last: str = " and ") -> str:
    """The items with commas between them, and `last` before the final one."""
    return f"{', '.join(items[:-1])}{last}{items[-1]}" if len(items) > 1 else "".join(items)
