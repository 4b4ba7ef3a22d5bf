"""What is particular to a live server."""

import csv
from itertools import groupby

import pytest

from judges.core.attempt import SqlTarget
from runs.suites.alternatives import accepted_queries
from tests.support.sql import FOUR_ROWS, postgres_database, said


@pytest.fixture(scope="module")
def server():
    with postgres_database(FOUR_ROWS) as database:
        yield database


def test_a_role_that_can_reach_files_is_refused(court, server):
    outcome = court("sql", "SELECT 1", "SELECT 1", SqlTarget(database=server.owner_url))
    assert said(outcome) == "inconclusive !no-database"
    assert "superuser" in outcome.explanation
    for number, (grant, cause) in enumerate(
        {
            "pg_read_server_files": "belongs to pg_read_server_files",
            "EXECUTE ON FUNCTION pg_read_file(text)": "may call pg_read_file",
        }.items()
    ):
        server.execute(f"GRANT {grant} TO {server.role}")
        target = SqlTarget(database=server.target.database, fingerprint=str(number))
        outcome = court("sql", "SELECT 1", "SELECT 1", target)
        server.execute(f"REVOKE {grant} FROM {server.role}")
        assert cause in outcome.explanation


def test_no_message_holds_the_password(court, server):
    for url in (server.target.database + "_gone", server.target.database + "?bad=%zz"):
        outcome = court("sql", "SELECT 1", "SELECT 1", SqlTarget(database=url))
        assert outcome.fault == "no-database"
        assert "hunter2" not in outcome.explanation


def test_a_query_cannot_lift_its_limits_or_leave_settings(court, server):
    lifted = "SELECT set_config('statement_timeout', '0', false), pg_sleep(5)"
    assert court("sql-execute", "SELECT 1", lifted, server.target, timeout=0.1).fault == "limit"
    court("sql-execute", "SELECT 1", "SELECT set_config('search_path', '', false)", server.target)
    assert said(court("sql-execute", "SELECT 4", "SELECT count(*) FROM t", server.target)) == "pass"


def test_only_the_padding_of_a_char_column_is_ignored(court, server):
    verdicts = {"SELECT 'ab'::char(4)": "pass", "SELECT 'ab  '::text": "inconclusive format"}
    for gold, verdict in verdicts.items():
        assert said(court("sql-execute", gold, "SELECT 'ab'::text", server.target)) == verdict


def test_rows_that_change_are_read_again(court, server):
    first = court("sql-execute", "SELECT min(n) FROM t", "SELECT 1", server.target)
    server.execute("UPDATE t SET n = 2 WHERE n = 1")
    second = court("sql-execute", "SELECT min(n) FROM t", "SELECT 1", server.target)
    assert (first.verdict, second.verdict, first.reusable) == ("pass", "fail", False)


def test_a_dropped_constraint_proves_nothing_more(court, server):
    server.execute("CREATE TABLE keyed (n int CONSTRAINT one PRIMARY KEY)")
    target = SqlTarget(database=server.target.database, fingerprint="keyed")
    pair = "SELECT n FROM keyed", "SELECT DISTINCT n FROM keyed"
    assert court("sql-prove", *pair, target).verdict == "pass"
    server.execute("ALTER TABLE keyed DROP CONSTRAINT one")
    assert court("sql-prove", *pair, target).verdict == "inconclusive"


def test_a_dropped_connection_is_made_again(court, server):
    assert said(court("sql-execute", "SELECT 1", "SELECT 1", server.target)) == "pass"
    ours = f"FROM pg_stat_activity WHERE usename = '{server.role}'"
    server.execute(f"SELECT pg_terminate_backend(pid, 2000) {ours}")
    assert said(court("sql-execute", "SELECT 2", "SELECT 1 + 1", server.target)) == "pass"


def test_values_of_every_type_compare(court, server):
    values = [
        "'infinity'::date", "'1 mon'::interval", "'{\"a\": [1]}'::jsonb", "ARRAY[1, 2]",
        "'NaN'::numeric", "'\\x00ff'::bytea", "int4range(1, 3)", "'10.0.0.1'::inet", "'100%'",
        "'2020-01-01Z'::timestamptz",
    ]  # fmt: skip
    gold, output = (f"SELECT {', '.join(order)}" for order in (values, values[::-1]))
    assert said(court("sql-execute", gold, output, server.target)) == "pass"


def test_each_defog_gold_passes_against_itself(court, shared_data):
    with (shared_data / "defog/questions_gen_postgres.csv").open() as file:
        cases = sorted(csv.DictReader(file), key=lambda case: case["db_name"])
    for name, group in groupby(cases, lambda case: case["db_name"]):
        cells = [accepted_queries(case["query"]) for case in group]
        golds = [gold for cell in cells for gold in ([cell] if isinstance(cell, str) else cell)]
        dump = (shared_data / f"defog/databases/{name}.sql").read_text()
        with postgres_database(dump) as database:
            outcomes = court.many("sql-execute", [(gold, gold, database.target) for gold in golds])
        assert [o.explanation for o in outcomes if o.verdict != "pass"] == []


def test_no_counterexample_breaks_a_domains_check(court, server):
    server.execute(
        "CREATE DOMAIN large AS integer CHECK (VALUE > 100);"
        "CREATE TABLE sizes (n large); INSERT INTO sizes VALUES (200), (300)"
    )
    target = SqlTarget(database=server.target.database, fingerprint="sizes")
    above = "SELECT n FROM sizes WHERE n > {}".format
    assert said(court("sql", above(0), above(50), target)) == "pass"
    assert said(court("sql", above(0), above(150), target)) == "pass? fragile"


def test_rows_that_may_break_a_unique_index_fail_no_output(court):
    script = """
        CREATE TABLE t (a text NOT NULL, b int NOT NULL UNIQUE DEFERRABLE, t int NOT NULL);
        CREATE UNIQUE INDEX ON t (lower(a));
    """
    with postgres_database(script) as empty:
        pairs = [
            ("SELECT count(*) FROM t", f"SELECT count(DISTINCT {name}) FROM t AS x", empty.target)
            for name in ("a", "b", "x.t")
        ]
        verdicts = [said(outcome) for outcome in court.many("sql", pairs)]
    assert verdicts == ["inconclusive edge-case", "inconclusive edge-case", "fail"]
