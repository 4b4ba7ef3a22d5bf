"""Whether one run is better than another, and where."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

from judges.core.errors import BadInput
from judges.core.outcome import Verdict
from runs.reports.case_verdicts import CaseVerdicts, case_verdicts, largest
from runs.reports.compare.scores import ScoreDifference, score_differences
from runs.reports.rates import Rate
from runs.reports.statistics.intervals import ALPHA, Groups, clustered, unrelated
from runs.reports.statistics.paired import Difference, difference
from runs.reports.summary import is_graded
from runs.results.index.cache import cached, identity
from runs.results.index.cases import Field, case_positions, edited_cases, field_of
from runs.results.index.masks import Mask, mask_of, picked, union
from runs.results.models import Run
from runs.suites.bulk import columns
from runs.suites.identity import NOWHERE
from runs.suites.models import SuiteVersion


class Pair(NamedTuple):
    """How one case's trials went in each of two runs."""

    base: Rate
    other: Rate

    @property
    def decided(self) -> bool:
        return bool(self.base.decided and self.other.decided)

    @property
    def open(self) -> bool:
        return bool(self.base.undecided or self.other.undecided)

    @property
    def gain(self) -> float:
        """The change in the share of decided trials that pass. Zero if either run has none."""
        if not self.decided:
            return 0.0
        return self.other.passed / self.other.decided - self.base.passed / self.base.decided


@dataclass(frozen=True, slots=True)
class Pairing:
    """Two runs' verdicts case by case: the cases that both have, grouped by how they went."""

    cells: dict[Pair, Mask]

    @classmethod
    def of(cls, base: CaseVerdicts, other: CaseVerdicts) -> Self:
        return cls(
            {
                Pair(ours, theirs): shared
                for ours, here in base.groups.items()
                for theirs, there in other.groups.items()
                if (shared := here & there)
            }
        )

    @property
    def cases(self) -> Mask:
        return union(self.cells.values())

    @property
    def by_gain(self) -> dict[float, Mask]:
        """The cases that both runs decided."""
        found: dict[float, Mask] = defaultdict(int)
        for pair, mask in self.cells.items():
            if pair.decided:
                found[pair.gain] |= mask
        return found

    def where(self, wanted: Callable[[Pair], object]) -> Mask:
        return union(mask for pair, mask in self.cells.items() if wanted(pair))

    def gains(self, cluster: Field | None = None) -> Groups:
        """The gain of each case that both runs decided, summed by cluster if there are any."""
        if cluster:
            return clustered(cluster.split(self.by_gain).values())
        return unrelated({gain: mask.bit_count() for gain, mask in self.by_gain.items()})

    def gains_by(self, field: Field, cluster: Field) -> dict[str, Groups]:
        """For each of the field's values, its cases' gains summed by cluster."""
        parts: dict[tuple[int, int], Counter[float]] = defaultdict(Counter)
        for gain, mask in self.by_gain.items():
            codes = picked(zip(field.codes, cluster.codes, strict=True), mask)
            for both, cases in Counter(codes).items():
                parts[both][gain] = cases
        found: dict[str, Groups] = defaultdict(Counter)
        for (code, _), gains in parts.items():
            found[field.values[code]].update(clustered([gains]))
        return found

    def extreme(self, *, favour_other: bool, same_outputs: Mask) -> Groups:
        """The gain of every case if all that is undecided went one run's way.

        In `same_outputs` both runs have the same undecided output, which would go alike.
        """
        groups: Groups = Counter()
        for (base, other), mask in self.cells.items():
            gain = other.most - base.value if favour_other else other.value - base.most
            groups[gain, 1] += (mask & ~same_outputs).bit_count()
            groups[other.value - base.value, 1] += (mask & same_outputs).bit_count()
        return +groups


class SliceDifference(NamedTuple):
    value: str
    wins: int
    losses: int
    difference: Difference

    def as_json(self) -> dict[str, Any]:
        return {"value": self.value, **_figures(self.difference, self.wins, self.losses)}


def _figures(found: Difference, wins: int, losses: int) -> dict[str, Any]:
    return {
        "paired": found.size,
        "wins": wins,
        "losses": losses,
        "difference": found.value,
        "interval": list(found.interval),
        "p_value": found.p_value,
    }


