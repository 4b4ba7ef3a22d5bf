"""Which case each of a run's results is about, and the cases' metadata fields."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from django.db.models import QuerySet, TextField, Value
from django.db.models.functions import Concat

from judges.core.errors import BadInput
from runs.results.index.cache import cached, identity
from runs.results.index.expressions import DATABASE, case_field
from runs.results.index.masks import Mask, mask_if, mask_of, picked
from runs.results.models import Run
from runs.suites.bulk import columns
from runs.suites.identity import NOWHERE, compact, pair_cases
from runs.suites.models import Case, SuiteVersion

K = TypeVar("K")


def cases_of(version: SuiteVersion) -> QuerySet[Case]:
    """Those that it had when it was read: an open run's version grows."""
    return version.cases.filter(position__lt=version.size)


def edited_cases(version: SuiteVersion, frame: SuiteVersion) -> Mask:
    """The cases of one version, the frame, that have other content in another."""
    pairs = pair_cases(version, frame)
    return mask_of(pairs.places[at] for at in pairs.edited)


def case_positions(run: Run, frame: SuiteVersion) -> Sequence[int]:
    """For each of the run's results in order, the position of its case in the frame."""
    in_frame = pair_cases(run.suite_version, frame).places
    if run.in_order and run.trials == 1:
        return in_frame[: run.total]
    key = ("layout", identity(run), identity(frame))
    return cached(key, lambda: _case_positions(run, in_frame), run.total)


def _case_positions(run: Run, in_frame: Sequence[int]) -> Sequence[int]:
    if run.in_order:
        return array("i", (in_frame[position // run.trials] for position in range(run.total)))
    results = run.results.filter(position__lt=run.total)
    places = [NOWHERE] * run.total
    for position, case in zip(*columns(results, "position", "case__position"), strict=True):
        places[position] = in_frame[case]
    return compact(places)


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


def fields(run: Run) -> list[str]:
    version = run.suite_version
    named = version.cases.exclude(database="")
    has_databases = cached(("databases", identity(version)), named.exists)
    return list(dict.fromkeys([DATABASE] * has_databases + version.metadata_fields))


def field_of(run: Run, name: str) -> Field:
    if name not in (known := fields(run)):
        choices = f"It has: {', '.join(known)}." if known else "It has none."
        raise BadInput(f"The suite of run {run.pk} has no field {name!r}. {choices}")
    version = run.suite_version
    return cached(("field", identity(version), name), lambda: _read(version, name))


def _read(version: SuiteVersion, name: str) -> Field:
    # Joining it to nothing keeps SQLite from packing a value such as [1] as JSON.
    text = Concat(case_field(name), Value(""), output_field=TextField())
    positions, values = columns(cases_of(version).annotate(text=text), "position", "text")
    index = {value: code for code, value in enumerate(dict.fromkeys(values))}
    codes = array("i", [0]) * version.size
    for position, value in zip(positions, values, strict=True):
        codes[position] = index[value]
    return Field(name, list(index), codes)
