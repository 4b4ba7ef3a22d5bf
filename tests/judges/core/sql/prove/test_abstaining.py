"""Pairs that look alike, and what the prover must make of them."""

# ruff: noqa: E501

import pytest

from judges.core.sql.prove import prove
from judges.core.sql.prove.reading import vocabulary
from tests.support.schemas import schema_from_ddl

# Dialect, gold, output. Each output differs from its gold on some database, or does not run.
DIFFERENT = """
sqlite | SELECT a FROM p ORDER BY a | SELECT a FROM p
sqlite | SELECT a FROM p ORDER BY a | SELECT a FROM p ORDER BY a NULLS LAST
sqlite | SELECT a FROM p ORDER BY a LIMIT 2 | SELECT * FROM (SELECT a FROM p ORDER BY a LIMIT 2)
sqlite | SELECT a FROM p ORDER BY a LIMIT 1, 2 | SELECT a FROM p ORDER BY a LIMIT 1 OFFSET 2
sqlite | SELECT * FROM (SELECT a FROM p ORDER BY a) LIMIT 1 | SELECT * FROM (SELECT a FROM p ORDER BY a DESC) LIMIT 1
sqlite | SELECT (SELECT a FROM p ORDER BY a) | SELECT (SELECT a FROM p ORDER BY a DESC)
sqlite | SELECT id FROM p WHERE a = (SELECT a FROM c) | SELECT id FROM p WHERE a IN (SELECT a FROM c)
sqlite | SELECT s FROM (SELECT s, max(a) FROM p) | SELECT s FROM (SELECT s, min(a) FROM p)
sqlite | SELECT s FROM p GROUP BY b ORDER BY max(a) | SELECT s FROM p GROUP BY b ORDER BY max(a), min(id)
sqlite | SELECT s FROM p GROUP BY b | SELECT s FROM p GROUP BY b ORDER BY max(a)
sqlite | SELECT a, count(*) FROM p WHERE a = 1 | SELECT 1, count(*) FROM p WHERE a = 1
sqlite | SELECT a FROM p GROUP BY a, b | SELECT DISTINCT a FROM p
sqlite | SELECT count(*) FROM p | SELECT count(*) FROM p GROUP BY NULL
sqlite | SELECT group_concat(s) FROM (SELECT s FROM p ORDER BY s) | SELECT group_concat(s) FROM p
sqlite | SELECT group_concat(p.s) FROM p, c | SELECT group_concat(p.s) FROM c, p
sqlite | SELECT b AS a FROM p ORDER BY a | SELECT b FROM p ORDER BY a
sqlite | SELECT b AS a FROM p WHERE a > 1 | SELECT b FROM p WHERE b > 1
sqlite | SELECT b AS a FROM p ORDER BY a + 0 | SELECT b FROM p ORDER BY b + 0
sqlite | SELECT b AS a FROM p ORDER BY a COLLATE NOCASE | SELECT b FROM p ORDER BY a COLLATE NOCASE
sqlite | SELECT a, b FROM p ORDER BY 1 | SELECT b, a FROM p ORDER BY 1
sqlite | SELECT a FROM p ORDER BY (1) | SELECT a FROM p
sqlite | SELECT id FROM p WHERE id IN (SELECT b FROM c) | SELECT id FROM p WHERE id IN (SELECT b FROM p)
sqlite | SELECT id FROM p WHERE s = "x" | SELECT id FROM p WHERE s = "X"
sqlite | SELECT id FROM p WHERE s = "x" | SELECT id FROM p WHERE s = [x]
sqlite | SELECT "rowid" FROM u | SELECT 'rowid' FROM u
sqlite | SELECT "count(*)" FROM (SELECT count(*) FROM p) | SELECT 'count(*)' FROM (SELECT count(*) FROM p)
sqlite | SELECT a / 2 FROM p | SELECT a / 2.0 FROM p
sqlite | SELECT (a + b) + id FROM p | SELECT a + (b + id) FROM p
sqlite | SELECT a + b % 2 FROM p | SELECT (a + b) % 2 FROM p
sqlite | SELECT a % 2 FROM p | SELECT mod(a, 2) FROM p
sqlite | SELECT log(a) FROM p | SELECT ln(a) FROM p
sqlite | SELECT id FROM p WHERE s = 1 | SELECT id FROM p WHERE s = 1.0
sqlite | SELECT id FROM p WHERE s = 1 | SELECT id FROM p WHERE +s = 1
sqlite | SELECT id FROM p WHERE s > 2 AND s > 10 | SELECT id FROM p WHERE s > 10
sqlite | SELECT id FROM p WHERE '1' IN (a, b) | SELECT id FROM p WHERE '1' = a OR '1' = b
sqlite | SELECT id FROM p GROUP BY id HAVING max(a) = '1' | SELECT id FROM p WHERE a = '1'
sqlite | SELECT sum(s) FROM p GROUP BY id | SELECT s FROM p
sqlite | SELECT id FROM p WHERE a = TRUE | SELECT id FROM p WHERE a IS NOT DISTINCT FROM TRUE
sqlite | SELECT CAST(s AS TEXT) FROM p | SELECT CAST(s AS STRING) FROM p
sqlite | SELECT CAST(a AS INTEGER) FROM p | SELECT a FROM p
sqlite | SELECT CAST(s AS NUMERIC) FROM p | SELECT CAST(s AS REAL) FROM p
sqlite | SELECT length(s) FROM p | SELECT len(s) FROM p
sqlite | SELECT CAST(a AS TEXT) FROM p | SELECT a::TEXT FROM p
sqlite | SELECT a FROM p | SELECT a, FROM p
sqlite | SELECT a FROM p | SELECT a FROM p ORDER BY missing
sqlite | SELECT a FROM p | WITH unused AS (SELECT 1) SELECT a FROM p WHERE nonsense(a) OR TRUE
sqlite | SELECT a FROM p | SELECT a FROM p; SELECT 1
sqlite | SELECT a FROM p | WITH p AS (SELECT a FROM p) SELECT a FROM p
sqlite | SELECT * FROM p WHERE 0 | SELECT a FROM p WHERE 0
sqlite | SELECT * FROM p JOIN u USING (id) | SELECT * FROM p JOIN u ON p.id = u.id
sqlite | SELECT b FROM p NATURAL JOIN u | SELECT b FROM p JOIN u USING (id)
sqlite | SELECT a FROM p UNION SELECT a FROM c INTERSECT SELECT a FROM u | SELECT a FROM c INTERSECT SELECT a FROM u UNION SELECT a FROM p
sqlite | SELECT rank() OVER (ORDER BY a) FROM p | SELECT dense_rank() OVER (ORDER BY a) FROM p
sqlite | SELECT sum(a) OVER (ORDER BY b) FROM p | SELECT sum(a) OVER (ORDER BY b ROWS UNBOUNDED PRECEDING) FROM p
sqlite | SELECT DISTINCT count(*) OVER () FROM p | SELECT count(*) OVER () FROM p GROUP BY b
postgres | SELECT a FROM p | SELECT "A" FROM p
postgres | SELECT a FROM p | SELECT a FROM p ORDER BY sum(s)
postgres | SELECT a FROM p | SELECT a FROM p ORDER BY 1 / 0
postgres | SELECT a FROM p | SELECT a FROM p WHERE s = 1 OR TRUE
postgres | SELECT a FROM p | SELECT a, FROM p
postgres | SELECT a FROM p WHERE b = 1 | SELECT a FROM p WHERE b == 1
postgres | SELECT a FROM p WHERE b = 1 LIMIT 1 | SELECT a FROM p LIMIT 1 WHERE b = 1
postgres | SELECT p.a FROM p, c | SELECT p.a FROM p JOIN c
postgres | SELECT 1 FROM p, c, u WHERE u.a = p.a | SELECT 1 FROM p, c JOIN u ON u.a = p.a
postgres | SELECT 1 FROM p, c RIGHT JOIN u ON u.a = c.a | SELECT 1 FROM p CROSS JOIN c RIGHT JOIN u ON u.a = c.a
postgres | SELECT a FROM p GROUP BY a HAVING count(*) > 1 | SELECT a AS n FROM p GROUP BY a HAVING count(*) > 1 AND (n = n OR TRUE)
postgres | SELECT a::text FROM p ORDER BY a | SELECT a::text AS t FROM p ORDER BY a
postgres | SELECT a FROM p ORDER BY 1 | SELECT a FROM p ORDER BY +1
postgres | SELECT a FROM p ORDER BY a | SELECT a FROM p ORDER BY a NULLS FIRST
postgres | SELECT a FROM p ORDER BY a LIMIT 1 | SELECT a FROM p ORDER BY a FETCH FIRST 1 ROWS WITH TIES
postgres | SELECT a, b FROM p | SELECT DISTINCT ON (a) a, b FROM p
postgres | SELECT sum(a) / 2 FROM p | SELECT sum(a::bigint) / 2 FROM p
postgres | SELECT CASE WHEN TRUE THEN a ELSE 0.5 END / 2 FROM p | SELECT a / 2 FROM p
postgres | SELECT x / 2 FROM (SELECT a AS x FROM p UNION ALL SELECT 0.5) t | SELECT a / 2 FROM p UNION ALL SELECT 0.5 / 2
postgres | SELECT id FROM p WHERE s LIKE 'a%' | SELECT id FROM p WHERE s LIKE 'A%'
postgres | SELECT to_char(s::date, 'YYYY') FROM p | SELECT to_char(s::date, '%Y') FROM p
postgres | SELECT to_char(s::date, 'Mon') FROM p | SELECT to_char(s::date, 'MON') FROM p
postgres | SELECT date_trunc('day', s::timestamptz) FROM p | SELECT date_trunc('day', s::timestamptz, 'Japan') FROM p
postgres | SELECT a FROM p GROUP BY a | SELECT a FROM p GROUP BY ROLLUP (a)
postgres | SELECT (SELECT max(p.a) FROM u LIMIT 1) FROM p | SELECT (SELECT max(p.a) FROM u) FROM p
postgres | SELECT a FROM p | SELECT a FROM p TABLESAMPLE SYSTEM (50)
postgres | SELECT a FROM p | SELECT a FROM other.p
postgres | SELECT like('a%', s) FROM p | SELECT s LIKE 'a%' FROM p
duckdb | SELECT a FROM p UNION SELECT a FROM c INTERSECT SELECT a FROM u | (SELECT a FROM p UNION SELECT a FROM c) INTERSECT SELECT a FROM u
duckdb | SELECT a / 2 FROM p | SELECT a // 2 FROM p
duckdb | SELECT s ->> '$.a.b' FROM p | SELECT s ->> 'a.b' FROM p
duckdb | SELECT CAST(s AS INT) FROM p | SELECT TRY_CAST(s AS INT) FROM p
duckdb | SELECT CAST(a AS TINYINT) FROM p | SELECT a FROM p
duckdb | SELECT * FROM p | SELECT * EXCLUDE (a) FROM p
duckdb | SELECT a FROM p | SELECT a FROM p USING SAMPLE 1
duckdb | SELECT a FROM p LIMIT 10 | SELECT a FROM p LIMIT 10%
duckdb | SELECT a, b FROM p UNION SELECT b, a FROM p | SELECT a, b FROM p UNION BY NAME SELECT b, a FROM p
duckdb | SELECT p.a FROM p JOIN c ON c.a = p.a | SELECT p.a FROM p SEMI JOIN c ON c.a = p.a
mysql | SELECT s FROM p WHERE s = 'a' | SELECT 'a' FROM p WHERE s = 'a'
mysql | SELECT id FROM p WHERE s = 'a' AND s = 'A' | SELECT id FROM p WHERE FALSE
mysql | SELECT a NOTNULL FROM p | SELECT NOT a IS NULL FROM p
mysql | SELECT a ISNULL FROM p | SELECT a IS NULL FROM p
snowflake | SELECT a NOTNULL FROM p | SELECT a IS NOT NULL FROM p
mysql | SELECT a FROM p | SELECT a FROM p /*! WHERE a > 1 */
mysql | SELECT a FROM p UNION SELECT a FROM c INTERSECT SELECT a FROM u | (SELECT a FROM p UNION SELECT a FROM c) INTERSECT SELECT a FROM u
snowflake | SELECT a FROM p | SELECT "a" FROM p
bigquery | SELECT id FROM p WHERE NOT a / b < 1 | SELECT id FROM p WHERE a / b >= 1
clickhouse | SELECT b AS a FROM p WHERE a > 1 | SELECT b FROM p WHERE a > 1
oracle | SELECT id FROM p | SELECT id FROM p WHERE '' IS NOT NULL
"""

