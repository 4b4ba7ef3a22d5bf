"""Verdicts with a warehouse's schema: its names, its views and its unenforced keys."""

from contextlib import closing

import pytest

from benchmarks import schemas
from judges.core.sql.engines.database import open_database
from judges.core.sql.engines.session import Session
from judges.core.sql.prove import prove
from tests.support.random_ddl import trials
from tests.support.schemas import schema_from_ddl
from tests.support.sql import postgres_database, said, script_file

SNOWFLAKE = """
    CREATE TABLE SHOP.RAW.ORDERS (ID INT PRIMARY KEY, "note" VARCHAR, G GEOGRAPHY);
    CREATE TABLE SHOP.MART.ORDERS (ID INT NOT NULL UNIQUE, C INT NOT NULL, V VARIANT);
    CREATE TABLE SHOP.MART."Clients" (ID INT NOT NULL PRIMARY KEY, N INT UNIQUE);
    ALTER TABLE SHOP.MART.ORDERS ADD FOREIGN KEY (C) REFERENCES "Clients" (ID);
    CREATE TABLE SHOP.MART.ODD (N INT); ALTER TABLE SHOP.MART.ODD FROBNICATE;
"""
BIGQUERY = """
    CREATE TABLE `p-x.ga.events_20240101` (
        name STRING, user STRUCT<id INT64, geo STRUCT<city STRING>>, at_ TIMESTAMP,
        params ARRAY<STRUCT<key STRING, value STRUCT<n INT64, s STRING>>>, tags ARRAY<STRING>
    ) PARTITION BY DATE(at_) OPTIONS (description = "Events");
    CREATE TABLE `p-x.ga.Places` (city STRING, spot GEOGRAPHY, people INT64);
"""
BIGQUERY_GOLDS = (
    """WITH hits AS (
        SELECT e.user.id AS who, (SELECT p.value.n FROM UNNEST(e.params) AS p WHERE p.key
            = 'n') AS n
        FROM `p-x.ga.events_*` AS e WHERE _TABLE_SUFFIX BETWEEN '20240101' AND '20240131')
    SELECT h.who, APPROX_QUANTILES(h.n, 4)[OFFSET(2)] AS mid FROM hits h GROUP BY 1 ORDER BY mid""",
    """SELECT e.user.geo.city, tag, COUNTIF(e.name = 'buy') FROM `p-x`.ga.events_20240101 e,
    UNNEST(e.tags) AS tag WHERE DATE(_PARTITIONTIME) > '2024-01-01' GROUP BY 1, 2""",
    """WITH near AS (SELECT a.city, ARRAY_AGG(STRUCT(b.city AS c) ORDER BY b.people LIMIT 1) AS o
        FROM `p-x.ga.Places` a JOIN `p-x.ga.Places` b ON ST_DWITHIN(a.spot, b.spot, 500)
        WHERE a.people > 10 GROUP BY a.city)
    SELECT * EXCEPT (o) FROM near QUALIFY ROW_NUMBER() OVER (ORDER BY near.city) <= 3""",
    """SELECT FORMAT_TIMESTAMP('%Y%m', x.at_), SAFE_DIVIDE(SUM(i.value.n), COUNT(*))
    FROM `p-x.ga.events_20240101` x, x.params i WHERE REGEXP_CONTAINS(x.name, r'^a\\d')
        AND i.key = 'k'
    GROUP BY 1""",
)


@pytest.mark.parametrize(
    ("gold", "output", "wanted"),
    [
        ('SELECT "note" FROM shop.raw.orders', 'SELECT o."note" FROM "RAW".Orders o', "pass"),
        ("SELECT id FROM raw.orders",
         "SELECT shop.raw.orders.id FROM shop.raw.orders WHERE id > 0", "fail"),
        ("SELECT id FROM raw.orders", "SELECT id FROM mart.orders", "fail"),
        ("SELECT id FROM raw.orders", "SELECT id FROM other.raw.orders", "inconclusive"),
        ("SELECT id FROM raw.orders", 'SELECT id FROM raw."orders"', "fail"),
        ('SELECT "note" FROM raw.orders', "SELECT note FROM raw.orders", "fail"),
        ("SELECT id FROM raw.orders", "SELECT id FROM orders", "inconclusive"),
        ("SELECT id FROM raw.orders", "SELECT id FROM raw.orders WHERE g IS NULL", "inconclusive"),
        ("SELECT n FROM mart.odd", "SELECT m FROM mart.odd", "inconclusive"),
        ("SELECT n FROM mart.odd", "SELECT x.n FROM mart.odd AS x", "inconclusive"),
        ("SELECT o.n FROM mart.odd o", "SELECT x.n FROM mart.odd AS x", "pass"),
    ],
)  # fmt: skip
def test_names_follow_the_dialect(court, tmp_path_factory, gold, output, wanted):
    path = tmp_path_factory.getbasetemp() / "snowflake.sql"
    target = script_file(path, SNOWFLAKE, "snowflake", role="schema")
    judge = "sql-prove" if wanted == "pass" else "sql-strict"
    assert court(judge, gold, output, target).verdict == wanted


