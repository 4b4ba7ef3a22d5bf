"""What a counterexample, or the lack of one, means for a case."""

from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING

from judges.core.outcome import Outcome, abstain
from judges.core.sql.compare.results import Match
from judges.core.sql.compare.settings import Comparison
from judges.core.sql.engines.database import Database
from judges.core.sql.jobs import Execute
from judges.core.sql.limits import (
    JOB_SECONDS,
    REASONING_SECONDS,
    Overrun,
    deadline,
    processor_limit,
)
from judges.core.sql.verdicts.observed import mismatch

if TYPE_CHECKING:
    from judges.core.sql.generate import Finding

DIFFERENCES = {
    Match.DUPLICATES: "in duplicate rows",
    Match.EXTRA_COLUMNS: "in the output's extra columns",
    Match.MISSING_COLUMNS: "in columns that the output lacks",
    Match.TIE: "in their choice among tied rows",
    Match.ORDER: "in the order of their rows",
    Match.ROWS: "in their rows",
}


def after_real_rows(
    job: Execute, gold: str, output: str, database: Database, seen: Outcome
) -> Outcome:
    """Search for a counterexample to `seen`: a match, or under a strict judge a tie."""
    finding = _search(gold, output, database, job.comparison, not job.strict, job.strict)
    both_empty = not seen.evidence["rows"]["expected"]["count"]
    if finding.match is None or finding.evidence is None:
        explanation = f"{seen.explanation} {finding.reason}".strip()
        if both_empty and finding.match is None and not finding.survived:
            # No row, real or generated, has been compared.
            return abstain(explanation, flags=("empty-match",), evidence=seen.evidence)
        return replace(seen, explanation=explanation)
    evidence = seen.evidence | {"counterexample": finding.evidence}
    explanation = (
        f"{seen.explanation} On a small generated database the queries differ "
        f"{DIFFERENCES[finding.match]}."
    )
    if job.strict:
        return mismatch(job, explanation, evidence)
    if both_empty:
        return abstain(explanation, flags=("empty-match",), evidence=evidence)
    return replace(
        seen, explanation=explanation, flags=("fragile",), doubted=True, evidence=evidence
    )


def on_schema_alone(job: Execute, gold: str, output: str, database: Database) -> Outcome:
    finding = _search(gold, output, database, job.comparison, False, True)
    if finding.match is None:
        return abstain(f"There are no rows to compare, only a schema. {finding.reason}".strip())
    evidence = {"counterexample": finding.evidence} if finding.evidence else {}
    how = DIFFERENCES[finding.match]
    flags = (finding.match.value,) if finding.match.lenient else ()
    if not finding.evidence or (finding.match.lenient and not job.strict):
        explanation = f"On generated databases the queries differ only {how}."
        return abstain(explanation, flags=flags, evidence=evidence)
    return mismatch(
        job, f"On a small generated database the queries differ {how}.", evidence, flags
    )


@lru_cache(maxsize=1_024)
def _search(
    gold: str, output: str, database: Database, settings: Comparison, observed: bool, thorough: bool
) -> "Finding":
    # Imported late: a judge that makes no search should not pay for loading it.
    from judges.core.sql.generate import Finding, find_counterexample

    with deadline(JOB_SECONDS):
        schema = database.observed if observed else database.schema
        try:
            with processor_limit(REASONING_SECONDS):
                return find_counterexample(
                    gold,
                    output,
                    schema,
                    database.dialect,
                    observed=observed,
                    own=database.scratch,
                    settings=settings,
                    thorough=thorough,
                )
        except (Overrun, RecursionError):
            return Finding(reason="The queries are too complex to search for a counterexample.")
