"""The numbers in a query's result, and those that a reader could work out from it."""

import math
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Container, Iterable, Iterator
from decimal import Decimal
from functools import cached_property
from itertools import accumulate, combinations
from statistics import median
from typing import Any

from judges.core.sql.numbers.stated import values_of
from judges.core.sql.rows import Rows

MOST_CELLS = 50_000
# Any two of this many values, from the first and last rows, may have been set against each other.
PAIRED_VALUES = 80
NAMED_ROWS = 500
LONGEST_CELL = 200


class Values:
    """Numbers without their signs, in which to look for any within a range."""

    def __init__(self, values: Iterable[float]) -> None:
        self.sorted = sorted({abs(value) for value in values if math.isfinite(value)})

    def any_within(self, low: float, high: float) -> bool:
        noise = abs(high) * 1e-13 if math.isfinite(high) else 0
        at = bisect_left(self.sorted, low - noise)
        return at < len(self.sorted) and self.sorted[at] <= high + noise


class Returned:
    """A result, of which the first MOST_CELLS are read. `numbers` has each cell's values.

    `truths` are the places of the columns in which 1 and 0 stand for true and false.
    """

    def __init__(self, result: Rows, truths: Container[int]) -> None:
        self._truths = truths
        self.count, self.columns = len(result.rows), result.columns
        self.rows = result.rows[: MOST_CELLS // max(len(result.columns), 1)]
        self.is_whole = len(self.rows) == self.count
        self.numbers = [list(map(_values, row)) for row in self.rows]
        signed = [value for row in self.numbers for cell in row for value in cell]
        self.has_numbers, self.has_fractions = bool(signed), any(value % 1 for value in signed)
        self.positive = Values(value for value in signed if value >= 0)
        self.negative = Values(value for value in signed if value < 0)
        # A total of nothing is NULL, which prose calls 0.
        self.cells = Values([0] if self.rows == [(None,)] else signed)

    @cached_property
    def text(self) -> str:
        """Its columns' names, and the cells that are not numbers."""
        cells = (
            str(cell)[:LONGEST_CELL]
            for row, numbers in zip(self.rows, self.numbers, strict=True)
            for cell, values in zip(row, numbers, strict=True)
            if not values and cell is not None
        )
        return "\n".join(dict.fromkeys([*self.columns, *cells]))

    @cached_property
    def totals(self) -> Values:
        """Each column's sum, mean, median and number of different values."""
        found: list[float] = []
        if self.count > 1:
            found += (len(set(map(str, column))) for column in zip(*self.rows, strict=True))
            for column in self._numeric_columns:
                found += [sum(column), sum(column) / len(column), median(column)]
        return Values(found)

    @cached_property
    def figures(self) -> Values:
        """The cells and, unless it is one row, the totals and the number of rows."""
        counts = [] if self.count == 1 else [self.count, *self.totals.sorted]
        return Values(self.cells.sorted + counts)

    @cached_property
    def combined(self) -> Values:
        return Values(self._combinations())

    @cached_property
    def temperatures(self) -> Values:
        """Each number taken from Celsius to Fahrenheit, and the other way."""
        values = (value for column in self._numeric_columns for value in column)
        return Values(other for v in values for other in (v * 1.8 + 32, (v - 32) / 1.8))

    def amounts(self, row: int) -> list[list[float]]:
        """The numbers in each cell of a row, less those that are truth values."""
        return [[] if at in self._truths else cell for at, cell in enumerate(self.numbers[row])]

    def rows_named(self, clause: str) -> list[int]:
        """The places of the rows that have a cell of text which the clause mentions."""
        words = f" {_words(clause)} "
        return [at for at, names in enumerate(self._names) if any(n in words for n in names)]

    @cached_property
    def _names(self) -> list[list[str]]:
        return [
            [
                f" {name} "
                for cell, values in zip(row, numbers, strict=True)
                if isinstance(cell, str) and not values and len(name := _words(cell[:80])) > 1
            ]
            for row, numbers in zip(self.rows[:NAMED_ROWS], self.numbers, strict=False)
        ]

    @cached_property
    def _numeric_columns(self) -> list[list[float]]:
        columns = zip(*self.numbers, strict=True)
        return list(filter(None, ([cell[0] for cell in column if cell] for column in columns)))

    def _combinations(self) -> Iterator[float]:
        """Sums, differences, products, shares and changes, and how often a value occurs."""
        for cells in zip(*self.rows, strict=True) if self.count > 1 else ():
            for times in Counter(map(str, cells)).values():
                yield from (times, times / self.count)
        for column in self._numeric_columns:
            total = sum(column)
            for part in (*column, *accumulate(column)) if len(column) > 1 else ():
                yield from (part, total - part, part / total if total else 0)
            yield from (whole - v for v in column for whole in (1, 100) if 0 < v < whole and v % 1)
        firsts = [cell[0] for row in self.numbers for cell in row if cell]
        if len(self._numeric_columns) > 1:
            yield from (sum(cell[0] for cell in row if cell) for row in self.numbers)
        if len(firsts) > PAIRED_VALUES:
            firsts = firsts[: PAIRED_VALUES - 20] + firsts[-20:]
        sums = [sum(column) for column in self._numeric_columns if len(column) > 1]
        for a, b in combinations(firsts + sums[:10], 2):
            yield from (a + b, a - b, a * b)
            if a and b:
                yield from (a / b, b / a, a / b - 1, b / a - 1)
                yield from (a / (a + b), b / (a + b)) if a + b else ()


def _values(cell: Any) -> list[float]:
    if isinstance(cell, str):
        return values_of(cell) if len(cell) < 50 else []
    is_number = isinstance(cell, int | float | Decimal) and not isinstance(cell, bool)
    return [float(cell)] if is_number and math.isfinite(cell) else []


def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.lower()))
