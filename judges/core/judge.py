"""The base class of every judge, and the services that judges are given."""

import asyncio
import time
from abc import abstractmethod
from collections import Counter
from collections.abc import Awaitable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from pydantic import BaseModel, ConfigDict, Field

from judges.core.attempt import Attempt
from judges.core.fields import Paragraph
from judges.core.outcome import Outcome, Verdict
from judges.core.policy import Policy

if TYPE_CHECKING:
    from judges.core.llm.client import ModelClient
    from judges.core.sql.sandbox.pool import Sandbox

NEEDS_TWO_RUNS = "chooses between two runs' outputs. Use it with `evalsite prefer`, or on Compare."


@dataclass(frozen=True, slots=True)
class Services:
    """What judges share while they work. `grader` serves those that name no model."""

    sandbox: "Sandbox"
    models: "ModelClient"
    grader: str = ""
    policy: Policy = field(default_factory=dict)


class Judge(BaseModel):
    """A validated definition that can score. A kind sets `kind` and implements `assess`."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    kind: str
    name: str = ""
    description: Paragraph = ""
    negate: bool = Field(default=False, description="Swap pass and fail. Undecided stays.")

    @abstractmethod
    async def assess(self, attempt: Attempt, services: Services) -> Outcome:
        """Decide. Expected failures are returned as outcomes; only `Halt` is raised."""

    async def explain(self, attempt: Attempt, services: Services, failure: Outcome) -> Outcome:
        """Add causes, if it can, to a later step's fail of what this judge left undecided."""
        return failure

    def most_calls(self) -> Counter[str]:
        """The most model calls that one case can cost, by model; "" is the run's grader."""
        return Counter()

    async def judge(self, attempt: Attempt, services: Services) -> Outcome:
        """Assess, and return the outcome named, timed, negated if asked and with its trail."""
        started = time.perf_counter()
        outcome = await self.assess(attempt, services)
        if self.negate and outcome.decided:
            outcome = _negated(outcome)
        if not type(self).__module__.startswith("judges.core."):
            # A user's own code can change while its definition stays the same.
            outcome = replace(outcome, reusable=False)
        seconds = time.perf_counter() - started
        outcome = replace(outcome, step=outcome.step or self.name or self.kind, seconds=seconds)
        return outcome if outcome.trail else replace(outcome, trail=(outcome,))


async def all_finished(*asked: Awaitable[Outcome]) -> list[Outcome]:
    """The outcomes, in order. When one halts, the others still finish the calls being paid for."""
    outcomes = []
    for outcome in await asyncio.gather(*asked, return_exceptions=True):
        if isinstance(outcome, BaseException):
            raise outcome
        outcomes.append(outcome)
    return outcomes


def _negated(outcome: Outcome) -> Outcome:
    return replace(
        outcome,
        verdict=Verdict.FAIL if outcome.verdict is Verdict.PASS else Verdict.PASS,
        score=None if outcome.score is None else 1 - outcome.score,
        explanation=f"Negated: {outcome.explanation}",
        causes=(),
        repair=None,
    )
