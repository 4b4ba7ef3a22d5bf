"""What is particular to a MySQL or MariaDB server."""

from contextlib import closing
from dataclasses import replace
from datetime import date, datetime, time
from decimal import Decimal

import pytest

from judges.core.sql.engines.mysql.connection import privileges_in
from judges.core.sql.engines.mysql.engine import MySql
from judges.core.sql.errors import LimitReached, Rejected, Unavailable
from judges.core.sql.limits import Limits
from judges.core.sql.schema import ForeignKey, Kind
from tests.support.mysql import mysql_database
from tests.support.sql import FOUR_ROWS, said

pytestmark = pytest.mark.one_setup

SHOP = """
    CREATE TABLE c (
        id INT UNSIGNED PRIMARY KEY, name VARCHAR(20) NOT NULL COMMENT 'As on the card',
        code VARCHAR(8) COLLATE utf8mb4_bin UNIQUE, size ENUM('small', 'large'), note TEXT,
        hidden INT INVISIBLE UNIQUE, UNIQUE (note(4))
    );
    CREATE TABLE o (
        id INT PRIMARY KEY, cid INT UNSIGNED NOT NULL, qty INT CHECK (qty > 0), day DATE,
        FOREIGN KEY (cid) REFERENCES c (id)
    );
    CREATE VIEW big AS SELECT id, day FROM o WHERE qty > 5;
    INSERT INTO c VALUES (1, 'Ann', 'a', 'small', NULL), (2, 'Bob', 'A', 'large', NULL);
    SET foreign_key_checks = 0;
    INSERT INTO o VALUES (1, 1, 9, '2024-01-07'), (2, 1, 1, NULL), (3, 7, 2, NULL);
"""


@pytest.fixture(scope="module")
def server():
    with mysql_database(FOUR_ROWS + SHOP) as database:
        yield database


@pytest.fixture(scope="module")
def engine(server):
    with closing(MySql(server.target.database)) as opened:
        yield opened


def refusal(url):
    with pytest.raises(Unavailable) as caught:
        MySql(url)
    return str(caught.value)


def test_an_account_that_can_write_or_reach_files_is_refused(server):
    assert "GRANT SELECT, SHOW VIEW ON" in refusal(server.owner_url)
    for grant in ("FILE ON *.*", "UPDATE (n) ON t", f"CREATE TEMPORARY TABLES ON {server.name}.*"):
        server.execute(f"GRANT {grant} TO {server.account}")
        message = refusal(server.target.database)
        server.execute(f"REVOKE {grant} FROM {server.account}")
        assert f"has {grant.split()[0]}" in message


def test_an_account_whose_role_can_write_is_refused(server):
    outer, inner = f"{server.name}_a", f"{server.name}_b"
    server.execute(f"CREATE ROLE {outer}, {inner}")
    try:
        server.execute(f"GRANT {inner} TO {outer}; GRANT {outer} TO {server.account}")
        MySql(server.target.database).close()
        server.execute(f"GRANT DELETE ON t TO {inner}")
        assert "has DELETE through a role" in refusal(server.target.database)
    finally:
        server.execute(f"DROP ROLE {outer}, {inner}")


def test_grants_are_read_whatever_their_names_hold():
    expected = {
        "GRANT SELECT (`a ON b`, `c)`), INSERT (`d`) ON `x`.`y` TO `u`@`%`": {"SELECT", "INSERT"},
        "GRANT BACKUP_ADMIN,SHOW_ROUTINE ON *.* TO `u`@`%`": {"BACKUP_ADMIN", "SHOW_ROUTINE"},
        "GRANT SELECT ON *.* TO 'u'@'%' WITH GRANT OPTION": {"SELECT", "GRANT OPTION"},
        "GRANT `FILE ON *.*`@`%` TO `u`@`%`": set(),
        "REVOKE INSERT ON `x`.* FROM `u`@`%`": set(),
    }
    assert {grant: privileges_in(grant) for grant in expected} == expected


def test_a_bad_url_is_explained_without_its_password(server):
    url = server.target.database
    for bad, cause in {
        f"{url}_gone": "denied",
        url.rpartition("/")[0]: "not of the form",
        url.replace("hunter2", "1/hunter2"): "not of the form",
        url.replace("hunter2", "hunter2#"): "malformed",
        f"{url}?local_infile=1": "an option other than",
        f"{url}?ssl-mode=maybe": "ssl-mode",
        f"{url}?sql-mode=ANSI": "ANSI_QUOTES",
    }.items():
        assert cause in (message := refusal(bad))
        assert "hunter2" not in message


def test_only_a_query_is_sent(engine):
    for sql in (
        "SET max_statement_time = 0",
        "/*!SET STATEMENT max_statement_time = 0 FOR*/ SELECT 1",
        "SELECT /*+ SET_VAR(max_execution_time = 0) */ 1",
        "# SELECT\nDO 1",
        "SELECT 1 INTO @a",
        "SELECT 1; SELECT 2",
    ):
        with pytest.raises(Rejected):
            engine.run(sql)
    assert engine.run("-- why\n(SELECT '/*! 100%s');").rows == [("/*! 100%s",)]