def test_a_proof_names_only_the_unenforced_keys_that_it_needs(court, tmp_path):
    target = script_file(tmp_path / "s.sql", SNOWFLAKE, "snowflake", role="schema")
    joined = 'SELECT o.id FROM mart.orders o JOIN mart."Clients" k ON k.id = o.c'
    outcome = court("sql", joined, "SELECT id FROM mart.orders", target)
    assert said(outcome) == "pass assumed-key"
    assert outcome.explanation.endswith(
        "It rests on the foreign key from SHOP.MART.ORDERS (C) to Clients and the key "
        "Clients (ID), which nothing enforces or has checked."
    )
    counts = "SELECT count(*) FROM mart.orders", "SELECT count(id) FROM mart.orders"
    assert said(court("sql", *counts, target)) == "pass"


@pytest.mark.parametrize(
    ("dialect", "rows", "assumed"),
    [
        ("postgres", "", False),
        ("sqlite", "", True),
        ("redshift", "", True),
        ("redshift", "1", False),
    ],
)
def test_a_key_is_assumed_unless_it_is_enforced_or_checked(dialect, rows, assumed):
    ddl = (
        "CREATE TABLE p (id INTEGER PRIMARY KEY); CREATE TABLE c (p INTEGER NOT NULL REFERENCES p);"
    )
    ddl += rows and "INSERT INTO p VALUES (1); INSERT INTO c VALUES (1)"
    pair = "SELECT c.p FROM c JOIN p ON p.id = c.p", "SELECT c.p FROM c"
    proof = prove(*pair, schema_from_ddl(ddl, dialect), dialect)
    assert (proof.proven, bool(proof.assumed)) == (True, assumed)


@pytest.mark.parametrize("gold", BIGQUERY_GOLDS)
def test_a_bigquery_gold_passes_when_renamed_and_not_when_changed(tmp_path, gold):
    target = script_file(tmp_path / "s.sql", BIGQUERY, "bigquery", role="schema")
    with closing(open_database(target)) as database:
        assert schemas.verdict(gold, gold, Session(database), target) == "pass"
        copies = schemas.renamed_in_place, schemas.with_a_changed_literal, schemas.without_a_filter
        proofs = (prove(gold, c(gold, "bigquery"), database.schema, "bigquery") for c in copies)
        assert [proof.proven for proof in proofs] == [True, False, False]


