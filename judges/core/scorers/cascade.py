"""Judges in order, until one is sure."""

from dataclasses import replace

from judges.core.attempt import Attempt
from judges.core.judge import Services
from judges.core.outcome import Outcome
from judges.core.scorers.combination import Combination, combined
from judges.core.scorers.graded import NO_GRADER


class Cascade(Combination):
    """Runs judges in order and stops at the first pass or fail that is not doubted."""

    kind: str = "cascade"

    async def assess(self, attempt: Attempt, services: Services) -> Outcome:
        outcomes: list[Outcome] = []
        for member in self.judges:
            outcome = await member.judge(attempt, services)
            outcomes.append(outcome)
            if outcome.fault or (outcome.decided and not outcome.doubted):
                return combined(outcome, outcomes)
            attempt = replace(attempt, earlier=attempt.earlier + outcome.trail)
        doubted = [outcome for outcome in outcomes if outcome.decided]
        return combined(doubted[-1] if doubted else _undecided(outcomes), outcomes)


def _undecided(outcomes: list[Outcome]) -> Outcome:
    """The last step's outcome. If it had no grader, the step before says why one is needed."""
    ran = [outcome for outcome in outcomes if outcome.explanation != NO_GRADER]
    if not ran or ran[-1] is outcomes[-1]:
        return outcomes[-1]
    return replace(ran[-1], explanation=f"{ran[-1].explanation} {NO_GRADER}")