SAME = """
sqlite | SELECT a AS 'total' FROM 'p' | SELECT a FROM p;
sqlite | SELECT p.s FROM p JOIN c JOIN u ON u.a = c.a AND c.id = p.a | SELECT p.s FROM u, c, p WHERE p.a = c.id AND c.a = u.a
sqlite | SELECT b FROM p JOIN u USING (id) | SELECT b FROM p JOIN u ON u.id = p.id
sqlite | SELECT count(*) AS n FROM p GROUP BY a HAVING n > 1 ORDER BY n | SELECT count(*) FROM p GROUP BY a HAVING count(*) > 1 ORDER BY 1
sqlite | SELECT iif(a > 1, substr(s, 2), 'x') FROM p | SELECT CASE WHEN a > 1 THEN SUBSTRING(s, 2) ELSE 'x' END FROM p
sqlite | SELECT strftime('%Y', s), round(a * 1.0 / b, 2) FROM p | SELECT STRFTIME('%Y', t.s), ROUND(CAST(t.a AS REAL) / b, 2) FROM p t
sqlite | SELECT group_concat(s) FROM p WHERE a = 1 AND b = 2 | SELECT GROUP_CONCAT(t.s) FROM p t WHERE b = 2 AND a = 1
sqlite | SELECT s FROM (SELECT s, rank() OVER (PARTITION BY a ORDER BY b) r FROM p) WHERE r = 1 | WITH t AS (SELECT RANK() OVER (PARTITION BY a ORDER BY b ASC) AS k, * FROM p) SELECT s FROM t WHERE 1 = k
sqlite | SELECT a FROM p GROUP BY a HAVING count(*) IN (SELECT a FROM c) | SELECT t.a FROM p t GROUP BY 1 HAVING count(id) IN (SELECT DISTINCT a FROM c)
postgres | SELECT id FROM p WHERE a > 1 | SELECT id FROM p WHERE a >= 2
postgres | SELECT a::float / NULLIF(b, 0) FROM p | SELECT CAST(p.a AS DOUBLE PRECISION) / nullif(p.b, 0) AS ratio FROM p
postgres | SELECT date_trunc('month', s::date + interval '1 day') FROM p | SELECT DATE_TRUNC('MONTH', CAST(s AS DATE) + INTERVAL '1 DAY') FROM p
postgres | SELECT to_char(s::date, 'YYYY-MM'), extract(year FROM s::date) FROM p | SELECT TO_CHAR(t.s::date, 'YYYY-MM'), EXTRACT(YEAR FROM t.s::date) FROM public.p t
postgres | SELECT id FROM p WHERE s ILIKE '%a%' ORDER BY b NULLS LAST | SELECT "id" FROM p WHERE s ILIKE '%A%' ORDER BY b
postgres | SELECT p.s, count(*) FROM p JOIN c ON c.q_id = p.id GROUP BY p.id | SELECT p.s, count(c.id) FROM c JOIN p ON c.q_id = p.id GROUP BY p.s, p.id
postgres | SELECT id FROM p WHERE a <> ALL (SELECT a FROM c) | SELECT id FROM p WHERE a NOT IN (SELECT a FROM c)
postgres | SELECT a FROM p ORDER BY a LIMIT 3 | SELECT a FROM p ORDER BY 1 FETCH FIRST 3 ROWS ONLY
duckdb | SELECT a, sum(b) FROM p GROUP BY a | SELECT a, sum(b) FROM p GROUP BY ALL
duckdb | SELECT s, sum(a) FROM c GROUP BY s | SELECT s, sum(n) FROM (SELECT s, sum(a) AS n FROM c GROUP BY s, q_id) t GROUP BY s
snowflake | SELECT s FROM p QUALIFY rank() OVER (ORDER BY a) = 1 | SELECT "S" FROM (SELECT s, rank() OVER (ORDER BY a) AS r FROM p) t WHERE r = 1
bigquery | SELECT a FROM p UNION DISTINCT SELECT a FROM c | SELECT a FROM c UNION DISTINCT SELECT a FROM p
mysql | SELECT s FROM p WHERE s IN ('a', 'b') | SELECT s FROM p WHERE s = "b" OR s = "a"
databricks | SELECT a FROM p WHERE b BETWEEN 1 AND 2 | SELECT a FROM p WHERE b IN (2, 1)
tsql | SELECT TOP 3 a FROM p ORDER BY a | SELECT TOP 3 T.A AS n FROM P AS T ORDER BY 1
"""