def test_a_query_leaves_nothing_for_the_next(server, engine):
    lock = f"'{server.name}'"
    assert engine.run(f"SELECT @n := 7, `get_lock`({lock}, 0), last_insert_id(3)").rows[0][0] == 7
    assert engine.run(f"SELECT @n, is_free_lock({lock}), last_insert_id()").rows == [(None, 1, 0)]


def test_a_routine_cannot_write(server):
    server.execute(
        "CREATE FUNCTION wipe() RETURNS INT DETERMINISTIC BEGIN DELETE FROM t; RETURN 1; END;"
        f"GRANT EXECUTE ON FUNCTION wipe TO {server.account}"
    )
    with closing(MySql(server.target.database)) as engine, pytest.raises(Rejected, match="READ"):
        engine.run("SELECT wipe()")
    server.execute("DROP FUNCTION wipe")
    assert server.execute("SELECT count(*) FROM t") == [(4,)]


def test_a_result_that_the_server_cuts_short_is_not_used(engine):
    for sql, seconds in {
        "SELECT benchmark(1e10, md5('a'))": 0.05,
        "SELECT repeat('x', 2e9)": 10,
        "WITH RECURSIVE c(i) AS (SELECT 1 UNION ALL SELECT 1 FROM c) SELECT count(*) FROM c": 10,
    }.items():
        with pytest.raises(LimitReached):
            engine.run(sql, Limits(seconds))


def test_values_keep_their_types(engine):
    result = engine.run(
        "SELECT 1.50, 1e0, DATE '2024-01-02', TIME '10:00:00', TIMESTAMP('2024-01-02'), '😀'"
    )
    moments = date(2024, 1, 2), time(10), datetime(2024, 1, 2)
    assert result.rows == [(Decimal("1.50"), 1.0, *moments, "😀")]
    assert result.types == ("decimal", "double", "date", "time", "datetime", "text")


def test_the_catalogue_is_read(engine):
    tables = {table.name: table for table in engine.tables()}
    assert [(c.name, c.kind, c.not_null, c.collation) for c in tables["c"].columns] == [
        ("id", Kind.INTEGER, True, ""),
        ("name", Kind.TEXT, True, ""),
        ("code", Kind.TEXT, False, "utf8mb4_bin"),
        ("size", Kind.TEXT, False, ""),
        ("note", Kind.TEXT, False, ""),
    ]
    assert tables["c"].keys == (("id",), ("code",))
    assert tables["c"].loose_keys == (("note",),)
    assert tables["o"].foreign_keys == (ForeignKey(("cid",), "c", ("id",)),)
    assert "`qty` > 0" in tables["o"].checks
    assert "evalsite_sql" not in tables["big"].view


def test_verdicts_follow_the_server(court, server):
    ids, big = "SELECT id FROM c WHERE", "SELECT id, day FROM o WHERE"
    expected = {
        ("SELECT * FROM big", f"{big} qty >= 6"): "proven pass",
        ("SELECT * FROM big", f"{big} qty >= 7"): "observed pass? fragile",
        (f"{ids} name = 'Ann'", f"{ids} lower(name) = 'ann'"): "observed pass",
        (f"{ids} code = 'a'", f"{ids} lower(code) = 'a'"): "observed fail",
        (f"{ids} id > 0", f"WITH a AS ({ids} id != 0) SELECT * FROM a"): "observed pass",
        (f"{ids} id = 1", f"SELECT id FROM {server.name}.c WHERE id < 2"): "observed pass? fragile",
        (f"{ids} 1 ORDER BY size", f"{ids} 1 ORDER BY size = 'large'"): "observed pass",
        # An order has no customer, whatever its foreign key says.
        ("SELECT id FROM o", "SELECT o.id FROM o JOIN c ON c.id = cid"): "observed fail",
    }
    outcomes = {pair: court("sql", *pair, server.target) for pair in expected}
    assert {pair: f"{o.basis} {said(o)}" for pair, o in outcomes.items()} == expected


def test_changed_rows_are_read_again_after_a_dropped_connection(court, server):
    target = replace(server.target, database=server.target.database.replace("mysql", "mariadb", 1))
    first = court("sql-execute", "SELECT min(n) FROM t", "SELECT 1", target)
    server.execute("UPDATE t SET n = 2 WHERE n = 1")
    ours = f"SELECT id FROM information_schema.processlist WHERE user = '{server.account}'"
    server.execute(f"KILL {max(server.execute(ours))[0]}")
    second = court("sql-execute", "SELECT min(n) FROM t", "SELECT 1", target)
    assert (first.verdict, second.verdict, first.reusable) == ("pass", "fail", False)
