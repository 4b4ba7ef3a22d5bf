"""Whether one column's numbers are another's, rounded or as percentages."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property, partial
from itertools import filterfalse, islice, starmap
from typing import Any

from judges.core.sql.compare.tolerance import DOUBLE_NOISE, SINGLE_TOLERANCE, Tolerance
from judges.core.sql.compare.values import Number, distance
from judges.core.sql.rows import Origin, Step

# So many values that are each another's rounding are no coincidence, whatever the query says.
CONVINCING = 3
LARGEST_RATIO = 10
Near = Callable[[Number, Number], bool]


@dataclass
class Numbers:
    """The number that each different value of a column stands for, times ten to the `shift`."""

    unshifted: dict[Any, Number]
    origin: Origin
    shift: int = 0

    @cached_property
    def by_value(self) -> dict[Any, Number]:
        if not self.shift:
            return self.unshifted
        return {value: number * 10**self.shift for value, number in self.unshifted.items()}

    @cached_property
    def ascending(self) -> list[Number]:
        return sorted(set(self.by_value.values()))

    @cached_property
    def percentages(self) -> "Numbers":
        return Numbers(self.unshifted, self.origin, 2)

    @cached_property
    def typical(self) -> float:
        """The median size of the numbers other than zero; the lower of two."""
        sizes = sorted(abs(float(number)) for number in self.ascending if number)
        return sizes[(len(sizes) - 1) // 2] if sizes else 0.0

    @cached_property
    def places(self) -> int:
        """The decimal places that its numbers were rounded to, if they were."""
        stated = self.origin.places
        most = max(map(_places, self.unshifted.values())) if stated is None else stated
        return max(-300, min(most - self.shift, 300))

    @cached_property
    def has_floats(self) -> bool:
        return float in map(type, self.unshifted.values())

    @property
    def may_be_rounded(self) -> bool:
        """Whether its query rounds it, or might. So does a division of integers or decimals."""
        steps = self.origin.steps
        divides = Step.DIVIDES in steps and not self.has_floats
        return Step.READS not in steps or Step.ROUNDS in steps or divides

    def neighbours(self, number: Number) -> list[Number]:
        at = bisect_left(self.ascending, number)
        return self.ascending[max(at - 1, 0) : at + 1]


def may_be_fractions(ours: Numbers, theirs: Numbers) -> bool:
    """Whether `ours` could be shares, and not just a hundred times less, as euros are to cents."""
    steps = ours.origin.steps | theirs.origin.steps
    if Step.GENERATED in steps and (Step.SHARE in steps or Step.HUNDREDTHS in ours.origin.steps):
        return Step.SHARE in steps and ours.typical > 0
    ratio = Step.RATIO in steps
    if ratio or not ours.typical:
        return 0 < ours.typical <= LARGEST_RATIO
    if ours.typical > 1:
        return False
    return Step.DIVIDES in ours.origin.steps or any(n != int(n) for n in ours.ascending)


def matched(ours: Numbers, theirs: Numbers, near: Near) -> dict[Number, Number]:
    """Each of our numbers that is near one of theirs, with that one, or the larger of two.

    It is empty unless every number of one side or the other is near one across.
    """
    found, missed = {}, False
    for number in ours.ascending:
        if options := [other for other in theirs.neighbours(number) if near(number, other)]:
            found[number] = number if number in options else options[-1 if number > 0 else 0]
        elif not missed:
            missed = True
            if not all(any(near(a, b) for a in ours.neighbours(b)) for b in theirs.ascending):
                return {}
    return found


def roundings(
    fine: Numbers, coarse: Numbers, tolerance: Tolerance
) -> Iterator[dict[Number, Number]]:
    """The ways to take `fine`'s numbers to `coarse`'s by rounding, unless that loses the answer.

    It is lost if half of the numbers are smaller than the unit that they are rounded to.
    """
    unit = 10.0**-coarse.places
    if fine.typical >= unit:
        rounded = matched(fine, coarse, partial(_within, unit / 2))
        changed = filterfalse(None, starmap(tolerance.same, rounded.items()))
        needed = 1 if coarse.may_be_rounded else CONVINCING
        if len(list(islice(changed, needed))) == needed:
            yield rounded
            if halves := _halves_to_even(rounded, coarse, unit):
                yield rounded | halves
    # Floats that are too large to hold a cent are rounded whether or not a query says so.
    steps = coarse.origin.steps
    if coarse.has_floats and steps & (Step.SINGLE_PRECISION | Step.TOTALS):
        share = SINGLE_TOLERANCE if Step.SINGLE_PRECISION in steps else DOUBLE_NOISE / 4
        rounded = matched(fine, coarse, lambda a, b: _within(abs(float(a)) * share, a, b))
        if not all(tolerance.same(*pair) for pair in rounded.items()):
            yield rounded


def _halves_to_even(
    rounded: dict[Number, Number], coarse: Numbers, unit: float
) -> dict[Number, Number]:
    """Where an engine that rounds halves to the even digit, as Python does, would give another."""
    halves = [n for n, other in rounded.items() if distance(n, other) > 0.499 * unit]
    own = {float(number): number for number in coarse.ascending} if halves else {}
    even = {number: own.get(round(float(number), coarse.places)) for number in halves}
    return {n: other for n, other in even.items() if other is not None and other != rounded[n]}


def _within(reach: float, left: Number, right: Number) -> bool:
    return distance(left, right) <= reach * (1 + 1e-6)


def _places(number: Number) -> int:
    if isinstance(number, int):
        return 0
    written = Decimal(f"{number:.15g}") if isinstance(number, float) else number
    return max(0, -int(written.as_tuple().exponent))
