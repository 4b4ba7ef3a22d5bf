"""Simulate audits of NQ301: how often the interval covers people's rate, and what it saves.

Run as `python -m benchmarks.audits FOLDER`, where the folder holds `nq301/`.
"""

import random
import sys
from collections.abc import Callable
from itertools import count
from math import sqrt
from pathlib import Path
from statistics import fmean

from benchmarks import nq301
from runs.reports.statistics.intervals import Interval, wilson
from runs.reports.statistics.ppi import Estimate, estimate

ROUNDS = 5000
# How a sample is shared among the verdicts, given people's labels on all that have one verdict.
Weight = Callable[[list[bool]], float]


def best_possible(labels: list[bool]) -> float:
    """Neyman's allocation. It needs every label, so it is a bound and not a method."""
    return len(labels) * sqrt(fmean(labels) * (1 - fmean(labels)))


def stratified(population: nq301.Population, labels: int, weight: Weight) -> list[Interval]:
    """Intervals from samples that take a fixed number from the passes and from the rest."""
    chance = random.Random(0)
    passes = [accepted for verdict, accepted in population if verdict == "pass"]
    rest = [accepted for verdict, accepted in population if verdict != "pass"]
    taken = round(labels * weight(passes) / (weight(passes) + weight(rest)))
    intervals = []
    for _ in range(ROUNDS):
        value = variance = 0.0
        for stratum, size in ((passes, taken), (rest, labels - taken)):
            accepted = sum(chance.sample(stratum, size))
            share, smoothed = len(stratum) / len(population), (accepted + 1) / (size + 2)
            value += share * accepted / size
            variance += share**2 * smoothed * (1 - smoothed) * (1 / size - 1 / len(stratum))
        residual = variance / (1 / labels - 1 / len(population))
        intervals.append(Estimate(min(value, 1.0), labels, len(population), residual).interval)
    return intervals


def describe(intervals: list[Interval], truth: float) -> str:
    width = fmean(interval.width for interval in intervals)
    alone = next(size for size in count(1) if wilson(truth * size, size).width <= width)
    return f"{fmean(interval.holds(truth) for interval in intervals):.1%} as {alone}"


def main(data: Path) -> None:
    print("Coverage, and the number of labels that reach the same width alone")
    print("system | labels | random | proportional strata | best possible strata")
    for system in nq301.SYSTEMS:
        population = nq301.judged(data, system)
        truth = fmean(accepted for _, accepted in population)
        for labels in (20, 50, 100):
            designs = [
                [estimate(strata).interval for strata in nq301.audits(population, labels, ROUNDS)],
                stratified(population, labels, len),
                stratified(population, labels, best_possible),
            ]
            print(system, labels, *(describe(design, truth) for design in designs), sep=" | ")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
