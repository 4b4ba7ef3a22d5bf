"""What a set of labelled cases says about a judge."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from operator import attrgetter
from typing import Any, NamedTuple

from judges.core.outcome import Basis, Verdict
from judges.library import definitions
from runs.reports.agreement.gradings import Labelled, graded_parts
from runs.reports.agreement.kappa import AgreementTable
from runs.results.tally import BINS, bin_of


class Bin(NamedTuple):
    """The scores from `low` up to `high`, by what people said."""

    low: float
    high: float
    passed: int
    failed: int


class Fit(NamedTuple):
    """How many of the scored cases the judge would agree with people on, at this threshold."""

    threshold: float
    agreed: int


@dataclass(frozen=True)
class Calibration:
    """`threshold` is the judge's, if one number turns its scores into verdicts."""

    cases: Sequence[Labelled]
    threshold: float | None = None

    @cached_property
    def confusion(self) -> Counter[tuple[str, str]]:
        """Cases by the judge's verdict and then people's."""
        confusion: Counter[tuple[str, str]] = Counter()
        for (machine, human, _, _), cases in self._alike.items():
            confusion[machine, human] += cases
        return confusion

    @cached_property
    def _alike(self) -> Counter[tuple[str, str, str, float | None]]:
        """The one pass over the cases, which may be thousands."""
        return Counter(map(attrgetter("machine", "human", "basis", "score"), self.cases))

    @cached_property
    def table(self) -> AgreementTable:
        return AgreementTable.of(self.confusion)

    @property
    def undecided(self) -> int:
        return len(self.cases) - self.table.size

    @cached_property
    def scores(self) -> Counter[tuple[float, bool]]:
        """Cases by the model's score and whether people passed them."""
        scores: Counter[tuple[float, bool]] = Counter()
        for (_, human, basis, score), cases in self._alike.items():
            if basis == Basis.JUDGED:
                scores[score or 0.0, human == Verdict.PASS] += cases
        return scores

    @property
    def scored(self) -> int:
        return self.scores.total()

    @property
    def bins(self) -> list[Bin]:
        counts: Counter[tuple[int, bool]] = Counter()
        for (score, passed), count in self.scores.items():
            counts[bin_of(score), passed] += count
        return [
            Bin(n / BINS, (n + 1) / BINS, counts[n, True], counts[n, False]) for n in range(BINS)
        ]

    @property
    def current(self) -> Fit | None:
        if self.threshold is None or not self.scores:
            return None
        scores, threshold = self.scores.items(), self.threshold
        return Fit(threshold, sum(n for (s, passed), n in scores if (s >= threshold) == passed))

    @cached_property
    def best(self) -> Fit | None:
        """The threshold that agrees most; among equals, the current one or the nearest to it.

        Only those that pass some of these scores and fail others are tried, and none unless people
        both passed and failed some: one that treats all cases alike says nothing about the judge.
        """
        if not (current := self.current) or len({passed for _, passed in self.scores}) < 2:
            return None
        agreed = sum(count for (_, passed), count in self.scores.items() if passed)
        fits = [current]
        for below, above in pairwise(sorted({score for score, _ in self.scores})):
            agreed += self.scores[below, False] - self.scores[below, True]
            fits.append(Fit(_between(below, above), agreed))
        return max(fits, key=lambda fit: (fit.agreed, -abs(fit.threshold - current.threshold)))


def threshold_of(spec: dict[str, Any]) -> float | None:
    """The threshold of a model-graded judge, or of the only such step in a cascade."""
    graded = graded_parts(spec)
    twisted = any(part.get("negate") or part["kind"] == "panel" for part in definitions.parts(spec))
    if len(graded) != 1 or twisted:
        return None
    threshold = graded[0].get("threshold", definitions.GRADED_KINDS[graded[0]["kind"]])
    return None if threshold is None else float(threshold)


def _between(below: float, above: float) -> float:
    """A short number that fails the one score and passes the other."""
    rounded = (round((below + above) / 2, digits) for digits in range(2, 7))
    return next((middle for middle in rounded if below < middle <= above), above)
