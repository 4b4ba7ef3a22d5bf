"""Rates by a field of the cases: any metadata, or the database."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple, TypeVar

from runs.reports.rates import Rate
from runs.reports.sheets import pooled, sheet, summed
from runs.results.index.cases import field_of
from runs.results.models import Run

MOST_SLICES = 50

K = TypeVar("K")


class Slice(NamedTuple):
    """The cases with one value of a field. The value is empty for those without the field."""

    value: str
    rate: Rate


def largest(parts: Mapping[str, Counter[K]]) -> list[tuple[str, Counter[K]]]:
    return sorted(parts.items(), key=lambda part: (-part[1].total(), part[0]))[:MOST_SLICES]


def breakdown(run: Run, field: str) -> list[Slice]:
    """The rate for each of the field's commonest values, largest first."""
    parts = field_of(run, field).split(sheet(run).groups)
    return [Slice(value, pooled(cases)) for value, cases in largest(parts)]


def clustered_rate(run: Run, field: str) -> Rate:
    """The run's rate, with an interval that lets cases with the same value go wrong together."""
    parts = field_of(run, field).split(sheet(run).groups)
    return pooled(Counter(summed(cases.items()) for cases in parts.values()))
