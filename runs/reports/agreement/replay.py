"""What a draft of a judge does to the cases that people have decided."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from judges.core.outcome import Outcome
from runs.reports.agreement.kappa import AgreementTable


class Replayed(NamedTuple):
    """`before` is the verdict of the judge's numbered `version`; `after`, the draft's outcome."""

    result: int
    human: str
    before: str
    version: int
    after: Outcome

    def compared_with(self, outcome: Outcome, version: int) -> "Replayed":
        """With this outcome as the verdict before. If it is a fault, nothing can be compared."""
        after = outcome if outcome.fault else self.after
        return self._replace(before=outcome.verdict, version=version, after=after)


@dataclass(frozen=True)
class Replay:
    """A case on which the draft met a fault says nothing about it, and counts on neither side."""

    cases: Sequence[Replayed]

    @property
    def versions(self) -> list[int]:
        """The numbers of the versions that gave the verdicts before."""
        return sorted({case.version for case in self.cases})

    @property
    def faults(self) -> list[Replayed]:
        return [case for case in self.cases if case.after.fault]

    @property
    def answered(self) -> list[Replayed]:
        return [case for case in self.cases if not case.after.fault]

    @property
    def fixed(self) -> list[Replayed]:
        return [case for case in self.answered if case.before != case.human == case.after.verdict]

    @property
    def broken(self) -> list[Replayed]:
        return [case for case in self.answered if case.before == case.human != case.after.verdict]

    @property
    def still_wrong(self) -> list[Replayed]:
        return [c for c in self.answered if c.human not in (c.before, c.after.verdict)]

    @property
    def before(self) -> AgreementTable:
        return AgreementTable.of((case.before, case.human) for case in self.answered)

    @property
    def after(self) -> AgreementTable:
        return AgreementTable.of((case.after.verdict, case.human) for case in self.answered)