@pytest.mark.parametrize(
    ("gold", "output", "proven"),
    [
        ("WITH a AS (SELECT f(c) AS x FROM t) SELECT x FROM a",
         "WITH b AS (SELECT f(c) AS y FROM t) SELECT y FROM b", True),
        ("SELECT f(a.c) FROM t a, t b WHERE b.d", "SELECT f(b.c) FROM t b, t a WHERE a.d", True),
        ("SELECT f(a.c) FROM t a, t b WHERE b.d", "SELECT f(a.c) FROM t b, t a WHERE a.d", False),
        ("SELECT f(c) AS x FROM t WHERE d > 0 ORDER BY x",
         "SELECT f(c) AS d FROM t WHERE d > 0 ORDER BY d", False),
        ("SELECT c FROM (SELECT f(d) AS c, c AS d FROM t) s",
         "SELECT c FROM (SELECT f(d) AS d, c AS c FROM t) s", False),
        ("WITH u AS (SELECT f(1) AS c) SELECT c FROM t",
         "WITH t AS (SELECT f(1) AS c) SELECT c FROM t", False),
        ("SELECT 1 FROM t a WHERE EXISTS (SELECT f(1) FROM t b WHERE a.d)",
         "SELECT 1 FROM t a WHERE EXISTS (SELECT f(1) FROM t a WHERE a.d)", False),
        ("SELECT 1 FROM t NATURAL JOIN (SELECT f(1) AS c) s",
         "SELECT 1 FROM t NATURAL JOIN (SELECT f(1) AS x) s", False),
        ("SELECT to_json(s) FROM (SELECT c AS x FROM t) s",
         "SELECT to_json(s) FROM (SELECT c AS y FROM t) s", False),
        ("SELECT f(c) AS x, f(d) AS y FROM t", "SELECT f(c) AS y, f(d) AS x FROM t", False),
        ("SELECT f(substr(c, '2')) FROM t a", "SELECT f(substring(c, '2')) FROM t b", False),
        ("SELECT f(c) FROM t a", "SELECT f(c) FROM t AS window", False),
    ],
)  # fmt: skip
def test_only_a_consistent_renaming_is_a_proof(gold, output, proven):
    schema = schema_from_ddl("CREATE TABLE t (c text, d int)", "postgres")
    assert prove(gold, output, schema, "postgres").proven == proven


def test_some_of_the_snowflake_golds_and_their_copies(shared_data):
    for gold, target in list(schemas.snowflake_golds(shared_data))[5::25]:
        with closing(open_database(target)) as database:
            for name, change in schemas.COPIES.items():
                if (output := change(gold, "snowflake")) and name != "renamed and rewritten":
                    proof = prove(gold, output, database.schema, "snowflake")
                    assert name == "itself" or proof.proven == (name == "renamed in place")


@pytest.mark.parametrize(
    ("dialect", "ddl", "gold", "output"),
    [
        (
            "duckdb",
            "CREATE TABLE t (a INT, b INT); CREATE VIEW v AS FROM t; ALTER TABLE t RENAME a TO z;"
            "ALTER TABLE t RENAME b TO a; ALTER TABLE t RENAME z TO b",
            "SELECT a FROM v",
            "SELECT b FROM t",
        ),
        (
            "postgres",
            "CREATE TABLE t (a text COLLATE ci, b text); CREATE TABLE u AS SELECT a::text,b FROM t",
            "SELECT a FROM u WHERE a = b",
            "SELECT b FROM u WHERE a = b",
        ),
        (
            "snowflake",
            "CREATE TABLE t (a TEXT, b TEXT) DEFAULT_DDL_COLLATION = 'en-ci'",
            "SELECT a FROM t WHERE a = b",
            "SELECT b FROM t WHERE a = b",
        ),
        (
            "snowflake",
            "CREATE TABLE t (a INT)",
            "SELECT a FROM now.t EXCEPT SELECT a FROM old.t",
            "SELECT a FROM old.t EXCEPT SELECT a FROM now.t",
        ),
    ],
)
def test_what_a_declaration_does_not_settle_is_not_proven(dialect, ddl, gold, output):
    assert not prove(gold, output, schema_from_ddl(ddl, dialect), dialect).proven


def test_a_servers_view_is_its_definition_unless_it_is_stored_or_passes_row_security():
    ddl = """
        CREATE TABLE t (n int); CREATE TABLE r (n int); ALTER TABLE r ENABLE ROW LEVEL SECURITY;
        CREATE VIEW v AS TABLE t; CREATE MATERIALIZED VIEW m AS TABLE t;
        CREATE VIEW inner_r AS TABLE r; CREATE VIEW outer_r AS TABLE inner_r;
    """
    with postgres_database(ddl) as server, closing(open_database(server.target)) as database:
        proven = [
            prove(
                f"SELECT n FROM {table}", f"SELECT n FROM {view}", database.schema, "postgres"
            ).proven
            for table, view in (("t", "v"), ("t", "m"), ("r", "outer_r"))
        ]
    assert proven == [True, False, False]


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb", "postgres", "mysql"])
def test_no_engine_refutes_a_proof_on_generated_ddl(dialect):
    found = list(trials(dialect, range(3)))
    assert sum(proven for proven, _ in found)
    assert not [each for _, false in found for each in false]
