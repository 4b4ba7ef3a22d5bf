"""Many runs in order of pass rate, and which of them cannot be told from the leader."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from typing import Any, NamedTuple, TypeVar

from runs.reports.case_verdicts import CaseVerdicts, case_verdicts
from runs.reports.compare.baselines import base_for
from runs.reports.compare.comparison import Comparison, Pairing, compare
from runs.reports.compare.findings import names
from runs.reports.rates import Rate
from runs.reports.statistics.intervals import ALPHA
from runs.reports.statistics.paired import Difference, difference, holm, holm_against_best
from runs.reports.summary import Usage, rate_within, usage
from runs.results.index.cases import Field
from runs.results.lookup import run_named
from runs.results.models import Run
from runs.suites.models import SuiteVersion

MOST_RUNS = 20
# A whole run of an older version is still ranked if it has this share of the cases.
LEAST_SHARE = 0.9

Key = TypeVar("Key")


class Standing(Enum):
    """How a run stands to the leader or, for the last three, why it is not ranked."""

    LEADER = "Highest pass rate"
    CLOSE = "Cannot be told from the leader"
    PROBABLY_BEHIND = "Probably behind the leader"
    BEHIND = "Behind the leader"
    AHEAD_WHERE_DECIDED = "Ahead of the leader on the cases that both decided"
    PARTIAL = "Took only some of the cases"
    UNDECIDED = "Mostly undecided"
    UNLABELLED = "Mostly unlabelled"


@dataclass(frozen=True, slots=True)
class LeaderboardRow:
    """A run on a leaderboard. Runs with equal rates share a `rank`; one set apart has none.

    `versus` is the difference from the baseline, if there is one and it is another run.
    """

    run: Run
    name: str
    rate: Rate
    usage: Usage
    verdicts: CaseVerdicts
    versus: Difference | None
    standing: Standing
    rank: int | None = None
    shared: bool = False

    @property
    def place(self) -> str:
        return f"={self.rank}" if self.shared else str(self.rank or "–")

    def as_json(self) -> dict[str, Any]:
        return {
            "id": self.run.pk,
            "name": self.run.name,
            "rank": self.rank,
            "standing": self.standing.name.lower(),
            "pass_rate": self.rate.value,
            "pass_rate_max": self.rate.most,
            "interval": list(self.rate.interval),
            "cost_per_thousand": self.usage.cost_per_thousand,
            "latency": self.usage.seconds,
        }


def leaderboard(
    runs: Sequence[Run],
    frame: SuiteVersion,
    baseline: Run | None = None,
    cluster: Field | None = None,
    *,
    rank_samples: bool = True,
) -> list[LeaderboardRow]:
    """The ranked runs from best to worst, then those set apart. Tests use the frame's cases.

    With `rank_samples`, partial runs are ranked too if all the runs took the very same cases.
    """
    by_run = {run: case_verdicts(run, frame) for run in runs}
    apart = set_apart({run: _extent(run, own) for run, own in by_run.items()}, frame)
    if rank_samples and len({own.cases for own in by_run.values()}) == 1:
        apart = {run: why for run, why in apart.items() if why is not Standing.PARTIAL}

    def gain(base: Run, run: Run) -> Difference:
        return difference(Pairing.of(by_run[base], by_run[run]).gains(cluster))

    entries = [
        LeaderboardRow(
            run=run,
            name=name,
            rate=rate_within(run, cluster),
            usage=usage(run),
            verdicts=by_run[run],
            versus=gain(baseline, run) if baseline and run != baseline else None,
            standing=apart.get(run, Standing.LEADER),
        )
        for run, name in zip(runs, names(runs), strict=True)
    ]
    entries.sort(key=lambda entry: (-entry.rate.value, -entry.rate.most))
    ranked = [entry for entry in entries if entry.run not in apart]
    gaps = [gain(ranked[0].run, entry.run) for entry in ranked[1:]]
    tested = map(_standing, gaps, holm_against_best([gap.p_value for gap in gaps]))
    rates = [entry.rate.value for entry in ranked]
    standings = [
        Standing.LEADER if rate == rates[0] and standing is Standing.CLOSE else standing
        for rate, standing in zip(rates[1:], tested, strict=True)
    ]
    return [
        replace(entry, standing=standing, rank=rates.index(rate) + 1, shared=rates.count(rate) > 1)
        for entry, rate, standing in zip(ranked, rates, [Standing.LEADER, *standings], strict=False)
    ] + [entry for entry in entries if entry.run in apart]


def _standing(gap: Difference, adjusted_p_value: float) -> Standing:
    if not gap.significant:
        return Standing.CLOSE
    if gap.value > 0:
        return Standing.AHEAD_WHERE_DECIDED
    return Standing.BEHIND if adjusted_p_value < ALPHA else Standing.PROBABLY_BEHIND


class Extent(NamedTuple):
    """What decides whether a run can be ranked. A partial one left out some of its version."""

    rate: Rate
    cases: int
    is_partial: bool


def set_apart(extents: Mapping[Key, Extent], frame: SuiteVersion) -> dict[Key, Standing]:
    """The runs whose rates cannot be set beside the others'."""
    apart = {
        run: Standing.UNLABELLED if rate.unlabelled else Standing.UNDECIDED
        for run, (rate, *_) in extents.items()
        if rate.mostly_undecided
    }
    most = max((extent.cases for run, extent in extents.items() if run not in apart), default=0)
    for run, extent in extents.items():
        if extent.is_partial or extent.cases < min(most, frame.size) * LEAST_SHARE:
            apart.setdefault(run, Standing.PARTIAL)
    return apart


def _extent(run: Run, verdicts: CaseVerdicts) -> Extent:
    rate = Rate.of(run.counts, run.total, run.unlabelled)
    return Extent(rate, verdicts.cases.bit_count(), run.total < run.suite_version.size * run.trials)


def compare_all(
    base: Run, others: Sequence[Run], cluster: str = ""
) -> tuple[list[Comparison], list[LeaderboardRow]]:
    """Each of the others against the base, and a leaderboard if that makes more than two runs."""
    comparisons = [compare(base, other, cluster) for other in others]
    runs = list(dict.fromkeys([base, *others]))
    if len(runs) <= 2:
        return comparisons, []
    adjusted = holm([each.difference.p_value for each in comparisons])
    comparisons = [
        replace(each, adjusted_p_value=p_value)
        for each, p_value in zip(comparisons, adjusted, strict=True)
    ]
    return comparisons, leaderboard(runs, base.suite_version, cluster=comparisons[0].cluster)


def runs_of(comparisons: Sequence[Comparison]) -> list[Run]:
    """The base, then each of the others once."""
    return list(dict.fromkeys([comparisons[0].base, *(each.other for each in comparisons)]))


def compare_named(
    base: str, others: Sequence[str], cluster: str = ""
) -> tuple[list[Comparison], list[LeaderboardRow]]:
    """The same for runs as a user names them."""
    runs = [run_named(reference) for reference in others]
    chosen, note = base_for(base, runs)
    comparisons, board = compare_all(chosen, runs, cluster)
    return [replace(each, base_note=note) for each in comparisons], board
