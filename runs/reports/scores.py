"""Each judge's scores in two runs, paired by case."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from runs.reports.alignment import NOWHERE, layout
from runs.reports.breakdown import Field
from runs.reports.fetch import columns, identity, remembered
from runs.reports.statistics.intervals import Groups, Interval
from runs.reports.statistics.paired import bounded_difference
from runs.results.models import Run, RunJudge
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
    theirs = {judge.name: judge for judge in other.judges.all()}
    found = [
        _paired(ours.name, _scores(base, ours, frame), _scores(other, same, frame), cluster)
        for ours in base.judges.all()
        if (same := theirs.get(ours.name))
    ]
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
    groups: Groups = Counter()
    if cluster:
        sums: dict[int, float] = defaultdict(float)
        sizes: Counter[int] = Counter()
        for code, before, after, cases in cells:
            sums[code] += (after - before) * cases
            sizes[code] += cases
        groups.update((sums[code], size) for code, size in sizes.items())
    else:
        for _, before, after, cases in cells:
            groups[after - before, 1] += cases
    paired = sum(cases for *_, cases in cells)
    return ScoreDifference(
        judge,
        paired,
        sum(before * cases for _, before, _, cases in cells) / paired,
        sum(after * cases for _, _, after, cases in cells) / paired,
        bounded_difference(groups),
    )


def _scores(run: Run, judge: RunJudge, frame: SuiteVersion) -> list[float | None]:
    """Each case's score, averaged over its trials."""

    def read() -> list[float | None]:
        places = layout(run, frame)
        results = run.results.filter(position__lt=len(places))
        if judge.required and sum(each.required for each in run.judges.all()) == 1:
            # The only required judge speaks for the result, which saves a join.
            positions, scores = columns(results.filter(score__isnull=False), "position", "score")
        else:
            scored = results.filter(judgements__judge=judge, judgements__score__isnull=False)
            positions, scores = columns(scored, "position", "judgements__score")
        sums, trials = [0.0] * frame.size, [0] * frame.size
        for position, score in zip(positions, scores, strict=True):
            if (place := places[position]) != NOWHERE:
                sums[place] += score
                trials[place] += 1
        return [total / n if n else None for total, n in zip(sums, trials, strict=True)]

    return remembered(("scores", identity(run), identity(frame), judge.name), read, run.revision)
