"""Execution accuracy as Spider's and BIRD's own evaluators compute it, quirks included."""

import re

from judges.core.outcome import Basis, Outcome, abstain, decide
from judges.core.sql.compare.difference import row_evidence, summary
from judges.core.sql.compare.results import Match, contains
from judges.core.sql.compare.settings import Comparison
from judges.core.sql.compare.values import canonical_rows
from judges.core.sql.engines.session import Session
from judges.core.sql.errors import LimitReached, Rejected, Untranslatable, sentence
from judges.core.sql.jobs import Measure
from judges.core.sql.limits import check_length
from judges.core.sql.rows import Row, Rows
from judges.core.sql.schema.clauses import LEXEME
from judges.core.sql.verdicts.gold import flagged, try_gold

SPIDER = Comparison(tolerance=0)
BIRD = Comparison(columns="position", duplicates="ignore", tolerance=0)
THIS_YEAR = re.compile(r"YEAR\s*\(\s*CURDATE\s*\(\s*\)\s*\)\s*", re.IGNORECASE)


def by_benchmark(job: Measure, session: Session | None) -> Outcome:
    if session is None or not job.target.database:
        return abstain("Execution accuracy needs a database with rows, and the suite names none.")
    queries, output = job.golds, job.query
    if not queries:
        return abstain("Execution accuracy needs a gold query, and the case has none.")
    output = output_as_run(job, output)
    golds = [try_gold(gold_as_run(job, sql), session) for sql in queries]
    outcomes = [
        gold.failure()
        if gold.result is None
        else _against(job, gold.sql, gold.result, output, session)
        for gold in golds
    ]
    best = max(outcomes, key=lambda outcome: (outcome.score == 1, not outcome.decided))
    return flagged(best, golds, transpiled=session.database.transpiled)


def gold_as_run(job: Measure, sql: str) -> str:
    return _as_spider_runs(sql) if job.benchmark == "spider" else sql


def output_as_run(job: Measure, sql: str) -> str:
    return _as_spider_runs(sql.replace("value", "1")) if job.benchmark == "spider" else sql


def settings(job: Measure) -> Comparison:
    return SPIDER if job.benchmark == "spider" else BIRD


def match_of(job: Measure, gold: str, expected: Rows, actual: Rows) -> Match:
    if job.benchmark == "spider":
        ordered = "order by" in gold.lower()
        return _spider(_decodable(expected), _decodable(actual), ordered=ordered)
    same = set(canonical_rows(expected)) == set(canonical_rows(actual))
    return Match.SAME if same else Match.ROWS


def _against(job: Measure, gold: str, rows: Rows, output: str, session: Session) -> Outcome:
    if not output:
        return decide(False, Basis.OBSERVED, "The output is empty.")
    try:
        check_length(output)
        actual = session.run(output)
        match = match_of(job, gold, rows, actual)
    except (Rejected, LimitReached, Untranslatable) as error:
        return decide(False, Basis.OBSERVED, f"The output gives no result: {sentence(error)}")
    if job.benchmark == "spider":
        rows, actual = _decodable(rows), _decodable(actual)
    evidence = row_evidence(rows, actual, match, settings(job))
    same = match is Match.SAME
    explanation = (
        "The results match by the benchmark's rules." if same else summary(match, evidence)
    )
    return decide(same, Basis.OBSERVED, explanation, evidence={"rows": evidence})


def _as_spider_runs(sql: str) -> str:
    """Operators closed up, DISTINCT removed, and only the first statement kept."""
    sql = sql.replace("> =", ">=").replace("< =", "<=").replace("! =", "!=")
    if ";" in sql:
        sql = sql[: next((m.start() for m in LEXEME.finditer(sql) if m[0] == ";"), None)]
    if "distinct" in sql.lower():
        sql = LEXEME.sub(lambda match: "" if match[0].lower() == "distinct" else match[0], sql)
    return THIS_YEAR.sub("2020", sql)


def _spider(expected: Rows, actual: Rows, *, ordered: bool) -> Match:
    if not expected.rows and not actual.rows:
        return Match.SAME
    if len(expected.columns) != len(actual.columns) or not contains(actual, expected, SPIDER):
        return Match.ROWS
    # The evaluator first compares rows sorted by the text of their values, where 1 and 1.0 part.
    if any(float in map(type, row) for row in expected.rows + actual.rows) and (
        {*map(_sorted_as_text, expected.rows)} != {*map(_sorted_as_text, actual.rows)}
    ):
        return Match.ROWS
    in_order = not ordered or contains(actual, expected, SPIDER, range(len(expected.rows)))
    return Match.SAME if in_order else Match.ORDER


def _sorted_as_text(row: Row) -> Row:
    hashable = (str(value) if isinstance(value, list | dict) else value for value in row)
    return tuple(sorted(hashable, key=lambda value: f"{value}{type(value)}"))


def _decodable(result: Rows) -> Rows:
    def clean(value: object) -> object:
        if isinstance(value, str) and not value.isascii():
            return value.encode(errors="ignore").decode()
        return value

    return result.with_rows([tuple(map(clean, row)) for row in result.rows])
