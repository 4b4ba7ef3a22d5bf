"""A pass rate, which is never shown without its denominator and its undecided share."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from judges.core.outcome import UNLABELLED, Verdict
from runs.reports.statistics.intervals import Interval, wilson


def percent(share: float) -> str:
    """To one decimal, but never rounded to none or all when it is neither."""
    if 0 < share < 1:
        share = min(max(share, 0.001), 0.999)
    return f"{share:.1%}"


def span(interval: Interval) -> str:
    return f"{percent(interval.low)} to {percent(interval.high)}"


@dataclass(frozen=True, slots=True)
class Rate:
    """Results that are inconclusive or not yet scored are undecided, and stay in the total.

    `unlabelled` is how many of them no judge was asked about, which words keep apart.
    """

    passed: int
    failed: int
    undecided: int
    # Given where the results are not independent: repeated trials, or clustered cases.
    adjusted: Interval | None = None
    unlabelled: int = 0

    @classmethod
    def of(cls, counts: Mapping[str, int], total: int, unlabelled: int = 0) -> Self:
        passed, failed = counts.get(Verdict.PASS, 0), counts.get(Verdict.FAIL, 0)
        return cls(passed, failed, total - passed - failed, unlabelled=unlabelled)

    @property
    def decided(self) -> int:
        return self.passed + self.failed

    @property
    def mostly_undecided(self) -> bool:
        return self.undecided > self.decided or not self.decided

    @property
    def verdict(self) -> Verdict:
        """One word for a case's trials: a pass if most of the decided ones pass."""
        if not self.decided:
            return Verdict.INCONCLUSIVE
        return Verdict.PASS if self.passed > self.failed else Verdict.FAIL

    @property
    def total(self) -> int:
        return self.passed + self.failed + self.undecided

    @property
    def value(self) -> float:
        return self.passed / self.total if self.total else 0.0

    @property
    def most(self) -> float:
        """The rate if every undecided result were to pass."""
        return (self.passed + self.undecided) / self.total if self.total else 0.0

    @property
    def interval(self) -> Interval:
        """From the low end for `value` to the high end for `most`."""
        low, high = (wilson(n, self.total) for n in (self.passed, self.total - self.failed))
        return self.adjusted or Interval(low.low, high.high)

    @property
    def counts(self) -> dict[str, int]:
        return {
            Verdict.PASS.value: self.passed,
            Verdict.FAIL.value: self.failed,
            Verdict.INCONCLUSIVE.value: self.undecided,
        }

    @property
    def left_open(self) -> str:
        """The undecided results in words, such as "3 unlabelled and 1 undecided"."""
        parts = {UNLABELLED: self.unlabelled, "undecided": self.undecided - self.unlabelled}
        return " and ".join(f"{count:,} {word}" for word, count in parts.items() if count)

    @property
    def nothing_known(self) -> str:
        """What stands in place of a rate with no pass or fail."""
        return "Nothing labelled" if self.unlabelled else "Nothing decided"

    @property
    def sentence(self) -> str:
        if not self.total:
            return "No results"
        if not self.decided:
            return f"{self.nothing_known} ({self.left_open})"
        known = f"{percent(self.value)} pass ({self.passed:,} of {self.total:,})"
        if not self.undecided:
            return known
        return f"{known}; {self.left_open}, so up to {percent(self.most)}"
