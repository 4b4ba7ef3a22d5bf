"""Two runs' verdicts, paired case by case."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

from runs.reports.case_verdicts import CaseVerdicts
from runs.reports.rates import Rate
from runs.reports.statistics.intervals import Groups, clustered, unrelated
from runs.results.index.cases import Field
from runs.results.index.masks import Mask, picked, union


class Pair(NamedTuple):
    """How one case's trials went in each of two runs."""

    base: Rate
    other: Rate

    @property
    def decided(self) -> bool:
        return bool(self.base.decided and self.other.decided)

    @property
    def open(self) -> bool:
        return bool(self.base.undecided or self.other.undecided)

    @property
    def gain(self) -> float:
        """The change in the share of decided trials that pass. Zero if either run has none."""
        if not self.decided:
            return 0.0
        return self.other.passed / self.other.decided - self.base.passed / self.base.decided


@dataclass(frozen=True, slots=True)
class Pairing:
    """The cases that both runs have, grouped by how they went."""

    cells: dict[Pair, Mask]

    @classmethod
    def of(cls, base: CaseVerdicts, other: CaseVerdicts) -> Self:
        return cls(
            {
                Pair(ours, theirs): shared
                for ours, here in base.groups.items()
                for theirs, there in other.groups.items()
                if (shared := here & there)
            }
        )

    @property
    def cases(self) -> Mask:
        return union(self.cells.values())

    @property
    def by_gain(self) -> dict[float, Mask]:
        """The cases that both runs decided."""
        found: dict[float, Mask] = defaultdict(int)
        for pair, mask in self.cells.items():
            if pair.decided:
                found[pair.gain] |= mask
        return found

    def where(self, wanted: Callable[[Pair], object]) -> Mask:
        return union(mask for pair, mask in self.cells.items() if wanted(pair))

    def gains(self, cluster: Field | None = None) -> Groups:
        """The gain of each case that both runs decided, summed by cluster if there are any."""
        if cluster:
            return clustered(cluster.split(self.by_gain).values())
        return unrelated({gain: mask.bit_count() for gain, mask in self.by_gain.items()})

    def gains_by(self, field: Field, cluster: Field) -> dict[str, Groups]:
        """For each of the field's values, its cases' gains summed by cluster."""
        parts: dict[tuple[int, int], Counter[float]] = defaultdict(Counter)
        for gain, mask in self.by_gain.items():
            codes = picked(zip(field.codes, cluster.codes, strict=True), mask)
            for both, cases in Counter(codes).items():
                parts[both][gain] = cases
        found: dict[str, Groups] = defaultdict(Counter)
        for (code, _), gains in parts.items():
            found[field.values[code]].update(clustered([gains]))
        return found

    def extreme(self, *, favour_other: bool, same_outputs: Mask) -> Groups:
        """The gain of every case if all that is undecided went one run's way.

        In `same_outputs` both runs have the same undecided output, which would go alike.
        """
        groups: Groups = Counter()
        for (base, other), mask in self.cells.items():
            gain = other.most - base.value if favour_other else other.value - base.most
            groups[gain, 1] += (mask & ~same_outputs).bit_count()
            groups[other.value - base.value, 1] += (mask & same_outputs).bit_count()
        return +groups
