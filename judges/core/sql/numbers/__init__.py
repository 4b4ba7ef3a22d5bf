"""Whether the numbers in an output's prose are those that its query returns."""

from dataclasses import replace

from judges.core.outcome import Outcome, Verdict

WRONG = "wrong-numbers"
UNCHECKED = "unchecked-numbers"


def with_numbers(outcome: Outcome) -> Outcome:
    """A verdict on a query, as changed by any check of numbers that opens its trail.

    A wrong number fails the output, and one that cannot be checked keeps it from passing.
    """
    check = outcome.trail[0]
    is_failed = outcome.verdict is Verdict.FAIL and (
        not outcome.doubted or outcome.step == check.step
    )
    is_wrong = WRONG in check.flags and not is_failed
    if not (is_wrong or (UNCHECKED in check.flags and outcome.verdict is Verdict.PASS)):
        return outcome
    query = "The query itself passes." if outcome.verdict is Verdict.PASS else outcome.explanation
    return replace(
        check,
        explanation=f"{check.explanation} {query}",
        flags=outcome.flags,
        reusable=outcome.reusable,
        evidence={},
        seconds=outcome.seconds,
        trail=outcome.trail,
    )
