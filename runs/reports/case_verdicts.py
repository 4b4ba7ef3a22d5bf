"""A run's verdicts case by case, and its pass rate over trials, clusters or a field's values."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

from runs.reports.rates import Rate
from runs.reports.statistics.intervals import Groups, Interval, grouped_wilson
from runs.results.index import verdicts
from runs.results.index.cache import cached, identity
from runs.results.index.cases import case_positions, field_of
from runs.results.index.masks import Mask, mask_of, mask_where, picked, union
from runs.results.models import Run
from runs.suites.identity import NOWHERE
from runs.suites.models import SuiteVersion

MOST_SLICES = 50

K = TypeVar("K")


@dataclass(frozen=True, slots=True)
class CaseVerdicts:
    """Cases grouped by how their trials went. With one trial a case, there are three groups."""

    groups: dict[Rate, Mask]

    @property
    def cases(self) -> Mask:
        return union(self.groups.values())

    def where(self, wanted: Callable[[Rate], object]) -> Mask:
        return union(mask for trials, mask in self.groups.items() if wanted(trials))

    def with_undecided(self, cases: Mask) -> "CaseVerdicts":
        """A copy in which these cases are undecided, whether or not it had them."""
        groups = {trials: mask & ~cases for trials, mask in self.groups.items()}
        groups[Rate(0, 0, 1)] = groups.get(Rate(0, 0, 1), 0) | cases
        return CaseVerdicts({trials: mask for trials, mask in groups.items() if mask})

    def counted(self) -> Counter[Rate]:
        return Counter({trials: mask.bit_count() for trials, mask in self.groups.items()})


def pooled(units: Counter[Rate]) -> Rate:
    """The rate over units, such as cases or clusters, whose own results are not independent."""
    rate = summed(units.items())
    if all(unit.total == 1 for unit in units):
        return rate
    least: Groups = Counter()
    most: Groups = Counter()
    for unit, times in units.items():
        least[unit.passed, unit.total] += times
        most[unit.total - unit.failed, unit.total] += times
    return replace(rate, adjusted=Interval(grouped_wilson(least).low, grouped_wilson(most).high))


def summed(units: Iterable[tuple[Rate, int]]) -> Rate:
    passed = failed = undecided = 0
    for unit, times in units:
        passed += unit.passed * times
        failed += unit.failed * times
        undecided += unit.undecided * times
    return Rate(passed, failed, undecided)


def case_verdicts(
    run: Run, frame: SuiteVersion | None = None, *, machine: bool = False
) -> CaseVerdicts:
    """The run's verdicts on the cases of the frame, by default its own suite version."""
    version = frame or run.suite_version
    return cached(
        ("verdicts", identity(run), identity(version), machine),
        lambda: _read(verdicts.letters(run, machine=machine), case_positions(run, version)),
        (run.revision, run.total),
    )


def _read(letters: str, places: Sequence[int]) -> CaseVerdicts:
    def cases_with(*wanted: str) -> dict[int, Mask]:
        results = mask_where(letters, wanted)
        return {1: results} if isinstance(places, range) else _by_frequency(picked(places, results))

    everything = cases_with("p", "f", "i", verdicts.UNSCORED)
    failed, undecided = cases_with("f"), cases_with("i", verdicts.UNSCORED)
    groups: dict[Rate, Mask] = defaultdict(int)
    for total, cases in everything.items():
        for failures, failing in _split(cases, failed):
            for open_, mask in _split(failing, undecided):
                groups[Rate(total - failures - open_, failures, open_)] |= mask
    return CaseVerdicts(dict(groups))


def _by_frequency(places: Iterable[int]) -> dict[int, Mask]:
    """The cases that occur once, those that occur twice, and so on."""
    listed = [place for place in places if place != NOWHERE]
    if (once := mask_of(listed)).bit_count() == len(listed):
        return {1: once}
    found = defaultdict(list)
    for place, times in Counter(listed).items():
        found[times].append(place)
    return {times: mask_of(members) for times, members in found.items()}


def _split(cases: Mask, by_frequency: dict[int, Mask]) -> list[tuple[int, Mask]]:
    parts = {**by_frequency, 0: ~union(by_frequency.values())}
    return [(times, shared) for times, mask in parts.items() if (shared := cases & mask)]


class Slice(NamedTuple):
    """The cases with one value of a field. The value is empty for those without the field."""

    value: str
    rate: Rate


def largest(parts: Mapping[str, Counter[K]]) -> list[tuple[str, Counter[K]]]:
    return sorted(parts.items(), key=lambda part: (-part[1].total(), part[0]))[:MOST_SLICES]


def breakdown(run: Run, field: str) -> list[Slice]:
    """The rate for each of the field's commonest values, largest first."""
    parts = field_of(run, field).split(case_verdicts(run).groups)
    return [Slice(value, pooled(cases)) for value, cases in largest(parts)]


def clustered_rate(run: Run, field: str) -> Rate:
    """The run's rate, with an interval that lets cases with the same value go wrong together."""
    parts = field_of(run, field).split(case_verdicts(run).groups)
    return pooled(Counter(summed(cases.items()) for cases in parts.values()))
