"""Several judges at once, and a rule that makes one verdict of theirs."""

import asyncio
from dataclasses import replace
from statistics import fmean
from typing import Literal

from pydantic import Field

from judges.core.attempt import Attempt
from judges.core.fields import Score
from judges.core.judge import Services
from judges.core.outcome import Basis, Outcome, Verdict, abstain, decide
from judges.core.scorers.combination import Combination, combined

_WEAKEST_FIRST = (Basis.JUDGED, Basis.OBSERVED, Basis.PROVEN, Basis.HUMAN)


class Panel(Combination):
    """Asks all its judges. It decides only if the undecided ones could not change the verdict."""

    kind: str = "panel"
    combine: Literal["majority", "all", "mean"] = Field(
        "majority", description="Most must pass, all must pass, or the mean score must."
    )
    threshold: Score = Field(0.5, description="For mean: the lowest mean score that passes.")

    async def assess(self, attempt: Attempt, services: Services) -> Outcome:
        votes = await self._votes(attempt, services)
        split = _count(votes, Verdict.PASS) and _count(votes, Verdict.FAIL)
        flags = ("split",) if split else ()
        own = replace(self._ruling(votes), step=self.name or self.kind, flags=flags)
        return combined(own, [*votes, replace(own, trail=(own,))])

    async def _votes(self, attempt: Attempt, services: Services) -> list[Outcome]:
        """When one member halts, the others still finish the calls that are being paid for."""
        asked = (member.judge(attempt, services) for member in self.judges)
        votes = []
        for vote in await asyncio.gather(*asked, return_exceptions=True):
            if isinstance(vote, BaseException):
                raise vote
            votes.append(vote)
        return votes

    def _ruling(self, votes: list[Outcome]) -> Outcome:
        decided = [vote for vote in votes if vote.decided]
        passed = self._settle(votes)
        tally = self._tally(votes)
        if passed is None or not decided:
            undecided = sorted((v for v in votes if not v.decided), key=lambda v: not v.fault)
            cause = f" {undecided[0].step}: {undecided[0].explanation}" if undecided else ""
            fault = undecided[0].fault if undecided else None
            return abstain(f"{tally}, which does not settle it.{cause}", fault=fault)
        scores = _scores(votes)
        score = min(scores) if self.combine == "all" else fmean(scores)
        basis = next(b for b in _WEAKEST_FIRST if any(vote.basis is b for vote in decided))
        sure = [abstain("") if vote.doubted else vote for vote in votes]
        return decide(passed, basis, f"{tally}.", score=score, doubted=self._settle(sure) is None)

    def _settle(self, votes: list[Outcome]) -> bool | None:
        if self.combine == "mean":
            total, open_votes = sum(_scores(votes)), sum(not vote.decided for vote in votes)
            least, most = (round(t / len(votes), 12) for t in (total, total + open_votes))
            return True if least >= self.threshold else False if most < self.threshold else None
        passes, fails = _count(votes, Verdict.PASS), _count(votes, Verdict.FAIL)
        if self.combine == "all":
            return False if fails else True if passes == len(votes) else None
        return passes > fails if max(passes, fails) * 2 > len(votes) else None

    def _tally(self, votes: list[Outcome]) -> str:
        tally = f"{_count(votes, Verdict.PASS)} of {len(votes)} judges passed it"
        if undecided := _count(votes, Verdict.INCONCLUSIVE):
            tally += f" and {undecided} could not decide"
        if self.combine == "mean" and (scores := _scores(votes)):
            tally += f"; the mean score is {fmean(scores):.3g} and {self.threshold:g} passes"
        return tally


def _count(votes: list[Outcome], verdict: Verdict) -> int:
    return sum(vote.verdict is verdict for vote in votes)


def _scores(votes: list[Outcome]) -> list[float]:
    return [
        float(vote.verdict is Verdict.PASS) if vote.score is None else vote.score
        for vote in votes
        if vote.decided
    ]
