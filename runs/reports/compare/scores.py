"""Each judge's scores in two runs, paired by case."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from runs.reports.statistics.intervals import Interval, clustered, unrelated
from runs.reports.statistics.paired import bounded_difference
from runs.results.index import verdicts
from runs.results.index.cases import Field, case_positions
from runs.results.models import Run
from runs.suites.identity import NOWHERE
from runs.suites.models import SuiteVersion


@dataclass(frozen=True, slots=True)
class ScoreDifference:
    """Mean scores over the `paired` cases that the judge scored in both runs."""

    judge: str
    paired: int
    base: float
    other: float
    interval: Interval

    @property
    def value(self) -> float:
        return self.other - self.base

    def as_json(self) -> dict[str, Any]:
        return {"paired": self.paired, "difference": self.value, "interval": list(self.interval)}


def score_differences(base: Run, other: Run, cluster: Field | None) -> list[ScoreDifference]:
    """One for each judge, by name, that scored some case in both runs."""
    frame = base.suite_version
    ours, theirs = _scores(base, frame), _scores(other, frame)
    found = [_paired(name, ours[name], theirs[name], cluster) for name in ours if name in theirs]
    return [difference for difference in found if difference]


def _paired(
    judge: str, base: Sequence[float | None], other: Sequence[float | None], cluster: Field | None
) -> ScoreDifference | None:
    codes = cluster.codes if cluster else bytes(len(base))
    cells = [
        (code, before, after, cases)
        for (code, before, after), cases in Counter(zip(codes, base, other, strict=True)).items()
        if before is not None and after is not None
    ]
    if not cells:
        return None
    gains: dict[int, Counter[float]] = defaultdict(Counter)
    for code, before, after, cases in cells:
        gains[code][after - before] += cases
    paired = sum(cases for *_, cases in cells)
    return ScoreDifference(
        judge,
        paired,
        sum(before * cases for _, before, _, cases in cells) / paired,
        sum(after * cases for _, _, after, cases in cells) / paired,
        bounded_difference(clustered(gains.values()) if cluster else unrelated(gains[0])),
    )


def _scores(run: Run, frame: SuiteVersion) -> dict[str, Sequence[float | None]]:
    """By judge, its score for each of the frame's cases."""
    places, scores = case_positions(run, frame), verdicts.scores(run)
    return {
        judge.name: _by_case(scores[judge.pk], places, frame.size) for judge in run.judges.all()
    }


def _by_case(scores: list[float | None], places: Sequence[int], size: int) -> list[float | None]:
    """Averaged over each case's trials."""
    if isinstance(places, range):
        return scores + [None] * (size - len(scores))
    sums, trials = [0.0] * size, [0] * size
    for place, score in zip(places, scores, strict=True):
        if place != NOWHERE and score is not None:
            sums[place] += score
            trials[place] += 1
    return [total / n if n else None for total, n in zip(sums, trials, strict=True)]
