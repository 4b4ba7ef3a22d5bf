"""A verdict that is reached by translation is firm only where the translation is known to hold."""

import json

import pytest

from judges.core.attempt import SqlTarget
from tests.support.engines import opened
from tests.support.sql import said, script_file, sqlite_file
from tests.support.translations import check_translations

pytestmark = pytest.mark.one_setup

SHOP = """
    CREATE TABLE t (id INT, land VARCHAR(9), cents BIGINT, price DECIMAL(9, 2), day DATE, f FLOAT);
    INSERT INTO t VALUES (1, 'USA', 150, 1.45, '2024-01-07', 2.5),
        (2, 'usa', 1, 2, '2024-01-08', 0), (3, 'Peru', NULL, 3, '2024-01-09', 1);
    CREATE TABLE u (r REAL, d DOUBLE PRECISION);
    INSERT INTO u VALUES (0.1, 0.1);
"""
IDS = "SELECT id FROM t WHERE"
UNSURE = "unsure-translation"


def test_the_list_holds_on_postgres_and_mariadb():
    with opened(["duckdb", "postgres", "mysql"], required=True) as engines:
        checked = check_translations(engines, ["postgres", "mysql"])
    assert len(checked) > 500
    assert [(item.example.sql, item.problem) for item in checked if item.problem] == []


CASES = {
    "mysql": {
        (f"{IDS} DAYOFWEEK(day) = 1", f"{IDS} DAYNAME(day) = 'sunday'"): "pass",
        (f"{IDS} DAYOFWEEK(day) = 1", f"{IDS} DAYNAME(day) = 'Monday'"): "fail",
        (f"{IDS} DAYOFWEEK(day) = 1", f"{IDS} DAYNAME(day) LIKE 'sun%'"): "pass",
        (f"{IDS} land = 'USA'", f"{IDS} lower(land) = 'usa'"): "pass",
        ("SELECT COUNT(DISTINCT land) FROM t", "SELECT 2"): "pass",
        ("SELECT LENGTH(land) FROM t", "SELECT CHAR_LENGTH(land) FROM t"): f"pass? {UNSURE}",
        ("SELECT SUM(ROUND(f)) FROM t", "SELECT 3"): f"inconclusive {UNSURE}",
        (f"{IDS} id = 1", f"{IDS} land ILIKE 'usa' AND id < 2"): f"pass? {UNSURE}",
        (f"{IDS} land = 'Peru'", f"{IDS} land = 'Peru '"): f"inconclusive {UNSURE}",
        ("SELECT our_udf(id) FROM t", "SELECT our_udf(id) /* ours */ FROM t"): "pass",
        ("SELECT LENGTH(land) FROM t", "SELECT LENGTH(lnad) FROM t"): "fail",
        (f"{IDS} id = 1", f"{IDS} id / 3 = 0.3333"): f"inconclusive {UNSURE}",
        (f"{IDS} id / 3 > 0.5", f"{IDS} id > 1"): "pass",
        (f"{IDS} id > (SELECT AVG(id) FROM t)", f"{IDS} id > 2"): "pass",
        ("SELECT FLOOR(id / 3.0 * 3) FROM t", "SELECT id FROM t"): f"pass? {UNSURE}",
        (
            f"WITH a AS ({IDS} land = 'usa'), t AS (SELECT 1 AS k) SELECT id FROM a",
            f"{IDS} id < 3",
        ): "pass",
    },
    "postgres": {
        ("SELECT SUM(cents) / 100 FROM t", "SELECT 1.51"): "pass",
        ("SELECT SUM(id) / 4 FROM public.t", "SELECT 1"): "pass",
        ("SELECT ROUND(price / 10, 2) FROM t", "SELECT ROUND(price * 0.1, 2) FROM t"): "pass",
        ("SELECT ROUND((price / 10)::numeric, 2) FROM t WHERE id = 1", "SELECT 0.15"): "pass",
        ("SELECT id / NULLIF(f, 0) FROM t", "SELECT id / f FROM t"): "inconclusive",
        ("SELECT 3", "SELECT q.count FROM (SELECT count(*) FROM t) q"): "inconclusive",
        ("SELECT land FROM t ORDER BY land", "SELECT land FROM t WHERE id > 0 ORDER BY 1"): "pass",
        (f"{IDS} land < 'a'", f"{IDS} id != 2"): f"pass? {UNSURE}",
        ("SELECT COUNT(*) FROM u WHERE r = 0.1", "SELECT 0"): f"inconclusive {UNSURE}",
        ("SELECT COUNT(*) FROM u WHERE r < 4.5 AND d = 0.1", "SELECT 1"): "pass",
        (f"{IDS} f > 0.1", f"{IDS} id != 2"): "pass",
        ("SELECT SUM(id + 3000000000) / 4 FROM t", "SELECT 2250000001.5"): "pass",
        ("SELECT SUM(DISTINCT cents) / 100 FROM t", "SELECT 1.51"): "pass",
        ("SELECT FLOOR(id / 3.0 * 3) FROM t", "SELECT id FROM t"): f"pass? {UNSURE}",
        (
            "SELECT CEIL(q * 3) FROM (SELECT id / 3.0 AS q FROM t) a",
            "SELECT id FROM t",
        ): f"pass? {UNSURE}",
        (f"{IDS} id / 3.0 * 3 = 1", f"{IDS} id = 1"): f"pass? {UNSURE}",
        ("SELECT MAX(FLOOR(EXTRACT(YEAR FROM day) / 10) * 10) FROM t", "SELECT 2020"): "pass",
    },
    "tsql": {
        ("SELECT AVG(cents) FROM t", "SELECT 75"): "pass",
        ("SELECT CAST(f AS INT) FROM t", "SELECT FLOOR(f) FROM t"): f"pass? {UNSURE}",
    },
    "hive": {("SELECT id FROM t", f"{IDS} id > 1"): f"inconclusive {UNSURE}"},
}