SAME_WITHOUT_A_SCHEMA = """
SELECT a FROM t WHERE b > 1 AND c = 'x' | select T1.A from T as t1 where 'x' = c and 1 < b
SELECT x.a FROM t x JOIN v y ON x.k = y.k WHERE y.b = 1 | SELECT t.a FROM v, t WHERE v.b = 1 AND v.k = t.k
SELECT a FROM t JOIN v ON t.k = v.k | SELECT a FROM v JOIN t ON v.k = t.k
SELECT a FROM t WHERE b < 5 | WITH w AS (SELECT * FROM t WHERE b < 5) SELECT a FROM w
SELECT * FROM t WHERE b BETWEEN 1 AND 5 | SELECT * FROM (SELECT * FROM t WHERE b <= 5) x WHERE b >= 1
SELECT DISTINCT a FROM t | SELECT a FROM t GROUP BY 1
SELECT a FROM t WHERE b IN (1, 2) | SELECT a FROM t WHERE b = 2 OR b = 1
SELECT a, count(*) FROM t GROUP BY a HAVING count(*) > 1 | SELECT * FROM (SELECT a, count(1) AS n FROM t GROUP BY a) x WHERE n > 1
SELECT a FROM t UNION SELECT b FROM v | SELECT b FROM v UNION SELECT a FROM t
SELECT a FROM t WHERE t.k IN (SELECT v.k FROM v) | SELECT a FROM t WHERE EXISTS (SELECT 1 FROM v WHERE v.k = t.k)
SELECT t.a FROM t JOIN v ON t.k = v.k WHERE v.b = 1 | SELECT t.a FROM t LEFT JOIN v ON t.k = v.k WHERE v.b = 1
SELECT sum(a) AS a FROM t WHERE a > 0 ORDER BY a | SELECT sum(a) FROM t WHERE a > 0 ORDER BY 1
"""

