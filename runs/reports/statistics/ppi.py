"""Prediction-powered inference: the rate that people would give, from a few of their labels.

The estimate is PPI++ (Angelopoulos, Duchi and Zrnic, 2023). Its usual normal interval shrinks to
a point when the labels agree, so the interval here is Wilson's, at the number of labels that
would be as precise alone.
"""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from runs.reports.statistics.intervals import Interval, wilson


class Stratum(NamedTuple):
    """The results that the machine gave one verdict, and people's labels on a sample of them."""

    size: int
    labels: int
    accepted: int


@dataclass(frozen=True, slots=True)
class Estimate:
    value: float
    labels: int
    population: int
    # The variance in one label that the machine's verdict does not account for.
    residual: float
    # Results of each case, which tell little more about other cases than one of them does.
    trials: int = 1

    @property
    def interval(self) -> Interval:
        return self.interval_at(self.labels)

    def worth(self, labels: int) -> float:
        """How many labels would be as precise with no help from the machine."""
        spread = self.value * (1 - self.value)
        unlabelled = 1 - labels / self.population
        variance = spread * self.trials / self.population + self.residual * unlabelled / labels
        alone = labels / (1 + (self.trials - 1) * labels / self.population)
        return max(alone, spread / variance) if variance else alone

    def interval_at(self, labels: int) -> Interval:
        """The interval to expect from this many labels, if they go as those so far have."""
        worth = self.worth(labels)
        return wilson(self.value * worth, worth)

    def labels_for(self, half_width: float) -> int | None:
        """The fewest labels that give this precision, or None if labelling all would not."""
        counts = range(self.labels, self.population + 1)
        first = bisect_left(counts, True, key=lambda n: self.interval_at(n).width <= 2 * half_width)
        return counts[first] if first < len(counts) else None


def estimate(strata: Sequence[Stratum], trials: int = 1) -> Estimate:
    """From a simple random sample of one or more labels. Strata go from worst verdict to best."""
    strata = [stratum for stratum in strata if stratum.size]
    guesses = [place / max(len(strata) - 1, 1) for place in range(len(strata))]
    sizes, labelled, accepted = zip(*strata, strict=True)
    population, labels = sum(sizes), sum(labelled)
    rate = sum(accepted) / labels

    guess_in_run, guess_spread = _moments(guesses, sizes)
    guess_in_sample, _ = _moments(guesses, labelled)
    slope = 0.0
    if guess_spread and labels < population:
        covariance = _dot(guesses, accepted) / labels - rate * guess_in_sample
        slope = covariance / (guess_spread * population / (population - 1))
        # PPI++ keeps its weight on the unlabelled predictions between 0 and 1.
        slope = min(max(slope, 0.0), population / (population - labels))
    value = min(max(rate + slope * (guess_in_run - guess_in_sample), 0.0), 1.0)
    return Estimate(value, labels, population, _residual(strata, guesses), trials)


def _residual(strata: Sequence[Stratum], guesses: Sequence[float]) -> float:
    """The variance of a label around the best straight line through the machine's guesses.

    Each stratum is given one more label of each kind, so that agreement so far is not taken for
    certainty.
    """
    sizes = [stratum.size for stratum in strata]
    rates = [(stratum.accepted + 1) / (stratum.labels + 2) for stratum in strata]
    rate, _ = _moments(rates, sizes)
    guess, guess_spread = _moments(guesses, sizes)
    product, _ = _moments([r * g for r, g in zip(rates, guesses, strict=True)], sizes)
    covariance = max(product - rate * guess, 0.0)
    return rate * (1 - rate) - (covariance**2 / guess_spread if guess_spread else 0.0)


def _dot(values: Sequence[float], weights: Sequence[float]) -> float:
    return sum(value * weight for value, weight in zip(values, weights, strict=True))


def _moments(values: Sequence[float], weights: Sequence[float]) -> tuple[float, float]:
    """The weighted mean and variance."""
    mean = _dot(values, weights) / sum(weights)
    return mean, _dot([(value - mean) ** 2 for value in values], weights) / sum(weights)
