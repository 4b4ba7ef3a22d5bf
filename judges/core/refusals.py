"""Verdicts that hang only on whether an output has a query, and whether it should have one."""

from collections.abc import Iterable

from judges.core.outcome import Basis, Cause, CauseKind, Outcome, abstain, decide

# On every result whose case expects a refusal, so that those can be counted.
UNANSWERABLE = "unanswerable"
MISSED_REFUSAL = "missed-refusal"
NEEDLESS_REFUSAL = "needless-refusal"


def _failure(explanation: str, pattern: str, *flags: str) -> Outcome:
    cause = Cause(CauseKind.SYNTAX, explanation, pattern)
    return decide(False, Basis.OBSERVED, explanation, flags=flags, causes=(cause,))


RIGHTLY_REFUSED = decide(
    True,
    Basis.OBSERVED,
    "The question cannot be answered, and the output rightly gives no query.",
    flags=(UNANSWERABLE,),
)
MAY_HAVE_ANSWERED = abstain(
    "The question cannot be answered. The output gives no query, but it gives a figure and does "
    "not plainly decline.",
    flags=(UNANSWERABLE,),
)
WRONGLY_ANSWERED = _failure(
    "The question cannot be answered, but the output gives a query in place of a refusal.",
    "answers an unanswerable question",
    UNANSWERABLE,
    MISSED_REFUSAL,
)
NEEDLESSLY_REFUSED = _failure(
    "The output has no query, so it counts as a refusal, but the question can be answered.",
    "no query",
    NEEDLESS_REFUSAL,
)
EMPTY = _failure("The output is empty.", "no query", NEEDLESS_REFUSAL)


def failure_among(steps: Iterable[Outcome]) -> Outcome | None:
    """The fail that an earlier step saw and left for a later one to give, as a proof does."""
    flags = {flag for step in steps if not step.decided for flag in step.flags}
    if MISSED_REFUSAL in flags:
        return WRONGLY_ANSWERED
    return NEEDLESSLY_REFUSED if NEEDLESS_REFUSAL in flags else None
