"""Judges that are made of other judges: a cascade asks them in order, and a panel all at once."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any, Literal

from pydantic import Field, field_serializer, field_validator

from judges.core import registry
from judges.core.attempt import Attempt
from judges.core.errors import BadInput
from judges.core.fields import Score
from judges.core.judge import NEEDS_TWO_RUNS, Judge, Services, all_finished
from judges.core.outcome import Basis, Outcome, Verdict, abstain, decide
from judges.core.scorers.function import as_judge
from judges.core.scorers.graded import NO_GRADER
from judges.core.scorers.second_opinion import is_mismatch, with_opinion
from judges.core.scorers.sql import SqlJudge, SqlNumbers
from judges.core.sql.numbers import with_numbers

_WEAKEST_FIRST = (Basis.JUDGED, Basis.OBSERVED, Basis.PROVEN, Basis.HUMAN)


class Combination(Judge):
    judges: tuple[Judge, ...] = Field(min_length=1, description="The judges to ask, in order.")

    @field_validator("judges", mode="before")
    @classmethod
    def _build_members(cls, members: Any) -> Any:
        return [_member(m) for m in members] if isinstance(members, list | tuple) else members

    @field_serializer("judges")
    def _member_specs(self, members: tuple[Judge, ...]) -> list[dict[str, Any]]:
        return [registry.spec_of(member) for member in members]

    def most_calls(self) -> Counter[str]:
        return sum((member.most_calls() for member in self.judges), Counter())


def _member(member: Any) -> Judge:
    if isinstance(member, str):
        raise BadInput(f"{member!r} is not the definition of a judge.")
    built = registry.build(member) if isinstance(member, dict) else as_judge(member)
    if built.kind == "preference":
        raise BadInput(f"A preference judge cannot be a member. It {NEEDS_TWO_RUNS}")
    return built


def _combined(result: Outcome, outcomes: Sequence[Outcome]) -> Outcome:
    """The result, with the flags and trails of all the outcomes that led to it.

    Unless it is a pass, it keeps the causes and the repair that any of them found.
    """
    candidates = () if result.verdict is Verdict.PASS else (result, *reversed(outcomes))
    explained = next((outcome for outcome in candidates if outcome.causes), None)
    return replace(
        result,
        causes=explained.causes if explained else (),
        repair=explained.repair if explained else None,
        flags=tuple(dict.fromkeys(flag for outcome in outcomes for flag in outcome.flags)),
        reusable=all(outcome.reusable for outcome in outcomes),
        trail=tuple(step for outcome in outcomes for step in outcome.trail),
        evidence={},
        call=None,
    )


class Cascade(Combination):
    """Runs judges in order and stops at the first pass or fail that is not doubted."""

    kind: str = "cascade"
    second_opinion: bool = Field(
        False,
        description="When a query's result is not the expected one, ask the last judge too if it "
        "has a model. It can leave the case undecided, but never pass it.",
    )
    check_numbers: bool = Field(
        False,
        description="Where prose stands beside a query, fail it for a number that its result "
        "contradicts, as sql-numbers does.",
    )

    async def assess(self, attempt: Attempt, services: Services) -> Outcome:
        outcome = await self._conclusion(attempt, services)
        for member in self.judges if outcome.verdict is Verdict.FAIL else ():
            undecided = [step.step for step in outcome.trail if not step.decided]
            if not outcome.causes and (member.name or member.kind) in undecided:
                outcome = await member.explain(attempt, services, outcome)
        if self.check_numbers and SqlNumbers.applies_to(attempt):
            return await self._with_numbers(attempt, services, outcome)
        return outcome

    async def _with_numbers(self, attempt: Attempt, services: Services, query: Outcome) -> Outcome:
        """The check opens the trail, as a policy's step must be its last."""
        runs = next((each for each in self.judges if isinstance(each, SqlJudge)), SqlNumbers())
        checker = SqlNumbers(timeout=runs.timeout, max_rows=runs.max_rows)
        check = replace(await checker.judge(attempt, services), trail=())
        if not (check.evidence.get("numbers") or check.flags):
            return query
        if any("rows" in step.evidence for step in query.trail):
            check = replace(
                check, evidence={k: v for k, v in check.evidence.items() if k != "rows"}
            )
        return with_numbers(
            replace(
                query,
                flags=tuple(dict.fromkeys(check.flags + query.flags)),
                reusable=query.reusable and check.reusable,
                trail=(check, *query.trail),
            )
        )

    async def _conclusion(self, attempt: Attempt, services: Services) -> Outcome:
        outcomes: list[Outcome] = []
        for member in self.judges:
            outcome = await member.judge(attempt, services)
            outcomes.append(outcome)
            attempt = replace(attempt, earlier=attempt.earlier + outcome.trail)
            if outcome.fault or (outcome.decided and not outcome.doubted):
                if self._seeks_opinion(outcomes, services):
                    opinion = await self.judges[-1].judge(attempt, services)
                    outcome = with_opinion(outcome, opinion)
                    # The last entry adds the conclusion's own flags, and no step.
                    outcomes += [opinion, replace(outcome, trail=())]
                return _combined(outcome, outcomes)
        doubted = [outcome for outcome in outcomes if outcome.decided]
        return _combined(doubted[-1] if doubted else _undecided(outcomes), outcomes)

    def _seeks_opinion(self, outcomes: list[Outcome], services: Services) -> bool:
        return (
            self.second_opinion
            and len(outcomes) < len(self.judges)
            and is_mismatch(outcomes[-1])
            and any(model or services.grader for model in self.judges[-1].most_calls())
        )


def _undecided(outcomes: list[Outcome]) -> Outcome:
    """The last step's outcome. If it had no grader, the step before says why one is needed."""
    ran = [outcome for outcome in outcomes if outcome.explanation != NO_GRADER]
    if not ran or ran[-1] is outcomes[-1]:
        return outcomes[-1]
    return replace(ran[-1], explanation=f"{ran[-1].explanation} {NO_GRADER}")


class Panel(Combination):
    """Asks all its judges. It decides only if the undecided ones could not change the verdict."""

    kind: str = "panel"
    combine: Literal["majority", "all", "mean"] = Field(
        "majority", description="Most must pass, all must pass, or the mean score must."
    )
    threshold: Score = Field(0.5, description="For mean: the lowest mean score that passes.")

    async def assess(self, attempt: Attempt, services: Services) -> Outcome:
        votes = await all_finished(*(member.judge(attempt, services) for member in self.judges))
        split = _count(votes, Verdict.PASS) and _count(votes, Verdict.FAIL)
        flags = ("split",) if split else ()
        own = replace(self._ruling(votes), step=self.name or self.kind, flags=flags)
        return _combined(own, [*votes, replace(own, trail=(own,))])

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