DIFFERENT_WITHOUT_A_SCHEMA = """
SELECT t.a FROM t, v | SELECT a FROM t, v
SELECT a FROM t WHERE k IN (SELECT b FROM v) | SELECT a FROM t WHERE k IN (SELECT v.b FROM v)
SELECT a + 1 AS b FROM t GROUP BY b | SELECT a + 1 FROM t GROUP BY a + 1
SELECT t.a FROM t JOIN v ON t.a = v.a | SELECT v.a FROM t JOIN v ON t.a = v.a
SELECT count(*) FROM t | SELECT count(id) FROM t
SELECT a FROM t | SELECT a FROM t ORDER BY missing
SELECT a FROM t WHERE a > 2 AND a > 10 | SELECT a FROM t WHERE a > 10
SELECT * FROM t WHERE FALSE | SELECT * FROM v WHERE FALSE AND EXISTS (SELECT 1 FROM t)
"""

NOT_OF_THE_DATA = """
sqlite | SELECT random()
sqlite | SELECT a FROM p ORDER BY random() LIMIT 1
sqlite | SELECT date('now')
sqlite | SELECT date("now")
sqlite | SELECT julianday() - julianday(s) FROM p
sqlite | SELECT strftime('%Y')
sqlite | SELECT CURRENT_TIMESTAMP
sqlite | SELECT last_insert_rowid()
postgres | SELECT now()
postgres | SELECT age(s::date) FROM p
postgres | SELECT id FROM p WHERE s::date > 'yesterday'
postgres | SELECT user
postgres | SELECT nextval('ids')
postgres | SELECT my_function(a) FROM p
postgres | SELECT mine.abs(a) FROM p
duckdb | SELECT uuid()
mysql | SELECT unix_timestamp()
mysql | SELECT @counter
oracle | SELECT sysdate FROM p
"""


