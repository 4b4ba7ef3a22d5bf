"""When two values are the same, whichever engine and type they came as."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from decimal import Decimal
from functools import partial
from itertools import compress, count
from operator import itemgetter, ne
from types import NoneType
from typing import Any
from uuid import UUID

from judges.core.sql.compare.settings import TOLERANCE, Comparison
from judges.core.sql.rows import Rows

Vector = tuple[Any, ...]
Number = int | float | Decimal

PLAIN = {int, bool, str, bytes, date, NoneType}
PLAIN_BUT_FOR_NAN = {*PLAIN, float, Decimal}
NUMBERS = (int, float, Decimal)
NAN = ("not a number",)
SINGLE_PRECISION = {"FLOAT", "float4"}
SINGLE_TOLERANCE = 1e-6
# A decimal with more places than this is a rounded quotient, not an amount that was stored.
STORED_PLACES = 6
NESTED_DIGITS = 12


def vectors(result: Rows) -> list[Vector]:
    """The result column by column, as hashable values that are equal when they mean the same."""
    if not result.rows:
        return [() for _ in result.columns]
    places = range(len(result.columns))
    return [_canonical_column(tuple(map(itemgetter(at), result.rows))) for at in places]


def unpadded(left: Rows, right: Rows) -> tuple[Rows, Rows]:
    """Without the spaces that PostgreSQL adds to fill a CHAR(n), and that it ignores itself."""
    padded = {
        row[at]
        for result in (left, right)
        for at, kind in enumerate(result.types)
        if kind.startswith("bpchar")
        for row in result.rows
        if isinstance(row[at], str) and row[at].endswith(" ")
    }
    if not padded:
        return left, right

    def trim(row: Vector) -> Vector:
        return tuple(v.rstrip(" ") if isinstance(v, str) and v in padded else v for v in row)

    return left.with_rows([*map(trim, left.rows)]), right.with_rows([*map(trim, right.rows)])


def _canonical_column(column: Vector) -> Vector:
    kinds = set(map(type, column))
    if kinds <= PLAIN or (kinds <= PLAIN_BUT_FOR_NAN and not any(map(ne, column, column))):
        return column
    return tuple(map(canonical, column))


def canonical(value: Any) -> Any:
    if isinstance(value, float | Decimal):
        return NAN if value != value else value
    if type(value) in PLAIN:
        return value
    if isinstance(value, datetime):
        moment = value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value
        return moment.date() if moment.time() == time.min else moment
    if isinstance(value, list | tuple):
        return tuple(map(_nested, value))
    if isinstance(value, dict):
        return frozenset((_nested(key), _nested(item)) for key, item in value.items())
    if isinstance(value, UUID) or type(value).__hash__ is None:
        return str(value)
    return value


def _nested(value: Any) -> Any:
    if isinstance(value, float | Decimal) and math.isfinite(value) and value != int(value):
        return float(f"{value:.{NESTED_DIGITS}g}")
    return canonical(value)


@dataclass(frozen=True, slots=True)
class Clusters:
    """Maps numbers that may be the same to one of them, so that rows can be hashed.

    Unless `tight`, a chain of near neighbours joins numbers that are not the same, and a match
    of clusters has to be confirmed value by value.
    """

    anchors: dict[Number, Number]
    tight: bool

    def snap(self, columns: list[Vector]) -> list[Vector]:
        if not self.anchors:
            return columns
        return [tuple(map(self.anchors.get, column, column)) for column in columns]


@dataclass(frozen=True, slots=True)
class Tolerance:
    """Whole numbers are exact. So are stored decimals, unless the judge set a tolerance."""

    relative: float
    absolute: float
    chosen: bool

    @classmethod
    def of(cls, settings: Comparison, *results: Rows) -> "Tolerance":
        chosen = settings.tolerance != TOLERANCE
        single = any(SINGLE_PRECISION.intersection(result.types) for result in results)
        relative = SINGLE_TOLERANCE if single and not chosen else settings.tolerance
        return cls(relative, settings.absolute_tolerance, chosen or settings.absolute_tolerance > 0)

    def same(self, left: Any, right: Any) -> bool:
        if left == right:
            return True
        if not (isinstance(left, NUMBERS) and isinstance(right, NUMBERS)):
            return False
        return (self._inexact(left) or self._inexact(right)) and self._near(left, right)

    def same_row(self, left: Sequence[Any], right: Sequence[Any]) -> bool:
        return all(map(self.same, left, right))

    def clusters(self, columns: Iterable[Vector]) -> Clusters:
        """Numbers that are the same always share a cluster."""
        exact: set[Number] = set()
        inexact: set[Number] = set()
        for column in columns if self.relative or self.absolute else ():
            kinds = set(map(type, column))
            if kinds.isdisjoint(NUMBERS):
                continue
            found = column if kinds <= {*NUMBERS} else [v for v in column if isinstance(v, NUMBERS)]
            if kinds <= {int, NoneType} or kinds <= {float, NoneType}:
                (inexact if float in kinds else exact).update(found)
            else:
                for number in found:
                    (inexact if self._inexact(number) else exact).add(number)
        chains = self._chains(sorted(exact | inexact)) if inexact else []
        chains = [chain for chain in chains if not inexact.isdisjoint(chain)]
        tight = all(self._near(c[0], c[-1]) and len(exact.intersection(c)) < 2 for c in chains)
        return Clusters({number: chain[0] for chain in chains for number in chain}, tight)

    def _chains(self, ascending: list[Number]) -> list[list[Number]]:
        near = partial(math.isclose, rel_tol=self.relative, abs_tol=self.absolute)
        chains: list[list[Number]] = []
        for at in compress(count(), map(near, ascending, ascending[1:])):
            if not chains or chains[-1][-1] is not ascending[at]:
                chains.append([ascending[at]])
            chains[-1].append(ascending[at + 1])
        return chains

    def _near(self, left: Number, right: Number) -> bool:
        return math.isclose(left, right, rel_tol=self.relative, abs_tol=self.absolute)

    def _inexact(self, number: Number) -> bool:
        if isinstance(number, Decimal):
            exponent = number.as_tuple().exponent
            return self.chosen or not isinstance(exponent, int) or exponent < -STORED_PLACES
        return isinstance(number, float)
