"""95% intervals for one rate or one mean."""

from collections import Counter
from collections.abc import Iterable, Mapping
from math import comb, sqrt
from statistics import NormalDist
from typing import NamedTuple

ALPHA = 0.05
NORMAL = NormalDist()
Z = NORMAL.inv_cdf(1 - ALPHA / 2)

# Observations that may depend on each other, such as a case's trials or a database's cases:
# how many groups have each (sum of values, number of values).
Groups = Counter[tuple[float, float]]


def unrelated(values: Mapping[float, int]) -> Groups:
    """A group for each observation, given how many have each value."""
    return Counter({(value, 1): times for value, times in values.items()})


def clustered(clusters: Iterable[Counter[float]]) -> Groups:
    """A group for each cluster, given how many of its observations have each value."""
    return Counter((sum(v * n for v, n in each.items()), each.total()) for each in clusters)


class Interval(NamedTuple):
    low: float
    high: float

    @property
    def width(self) -> float:
        return self.high - self.low

    def holds(self, value: float) -> bool:
        return self.low <= value <= self.high


def student(degrees: int) -> float:
    """How many standard errors a two-sided 95% t interval spans on each side."""
    from scipy.special import stdtrit

    return float(stdtrit(degrees, 1 - ALPHA / 2))


def wilson(successes: float, size: float, spread: float = Z) -> Interval:
    """Wilson's score interval. The size may be an effective one; with none, nothing is known."""
    if size <= 0:
        return Interval(0.0, 1.0)
    failures = size - successes
    centre = (successes + spread**2 / 2) / (size + spread**2)
    half = spread * sqrt(max(successes * failures, 0) / size + spread**2 / 4) / (size + spread**2)
    return Interval(centre - half if successes > 0 else 0.0, centre + half if failures > 0 else 1.0)


def members_of(groups: Groups) -> float:
    return sum(members * times for (_, members), times in groups.items())


def grouped_mean(groups: Groups) -> tuple[float, float]:
    """The mean of all values in one or more groups, and its cluster-robust variance."""
    count = groups.total()
    size = members_of(groups)
    mean = sum(total * times for (total, _), times in groups.items()) / size
    squares = sum((total - mean * n) ** 2 * times for (total, n), times in groups.items())
    return mean, squares / size**2 * count / max(count - 1, 1)


def mean_interval(groups: Groups) -> Interval:
    """Student's interval for the mean of values that lie between -1 and 1."""
    if groups.total() < 2:
        return Interval(-1.0, 1.0)
    mean, variance = grouped_mean(groups)
    half = student(groups.total() - 1) * sqrt(variance)
    return Interval(max(mean - half, -1.0), min(mean + half, 1.0))


def grouped_wilson(groups: Groups) -> Interval:
    """Wilson's interval at the number of independent passes and fails that the groups are worth.

    That is at most one for each value. Where no variance shows, it is one for each group.
    """
    count = groups.total()
    if count < 2:
        return Interval(0.0, 1.0)
    rate, variance = grouped_mean(groups)
    size = members_of(groups)
    worth = min(size, rate * (1 - rate) / variance) if variance > 1e-18 else count
    return wilson(rate * worth, worth, student(count - 1))


def pass_at(k: int, passes: int, trials: int) -> float:
    """The chance that at least one of k trials, drawn from these without replacement, passes."""
    return 1 - comb(trials - passes, k) / comb(trials, k)