def cases(text):
    return [line.split(" | ") for line in text.strip().splitlines()]


@pytest.mark.parametrize(("dialect", "gold", "output"), cases(DIFFERENT))
def test_different_queries_are_not_proven(dialect, gold, output, schema):
    assert not prove(gold, output, schema(dialect), dialect).proven
    assert not prove(gold, output, None, dialect).proven


@pytest.mark.parametrize(("dialect", "gold", "output"), cases(SAME))
def test_each_dialect_has_proofs(dialect, gold, output, schema):
    proof = prove(gold, output, schema(dialect), dialect)
    assert proof.proven, proof.reason


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb", "postgres"])
@pytest.mark.parametrize(("gold", "output"), cases(SAME_WITHOUT_A_SCHEMA))
def test_proofs_without_a_schema(gold, output, dialect):
    proof = prove(gold, output, None, dialect)
    assert proof.proven, proof.reason


@pytest.mark.parametrize(("gold", "output"), cases(DIFFERENT_WITHOUT_A_SCHEMA))
def test_nothing_is_assumed_of_unknown_tables(gold, output):
    assert not prove(gold, output, None, "sqlite").proven


@pytest.mark.parametrize(("dialect", "sql"), cases(NOT_OF_THE_DATA))
def test_a_result_that_the_data_does_not_fix_is_not_even_equal_to_itself(dialect, sql, schema):
    assert not prove(sql, sql, schema(dialect), dialect).proven
    assert not prove(sql, sql, None, dialect).proven


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("SELECT * FROM gone", "names a table, gone,"),
        ("SELECT nothing FROM p", "nothing"),
        ("SELECT a FROM p, c", "ambiguous"),
        ("SELECT abs(a, b) FROM p", "cannot be read"),
        ("SELECT a FROM p WHERE a > ALL (SELECT a FROM c)", "SQLite refuses"),
        ("DELETE FROM p", "change the database"),
        ("", "cannot be read"),
        ("SELECT '\ud800', '\0'", "No proof"),
    ],
    ids=range(8),
)
def test_the_reason_names_the_cause(sql, cause, schema):
    proof = prove(sql, sql, schema("sqlite"), "sqlite")
    assert not proof.proven
    assert cause in proof.reason


