"""What generated databases show, and the verdict that they give where there is only a schema."""

from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING

from judges.core.outcome import Outcome, abstain
from judges.core.sql.compare.results import Match
from judges.core.sql.compare.settings import Comparison
from judges.core.sql.engines.database import Database
from judges.core.sql.engines.session import Session
from judges.core.sql.jobs import Execute
from judges.core.sql.limits import (
    JOB_SECONDS,
    REASONING_SECONDS,
    Overrun,
    deadline,
    processor_limit,
)
from judges.core.sql.prove import prove
from judges.core.sql.schema import Schema, Table
from judges.core.sql.verdicts.observed import OF_SHAPE, mismatch
from judges.core.sql.verdicts.suspect_gold import suspect_gold

if TYPE_CHECKING:
    from judges.core.sql.generate import Finding

DIFFERENCES = {
    Match.DUPLICATES: "in duplicate rows",
    Match.EXTRA_COLUMNS: "in the output's extra columns",
    Match.MISSING_COLUMNS: "in columns that the output lacks",
    Match.TIE: "in their choice among tied rows",
    Match.ROUNDING: "in rounding",
    Match.SCALE: "as a fraction does from a percentage",
    Match.FORMAT: "in how values are written",
    Match.JOINED_COLUMNS: "in columns that one of them joins into one text",
    Match.UNMATCHED_ROWS: "in rows with no partner",
    Match.COLUMN_NAMES: "in which column has which name",
    Match.ORDER: "in the order of their rows",
    Match.ROWS: "in their rows",
}


_ON_TIDY_ROWS = (
    "No generated database can tell them apart while columns that have no NULLs or repeats stay so."
)


def on_schema_alone(job: Execute, gold: str, output: str, session: Session) -> Outcome:
    def search(sql: str) -> "Finding":
        return searched(sql, output, session.database, job.comparison, False, True, not job.strict)

    def relate_mended(mended: str) -> Match:
        found = search(mended)
        return Match.SAME if found.survived or found.needs else found.match or Match.ROWS

    finding = search(gold)
    if finding.match is None:
        return abstain(f"There are no rows to compare, only a schema. {finding.reason}".strip())
    evidence = {"counterexample": finding.evidence} if finding.evidence else {}
    how, flags = DIFFERENCES[finding.match], finding.flags
    lenient = " and ".join(DIFFERENCES[Match(flag)] for flag in flags)
    if finding.needs:
        usually = f"differ only {lenient}" if flags else "agree"
        explanation = (
            f"On ordinary generated data the queries {usually}. "
            f"They differ {how} where {finding.needs}."
        )
        return abstain(explanation, flags=(*flags, "edge-case"), evidence=evidence)
    if not finding.evidence or (finding.match.lenient and not job.strict):
        data = "ordinary generated data" if finding.is_ordinary else "generated databases"
        explanation = f"On {data} the queries differ only {lenient}."
        if not OF_SHAPE.issuperset(flags):
            explanation = f"{explanation} {finding.sentence}".strip()
        return abstain(explanation, flags=flags, evidence=evidence)
    if not job.strict and (doubt := suspect_gold(session, gold, output, evidence, relate_mended)):
        return doubt
    if not job.strict and (link := session.database.unknown_link(gold, output)):
        explanation = f"On a small generated database the queries differ {how}, where {link}."
        return abstain(explanation, flags=(*flags, "edge-case"), evidence=evidence)
    explanation = f"On a small generated database the queries differ {how}."
    return mismatch(job, explanation, evidence, flags)


def is_proven(
    gold: str, output: str, database: Database, settings: Comparison, observed: bool
) -> bool:
    """With `observed`, columns that are never NULL or never repeat in the real rows stay so."""
    return prove(
        gold,
        output,
        _with_observed_constraints(database.observed) if observed else database.schema,
        database.dialect,
        any_column_order=settings.columns != "position",
        ignore_added_order=settings.order != "exact",
    ).proven


@lru_cache(maxsize=64)
def _with_observed_constraints(schema: Schema) -> Schema:
    def constrained(table: Table) -> Table:
        columns = (replace(c, not_null=c.not_null or c.seen_not_null) for c in table.columns)
        keys = (*table.keys, *((c.name,) for c in table.columns if c.seen_unique))
        return replace(table, columns=tuple(columns), keys=tuple(dict.fromkeys(keys)))

    return Schema(tuple(map(constrained, schema.tables)))


@lru_cache(maxsize=1_024)
def searched(
    gold: str,
    output: str,
    database: Database,
    settings: Comparison,
    observed: bool,
    thorough: bool,
    ordinary: bool = False,
) -> "Finding":
    # Imported late: a judge that makes no search should not pay for loading it.
    from judges.core.sql.generate import Finding, find_counterexample, with_ordinary_data

    with deadline(JOB_SECONDS):
        schema = database.observed if observed else database.schema
        try:
            with processor_limit(REASONING_SECONDS):
                # No search could find a difference then, and the proof costs a tenth of one.
                if observed and not thorough and is_proven(gold, output, database, settings, True):
                    return Finding(reason=_ON_TIDY_ROWS, survived=True)
                return find_counterexample(
                    gold,
                    output,
                    schema,
                    database.dialect,
                    observed=observed,
                    own=database.scratch,
                    settings=settings,
                    thorough=thorough,
                    strategy=with_ordinary_data if ordinary else None,
                )
        except (Overrun, RecursionError):
            return Finding(reason="The queries are too complex to search for a counterexample.")
