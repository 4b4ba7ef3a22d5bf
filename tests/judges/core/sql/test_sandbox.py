import asyncio
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

import duckdb
import psutil
import pytest

from judges.core.attempt import SqlTarget
from judges.core.sql.compare.settings import Comparison
from judges.core.sql.jobs import Execute
from judges.core.sql.limits import Limits
from judges.core.sql.sandbox import pool, process
from tests.support.installation import eventually
from tests.support.sql import FOUR_ROWS, Court, duckdb_file, said, script_file, sqlite_file

NAMES = "SELECT name FROM t"
# One step of SQLite's machine, so no interrupt reaches it.
STUBBORN = "SELECT printf('%.*c', 3000000, 'a') LIKE '%' || printf('%.*c', 40000, 'a') || 'b'"


@pytest.fixture
def children():
    """Lists the processes that this test has started."""
    before = set(psutil.Process().children())
    return lambda: [child for child in psutil.Process().children() if child not in before]


def idle_until(court, condition):
    """As `eventually`, while the sandbox's timers run."""
    return eventually(lambda: court.wait(asyncio.sleep(0.02)) or condition(), 20)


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
        idle_until(court, lambda: not children())


def test_a_stopped_child_is_replaced(four_rows, monkeypatch, children):
    monkeypatch.setattr(process, "LOOK_SECONDS", 0.05)
    with Court(size=1) as court:
        assert said(court("sql-execute", NAMES, NAMES, four_rows)) == "pass"
        [child] = children()
        child.suspend()
        job = Execute(four_rows, NAMES, NAMES, Limits(), Comparison())
        assert said(court.wait(asyncio.wait_for(court.sandbox.decide(job), 30))) == "pass"
        assert child not in children()


def test_500_databases_on_64_cores_all_get_verdicts(tmp_path, monkeypatch):
    monkeypatch.setitem(process.ENVIRONMENT, "SLURM_CPUS_ON_NODE", "64")
    file = duckdb_file(tmp_path / "first.duckdb", FOUR_ROWS).database
    targets = [SqlTarget(shutil.copy(file, f"{tmp_path}/{n}.duckdb")) for n in range(20)]
    targets += [script_file(tmp_path / f"{n}.sql", FOUR_ROWS) for n in range(20)]
    lite = sqlite_file(tmp_path / "first.sqlite", FOUR_ROWS).database
    targets += [SqlTarget(shutil.copy(lite, f"{tmp_path}/{n}.sqlite")) for n in range(420)]
    schemas = [script_file(tmp_path / f"s{n}.sql", FOUR_ROWS, role="schema") for n in range(40)]
    cases = [(NAMES, f"{NAMES} WHERE n > 1", target) for target in targets + schemas]
    with Court(size=1) as court:
        assert [*map(said, court.many("sql-execute", cases))] == ["fail"] * 500


def test_a_released_file_can_be_written_and_is_then_read_afresh(court, tmp_path, monkeypatch):
    target = duckdb_file(tmp_path / "t.duckdb", FOUR_ROWS)
    pair = "SELECT count(*) FROM t", "SELECT 4"
    before = court("sql-execute", *pair, target)
    court.wait(court.sandbox.release())
    duckdb_file(target.database, "DELETE FROM t WHERE n = 1")
    monkeypatch.setattr(pool, "HOLD_SECONDS", 0.01)
    after = court("sql-execute", *pair, target)
    assert [(said(o), o.reusable) for o in (before, after)] == [("pass", True), ("fail", False)]

    def writer():
        with suppress(duckdb.IOException):
            return duckdb.connect(target.database)

    with idle_until(court, writer):
        locked = court("sql-execute", *pair, target)
    assert said(locked) == "inconclusive !no-database"
    assert locked.explanation.startswith("t.duckdb cannot be opened: a connection has it open for")


def test_a_writer_folds_its_log_into_a_released_sqlite_file(court, tmp_path):
    target = sqlite_file(tmp_path / "t.sqlite", f"PRAGMA journal_mode = WAL; {FOUR_ROWS}")
    with closing(sqlite3.connect(target.database, isolation_level=None)) as writer:
        writer.execute("DELETE FROM t WHERE n = 1")
        assert said(court("sql-execute", "SELECT count(*) FROM t", "SELECT 3", target)) == "pass"
        court.wait(court.sandbox.release())
    assert not Path(f"{target.database}-wal").exists()


def test_only_a_database_that_may_come_back_can_be_retried(court, tmp_path, closed_port):
    (tmp_path / "torn.db").write_text("SQLite format 3\0" + "x" * 200)
    faults = {
        SqlTarget(str(tmp_path / "away.db")): "no-database",
        SqlTarget(f"postgresql://ann@127.0.0.1:{closed_port}/shop"): "no-database",
        SqlTarget(str(tmp_path / "torn.db")): "broken-database",
        script_file(tmp_path / "t.sql", "CREATE TABL t", "sqlite"): "broken-database",
        script_file(tmp_path / "s.sql", "", "sqlite", role="schema"): "broken-database",
    }
    assert {target: court("sql", NAMES, NAMES, target).fault for target in faults} == faults


def test_a_fault_names_a_file_without_its_folder(court, tmp_path):
    file = Path(duckdb_file(tmp_path / "t.duckdb", FOUR_ROWS).database)
    file.write_bytes(file.read_bytes()[:5_000])
    outcome = court("sql", NAMES, NAMES, SqlTarget(str(file)))
    assert outcome.explanation.startswith("t.duckdb cannot be opened")
    assert tmp_path.name not in outcome.explanation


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
from judges.core.attempt import SqlTarget
from judges.core.scorers import sql
from judges.core.sql import jobs
from judges.core.sql.sandbox.pool import Sandbox

async def main():
    pool, target = Sandbox(1), SqlTarget(database=sys.argv[1])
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
    description = court.wait(court.sandbox.describe(SqlTarget(dialect="PostgreSQL")))
    assert (description.dialect, description.schema_text) == ("postgres", "")


OPENING = """
import sys
from judges.core.attempt import SqlTarget
from judges.core.sql.jobs import Open
from judges.core.sql.sandbox.replies import reply_to

assert b"lasting" in reply_to(Open(SqlTarget(database=sys.argv[1])))
assert "sqlglot" not in sys.modules
"""


def test_checking_a_sqlite_file_loads_no_parser(four_rows):
    subprocess.run([sys.executable, "-c", OPENING, four_rows.database], check=True)
