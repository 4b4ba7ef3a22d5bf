"""The prompts that a judge would send, with a placeholder for each part of the case."""

from collections.abc import Iterator

from judges.core.attempt import Attempt
from judges.core.judge import Judge
from judges.core.outcome import abstain
from judges.core.scorers.combination import Combination
from judges.core.scorers.graded import Graded, Messages

_PLACEHOLDERS = Attempt(
    input="‹the case's input›",
    output="‹the output being graded›",
    expected="‹the expected answer›",
    context="‹the case's context›",
    earlier=(abstain("‹the rows and counterexample from earlier steps›", flags=("placeholder",)),),
)


def prompts(judge: Judge) -> Iterator[tuple[str, Messages]]:
    """By the name of the judge or member that sends each."""
    if isinstance(judge, Graded):
        yield judge.name, judge.messages(_PLACEHOLDERS, "‹the database's schema›")
    elif isinstance(judge, Combination):
        for member in judge.judges:
            yield from prompts(member)
