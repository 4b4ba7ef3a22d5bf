"""Ranks that claim only what the tests of all pairs can support."""

from collections.abc import Mapping, Sequence

from runs.reports.statistics.distributions import ALPHA


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's adjusted p-values, in the order given."""
    adjusted = [1.0] * len(p_values)
    highest = 0.0
    for place, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, (len(p_values) - place) * p_values[index])
        adjusted[index] = min(highest, 1.0)
    return adjusted


def shared_ranks(count: int, leads: Mapping[tuple[int, int], float]) -> list[int]:
    """For each of `count` entrants, one plus the number that are significantly better.

    `leads` has one p-value for each pair, under (the one ahead, the one behind).
    """
    ranks = [1] * count
    for (_, behind), p_value in zip(leads, holm(list(leads.values())), strict=True):
        if p_value < ALPHA:
            ranks[behind] += 1
    return ranks
