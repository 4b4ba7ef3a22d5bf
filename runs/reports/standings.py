"""Which of a suite's runs stand on its leaderboard."""

from dataclasses import dataclass

from runs.reports.fetch import runs_to_report
from runs.reports.findings import judged_by
from runs.reports.leaderboard import MOST_RUNS
from runs.results.models import Run, State
from runs.suites.models import Suite

MOST_HISTORY = 100


@dataclass(frozen=True, slots=True)
class Standings:
    """A suite's finished runs under one of its `choices` of required judges, newest first.

    Of that `history`, the `contenders` are the baseline and the latest run of each name.
    """

    judges: str
    choices: list[str]
    history: list[Run]
    contenders: list[Run]
    baseline: Run | None


def standings(suite: Suite, judges: str = "") -> Standings:
    """By default, under the judges of the baseline, or else of the latest run."""
    finished = runs_to_report().filter(suite_version__head=suite, state=State.DONE)
    runs = list(finished.order_by("-baseline", "-pk")[:MOST_HISTORY])
    choices = list(dict.fromkeys(map(judged_by, runs)))
    chosen = judges if judges in choices else next(iter(choices), "")
    alike = sorted((run for run in runs if judged_by(run) == chosen), key=lambda run: -run.pk)
    baseline = next((run for run in alike if run.baseline), None)
    latest: dict[str, Run] = {}
    for run in alike:
        latest.setdefault(run.name, run)
    contenders = list(dict.fromkeys(filter(None, [baseline, *latest.values()])))[:MOST_RUNS]
    return Standings(chosen, choices, alike, contenders, baseline)
