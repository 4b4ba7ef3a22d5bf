"""The pass rate that people would give a run, estimated from its audit."""

from collections import Counter
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from judges.core.outcome import Verdict
from judges.core.text import counted
from runs.reports.rates import Rate, percent, span
from runs.reports.statistics import ppi
from runs.reports.statistics.intervals import Interval
from runs.results.index.cache import cached, identity
from runs.results.models import Run
from runs.review.audits import labels_in_order, sample_states

# An unfinished audit says nothing before this many labels, which could be a lucky start.
FEWEST_LABELS = 10


@dataclass(frozen=True, slots=True)
class Audited:
    """`waiting` labels are made but not counted, as a case drawn before theirs has none yet."""

    fit: ppi.Estimate
    drawn: int
    waiting: int

    @property
    def estimate(self) -> float:
        return self.fit.value

    @property
    def interval(self) -> Interval:
        return self.fit.interval

    @property
    def labels(self) -> int:
        return self.fit.labels

    @property
    def sentence(self) -> str:
        unfinished = f" of {self.drawn:,} drawn" if self.labels < self.drawn else ""
        return (
            f"People would pass about {percent(self.estimate)} ({span(self.interval)}), "
            f"from {counted(self.labels, 'audit label')}{unfinished}"
        )

    def more_labels(self, half_width: float) -> int | None:
        """How many more would give plus or minus this much. None: the run has too few cases."""
        needed = self.fit.labels_for(half_width)
        return None if needed is None else needed - self.labels

    def as_json(self) -> dict[str, Any]:
        return {"estimate": self.estimate, "interval": list(self.interval), "labels": self.labels}


def audited(run: Run) -> Audited | None:
    """The estimate from the sample's labels, in the order drawn, up to the first one missing.

    That stretch is itself a random sample, whichever cases a reviewer chose to label first.
    """
    state = sample_states(Run.objects.filter(pk=run.pk)).get(run.pk)
    if state is None:
        return None
    return cached(("audited", identity(run)), lambda: _estimate(run), state)


def _estimate(run: Run) -> Audited | None:
    run = Run.objects.get(pk=run.pk)
    sample = [(machine, human) for _, machine, human in labels_in_order(run)]
    usable = list(takewhile(lambda pair: pair[1], sample))
    if not usable or len(usable) < min(len(sample), FEWEST_LABELS):
        return None
    seen = Counter((machine or Verdict.INCONCLUSIVE, human) for machine, human in usable)
    rate = Rate.of(run.machine_counts, run.total)
    sizes = {
        Verdict.FAIL: rate.failed,
        Verdict.INCONCLUSIVE: rate.undecided,
        Verdict.PASS: rate.passed,
    }
    strata = []
    for verdict, size in sizes.items():
        accepted, rejected = seen[verdict, Verdict.PASS], seen[verdict, Verdict.FAIL]
        strata.append(ppi.Stratum(max(size, accepted + rejected), accepted + rejected, accepted))
    made = sum(1 for _, human in sample if human)
    return Audited(ppi.estimate(strata, run.trials), len(sample), made - len(usable))
