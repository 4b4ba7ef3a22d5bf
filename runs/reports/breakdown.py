"""Rates by a field of the cases: any metadata, or the database."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from django.db.models import TextField, Value
from django.db.models.functions import Concat

from judges.core.errors import BadInput
from runs.reports.fetch import cases_of, identity, remembered
from runs.reports.masks import Mask, mask_if, picked
from runs.reports.rates import Rate
from runs.reports.sheets import pooled, sheet, summed
from runs.results.expressions import DATABASE, case_field
from runs.results.models import Run
from runs.suites.bulk import columns
from runs.suites.models import SuiteVersion

MOST_SLICES = 50

K = TypeVar("K")


class Slice(NamedTuple):
    """The cases with one value of a field. The value is empty for those without the field."""

    value: str
    rate: Rate


@dataclass(frozen=True, slots=True)
class Field:
    """A field's distinct values, and for each case in order, the index of its own."""

    name: str
    values: list[str]
    codes: Sequence[int]

    def cases_with(self, value: str) -> Mask:
        if value not in self.values:
            return 0
        return mask_if(map(self.values.index(value).__eq__, self.codes))

    def split(self, groups: Mapping[K, Mask]) -> dict[str, Counter[K]]:
        """For each value, how many of its cases are in each group."""
        parts: dict[str, Counter[K]] = defaultdict(Counter)
        for group, mask in groups.items():
            for code, cases in Counter(picked(self.codes, mask)).items():
                parts[self.values[code]][group] = cases
        return parts


def largest(parts: Mapping[str, Counter[K]]) -> list[tuple[str, Counter[K]]]:
    return sorted(parts.items(), key=lambda part: (-part[1].total(), part[0]))[:MOST_SLICES]


def fields(run: Run) -> list[str]:
    version = run.suite_version
    named = version.cases.exclude(database="")
    has_databases = remembered(("databases", identity(version)), named.exists)
    return list(dict.fromkeys([DATABASE] * has_databases + version.metadata_fields))


def field_of(run: Run, name: str) -> Field:
    if name not in (known := fields(run)):
        choices = f"It has: {', '.join(known)}." if known else "It has none."
        raise BadInput(f"The suite of run {run.pk} has no field {name!r}. {choices}")
    version = run.suite_version
    return remembered(("field", identity(version), name), lambda: _read(version, name))


def _read(version: SuiteVersion, name: str) -> Field:
    # Joining it to nothing keeps SQLite from packing a value such as [1] as JSON.
    text = Concat(case_field(name), Value(""), output_field=TextField())
    positions, values = columns(cases_of(version).annotate(text=text), "position", "text")
    index = {value: code for code, value in enumerate(dict.fromkeys(values))}
    codes = array("i", [0]) * version.size
    for position, value in zip(positions, values, strict=True):
        codes[position] = index[value]
    return Field(name, list(index), codes)


def breakdown(run: Run, field: str) -> list[Slice]:
    """The rate for each of the field's commonest values, largest first."""
    parts = field_of(run, field).split(sheet(run).groups)
    return [Slice(value, pooled(cases)) for value, cases in largest(parts)]


def clustered_rate(run: Run, field: str) -> Rate:
    """The run's rate, with an interval that lets cases with the same value go wrong together."""
    parts = field_of(run, field).split(sheet(run).groups)
    return pooled(Counter(summed(cases.items()) for cases in parts.values()))
