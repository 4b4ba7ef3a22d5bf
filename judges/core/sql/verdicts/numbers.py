"""The verdict of `sql-numbers`."""

from dataclasses import replace
from itertools import islice

from sqlglot import exp

from judges.core.outcome import Basis, Outcome, StatedNumber, Verdict, abstain, decide
from judges.core.sql.compare.untyped import Side
from judges.core.sql.engines.session import Session
from judges.core.sql.errors import LimitReached, Rejected, Unparsable, Untranslatable, sentence
from judges.core.sql.jobs import CheckNumbers
from judges.core.sql.numbers import UNCHECKED, WRONG
from judges.core.sql.numbers.checking import Check
from judges.core.sql.numbers.returned import Returned
from judges.core.sql.numbers.stated import numbers_in
from judges.core.sql.rows import Rows, grid, mentioned
from judges.core.sql.syntax.parse import check_size, parse
from judges.core.sql.verdicts.gold import read_gold
from judges.core.sql.verdicts.translated import weighed
from judges.core.text import counted

MOST_NUMBERS = 1_000
MENTIONED = 3


def by_numbers(job: CheckNumbers, session: Session | None) -> Outcome:
    """With no rows to check them against, it abstains and sets no flag."""
    if job.output_rows is not None:
        return _against(job, Side.of(job.output_rows).result, job.dialect)
    if not job.query:
        return abstain("The output has no one query to check its numbers against.")
    if not (session and session.database.has_rows):
        return abstain("There are no rows to check the output's numbers against.")
    varies = read_gold(job.query, session.dialect, session.database).flags
    session.remember &= not varies
    try:
        check_size(job.query, session.dialect)
        outcome = _against(job, session.run(job.query), session.dialect)
    except Rejected as error:
        return abstain(f"The engine rejects the output: {sentence(error)}")
    except (LimitReached, Untranslatable) as error:
        return abstain(f"Its numbers were not checked: {sentence(error)}", flags=(UNCHECKED,))
    if outcome.verdict is Verdict.FAIL:
        outcome = weighed(outcome, session, job.query)
        since = f"{outcome.explanation} The result may have changed since the output was written."
        if varies or not outcome.decided:
            explanation = since if varies else outcome.explanation
            outcome = abstain(explanation, flags=(UNCHECKED,), evidence=outcome.evidence)
        elif session.database.capabilities.rows_can_change:
            outcome = replace(outcome, explanation=since, doubted=True)
    return replace(outcome, reusable=not varies)


def _against(job: CheckNumbers, result: Rows, dialect: str) -> Outcome:
    stated = list(islice(numbers_in(job.prose), MOST_NUMBERS + 1))
    if len(stated) > MOST_NUMBERS:
        explanation = f"The output has more than {MOST_NUMBERS:,} numbers, which were not checked."
        return abstain(explanation, flags=(UNCHECKED,))
    returned = Returned(result, _truth_columns(job.query, dialect) if stated else ())
    numbers = Check(job.prose, stated, returned, job.asked, job.query).numbers()
    evidence = {"numbers": numbers, "rows": {"actual": grid(result)}}
    if wrong := [each for each in numbers if each["status"] == "contradicted"]:
        explanation = f"The output says {_listed(wrong)}, but its query returns {_gist(result)}."
        return decide(False, Basis.OBSERVED, explanation, flags=(WRONG,), evidence=evidence)
    if unsure := [each for each in numbers if each["status"] == "unsure"]:
        said = " ".join(f"The output's {n['text']} {n['note']}." for n in unsure[:MENTIONED])
        explanation = f"{said} Its query returns {_gist(result)}."
        return abstain(explanation, flags=(UNCHECKED,), evidence=evidence)
    explanation = (
        f"The query's result bears out {_listed(numbers)}."
        if numbers
        else "The output gives no number as its query's result."
    )
    return decide(True, Basis.OBSERVED, explanation, evidence=evidence)


def _truth_columns(sql: str, dialect: str) -> list[int]:
    try:
        items = parse(sql, dialect).selects
    except (Unparsable, LimitReached):
        return []
    return [at for at, item in enumerate(items) if _is_truth(item.unalias().unnest())]


def _is_truth(node: exp.Expr) -> bool:
    """Whether it is a condition, or a choice between 1 and 0."""
    if isinstance(node, exp.Case | exp.If):
        branches = node.args.get("ifs") or [node]
        outcomes = [node.args.get("default") or node.args.get("false")]
        outcomes += [branch.args["true"] for branch in branches]
        return all(each.is_int and each.to_py() in (0, 1) for each in outcomes if each)
    return isinstance(node, exp.Predicate | exp.Connector | exp.Not)


def _listed(numbers: list[StatedNumber]) -> str:
    more = len(numbers) - MENTIONED
    return " and ".join(each["text"] for each in numbers[:MENTIONED]) + (
        f" and {more:,} more" if more > 0 else ""
    )


def _gist(result: Rows) -> str:
    if len(result.rows) == 1 and len(result.columns) <= 4:
        return ", ".join(map(mentioned, result.rows[0]))
    return counted(len(result.rows), "row")
