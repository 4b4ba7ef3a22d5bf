"""What repeating each case shows: pass@k, and the cases that come and go."""

from dataclasses import dataclass
from typing import Any

from runs.reports.rates import Rate
from runs.reports.sheets import sheet
from runs.reports.statistics.intervals import pass_at
from runs.results.models import Run


@dataclass(frozen=True, slots=True)
class TrialReport:
    """`pass_at` counts an undecided trial as no pass, and `pass_at_most` as a pass."""

    trials: int
    pass_at: dict[int, float]
    pass_at_most: dict[int, float]
    flaky: int

    def as_json(self) -> dict[str, Any]:
        return {
            "count": self.trials,
            "pass_at": {str(k): share for k, share in self.pass_at.items()},
            "pass_at_max": {str(k): share for k, share in self.pass_at_most.items()},
            "flaky": self.flaky,
        }


def is_flaky(trials: Rate) -> bool:
    return bool(trials.passed and trials.failed)


def trial_report(run: Run) -> TrialReport | None:
    """pass@k over the cases with k or more trials, and flaky cases. None without trials."""
    if run.trials == 1:
        return None
    cases = sheet(run).counted()
    least, most = {}, {}
    for k in sorted({1, 2, 3, 5, 10, run.trials}):
        if able := [(case, times) for case, times in cases.items() if case.total >= k]:
            size = sum(times for _, times in able)
            least[k] = sum(pass_at(k, c.passed, c.total) * n for c, n in able) / size
            most[k] = sum(pass_at(k, c.total - c.failed, c.total) * n for c, n in able) / size
    flaky = sum(times for case, times in cases.items() if is_flaky(case))
    return TrialReport(run.trials, least, most, flaky)
