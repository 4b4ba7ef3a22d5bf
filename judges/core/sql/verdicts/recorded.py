"""Verdicts on results that were recorded: the expected one, the output's, or both."""

from dataclasses import replace
from itertools import accumulate, pairwise

from judges.core import expected
from judges.core.outcome import Outcome, abstain
from judges.core.recorded import Recorded
from judges.core.sql.compare.lenient import Contrast, explain
from judges.core.sql.compare.origins import with_origins
from judges.core.sql.compare.recorded import compared
from judges.core.sql.compare.results import Match
from judges.core.sql.compare.untyped import Side, typed
from judges.core.sql.engines.session import Session
from judges.core.sql.errors import LimitReached, Unparsable
from judges.core.sql.jobs import Execute
from judges.core.sql.rows import Rows, Step, grid
from judges.core.sql.schema import Schema
from judges.core.sql.syntax.lineage import Lineage
from judges.core.sql.syntax.parse import parse
from judges.core.sql.ties.choices import Choices, choices_in
from judges.core.sql.ties.noise import described
from judges.core.sql.ties.relating import is_ordered
from judges.core.sql.ties.tied_rows import shown_keys
from judges.core.sql.verdicts.gold import flagged, read_gold
from judges.core.sql.verdicts.observed import EMPTY_GOLD, UNREPEATABLE, observed, unusable_key
from judges.core.sql.verdicts.unprobed import may_tie
from judges.core.sql.verdicts.without_gold import Malformed, by_expectations, read_rows

TIE = "The results differ in a way that tied rows could explain, and recorded rows cannot show it."


def against_recorded(
    job: Execute, recorded: Recorded, actual: Side, session: Session | None
) -> Outcome:
    """The output against one of the case's recorded results, which its first gold query gave."""
    dialect = session.dialect if session else job.dialect
    gold = next(iter(job.golds), "")
    ours, theirs = _queries(gold, dialect), _queries(job.query, dialect)
    wanted = _described(Side.of(recorded), ours)
    if session and job.output_rows is None:
        actual = Side(described(session, job.query, actual.result))
    else:
        actual = _described(actual, theirs)
    if problem := unusable_key(job, wanted.result):
        return problem
    ranks, ties_unknown = _ranks(job, wanted.result, ours, dialect)

    def relate(left: Rows, right: Rows) -> Contrast:
        own = ranks if ranks is None or len(ranks) == len(left.rows) else [*range(len(left.rows))]
        return explain(left, right, job.comparison, own)

    required = recorded.get("required", ())
    found, left, right = compared(wanted, actual, relate, required)
    outcome = observed(job, found, left, right)
    if not gold:
        return outcome
    if required:
        # The gold's sort keys are known by their places among all of its columns.
        left, right = typed(wanted, actual)
    health = read_gold(gold, dialect)
    health = replace(health, flags=health.flags + ("empty-gold",) * (not left.rows))
    doubt = ""
    if found.match is Match.SAME:
        if not left.rows and (job.challenge or job.strict):
            outcome = abstain(
                outcome.explanation, flags=("empty-match",), evidence=outcome.evidence
            )
    elif not left.rows and not job.strict:
        doubt = EMPTY_GOLD
    elif left.rows and health.flags:
        doubt = UNREPEATABLE
    elif (found.match is Match.ORDER and ties_unknown) or (
        found.match is Match.ROWS and may_tie(ours, theirs, left, right, job.comparison)
    ):
        doubt = TIE
    return flagged(abstain(doubt, evidence=outcome.evidence) if doubt else outcome, [health])


def against_listed(job: Execute, actual: Side) -> list[Outcome]:
    """A recorded output against the rows or the conditions that its case lists."""
    outcomes = []
    if (rows := expected.rows(job.expected)) is not None:
        try:
            wanted = read_rows(rows, expected.columns(job.expected) or [])
        except Malformed as error:
            return [error.outcome("expected rows")]
        listed = {"columns": wanted.columns, "rows": wanted.rows}
        outcomes.append(against_recorded(job, listed, actual, None))
    if (conditions := expected.expectations(job.expected)) is not None:
        result = typed(actual, Side(Rows((), [])))[0]
        known = [
            c for c in conditions if not (isinstance(c, dict) and c.get("kind") == "column_type")
        ]
        evidence = {"rows": {"actual": grid(result)}}
        if known or not conditions:
            outcomes.append(replace(by_expectations(known, result), evidence=evidence))
        if len(known) < len(conditions):
            explanation = "Recorded rows do not show their columns' types."
            outcomes.append(abstain(explanation, evidence=evidence))
    return outcomes


def uncompared(explanation: str, actual: Side) -> Outcome:
    return abstain(explanation, evidence={"rows": {"actual": grid(actual.result)}})


def _queries(sql: str, dialect: str) -> list[Choices]:
    try:
        return choices_in(Lineage(parse(sql, dialect), Schema(()), dialect)) if sql else []
    except (Unparsable, LimitReached):
        return []


def _described(side: Side, queries: list[Choices]) -> Side:
    """With what its query says of its columns, any of which the export may have rounded."""
    result = with_origins(side.result, queries[0].lineage) if queries else side.result
    if result is side.result:
        return side
    origins = (replace(o, steps=o.steps | Step.ROUNDS, stored=None) for o in result.origins)
    return replace(side, result=replace(result, origins=tuple(origins)))


def _ranks(
    job: Execute, wanted: Rows, queries: list[Choices], dialect: str
) -> tuple[list[int] | None, bool]:
    """The expected rows' ranks if order counts, and whether ties may hide among them."""
    order, in_order = job.comparison.order, list(range(len(wanted.rows)))
    stated = job.expected.get("ordered")
    if order != "auto" or stated is False:
        return (in_order if order == "exact" else None), False
    if not (job.golds and is_ordered(job.golds[0], dialect)):
        return (in_order if stated else None), False
    keys = shown_keys(queries[0], wanted) if queries else None
    if not (keys and wanted.rows):
        return in_order, True
    steps = (a != b for a, b in pairwise(wanted.project(keys).rows))
    return list(accumulate(steps, initial=0)), False