def test_stricter_comparison_settings_are_honoured(schema):
    known = schema("sqlite"), "sqlite"
    gold = "SELECT a, b FROM p"
    assert not prove(gold, "SELECT b, a FROM p", *known, any_column_order=False).proven
    assert not prove(gold, f"{gold} ORDER BY a", *known, ignore_added_order=False).proven
    assert prove(gold, "SELECT p.a, p.b FROM p", *known, any_column_order=False).proven


def test_a_collation_stops_rewriting():
    known = schema_from_ddl("CREATE TABLE t (a TEXT COLLATE NOCASE, b TEXT)", "sqlite"), "sqlite"
    gold = "SELECT a FROM t WHERE a = b"
    assert prove(gold, "SELECT x.a FROM t AS x WHERE x.a = x.b", *known).proven
    assert not prove(gold, "SELECT a FROM t WHERE b = a", *known).proven
    assert not prove(gold, "SELECT b FROM t WHERE a = b", *known).proven
    assert not prove("SELECT 1 FROM t WHERE a < b", "SELECT 1 FROM t WHERE b > a", *known).proven


def test_views_are_read_through():
    ddl = """CREATE TABLE t (a INTEGER);
        CREATE VIEW big (n) AS SELECT a FROM t WHERE a > 9;
        CREATE VIEW lucky AS SELECT a FROM t WHERE random() > 0;"""
    known = schema_from_ddl(ddl, "sqlite"), "sqlite"
    assert prove("SELECT n FROM big", "SELECT a FROM t WHERE a > 9", *known).proven
    assert not prove("SELECT a FROM lucky", "SELECT a FROM lucky", *known).proven


