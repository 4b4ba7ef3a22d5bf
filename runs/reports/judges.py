"""Each judge's mean score, pass rate and distribution in a run."""

from dataclasses import dataclass
from typing import Any

from runs.reports.rates import Rate
from runs.results.models import Run, RunJudge
from runs.results.models.run import by_verdict
from runs.results.tally import BINS, Tally


@dataclass(frozen=True, slots=True)
class Bin:
    label: str
    count: int


@dataclass(frozen=True, slots=True)
class JudgeReport:
    """One judge's figures in a run.

    `mean` is over the results that have a score. It is `graded` unless each score is just a pass's
    1 or a fail's 0.
    """

    name: str
    required: bool
    rate: Rate
    counts: dict[str, int]
    mean: float | None
    distribution: list[Bin]
    graded: bool

    @property
    def sentence(self) -> str:
        name = self.name if self.required else f"{self.name} (advisory)"
        mean = "" if self.mean is None else f"; mean score {self.mean:.2f}"
        return f"{name}: {self.rate.sentence}{mean}"

    def as_json(self) -> dict[str, Any]:
        return {
            "mean": self.mean,
            "counts": self.counts,
            "pass_rate": self.rate.value,
            "required": self.required,
            "distribution": {part.label: part.count for part in self.distribution},
        }


def judge_reports(run: Run) -> list[JudgeReport]:
    tallies = run.tally.get("judges", {})
    return [_report(judge, tallies.get(judge.name, {}), run.total) for judge in run.judges.all()]


def _report(judge: RunJudge, tally: Tally, total: int) -> JudgeReport:
    counts, scored = by_verdict(tally.get("counts", {})), tally.get("scored", 0)
    return JudgeReport(
        name=judge.name,
        required=judge.required,
        rate=Rate.of(counts, total),
        counts=counts,
        mean=tally.get("sum", 0) / scored if scored else None,
        distribution=_distribution(judge, tally),
        graded=is_graded(tally),
    )


def is_graded(tally: Tally) -> bool:
    """Whether a judge's scores say more than its passes and fails do."""
    between = tally.get("bins", {}).keys() - {"0", str(BINS - 1)}
    return bool(between or tally.get("sum", 0) != tally.get("counts", {}).get("pass", 0))


def _distribution(judge: RunJudge, tally: Tally) -> list[Bin]:
    """By category, worst first, where the judge has categories; otherwise by tenths of score."""
    if seen := tally.get("categories"):
        names = dict.fromkeys([*(judge.spec.get("categories") or ()), *sorted(seen)])
        return [Bin(name, seen.get(name, 0)) for name in names]
    bins = tally.get("bins", {})
    return [Bin(f"{n / BINS:g}–{(n + 1) / BINS:g}", bins.get(str(n), 0)) for n in range(BINS)]
