"""Agreement between two raters who each say pass or fail."""

from collections import Counter
from collections.abc import Iterable
from math import sqrt
from typing import NamedTuple, Self

from runs.reports.statistics.intervals import Interval, Z, wilson


class AgreementTable(NamedTuple):
    """How many cases both passed, only the first, only the second, and neither."""

    both: float
    first: float
    second: float
    neither: float

    @classmethod
    def of(cls, verdicts: Iterable[tuple[str, str]]) -> Self:
        """From each case's two verdicts, or a Counter of them. One left open is left out."""
        counts = Counter(verdicts)
        return cls(*(counts[one, other] for one in ("pass", "fail") for other in ("pass", "fail")))

    @property
    def size(self) -> int:
        return round(sum(self))

    @property
    def agreed(self) -> int:
        return round(self.both + self.neither)

    @property
    def agreement(self) -> float | None:
        return self.agreed / self.size if self.size else None

    @property
    def agreement_interval(self) -> Interval:
        return wilson(self.agreed, self.size)

    @property
    def kappa(self) -> float | None:
        """Cohen's kappa. It is undefined if both raters gave every case the same one verdict."""
        both, first, second, neither = self
        by_chance = (both + first) * (first + neither) + (both + second) * (second + neither)
        return 2 * (both * neither - first * second) / by_chance if by_chance else None

    @property
    def kappa_interval(self) -> Interval | None:
        """The 95% interval from Fleiss, Cohen and Everitt's variance.

        That alone is a single point when the raters always agree, so each cell is first given
        half a case, and the result is stretched to hold the estimate.
        """
        padded = AgreementTable(*(cell + 0.5 for cell in self))
        if self.kappa is None or padded.kappa is None:
            return None
        half = Z * sqrt(padded.variance(padded.kappa))
        low, high = min(padded.kappa - half, self.kappa), max(padded.kappa + half, self.kappa)
        return Interval(max(low, -1.0), min(high, 1.0))

    def variance(self, kappa: float) -> float:
        total = sum(self)
        both, first, second, neither = (cell / total for cell in self)
        one, other = both + first, both + second
        chance = one * other + (1 - one) * (1 - other)
        miss = 1 - kappa
        spread = (
            both * (1 - (one + other) * miss) ** 2
            + neither * (1 - (2 - one - other) * miss) ** 2
            + miss**2 * (first * (other + 1 - one) ** 2 + second * (one + 1 - other) ** 2)
        )
        return max(spread - (kappa - chance * miss) ** 2, 0.0) / (total * (1 - chance) ** 2)
