"""What stands in a judge's place in a run that has none."""

from judges.core.attempt import Attempt
from judges.core.judge import Judge, Services
from judges.core.outcome import Outcome, abstain


class NoJudge(Judge):
    """Gives each output a verdict for a person's label to replace. It is not in the library."""

    kind: str = "none"

    async def assess(self, attempt: Attempt, services: Services) -> Outcome:
        # An explanation would still be shown beside the case once it is labelled.
        return abstain("")