def chain(step, count=40):
    ctes = ", ".join(f"t{i + 1} AS ({step.format(f't{i}')})" for i in range(count))
    return f"WITH t0 AS (SELECT a FROM p), {ctes} SELECT a FROM t{count}"


@pytest.mark.parametrize(
    "sql",
    [
        chain("SELECT a + a AS a FROM {0}"),
        chain("SELECT x.a FROM {0} x, {0} y"),
        "SELECT 1 FROM "
        + ", ".join(f"(SELECT a FROM p UNION ALL SELECT a FROM c) t{i}" for i in range(30)),
        "SELECT " + "(" * 30 + "a" + " BETWEEN 1 AND 2)" * 30 + " FROM p",
    ],
    ids=["terms", "tables", "unions", "between"],
)
def test_work_that_would_double_at_each_step_is_cut_short(sql, schema):
    proof = prove("SELECT a FROM p", sql, schema("sqlite"), "sqlite")
    assert "too large" in proof.reason or "too deeply" in proof.reason


def test_a_long_list_is_still_proven(schema):
    gold, output = (
        f"SELECT id FROM p WHERE a IN ({', '.join(map(str, values))})"
        for values in (range(1000), reversed(range(1000)))
    )
    assert prove(gold, output + " AND 1 = 1", schema("sqlite"), "sqlite").proven


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb", "postgres", "mysql", "snowflake"])
def test_no_aggregate_is_taken_for_a_scalar(dialect):
    """Over no rows an aggregate gives a row, so the query must not be proven empty."""
    for name in vocabulary.AGGREGATES | vocabulary.SEQUENTIAL_AGGREGATES:
        for args in ("a", "a, b"):
            if (name, args, dialect) not in (("min", "a, b", "sqlite"), ("max", "a, b", "sqlite")):
                gold = f"SELECT {name}({args}) FROM t WHERE FALSE"
                assert not prove(gold, f"{gold} LIMIT 0", None, dialect).proven, gold


def test_names_and_types_are_read_as_a_schema_file_declares_them():
    known = schema_from_ddl('CREATE TABLE Sales (netSum int, "Tax" int)', "postgres"), "postgres"
    gold = 'SELECT netSum, "Tax" FROM Sales'
    assert prove(gold, 'SELECT "netsum", "Tax" FROM sales', *known).proven
    assert not prove(gold, "SELECT netSum, Tax FROM Sales", *known).proven
    known = schema_from_ddl("CREATE TABLE t (a INT(11), b TINYINT(1))", "mysql"), "mysql"
    assert prove("SELECT b FROM t WHERE a > 1", "SELECT b FROM t WHERE a >= 2", *known).proven