@dataclass(frozen=True)
class Comparison:
    """`other` against `base`. Masks are over the cases of the base's suite version."""

    base: Run
    other: Run
    base_verdicts: CaseVerdicts
    other_verdicts: CaseVerdicts
    cluster: Field | None = None
    # Where several runs are compared with the base at once: the p-value that allows for it.
    adjusted_p_value: float | None = None
    # Why the base is not the latest run of the name that was asked for.
    base_note: str = ""

    @cached_property
    def pairing(self) -> Pairing:
        return Pairing.of(self.base_verdicts, self.other_verdicts)

    @cached_property
    def gains(self) -> Groups:
        return self.pairing.gains(self.cluster)

    @cached_property
    def difference(self) -> Difference:
        """Over the cases that both runs decided."""
        return difference(self.gains)

    @property
    def has_tryout(self) -> bool:
        """Whether the cases were chosen by their verdicts, which no test allows for."""
        return bool(self.base.tryout_of or self.other.tryout_of)

    @property
    def significant(self) -> bool:
        found = self.difference.significant and (self.adjusted_p_value or 0) < ALPHA
        return found and not self.has_tryout

    @cached_property
    def fixed(self) -> Mask:
        return self.pairing.where(lambda pair: pair.gain > 0)

    @cached_property
    def regressed(self) -> Mask:
        return self.pairing.where(lambda pair: pair.gain < 0)

    @cached_property
    def undecided(self) -> Mask:
        return self.pairing.where(lambda pair: pair.open)

    @cached_property
    def edited(self) -> Mask:
        """Cases whose content is not the same in the two runs."""
        return edited_cases(self.other.suite_version, self.base.suite_version) & self.pairing.cases

    @property
    def sizes(self) -> tuple[int, int]:
        """How many cases each run has, shared or not."""
        same = self.base.suite_version_id == self.other.suite_version_id
        whole = self.other_verdicts if same else case_verdicts(self.other)
        return self.base_verdicts.cases.bit_count(), whole.cases.bit_count()

    @cached_property
    def extremes(self) -> tuple[Difference, Difference]:
        """Over all shared cases, if every undecided one went the base's way, or the other's."""
        same_outputs = self._same_outputs()
        return (
            difference(self.pairing.extreme(favour_other=False, same_outputs=same_outputs)),
            difference(self.pairing.extreme(favour_other=True, same_outputs=same_outputs)),
        )

    @property
    def could_reverse(self) -> bool:
        """Whether deciding the undecided cases could put a run ahead that is not ahead now."""
        if not self.undecided:
            return False
        seen, worst, best = (round(d.value, 9) for d in (self.difference, *self.extremes))
        return (seen >= 0 and worst < 0) or (seen <= 0 and best > 0)

    @cached_property
    def scores(self) -> list[ScoreDifference]:
        runs = (self.base, self.other)
        return cached(
            ("scores", *map(identity, runs), self.cluster and self.cluster.name),
            lambda: score_differences(*runs, self.cluster),
            [(run.revision, run.total, run.suite_version.size) for run in runs],
        )

    @property
    def graded_scores(self) -> list[ScoreDifference]:
        """The scores, unless they are one judge's passes and fails over again."""
        tallies = [
            t for run in (self.base, self.other) for t in run.tally.get("judges", {}).values()
        ]
        return self.scores if len(tallies) > 2 or any(map(is_graded, tallies)) else []

    def by(self, field: str) -> list[SliceDifference]:
        """The difference among the cases with each of a field's commonest values."""
        by = field_of(self.base, field)
        # Within one of its own values, a field that relates cases has nothing left to relate.
        cluster = self.cluster if self.cluster and self.cluster.name != field else None
        clustered = self.pairing.gains_by(by, cluster) if cluster else {}
        gains, found = by.split(self.pairing.by_gain), []
        for value, _ in largest(by.split({"all": self.pairing.cases})):
            wins, losses = (sum(n for g, n in gains[value].items() if g * s > 0) for s in (1, -1))
            groups = clustered.get(value) or unrelated(gains[value])
            found.append(SliceDifference(value, wins, losses, difference(groups)))
        return found

    def as_json(self) -> dict[str, Any]:
        return {
            "base": self.base.pk,
            "other": self.other.pk,
            **_figures(self.difference, self.fixed.bit_count(), self.regressed.bit_count()),
            "adjusted_p_value": self.adjusted_p_value or self.difference.p_value,
            "significant": self.significant,
            "undecided": self.undecided.bit_count(),
            "could_reverse": self.could_reverse,
            "judges": {score.judge: score.as_json() for score in self.scores},
        }

    def _same_outputs(self) -> Mask:
        """Cases whose undecided outputs are the same in both runs."""
        if not self.pairing.where(lambda pair: pair.base.undecided and pair.other.undecided):
            return 0
        frame = self.base.suite_version
        ours, theirs = (_open_subjects(run, frame) for run in (self.base, self.other))
        same = mask_of(place for place, _ in ours.items() & theirs.items())
        unscored = self.pairing.where(lambda pair: pair.base.undecided != pair.other.undecided)
        return same & ~unscored


def compare(base: Run, other: Run, cluster: str = "") -> Comparison:
    """`cluster` names a field whose cases may go right or wrong together, such as `database`."""
    frame = base.suite_version
    clusters = field_of(base, cluster) if cluster else None
    comparison = Comparison(base, other, case_verdicts(base), case_verdicts(other, frame), clusters)
    if not comparison.pairing.cells:
        raise BadInput(
            f"Run {base.pk} ({base.name}) and run {other.pk} ({other.name}) have no case in common."
        )
    return comparison


def _open_subjects(run: Run, frame: SuiteVersion) -> dict[int, int]:
    """For each case with an inconclusive result, a number that stands for what was judged."""

    def read() -> dict[int, int]:
        places = case_positions(run, frame)
        results = run.results.filter(
            verdict=Verdict.INCONCLUSIVE,
            position__lt=len(places),
            judgements__isnull=False,
            # Two outputs that were never written are not the same output.
            answer__fault="",
        )
        sums: Counter[int] = Counter()
        for at, subject in zip(*columns(results, "position", "judgements__subject"), strict=True):
            sums[places[at]] += int(subject[:14], 16)
        del sums[NOWHERE]
        return dict(sums)

    return cached(("open", identity(run), identity(frame)), read, run.revision)
