"""Whether two runs differ, judged on the same cases."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, comb, floor, lcm, log10, sqrt

from runs.reports.statistics.intervals import (
    ALPHA,
    NORMAL,
    Groups,
    Interval,
    Z,
    grouped_mean,
    mean_interval,
    members_of,
)

POWER = 0.8
# With fewer cases or clusters that differ, the exact test finds nothing: 2 / 2**5 is over 5%.
FEWEST_UNITS = 6
# Past this much work, the sum of the flipped signs is close enough to normal.
EXACT_FLIP_STEPS = 30_000
# Gains are counted in these parts of a case, so that equal shares of trials add up equal.
PARTS = lcm(*range(1, 21))


@dataclass(frozen=True, slots=True)
class Difference:
    """How much higher the second rate is than the first, over `size` cases."""

    size: int
    value: float
    interval: Interval
    p_value: float
    # What one case adds to the variance of the difference, for planning a larger comparison.
    noise: float = 0.0

    @property
    def significant(self) -> bool:
        return self.p_value < ALPHA and not self.interval.holds(0.0)

    @property
    def cases_needed(self) -> int | None:
        """About how many cases would show a true difference of this size four times in five."""
        if abs(self.value) < 1e-9:
            return None
        under_null = Z * sqrt(self.noise + self.value**2)
        needed = ((under_null + NORMAL.inv_cdf(POWER) * sqrt(self.noise)) / self.value) ** 2
        # The formula is a large-sample one; the exact test needs six changed cases at the least.
        needed = max(needed, FEWEST_UNITS / abs(self.value), self.size + 1)
        step = 10 ** max(floor(log10(needed)) - 1, 0)
        return int(ceil(needed / step) * step)


def mcnemar(wins: int, losses: int) -> float:
    """The exact two-sided p-value."""
    if wins == losses:
        return 1.0
    from scipy.special import bdtr

    return min(1.0, 2 * float(bdtr(min(wins, losses), wins + losses, 0.5)))


def tango(wins: float, losses: float, size: float) -> Interval:
    """Tango's score interval for the difference between two paired rates."""

    def plausible(delta: float) -> bool:
        # The share of losses that is most likely if the true difference is delta.
        linear = (2 * size - wins + losses) * delta - wins - losses
        constant = -losses * delta * (1 - delta)
        lost = (sqrt(max(linear**2 - 8 * size * constant, 0)) - linear) / (4 * size)
        variance = size * (2 * lost + delta * (1 - delta))
        return (wins - losses - size * delta) ** 2 <= Z**2 * variance

    def bound(outside: float) -> float:
        inside = (wins - losses) / size
        for _ in range(60):
            middle = (inside + outside) / 2
            inside, outside = (middle, outside) if plausible(middle) else (inside, middle)
        return inside

    return Interval(bound(-1.0), bound(1.0))


def sign_flip(groups: Groups) -> float:
    """The two-sided p-value of flipping each group's sign at random.

    When every group is one won, lost or tied case, this is McNemar's exact test.
    """
    signed: Counter[int] = Counter()
    for (total, _), times in groups.items():
        signed[round(total * PARTS)] += times
    del signed[0]
    sizes = Counter({abs(total): signed[total] + signed[-total] for total in signed})
    if len(sizes) <= 1:
        wins = sum(times for total, times in signed.items() if total > 0)
        return mcnemar(wins, signed.total() - wins)
    seen = abs(sum(total * times for total, times in signed.items()))
    if chances := _flipped_sums(sizes):
        # Each group's total was rounded by up to half a part.
        least = seen - sizes.total()
        return min(1.0, sum(chance for total, chance in chances.items() if abs(total) >= least))
    spread = sqrt(sum(size**2 * times for size, times in sizes.items()))
    return min(1.0, 2 * NORMAL.cdf((min(sizes) - seen) / spread))


def _flipped_sums(sizes: Counter[int]) -> dict[int, float] | None:
    """The chance of each sum of these sizes under random signs, or None if there are too many."""
    if sizes.total() ** 2 > 2 * EXACT_FLIP_STEPS:
        return None
    chances, steps = {0: 1.0}, 0
    for size, times in sizes.most_common():
        if (steps := steps + len(chances) * times) > EXACT_FLIP_STEPS:
            return None
        following: dict[int, float] = defaultdict(float)
        for heads in range(times + 1):
            step, odds = size * (2 * heads - times), comb(times, heads) / 2**times
            for total, chance in chances.items():
                following[total + step] += chance * odds
        chances = following
    return chances


def bounded_difference(groups: Groups) -> Interval:
    """The interval for the mean of per-case differences, summed within one or more groups."""
    count = groups.total()
    if groups.keys() <= {(1, 1), (0, 1), (-1, 1)}:
        return tango(groups[1, 1], groups[-1, 1], count)
    mean, variance = grouped_mean(groups)
    if variance < 1e-18:
        # Groups that all agree show no variance, which does not mean that there is none.
        return tango(max(mean, 0) * count, max(-mean, 0) * count, count)
    return mean_interval(groups)


def difference(groups: Groups) -> Difference:
    """Test and bound the mean of per-case differences in pass rate, summed within each group."""
    if not groups:
        return Difference(0, 0.0, Interval(-1.0, 1.0), 1.0)
    size, count = round(members_of(groups)), groups.total()
    value, variance = grouped_mean(groups)
    interval, p_value = bounded_difference(groups), sign_flip(groups)
    if p_value >= ALPHA:
        # The exact test is the stricter of the two, and the interval must not contradict it.
        interval = Interval(min(interval.low, 0.0), max(interval.high, 0.0))
    return Difference(size, value, interval, p_value, variance * size * (count - 1) / count)


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's adjusted p-values, in the order given."""
    adjusted = [1.0] * len(p_values)
    highest = 0.0
    for place, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, (len(p_values) - place) * p_values[index])
        adjusted[index] = min(highest, 1.0)
    return adjusted


def holm_against_best(p_values: Sequence[float]) -> list[float]:
    """The same for tests of each run against the best of them.

    Any run could have come out best, so the pairs that were not tested are allowed for too.
    """
    return holm([*p_values, *[1.0] * comb(len(p_values), 2)])[: len(p_values)]
