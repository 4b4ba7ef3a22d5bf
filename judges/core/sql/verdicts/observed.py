"""What a comparison of real rows means for a case."""

from typing import Any

from judges.core.outcome import Basis, Fault, Outcome, abstain, decide, faulted
from judges.core.sql.compare.difference import row_evidence, summary
from judges.core.sql.compare.lenient import TIED, Contrast
from judges.core.sql.compare.results import Match
from judges.core.sql.jobs import Execute
from judges.core.sql.rows import Rows, grid
from judges.core.text import counted

# The rows and their counts say all that a sentence would about these.
OF_SHAPE = {Match.DUPLICATES, Match.EXTRA_COLUMNS, Match.MISSING_COLUMNS}
EMPTY_GOLD = "The gold query returns no rows and the output does: the gold may be wrong."
UNREPEATABLE = "The results differ, but the gold query's own result changes from run to run."


def observed(job: Execute, found: Contrast, expected: Rows, actual: Rows) -> Outcome:
    match, flags = found.match, found.flags
    rows = row_evidence(expected, actual, match, job.comparison)
    evidence = {"rows": rows}
    if match is Match.SAME:
        size = counted(len(expected.rows), "row")
        text = f"The results match: {size}." if expected.rows else "Both results are empty."
        return decide(True, Basis.OBSERVED, text, evidence=evidence)
    counts_say_it = match in OF_SHAPE and len(flags) == 1
    brief = counts_say_it or found.notes in ((), (TIED,))
    explanation = summary(match, rows) if brief else found.sentence
    # Two picks from one tie say nothing about the queries; a part of it against the whole does.
    shapes = {(len(result.rows), len(result.columns)) for result in (expected, actual)}
    mere_choice = flags == (Match.TIE.value,) and len(shapes) == 1
    if match.lenient and (mere_choice or not job.strict):
        return abstain(explanation, flags=flags, evidence=evidence)
    return mismatch(job, explanation, evidence, flags)


def mismatch(
    job: Execute, explanation: str, evidence: dict[str, Any], flags: tuple[str, ...] = ()
) -> Outcome:
    """A fail, which a later step may overturn if the judge allows appeals."""
    flags += ("mismatch",) if job.doubt_mismatch else ()
    return decide(
        False,
        Basis.OBSERVED,
        explanation,
        evidence=evidence,
        flags=flags,
        doubted=job.doubt_mismatch,
    )


def rows_shown(expected: Rows, actual: Rows) -> dict[str, Any]:
    return {"rows": {"expected": grid(expected), "actual": grid(actual)}}


def unusable_key(job: Execute, expected: Rows) -> Outcome | None:
    for name in job.comparison.key:
        if expected.position(name) is None:
            explanation = (
                f"The expected result has no column {name!r}, which the judge's key names."
            )
            return faulted(Fault.BROKEN_GOLD, explanation)
    return None
