"""Which of a suite's runs its page shows. It may have thousands, so few are read whole."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from django.db.models import QuerySet

from judges.core.outcome import Verdict
from runs.reports.compare.findings import judges_in_words
from runs.reports.compare.leaderboard import MOST_RUNS, Extent, set_apart
from runs.reports.rates import Rate
from runs.results.lookup import runs_to_report
from runs.results.models import Run, RunJudge, State
from runs.suites import bulk
from runs.suites.models import Suite

RECENT_RUNS = 60
MOST_IN_TREND = 40


@dataclass(frozen=True, slots=True)
class SuiteRuns:
    """A suite's finished runs under one of its `choices` of required judges.

    `history` is the latest of them, newest first, and `trend` the latest that can be ranked, which
    passes over `skipped` others. `shown` are for the leaderboard, which has no room for `left_out`.
    """

    judges: str
    choices: list[str]
    history: list[Run]
    trend: list[Run]
    skipped: int
    shown: list[Run]
    left_out: int
    baseline: Run | None


class _Outline(NamedTuple):
    recency: int
    pk: int
    name: str
    is_pinned: bool
    judges: str
    extent: Extent


def suite_runs(suite: Suite, judges: str = "", most: int | None = MOST_RUNS) -> SuiteRuns:
    """By default under the baseline's judges, or else those of the latest full run.

    Each name is shown by its latest run that can be ranked, and by any later one that cannot.
    Past `most` of either kind, the lowest rates and the oldest are left out.
    """
    assert suite.current
    every = _outlines(Run.objects.listed().filter(suite_version__head=suite, state=State.DONE))
    every.sort(key=lambda run: (run.extent.is_partial, not run.is_pinned, -run.pk))
    choices = list(dict.fromkeys(run.judges for run in every))
    chosen = judges if judges in choices else next(iter(choices), "")
    history = sorted((run for run in every if run.judges == chosen), reverse=True)
    apart = set_apart({run.pk: run.extent for run in history}, suite.current)
    ranked: dict[str, _Outline] = {}
    unranked: dict[str, _Outline] = {}
    for run in history:
        if run.name not in ranked:
            (unranked if run.pk in apart else ranked).setdefault(run.name, run)
    best = sorted(ranked.values(), key=lambda run: -run.extent.rate.value)
    pinned = [run for run in history if run.is_pinned]
    shown = list(dict.fromkeys([*pinned, *best[:most], *list(unranked.values())[:most]]))
    trend = [run for run in history if run.pk not in apart][:MOST_IN_TREND]
    recent = history[:RECENT_RUNS]
    wanted = bulk.among(run.pk for run in (*recent, *trend, *shown))
    found = {run.pk: run for run in runs_to_report().filter(pk__in=wanted)}

    def whole(outlines: list[_Outline]) -> list[Run]:
        return [found[run.pk] for run in outlines if run.pk in found]

    since = trend[-1] if len(trend) == MOST_IN_TREND else ()
    return SuiteRuns(
        chosen,
        choices,
        whole(recent),
        whole(trend),
        sum(run.pk in apart and run > since for run in history),
        whole(shown),
        len({run.pk for run in (*best, *unranked.values())} - {run.pk for run in shown}),
        next(iter(whole(pinned)), None),
    )


def _outlines(runs: QuerySet[Run]) -> list[_Outline]:
    required = defaultdict(list)
    uses = RunJudge.objects.filter(run__in=runs, required=True)
    for run, name in zip(*bulk.columns(uses, "run", "name"), strict=True):
        required[run].append(name)
    columns = bulk.columns(
        runs, "pk", "outputs_of", "name", "baseline", "total", "trials", "suite_version__size",
        "tally__counts__pass", "tally__counts__fail",
    )  # fmt: skip
    outlines = []
    for pk, first, name, is_pinned, total, trials, size, passed, failed in zip(
        *columns, strict=True
    ):
        rate = Rate.of({Verdict.PASS: passed or 0, Verdict.FAIL: failed or 0}, total)
        extent = Extent(rate, total // trials, total < size * trials)
        judges = judges_in_words(required[pk])
        outlines.append(_Outline(first or pk, pk, name, bool(is_pinned), judges, extent))
    return outlines
