"""The jobs that look at a database: a result's tables, a person's query, and a prompt's schema."""

import re
from dataclasses import replace
from typing import Any, NamedTuple

from judges.core.attempt import Attempt, SqlTarget
from judges.core.errors import BadInput
from judges.core.outcome import Outcome
from judges.core.output import Output
from judges.core.refusals import NEEDLESS_REFUSAL
from judges.core.scorers.sql import SqlBenchmark, SqlExecute
from judges.core.sql.jobs import ShowTables
from judges.core.text import storable
from judges.library import definitions
from runs.execution.worker.items import load_items
from runs.execution.worker.resources import Resources
from runs.results.models import Result
from runs.suites.models import SuiteVersion
from runs.suites.targets import SqlTargets

SCHEMA_SHOWN = 10_000
# What stands in quotes is the user's own text.
_THE_OUTPUT = re.compile(r"""(?<!\w)(['"`]).*?\1|\b([Tt])he output\b""", re.DOTALL)


class _Case(NamedTuple):
    """`comparer` has the run's limits and settings. `changed`: the database is not the run's."""

    attempt: Attempt
    comparer: SqlExecute
    changed: bool


async def show_tables(resources: Resources, request: dict[str, Any]) -> dict[str, Any]:
    case = await resources.database(_case, request["result"])
    pair = case.comparer.job(case.attempt)
    queries = (*pair.golds, pair.query)
    job = ShowTables(pair.target, queries, pair.limits, request["may_pay"])
    return await resources.sandbox.show_tables(job) | {"changed": case.changed}


async def run_query(resources: Resources, request: dict[str, Any]) -> dict[str, Any]:
    """The query's `rows` and how they compare with the gold's, or the `problem` that it met."""
    case = await resources.database(_case, request["result"])
    job = replace(case.comparer.job(case.attempt), output=request["sql"])
    # It is run alone first, so that a broken gold does not keep anyone from seeing rows.
    alone = await resources.sandbox.decide(replace(job, expected=None))
    rows = alone.evidence.get("rows", {}).get("actual")
    if NEEDLESS_REFUSAL in alone.flags:
        return {"problem": "That is not a SQL query."}
    if alone.decided or alone.fault or (job.target.database and not rows):
        return {"problem": _of_own_query(alone.explanation)}
    if not request["compare"] or job.expected is None:
        return {"rows": rows}
    return {"rows": rows, **_comparison(await resources.sandbox.decide(job))}


async def describe(resources: Resources, request: dict[str, Any]) -> dict[str, Any]:
    """What a solver is told of a database, with only as much of the schema as a page shows."""
    target = await resources.database(_target, request["version"], request["database"])
    found = await resources.sandbox.describe(target)
    schema, rest = found.schema_text[:SCHEMA_SHOWN], len(found.schema_text) - SCHEMA_SHOWN
    more = f"\n[A run also sends the other {rest:,} characters.]" if rest > 0 else ""
    return {"dialect": found.dialect, "schema": storable(schema) + more}


def _target(pk: int, database: str) -> SqlTarget:
    version = SuiteVersion.objects.filter(pk=pk).first()
    if not (target := version and SqlTargets(version).of(database)):
        raise BadInput("The suite has been deleted.")
    return target


def _comparison(outcome: Outcome) -> dict[str, Any]:
    return {
        "verdict": outcome.verdict.value,
        "explanation": _of_own_query(outcome.explanation),
        "expected": outcome.evidence.get("rows", {}).get("expected"),
        "counterexample": outcome.evidence.get("counterexample"),
    }


def _of_own_query(explanation: str) -> str:
    """A judge's sentence about "the output", as said to the person who typed the query."""
    words = {"T": "Your query", "t": "your query"}
    return _THE_OUTPUT.sub(lambda found: words.get(found[2], found[0]), explanation)


def _case(pk: int) -> _Case:
    result = Result.objects.select_related("run__suite_version", "case").filter(pk=pk).first()
    if result is None:
        raise BadInput("The run has been deleted.")
    run = result.run
    [item] = load_items([pk], SqlTargets(run.suite_version))
    now = item.target.fingerprint if item.target else ""
    return _Case(
        item.attempt(item.answer.output if item.answer else Output()),
        _comparer([part for judge in run.judges.all() for part in definitions.parts(judge.spec)]),
        run.database_fingerprints.get(result.case.database, now) != now,
    )


def _comparer(parts: list[dict[str, Any]]) -> SqlExecute:
    """Compares as the first of these judges that runs queries does, on the real rows alone."""
    for part in parts:
        if part.get("kind") == "sql-execute":
            plain = {"challenge": False, "strict": False, "doubt_mismatch": False}
            return SqlExecute.model_validate(part | plain)
        if part.get("kind") == "sql-benchmark":
            benchmark = SqlBenchmark.model_validate(part)
            return SqlExecute(timeout=benchmark.timeout, max_rows=benchmark.max_rows)
    return SqlExecute()
