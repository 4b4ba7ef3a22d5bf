"""When two values are the same, whichever engine and type they came as."""

import math
from collections.abc import Iterator
from datetime import UTC, date, datetime, time
from decimal import Decimal
from operator import itemgetter, ne
from types import NoneType
from typing import Any
from uuid import UUID

from judges.core.sql.rows import Rows

Vector = tuple[Any, ...]
Number = int | float | Decimal

PLAIN = {int, bool, str, bytes, date, NoneType}
PLAIN_BUT_FOR_NAN = {*PLAIN, float, Decimal}
NUMBERS = (int, float, Decimal)
NAN = ("not a number",)
NESTED_DIGITS = 12
# From here on, that many digits would not reach a tenth of a cent.
LARGE = 1e9


def vectors(result: Rows) -> list[Vector]:
    """The result column by column, as hashable values that are equal when they mean the same."""
    if not result.rows:
        return [() for _ in result.columns]
    places = range(len(result.columns))
    return [_canonical_column(tuple(map(itemgetter(at), result.rows))) for at in places]


def canonical_rows(result: Rows) -> Iterator[Vector]:
    """The values of `vectors`, row by row."""
    return zip(*vectors(result), strict=True)


def comparable(left: Rows, right: Rows) -> tuple[Rows, Rows]:
    """Both results, less what only their types add: padding, and the session's time zone."""
    return _on_one_clock(*_unpadded(left, right))


def _on_one_clock(left: Rows, right: Rows) -> tuple[Rows, Rows]:
    """Reads a column of zoned times as local ones, if the results' dates and times fit that best.

    An engine turns a date into the midnight of its session's time zone, which need not be UTC.
    """
    zoned = _zoned_columns(left), _zoned_columns(right)
    if not any(zoned):
        return left, right
    values = (value for result in (left, right) for row in result.rows for value in row)
    unzoned = {canonical(v) for v in values if isinstance(v, date) and _local(v) is v}

    def read(result: Rows, places: list[int]) -> Rows:
        columns = list(zip(*result.rows, strict=True))
        for at in places:
            local = tuple(map(_local, columns[at]))
            fits = [len(unzoned.intersection(map(canonical, c))) for c in (local, columns[at])]
            columns[at] = local if fits[0] > fits[1] else columns[at]
        return result.with_rows(list(zip(*columns, strict=True)))

    return read(left, zoned[0]), read(right, zoned[1])


def _zoned_columns(result: Rows) -> list[int]:
    found = []
    for at in range(len(result.columns)):
        for row in result.rows:
            if (first := row[at]) is not None:
                if _local(first) is not first and any(_has_offset(r[at]) for r in result.rows):
                    found.append(at)
                break
    return found


def _has_offset(value: Any) -> bool:
    return isinstance(value, datetime) and bool(value.utcoffset())


def _local(value: Any) -> Any:
    return value.replace(tzinfo=None) if isinstance(value, datetime) and value.tzinfo else value


def _unpadded(left: Rows, right: Rows) -> tuple[Rows, Rows]:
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


def is_number(value: Any, below: float = 1e300) -> bool:
    """Whether it is a number of less than this size."""
    return isinstance(value, NUMBERS) and -below < value < below


def distance(left: Number, right: Number) -> float:
    """Worked out exactly, unless one of them is a float."""
    if isinstance(left, float) or isinstance(right, float):
        return abs(float(left) - float(right))
    return abs(float(left - right))


def canonical(value: Any) -> Any:
    if isinstance(value, float | Decimal):
        return NAN if value != value else value
    if type(value) in PLAIN:
        return value
    if isinstance(value, datetime):
        try:
            moment = value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value
        except OverflowError:
            return value  # The last day of 9999, which stands for no end, may be later in UTC.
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
        return float(f"{value:.{NESTED_DIGITS}g}" if -LARGE < value < LARGE else f"{value:.3f}")
    return canonical(value)
