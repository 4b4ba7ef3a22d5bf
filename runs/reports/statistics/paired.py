"""Whether two runs differ, judged on the same cases."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, comb, floor, log10, sqrt

from runs.reports.statistics.distributions import ALPHA, NORMAL, Z, boundary, fair_coin_tail
from runs.reports.statistics.intervals import (
    Groups,
    Interval,
    grouped_mean,
    mean_interval,
    members_of,
)

POWER = 0.8
# With fewer cases or clusters that differ, the exact test finds nothing: 2 / 2**5 is over 5%.
FEWEST_UNITS = 6
# Past this much work, the sum of the flipped signs is close enough to normal.
EXACT_FLIP_STEPS = 30_000
# Sums that agree to this many decimals are the same sum.
DECIMALS = 9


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
        if abs(self.value) < 10**-DECIMALS:
            return None
        under_null = Z * sqrt(self.noise + self.value**2)
        needed = ((under_null + NORMAL.inv_cdf(POWER) * sqrt(self.noise)) / self.value) ** 2
        # The formula is a large-sample one; the exact test needs six changed cases at the least.
        needed = max(needed, FEWEST_UNITS / abs(self.value), self.size + 1)
        step = 10 ** max(floor(log10(needed)) - 1, 0)
        return int(ceil(needed / step) * step)


def mcnemar(wins: int, losses: int) -> float:
    """The exact two-sided p-value."""
    return min(1.0, 2 * fair_coin_tail(min(wins, losses), wins + losses))


def tango(wins: float, losses: float, size: float) -> Interval:
    """Tango's score interval for the difference between two paired rates."""

    def plausible(delta: float) -> bool:
        # The share of losses that is most likely if the true difference is delta.
        linear = (2 * size - wins + losses) * delta - wins - losses
        constant = -losses * delta * (1 - delta)
        lost = (sqrt(max(linear**2 - 8 * size * constant, 0)) - linear) / (4 * size)
        variance = size * (2 * lost + delta * (1 - delta))
        return (wins - losses - size * delta) ** 2 <= Z**2 * variance

    seen = (wins - losses) / size
    return Interval(boundary(plausible, seen, -1.0), boundary(plausible, seen, 1.0))


def sign_flip(groups: Groups) -> float:
    """The two-sided p-value of flipping each group's sign at random.

    When every group is one won, lost or tied case, this is McNemar's exact test.
    """
    signed: Counter[float] = Counter()
    for (total, _), times in groups.items():
        signed[round(total, DECIMALS + 3)] += times
    del signed[0]
    if len({abs(total) for total in signed}) <= 1:
        wins = sum(times for total, times in signed.items() if total > 0)
        return mcnemar(wins, signed.total() - wins)
    seen = abs(sum(total * times for total, times in signed.items()))
    if chances := _flipped_sums(signed):
        return min(1.0, sum(p for total, p in chances.items() if abs(total) >= seen - 1e-6))
    spread = sqrt(sum(total**2 * times for total, times in signed.items()))
    half_step = min(abs(total) for total in signed)
    return min(1.0, 2 * NORMAL.cdf((half_step - seen) / spread))


def _flipped_sums(signed: Counter[float]) -> dict[float, float] | None:
    """The chance of each sum under random signs, or None where there are too many."""
    if signed.total() ** 2 > 2 * EXACT_FLIP_STEPS:
        return None
    if all(amount == int(amount) for amount in signed):
        return _flipped_whole_sums([abs(int(amount)) for amount in signed.elements()])
    chances, steps = {0.0: 1.0}, 0
    for amount in signed.elements():
        steps += len(chances)
        if steps > EXACT_FLIP_STEPS:
            return None
        following: dict[float, float] = defaultdict(float)
        for total, chance in chances.items():
            following[round(total + amount, DECIMALS)] += chance / 2
            following[round(total - amount, DECIMALS)] += chance / 2
        chances = following
    return chances


def _flipped_whole_sums(amounts: list[int]) -> dict[float, float] | None:
    """The same, many times sooner: the bits of one integer tell first if there are too many."""
    reached, steps = 1, 0
    for amount in amounts:
        steps += reached.bit_count()
        reached |= reached << amount
    if steps > EXACT_FLIP_STEPS:
        return None
    chances: dict[float, float] = {0: 1.0}
    # Equal amounts are flipped together, the commonest first.
    for amount, times in Counter(amounts).most_common():
        following: dict[float, float] = defaultdict(float)
        for heads in range(times + 1):
            step, odds = amount * (2 * heads - times), comb(times, heads) / 2**times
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
