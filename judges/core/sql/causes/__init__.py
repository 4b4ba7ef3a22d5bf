"""Why an output differs from the gold: the smallest repair of it, and a cause for each edit.

The search is a sandbox job of its own, sent after the verdict is known. So nothing that happens to
it can change a verdict. This module runs in the worker, and the rest of the package in the sandbox.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

from judges.core.expected import accepted
from judges.core.outcome import Cause, CauseKind, Grid, Outcome, Verdict
from judges.core.sql.jobs import Execute, Explain, Measure, Prove
from judges.core.sql.rows import excerpt

if TYPE_CHECKING:
    from judges.core.sql.sandbox.pool import Sandbox

NO_REPAIR = "No repair of up to three edits was found."
LONGEST_REJECTION = 300
LONGEST_PATTERN = 80


async def with_causes(job: Execute | Measure, outcome: Outcome, sandbox: "Sandbox") -> Outcome:
    """The job's outcome, which says why if it is a fail or is undecided for a difference."""
    differs = _shows_a_difference(outcome)
    if outcome.causes or not (outcome.verdict is Verdict.FAIL or differs):
        return outcome
    if job.output_rows is not None and not job.query:
        return replace(outcome, causes=(Cause(CauseKind.STRUCTURE, outcome.explanation, ""),))
    plain = unrepaired(outcome.explanation) if differs else _rejection(outcome.explanation)
    tables = outcome.evidence.get("counterexample", {}).get("tables", {})
    return await _searched(job, outcome, plain, tables, sandbox)


async def with_proven_causes(job: Prove, outcome: Outcome, sandbox: "Sandbox") -> Outcome:
    """A later step's fail of a query that was not proven. Its repair is one that can be proven."""
    if not (job.target.database or job.target.schema) or not accepted(job.expected):
        return outcome
    plain = unrepaired("It is not proven to be the gold query.")
    return await _searched(job, outcome, plain, {}, sandbox)


async def _searched(
    job: Execute | Measure | Prove,
    outcome: Outcome,
    plain: Cause,
    tables: dict[str, Grid],
    sandbox: "Sandbox",
) -> Outcome:
    explain = Explain(job.target, job.expected, job.output, job.limits, job, plain, tables)
    found = await sandbox.decide(explain)
    return replace(
        outcome,
        causes=found.causes or (plain,),
        repair=found.repair,
        # A search that crashed, or lost its database, may do better next time.
        reusable=outcome.reusable and not (found.fault and found.fault.retryable),
    )


def unrepaired(difference: str, pattern: str = "") -> Cause:
    return Cause(CauseKind.STRUCTURE, f"{difference} {NO_REPAIR}", pattern)


def _rejection(explanation: str) -> Cause:
    """Its pattern is the engine's own message, which comes after what we say of it."""
    text = excerpt(explanation.partition("\n")[0], LONGEST_REJECTION)
    message = text.partition(": ")[2].replace("`", '"').rstrip(".")
    return Cause(CauseKind.SYNTAX, text, excerpt(message, LONGEST_PATTERN))


def _shows_a_difference(outcome: Outcome) -> bool:
    if outcome.verdict is Verdict.PASS or outcome.fault:
        return False
    rows = outcome.evidence.get("rows", {})
    if outcome.decided:
        return bool(rows) or "counterexample" in outcome.evidence
    unequal = "expected" in rows and bool(rows["expected"]["count"] or rows["actual"]["count"])
    return unequal or "counterexample" in outcome.evidence or "tie" in outcome.flags