@pytest.mark.parametrize("dialect", CASES)
def test_real_rows(court, tmp_path, dialect):
    target = script_file(tmp_path / "shop.sql", SHOP, dialect)
    verdicts = {pair: said(court("sql-execute", *pair, target)) for pair in CASES[dialect]}
    assert {p: v.replace(" transpiled", "") for p, v in verdicts.items()} == CASES[dialect]


PAID = "SELECT id FROM t WHERE s = 'paid'"
TWICE = "CREATE TEMP FUNCTION f(x INT64) AS (x * 2);"
SCRIPTED = "CREATE TEMP FUNCTION f(x INT64) RETURNS INT64 LANGUAGE js AS 'return x;';"
DECLARED = [
    ("postgres", "s mood", f"{IDS} s <> 'sad'", f"{IDS} s IN ('ok', 'paid')", "inconclusive"),
    ("postgres", "s mood", f"{IDS} s > 'ok'", PAID, "inconclusive"),
    ("postgres", "s mood", PAID, f"{IDS} s = 'ok'", "fail"),
    ("postgres", "s CHAR(5)", PAID, f"{IDS} s = 'paid '", "inconclusive"),
    ("postgres", "s INT NOT NULL UNIQUE", "SELECT id FROM t GROUP BY s, id",
     "SELECT id FROM t GROUP BY s", "inconclusive"),
    ("mysql", "s TEXT CHECK (json_valid(s))", f"{IDS} id > 1", f"{IDS} id < 1", "fail"),
    ("snowflake", "s TIMESTAMP_NTZ(9)", f"{IDS} YEAR(s) = 2024", f"{IDS} s < '2024-01-01'", "fail"),
    ("databricks", "s STRING COLLATE UTF8_BINARY", PAID, f"{IDS} s = 'open'", "fail"),
    ("tsql", "s BIT, n NTEXT", f"{IDS} s = 1 AND n = N'paid'", f"{IDS} s = 1 AND id < 0", "fail"),
    ("tsql", "s MONEY", "SELECT id AS s FROM t ORDER BY s", f"{IDS} id > 1", "fail"),
    ("tsql", "s MONEY", f"{IDS} s > '1' ORDER BY s", f"{IDS} id > 1", "inconclusive"),
    ("tsql", "s INT", f"DECLARE @n INT = 1; SET @n = @n + 1; {IDS} s = @n", f"{IDS} s = 1", "fail"),
    ("bigquery", "s INT64", f"DECLARE n DEFAULT 2; {IDS} s = n", f"{IDS} 2 = s", "pass"),
    ("bigquery", "s INT64", f"DECLARE s DEFAULT 2; {IDS} id = s", f"{IDS} id = 2", "inconclusive"),
    ("bigquery", "s INT64", f"{TWICE} {IDS} f(s + 1) > 6", f"{IDS} s > 4", "fail"),
    ("bigquery", "s INT64", f"{SCRIPTED} {IDS} f(s) > 6", f"{SCRIPTED}\n{IDS} f(s) > 6", "pass"),
    ("bigquery", "s INT64", "SELECT 1", f"{TWICE} DELETE FROM t WHERE id > 0", "fail"),
]  # fmt: skip


