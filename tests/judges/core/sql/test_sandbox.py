import asyncio
import subprocess
import sys

import psutil
import pytest

from judges.core.attempt import Target
from judges.core.sql.jobs import Execute
from judges.core.sql.limits import Limits
from judges.core.sql.settings import Comparison
from tests.support.sql import FOUR_ROWS, Court, said, script_file

NAMES = "SELECT name FROM t"
# One step of SQLite's machine, so no interrupt reaches it.
STUBBORN = "SELECT printf('%.*c', 3000000, 'a') LIKE '%' || printf('%.*c', 40000, 'a') || 'b'"


@pytest.fixture
def children():
    """Lists the processes that this test has started."""
    before = set(psutil.Process().children())
    return lambda: [child for child in psutil.Process().children() if child not in before]


def around(court, output, target, **settings):
    """The output's outcome, once its neighbours in the same batch are seen to pass."""
    cases = [(NAMES, sql, target) for sql in [NAMES] * 20 + [output] + [NAMES] * 20]
    outcomes = court.many("sql-execute", cases, **settings)
    outcome = outcomes.pop(20)
    assert {said(other) for other in outcomes} == {"pass"}
    return outcome


def test_a_query_that_ignores_interrupts_costs_one_case(court, four_rows):
    outcome = around(court, STUBBORN, four_rows, timeout=0.2)
    assert said(outcome) == "inconclusive !limit"
    assert "0.2 s" in outcome.explanation


def test_a_query_that_wants_all_the_memory_costs_one_case(court, tmp_path):
    target = script_file(tmp_path / "t.sql", FOUR_ROWS)
    outcome = around(court, "SELECT repeat('x', 3000000000)", target)
    assert said(outcome) == "inconclusive !limit"
    assert "memory" in outcome.explanation


@pytest.mark.parametrize(
    "sql",
    ["SELECT " + "(SELECT " * 10_000 + "1" + ")" * 10_000, "SELECT " + "- " * 24_000 + "1"],
    ids=["subqueries", "signs"],
)
def test_sql_that_would_crash_the_parser_is_a_limit(court, four_rows, sql):
    assert said(court("sql", sql, NAMES, four_rows)) == "inconclusive !limit"
    for judge in ("sql", "sql-execute"):
        assert said(court(judge, NAMES, sql, four_rows)) == "inconclusive !limit"


def test_odd_characters_fail_the_answer(court, four_rows):
    for output in ("SELECT name FROM t\0", "SELECT '\ud800'"):
        assert said(court("sql", NAMES, output, four_rows)) == "fail"


def test_a_child_knows_no_secret_is_replaced_and_ends_when_idle(four_rows, monkeypatch, children):
    monkeypatch.setenv("OPENAI_API_KEY", "swordfish")
    with Court(size=2, idle_seconds=0.2) as court:
        assert children() == []
        assert said(court("sql-execute", NAMES, NAMES, four_rows)) == "pass"
        [child] = children()
        assert "swordfish" not in child.environ().values()
        assert not any("duckdb" in mapped.path for mapped in child.memory_maps())
        child.kill()
        assert said(around(court, NAMES, four_rows)) == "pass"
        court.wait(asyncio.sleep(0.8))
        assert children() == []


def test_closing_ends_a_running_query(four_rows, children):
    async def interrupt(sandbox):
        job = Execute(four_rows, NAMES, STUBBORN, Limits(), Comparison())
        waiting = [asyncio.ensure_future(sandbox.decide(job)) for _ in range(3)]
        await asyncio.sleep(0.05)
        await sandbox.close()
        return await asyncio.gather(*waiting, return_exceptions=True)

    with Court(size=1) as court:
        endings = court.wait(interrupt(court.sandbox))
        assert {type(ending) for ending in endings} == {asyncio.CancelledError}
        assert children() == []


PARENT = f"""
import asyncio, sys
from judges.core.attempt import Target
from judges.core.scorers import sql_benchmark, sql_execute, sql_prove
from judges.core.sql import jobs, sandbox

async def main():
    pool, target = sandbox.Sandbox(1), Target(database=sys.argv[1])
    await pool.describe(target)
    job = jobs.Execute(target, "SELECT 1", {STUBBORN!r}, jobs.Limits(), jobs.Comparison())
    running = asyncio.ensure_future(pool.decide(job))
    await asyncio.sleep(0.1)
    print(sorted({{"sqlglot", "duckdb", "psycopg"}} & set(sys.modules)), flush=True)
    await running

asyncio.run(main())
"""


def test_a_parent_loads_no_engine_and_its_child_dies_with_it(four_rows):
    command = [sys.executable, "-c", PARENT, four_rows.database]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as parent:
        assert parent.stdout.readline() == b"[]\n"
        parent.kill()
        # The child shares its parent's standard error, which closes only when both are gone.
        parent.communicate(timeout=5)


def test_nothing_to_describe(court):
    description = court.wait(court.sandbox.describe(Target(dialect="PostgreSQL")))
    assert (description.dialect, description.schema_text) == ("postgres", "")
