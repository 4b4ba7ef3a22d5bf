"""When two values are the same, whichever engine and type they came as."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from decimal import Decimal
from itertools import pairwise
from typing import Any
from uuid import UUID

from judges.core.sql.rows import Rows
from judges.core.sql.settings import TOLERANCE, Comparison

Vector = tuple[Any, ...]
Number = int | float | Decimal

PLAIN = {int, bool, str, bytes, type(None)}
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
    return [
        column if PLAIN.issuperset(map(type, column)) else tuple(map(canonical, column))
        for column in zip(*result.rows, strict=True)
    ]


def canonical(value: Any) -> Any:
    if isinstance(value, float | Decimal):
        return NAN if value != value else value
    if type(value) in PLAIN:
        return value
    if isinstance(value, datetime):
        return value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value
    if isinstance(value, date):
        return datetime.combine(value, time())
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

    def clusters(self, columns: Iterable[Vector]) -> dict[Number, Number]:
        """Maps numbers that may be the same to one of them, so that rows can be hashed.

        Numbers that are the same always share a cluster. The converse fails along a chain of
        near neighbours, so a match of clusters has to be confirmed with `same`.
        """
        if not (self.relative or self.absolute):
            return {}
        numbers: set[Number] = set()
        inexact: set[Number] = set()
        for column in columns:
            kinds = set(map(type, column))
            if float in kinds or Decimal in kinds:
                inexact.update(v for v in column if isinstance(v, NUMBERS) and self._inexact(v))
            if not kinds.isdisjoint(NUMBERS):
                numbers.update(v for v in column if isinstance(v, NUMBERS))
        if not inexact:
            return {}
        chains: list[list[Number]] = []
        for low, high in pairwise(sorted(numbers)):
            if self._near(low, high):
                if not chains or chains[-1][-1] is not low:
                    chains.append([low])
                chains[-1].append(high)
        return {n: chain[0] for chain in chains if not inexact.isdisjoint(chain) for n in chain}

    def _near(self, left: Number, right: Number) -> bool:
        return math.isclose(left, right, rel_tol=self.relative, abs_tol=self.absolute)

    def _inexact(self, number: Number) -> bool:
        if isinstance(number, Decimal):
            exponent = number.as_tuple().exponent
            return self.chosen or not isinstance(exponent, int) or exponent < -STORED_PLACES
        return isinstance(number, float)


def snapped(columns: list[Vector], clusters: dict[Number, Number]) -> list[Vector]:
    if not clusters:
        return columns
    return [tuple(map(clusters.get, column, column)) for column in columns]
