"""A user's own databases: left whole and free by a run, and refused if they cannot be opened."""

import json

import duckdb
import pytest

from tests.support.sql import FOUR_ROWS, duckdb_file, sqlite_file

CASE = {"input": "?", "expected": "SELECT count(*) FROM t", "output": "SELECT 4"}
SCRIPT = f"""
import json, sqlite3, subprocess, sys
import duckdb, evalsite

def elsewhere(code):
    command = [sys.executable, "-c", f"import duckdb, sqlite3; {{code}}"]
    return subprocess.run(command, capture_output=True).returncode

def rate(database, judge="sql-execute"):
    try:
        return evalsite.evaluate([{CASE}], judges=judge, database=database).pass_rate
    except evalsite.BadInput as error:
        return str(error)

said = {{}}
lite = sqlite3.connect("t.sqlite", isolation_level=None)
lite.executescript("PRAGMA journal_mode = WAL;" + {FOUR_ROWS!r})
# No sandbox has the file open under this judge, so only the script's own lock guards the log.
rate("t.sqlite", "exact")
insert = "c = sqlite3.connect('t.sqlite'); c.execute('INSERT INTO t (n) VALUES (9)'); c.commit()"
for _ in range(2):
    elsewhere(insert + "; c.close()")
    lite.execute("INSERT INTO t (n) VALUES (8)")
lite.close()
said["rows"] = sqlite3.connect("t.sqlite").execute("SELECT count(*) FROM t").fetchone()[0]

duck = duckdb.connect("t.duckdb")
duck.execute({FOUR_ROWS!r})
said["held"] = rate("t.duckdb")
said["still locked"] = bool(elsewhere("duckdb.connect('t.duckdb')"))
duck.close()
said["closed"] = rate("t.duckdb")
duckdb.connect("t.duckdb").execute("DELETE FROM t").close()
print(json.dumps(said))
"""


def test_a_script_keeps_its_locks_and_its_rows(installation):
    done = installation.script("-c", SCRIPT)
    assert done.stderr == ""
    said = json.loads(done.stdout)
    # On PostgreSQL the run reads a copy of the file and its log.
    held = said.pop("held")
    assert held == 1 if installation.team else "open for writing" in held
    assert said == {"rows": 8, "still locked": True, "closed": 1}


@pytest.mark.one_setup
def test_a_servers_worker_lets_go_of_a_duckdb_file_when_the_run_ends(installation):
    file = duckdb_file(installation.folder / "t.duckdb", FOUR_ROWS).database
    with installation.serve():
        installation.run("run", installation.write("q.jsonl", [CASE]), "--database", file)
        with duckdb.connect(file) as connection:
            assert connection.execute("DELETE FROM t").fetchall() == [(4,)]


@pytest.mark.one_setup
def test_a_command_refuses_a_database_that_cannot_be_opened(installation):
    (installation.folder / "all").mkdir()
    sqlite_file(installation.folder / "all/shop.sqlite", FOUR_ROWS)
    suite = installation.write("q.jsonl", [CASE | {"database": name} for name in ("shop", "zoo")])
    for command, place, cause in [
        ("run", "all", "no database named 'zoo'"),
        ("import", installation.write("t.db", "text"), "t.db cannot be opened"),
    ]:
        assert cause in installation.run(command, suite, "--database", place, status=2).stderr
    for table in ("suites_database", "suites_suite", "results_run"):
        assert installation.query(f"SELECT count(*) FROM {table}") == [(0,)]
    installation.run("run", suite, "--database", "all", "--limit", 1, "--fail-under", 1)