@pytest.mark.parametrize(("dialect", "columns", "gold", "output", "verdict"), DECLARED)
def test_declared_types_and_variables_count(
    court, tmp_path, dialect, columns, gold, output, verdict
):
    mood = "CREATE TYPE mood AS ENUM ('sad', 'ok'); ALTER TYPE mood ADD VALUE 'paid';"
    ddl = f"{mood if dialect == 'postgres' else ''} CREATE TABLE t (id INT, {columns});"
    schema = script_file(tmp_path / "shop.sql", ddl, dialect, "schema")
    assert court("sql-strict", gold, output, schema).verdict == verdict


def test_on_another_engine_than_duckdb_the_text_itself_decides(court, tmp_path):
    target = SqlTarget(sqlite_file(tmp_path / "shop.db", SHOP).database, dialect="mysql")
    firm = court("sql-execute", f"{IDS} id > 1", f"{IDS} id > 2", target)
    unsure = court("sql-execute", f"{IDS} land = 'USA'", f"{IDS} id < 3", target)
    assert (firm.verdict, unsure.verdict) == ("fail", "inconclusive")
    assert "letter case" in unsure.explanation


def test_a_counterexample_and_expected_rows_are_weighed_too(court, tmp_path):
    schema = script_file(tmp_path / "shop.sql", SHOP.partition(";")[0], "mysql", "schema")
    outcome = court("sql-strict", f"{IDS} WEEK(day) = 1", f"{IDS} id = 1", schema)
    assert said(outcome) == f"inconclusive transpiled {UNSURE}"
    assert "`WEEK(day)`" in outcome.explanation
    rows = script_file(tmp_path / "rows.sql", SHOP, "mysql")
    assert UNSURE in court("sql", {"rows": [[1]]}, f"{IDS} WEEK(day) = 1", rows).flags


def test_no_labelled_pair_gets_a_firm_wrong_verdict(court, shared_data):
    lines = (shared_data / "dialects/pairs.jsonl").read_text().splitlines()
    for case in list(map(json.loads, lines))[::7]:
        schema = shared_data / f"dialects/schemas/{case['dialect']}.sql"
        target = SqlTarget(schema=str(schema), dialect=case["dialect"])
        outcome = court("sql-strict", case["gold"], case["output"], target)
        assert said(outcome).split()[0] != ("fail" if case["same"] else "pass"), case


def test_with_ties_is_not_run_as_a_plain_limit(court, tmp_path):
    script = "CREATE TABLE t (id int, n int); INSERT INTO t VALUES (1, 5), (2, 5);"
    first = "SELECT n FROM t ORDER BY n"
    target = script_file(tmp_path / "t.sql", script, "postgres")
    outcome = court("sql", f"{first} FETCH FIRST 1 ROWS WITH TIES", f"{first} LIMIT 1", target)
    assert (outcome.verdict, "WITH TIES" in outcome.explanation) == ("inconclusive", True)
