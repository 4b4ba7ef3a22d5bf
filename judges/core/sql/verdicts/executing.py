"""The verdict of `sql-execute`: from the real rows, and then from any counterexample."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from judges.core import expected
from judges.core.outcome import Basis, Fault, Outcome, Verdict, abstain, decide, faulted
from judges.core.policy import with_other_golds
from judges.core.sql.compare.recorded import Compared, compared
from judges.core.sql.compare.results import Match, compare
from judges.core.sql.compare.untyped import Side
from judges.core.sql.engines.database import Database
from judges.core.sql.engines.session import Session
from judges.core.sql.errors import (
    LimitReached,
    NotAQuery,
    Rejected,
    Unparsable,
    Untranslatable,
    sentence,
)
from judges.core.sql.jobs import Execute, TryQuery
from judges.core.sql.rows import Rows, grid
from judges.core.sql.syntax.parse import check_size, draws_at_random, parse
from judges.core.sql.ties.relating import contrast, untried_tie
from judges.core.sql.verdicts.generated import DIFFERENCES, on_schema_alone, searched
from judges.core.sql.verdicts.gold import THE_GOLD_ITSELF, Gold, flagged, is_a_gold, try_gold
from judges.core.sql.verdicts.observed import (
    EMPTY_GOLD,
    UNREPEATABLE,
    mismatch,
    observed,
    rows_shown,
    unusable_key,
)
from judges.core.sql.verdicts.recorded import against_listed, against_recorded, uncompared
from judges.core.sql.verdicts.suspect_gold import relate_on_rows, suspect_gold
from judges.core.sql.verdicts.translated import weighed
from judges.core.sql.verdicts.unprobed import open_question
from judges.core.sql.verdicts.without_gold import by_expectations, by_expected_rows

EMPTY_OUTPUT = decide(False, Basis.OBSERVED, "The output is empty.")
LUCKY = "The output draws at random, so its result may agree only by luck."
UNTRIED_TIE = "A choice among tied rows could explain that, but there are too many to try them all."


def by_execution(job: Execute, session: Session | None) -> Outcome:
    output = job.query
    if outcome := _by_recorded(job, session):
        if _severity(outcome) and session and session.database.has_rows and job.golds[1:]:
            # Recorded rows stand for the first gold. Any other is right too.
            others = by_execution(replace(job, expected=job.golds[1:]), session)
            return _best_of(iter([outcome, others]))
        return outcome
    if session is None:
        return _without_engine(output, job.dialect)
    golds = [try_gold(sql, session) for sql in job.golds]
    faults = [gold for gold in golds if gold.error and gold.failure().fault]
    if golds and len(faults) == len(golds):
        outcome = golds[0].failure()
    else:
        outcome = _judge_output(job, output, golds, session)
    is_open = not outcome.fault and (outcome.doubted or not outcome.decided)
    if is_open and is_a_gold(output, golds, session.dialect):
        outcome = decide(True, Basis.PROVEN, THE_GOLD_ITSELF, evidence={"rules": ["same-text"]})
    return flagged(outcome, golds, transpiled=session.database.transpiled)


def by_trying(job: TryQuery, session: Session | None) -> Outcome:
    sql = job.query
    try:
        if session:
            check_size(sql, session.dialect)
            (session.database.check if session.database.engine.is_warehouse else session.run)(sql)
        else:
            parse(sql, job.dialect)
    except (Rejected, Unparsable) as error:
        return decide(False, Basis.OBSERVED, sentence(error))
    except (LimitReached, Untranslatable) as error:
        return abstain(sentence(error))
    return decide(True, Basis.OBSERVED, "It runs.")


def _by_recorded(job: Execute, session: Session | None) -> Outcome | None:
    """The verdict where no gold query has to be run. None leaves the case to the queries."""
    results = expected.results(job.expected)
    if not results and job.output_rows is None:
        return None
    can_run = session is not None and session.database.has_rows
    if job.output_rows is None:
        if session and (can_run or not job.golds):
            outcome = _judge_output(job, job.query, [], session)
            return flagged(outcome, [], transpiled=session.database.transpiled)
        return None
    actual = Side.of(job.output_rows)
    if results:
        return _best_of(against_recorded(job, each, actual, session) for each in results)
    if not job.golds:
        if outcomes := against_listed(job, actual):
            return _worst_of(outcomes)
        return uncompared("The output has rows, but the case has no expected result.", actual)
    if can_run or (session and job.query):
        return None
    return uncompared("The gold query has neither recorded rows nor a database to run on.", actual)


def _without_engine(output: str, dialect: str) -> Outcome:
    if not output:
        return EMPTY_OUTPUT
    try:
        parse(output, dialect)
    except NotAQuery as error:
        return decide(False, Basis.OBSERVED, f"The output is refused: {sentence(error)}")
    except (Unparsable, LimitReached):
        pass
    return abstain("The suite names no database or schema, so the queries were not run.")


def _judge_output(job: Execute, output: str, golds: list[Gold], session: Session) -> Outcome:
    if job.output_rows is not None and session.database.has_rows:
        return _best_of(_against_each(job, output, Side.of(job.output_rows), golds, session))
    if not output:
        return EMPTY_OUTPUT
    try:
        check_size(output, session.dialect)
        actual = session.run(output)
        if golds:
            outcome = _best_of(_against_each(job, output, actual, golds, session))
        else:
            outcome = weighed(_without_gold(job, actual, session), session, output)
        return (
            abstain(LUCKY, evidence=outcome.evidence)
            if _is_lucky(outcome, output, session)
            else outcome
        )
    except Rejected as error:
        return decide(False, Basis.OBSERVED, f"The engine rejects the output: {sentence(error)}")
    except Untranslatable as error:
        return abstain(f"The output was not run: {sentence(error)}")
    except LimitReached as error:
        return faulted(Fault.LIMIT, f"The output reached a limit: {sentence(error)}")


def _is_lucky(outcome: Outcome, output: str, session: Session) -> bool:
    """Whether a pass, or a difference that a policy may accept, rests on one random draw."""
    compared_rows = "expected" in outcome.evidence.get("rows", {})
    may_pass = outcome.verdict is not Verdict.FAIL and not outcome.fault
    return compared_rows and may_pass and draws_at_random(output, session.dialect)


def _without_gold(job: Execute, actual: Rows, session: Session) -> Outcome:
    rows, conditions = expected.rows(job.expected), expected.expectations(job.expected)
    evidence = {"rows": {"actual": grid(actual)}}
    results = expected.results(job.expected)
    if rows is None and conditions is None and not results:
        return abstain("The output runs, but the case has no expected result.", evidence=evidence)
    if not job.target.database:
        return abstain("The output runs, but with only a schema it has no rows to check.")
    if results:
        return _best_of(against_recorded(job, each, Side(actual), session) for each in results)
    outcomes = [] if rows is None else [by_expected_rows(job, actual, session)]
    if conditions is not None:
        outcomes.append(replace(by_expectations(conditions, actual), evidence=evidence))
    return _worst_of(outcomes)


def _worst_of(outcomes: list[Outcome]) -> Outcome:
    return max(outcomes, key=lambda outcome: (outcome.fault is not None, _severity(outcome)))


def _against_each(
    job: Execute, output: str, actual: Rows | Side, golds: list[Gold], session: Session
) -> Iterator[Outcome]:
    for gold in golds:
        if gold.result is None:
            yield gold.failure()
        elif problem := unusable_key(job, gold.result):
            yield problem
        elif not session.database.has_rows:
            yield weighed(
                on_schema_alone(job, gold.sql, output, session), session, gold.sql, output
            )
        else:
            relate = partial(contrast, session, gold.sql, output, settings=job.comparison)
            if isinstance(actual, Side):
                results = compared(Side(gold.result), actual, relate)
            else:
                results = Compared(relate(gold.result, actual), gold.result, actual)
            seen = _on_rows(job, gold, output, results, session)
            yield weighed(seen, session, gold.sql, output or gold.sql)


def _on_rows(job: Execute, gold: Gold, output: str, results: Compared, session: Session) -> Outcome:
    found, rows, actual = results
    match = found.match
    if question := open_question(session, gold, output, actual, found, job.comparison):
        return abstain(question, evidence=rows_shown(rows, actual))
    if match is not Match.SAME and _unrepeatable(job, gold, gold.result or rows, session):
        return abstain(UNREPEATABLE, evidence=rows_shown(rows, actual))
    outcome = observed(job, found, rows, actual)
    if match in (Match.ROWS, Match.ORDER) and not job.strict:
        relate_mended = partial(relate_on_rows, session, output, actual, job.comparison)
        if suspect := suspect_gold(session, gold.sql, output, outcome.evidence, relate_mended):
            return suspect
    if match is Match.ROWS and untried_tie(session, gold.sql, output, rows, actual, job.comparison):
        # It gets no `tie` flag, since a policy may accept those and nobody has seen this choice.
        outcome = abstain(f"{outcome.explanation} {UNTRIED_TIE}", evidence=outcome.evidence)
    if actual.rows and not rows.rows and not job.strict:
        return abstain(EMPTY_GOLD, evidence=rows_shown(rows, actual))
    if not output:
        # With no query, nothing can be searched for to back a match of no rows.
        unproven = match is Match.SAME and not rows.rows and (job.challenge or job.strict)
        empty = abstain(outcome.explanation, flags=("empty-match",), evidence=outcome.evidence)
        return empty if unproven else outcome
    undecided_tie = job.strict and not outcome.decided
    if undecided_tie or (match is Match.SAME and (job.challenge or job.strict)):
        return _after_real_rows(job, gold.sql, output, session.database, outcome)
    return outcome


def _unrepeatable(job: Execute, gold: Gold, rows: Rows, session: Session) -> bool:
    """Whether chance, the clock or a write to a live database may have made the difference."""
    if "random" in gold.flags:
        return True
    if "clock" not in gold.flags and session.database.engine.version() == session.version:
        return False
    again = session.database.run(gold.sql, session.limits)
    return compare(rows, again, replace(job.comparison, nulls="equal")) is not Match.SAME


def _best_of(outcomes: Iterator[Outcome]) -> Outcome:
    """Any gold is a right answer, so the output fails only if it fails against every one."""
    seen = []
    for outcome in outcomes:
        if not _severity(outcome):
            return outcome
        seen.append(outcome)
    best = min(seen, key=_severity)
    if best.decided or best.fault:
        return best
    return with_other_golds([outcome for outcome in seen if not outcome.decided])


def _severity(outcome: Outcome) -> int:
    if outcome.verdict is Verdict.PASS:
        return int(outcome.doubted)
    return 4 if outcome.decided else 2 if outcome.fault else 3


def _after_real_rows(
    job: Execute, gold: str, output: str, database: Database, seen: Outcome
) -> Outcome:
    """Search for a counterexample to `seen`: a match, or under a strict judge a tie."""
    finding = searched(gold, output, database, job.comparison, not job.strict, job.strict)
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
