"""What a tryout fixes and breaks among its cases. They were chosen, so it has no rate or test."""

from dataclasses import dataclass
from typing import Self

from judges.core.text import counted
from runs.reports.compare.comparison import Comparison, compare
from runs.results.index.masks import Mask, union
from runs.results.models import Run


@dataclass(frozen=True, slots=True)
class TryoutChanges:
    """`groups` has its cases by what became of them. A case passes if all of its trials do."""

    comparison: Comparison
    failures: int
    passes: int
    groups: dict[str, Mask]

    @classmethod
    def of(cls, run: Run, tryout: Run) -> Self:
        comparison = compare(run, tryout)
        where = comparison.pairing.where
        failed = where(lambda pair: pair.base.failed)
        passed = where(lambda pair: pair.base.passed == pair.base.total)
        fails = where(lambda pair: pair.other.failed)
        passes = where(lambda pair: pair.other.passed == pair.other.total)
        groups = {
            "fixed": failed & passes,
            "broken": passed & fails,
            "still failing": failed & fails,
            "still passing": passed & passes,
        }
        groups["undecided"] = comparison.pairing.cases & ~union(groups.values())
        return cls(comparison, failed.bit_count(), passed.bit_count(), groups)

    @property
    def sentence(self) -> str:
        fixed, broken = (self.groups[name].bit_count() for name in ("fixed", "broken"))
        said = f"Fixes {fixed:,} of {counted(self.failures, 'failure')}"
        if self.passes:
            said += f", and breaks {broken:,} of {counted(self.passes, 'case')} that passed"
        undecided = self.groups["undecided"].bit_count()
        return f"{said}; {undecided:,} undecided." if undecided else f"{said}."
