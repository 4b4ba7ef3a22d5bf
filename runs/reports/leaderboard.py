"""Many runs in order, where runs that cannot be told apart share a rank."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

from runs.reports.baselines import base_for
from runs.reports.breakdown import Field
from runs.reports.compare import Comparison, compare
from runs.reports.findings import names
from runs.reports.pairing import Pairing
from runs.reports.rates import Rate
from runs.reports.sheets import Sheet, sheet
from runs.reports.statistics.intervals import Groups
from runs.reports.statistics.paired import Difference, difference, sign_flip
from runs.reports.statistics.ranking import holm, shared_ranks
from runs.reports.summary import rate_within
from runs.reports.usage import Usage, usage
from runs.results.lookup import run_named
from runs.results.models import Run
from runs.suites.models import SuiteVersion

MOST_RUNS = 20


@dataclass(frozen=True, slots=True)
class Entry:
    """`versus` is the difference from the baseline, if there is one and it is another run."""

    run: Run
    name: str
    rank: int
    shared: bool
    rate: Rate
    usage: Usage
    sheet: Sheet
    versus: Difference | None

    @property
    def place(self) -> str:
        return f"={self.rank}" if self.shared else str(self.rank)

    def as_json(self) -> dict[str, Any]:
        return {
            "id": self.run.pk,
            "name": self.run.name,
            "rank": self.rank,
            "pass_rate": self.rate.value,
            "pass_rate_max": self.rate.most,
            "interval": list(self.rate.interval),
        }


def leaderboard(
    runs: Sequence[Run],
    frame: SuiteVersion,
    baseline: Run | None = None,
    cluster: Field | None = None,
) -> list[Entry]:
    """The runs from best to worst, every pair tested on the frame's cases that both decided."""
    sheets = [sheet(run, frame) for run in runs]
    ranks = _ranks(sheets, cluster)
    base = sheets[runs.index(baseline)] if baseline else None
    entries = [
        Entry(
            run=run,
            name=name,
            rank=rank,
            shared=ranks.count(rank) > 1,
            rate=rate_within(run, cluster),
            usage=usage(run),
            sheet=own,
            versus=difference(Pairing.of(base, own).gains(cluster))
            if base and run != baseline
            else None,
        )
        for run, name, rank, own in zip(runs, names(runs), ranks, sheets, strict=True)
    ]
    return sorted(entries, key=lambda entry: (entry.rank, -entry.rate.value))


def contest(
    base: Run, others: Sequence[Run], cluster: str = ""
) -> tuple[list[Comparison], list[Entry]]:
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


def contest_named(
    base: str, others: Sequence[str], cluster: str = ""
) -> tuple[list[Comparison], list[Entry]]:
    """The same for runs as a user names them."""
    runs = [run_named(reference) for reference in others]
    chosen, note = base_for(base, runs)
    comparisons, board = contest(chosen, runs, cluster)
    return [replace(each, base_note=note) for each in comparisons], board


def _ranks(sheets: Sequence[Sheet], cluster: Field | None) -> list[int]:
    leads = {}
    for first, second in combinations(range(len(sheets)), 2):
        # Ties have no bearing on the test, and are most of the work of clustering.
        cells = Pairing.of(sheets[first], sheets[second]).cells
        gains = Pairing({pair: mask for pair, mask in cells.items() if pair.gain}).gains(cluster)
        leads[(second, first) if _net(gains) > 0 else (first, second)] = sign_flip(gains)
    return shared_ranks(len(sheets), leads)


def _net(gains: Groups) -> float:
    return sum(total * times for (total, _), times in gains.items())
