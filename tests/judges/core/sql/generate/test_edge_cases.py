"""With only a schema: what fails on ordinary data, and what needs more."""

import pytest

from judges.core.sql.compare.settings import Comparison
from judges.core.sql.engines.session import Session
from judges.core.sql.jobs import Execute
from judges.core.sql.limits import DEFAULT_LIMITS
from judges.core.sql.verdicts.generated import on_schema_alone
from tests.support.sql import said

SCHEMA = """
CREATE TABLE regions (id INTEGER PRIMARY KEY, name TEXT);
CREATE TABLE customers (
    id INTEGER PRIMARY KEY, name TEXT, city TEXT, age INTEGER,
    region_id INTEGER REFERENCES regions (id)
);
CREATE TABLE orders (
    id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers (id), customer_city TEXT,
    region_id INTEGER REFERENCES regions (id), status TEXT, status_code INTEGER, total FLOAT8,
    shipped_on DATE
);
CREATE TABLE notes (
    id INTEGER PRIMARY KEY, customer_id INTEGER, body TEXT, fee DECIMAL(8, 2), made TIMESTAMP
);
"""
JOINED = "customers c JOIN orders o ON o.customer_id = c.id"
NAMES = "SELECT name FROM customers"
ORDERS = "SELECT id FROM orders WHERE"

ORDINARY = [
    (f"{NAMES} WHERE age > 30", f"{NAMES} WHERE age > 40"),
    (f"{NAMES} WHERE age > 30", f"{NAMES} WHERE age < 30"),
    (f"{NAMES} WHERE city = 'Oslo'", NAMES),
    (f"{NAMES} WHERE city = 'Oslo'", f"{NAMES} WHERE city = 'oslo'"),
    (f"{NAMES} WHERE city = 'Oslo'", f"{NAMES} WHERE name = 'Oslo'"),
    (f"{NAMES} WHERE city LIKE 'O%'", f"{NAMES} WHERE city LIKE '%O%'"),
    (f"{NAMES} WHERE city IS NULL AND age = 7", f"{NAMES} WHERE city IS NULL AND age = 9"),
    (f"{NAMES} ORDER BY age LIMIT 1", f"{NAMES} ORDER BY age DESC LIMIT 1"),
    (f"{NAMES} ORDER BY age", f"{NAMES} ORDER BY age DESC"),
    (f"{NAMES} WHERE id IN (SELECT customer_id FROM orders)", NAMES),
    (f"{NAMES} WHERE id NOT IN (SELECT customer_id FROM orders)", NAMES),
    (NAMES, "SELECT city FROM customers"),
    ("SELECT count(DISTINCT city) FROM customers", "SELECT count(city) FROM customers"),
    ("SELECT count(*) FROM customers", f"SELECT count(*) FROM {JOINED}"),
    ("SELECT count(*) FROM customers", "SELECT count(*) FROM orders"),
    ("SELECT sum(total) FROM orders", "SELECT avg(total) FROM orders"),
    (
        "SELECT city FROM customers GROUP BY city HAVING count(*) > 1",
        "SELECT city FROM customers GROUP BY city HAVING count(*) >= 1",
    ),
    (
        f"{NAMES} WHERE age > (SELECT min(age) FROM customers)",
        f"{NAMES} WHERE age >= (SELECT min(age) FROM customers)",
    ),
    (
        f"SELECT o.id FROM {JOINED} WHERE c.city = 'Oslo' AND total > 5",
        f"{ORDERS} customer_city = 'Oslo'",
    ),
]
UNUSUAL = [
    (f"{NAMES} WHERE age > 30", f"{NAMES} WHERE age >= 30", "boundary"),
    ("SELECT count(*) FROM customers", "SELECT count(age) FROM customers", "NULL in customers.age"),
    (
        f"{NAMES} WHERE id NOT IN (SELECT customer_id FROM orders)",
        f"{NAMES} c WHERE NOT EXISTS (SELECT 1 FROM orders WHERE customer_id = c.id)",
        "NULL in orders.customer_id",
    ),
    (
        f"SELECT name, count(*) FROM {JOINED} GROUP BY c.id, name",
        f"SELECT name, count(*) FROM {JOINED} GROUP BY name",
        "the same customers.name",
    ),
    (
        "SELECT count(*) FROM notes n JOIN customers c ON c.id = n.customer_id",
        "SELECT count(*) FROM notes",
        "some notes.customer_id is not in customers.id",
    ),
    (
        "SELECT max(id) FROM customers",
        "SELECT id FROM customers ORDER BY id DESC LIMIT 1",
        "a table is empty",
    ),
    (f"{NAMES} WHERE city = 'Oslo'", f"{NAMES} WHERE lower(city) = 'oslo'", "unlikely form"),
    (f"{NAMES} WHERE city = 'Oslo'", f"{NAMES} WHERE city LIKE '%Oslo%'", "unlikely form"),
    ("SELECT sum(total) FROM orders", "SELECT sum(abs(total)) FROM orders", "negative"),
    ("SELECT avg(fee) FROM notes", "SELECT sum(fee) / count(fee) FROM notes", "all whole"),
    ("SELECT avg(status_code) FROM orders", "SELECT 100 * avg(status_code) FROM orders", "0 and 1"),
    (
        "SELECT id FROM notes WHERE made >= '2024-01-01'",
        "SELECT id FROM notes WHERE made >= '2024-01-01 00:00:00'",
        "unlikely form",
    ),
    (
        f"SELECT o.id FROM {JOINED} WHERE c.city = 'Oslo'",
        f"{ORDERS} customer_city = 'Oslo'",
        "customers.city and orders.customer_city hold different things",
    ),
    (f"{ORDERS} status = 'open'", f"{ORDERS} status_code = 1", "hold different things"),
    (
        f"{ORDERS} shipped_on > '2024-01-01' AND status = 'shipped'",
        f"{ORDERS} shipped_on > '2024-01-01'",
        "not always 'shipped'",
    ),
    (
        "SELECT o.id, r.name FROM orders o JOIN regions r ON r.id = o.region_id",
        f"SELECT o.id, r.name FROM {JOINED} JOIN regions r ON r.id = c.region_id",
        "lead to different rows",
    ),
]
LENIENT = [
    (
        f"SELECT c.id, count(o.id) FROM {JOINED.replace('JOIN', 'LEFT JOIN')}"
        " AND status = 'a' GROUP BY 1",
        f"SELECT c.id, count(*) FROM {JOINED} WHERE status = 'a' GROUP BY 1",
        "unmatched-rows",
    ),
    ("SELECT avg(total) FROM orders", "SELECT round(avg(total), 2) FROM orders", "rounding"),
    (
        "SELECT avg(age > 30) FROM customers",
        "SELECT 100 * avg(age > 30) FROM customers",
        "scale",
    ),
    ("SELECT id FROM orders", "SELECT CAST(id AS TEXT) FROM orders", "format"),
    (
        "SELECT name, city FROM customers",
        "SELECT name || ', ' || city FROM customers",
        "joined-columns",
    ),
    (
        f"SELECT c.id, count(o.id) FROM {JOINED} GROUP BY c.id",
        f"SELECT c.id, count(o.id) FROM {JOINED.replace('JOIN', 'LEFT JOIN')} GROUP BY c.id",
        "unmatched-rows",
    ),
    (
        f"SELECT c.id, count(o.id) FROM {JOINED.replace('JOIN', 'LEFT JOIN')} GROUP BY c.id",
        f"SELECT c.id, count(o.id) FROM {JOINED} GROUP BY c.id",
        "unmatched-rows",
    ),
    (
        "SELECT min(age) AS low, max(age) AS high FROM customers",
        "SELECT min(age) AS high, max(age) AS low FROM customers",
        "column-names",
    ),
    (
        "SELECT avg(total) FROM orders",
        "SELECT count(*), round(avg(total), 2) FROM orders",
        "extra-columns rounding",
    ),
]


@pytest.fixture
def judge(searcher):
    def verdict(gold, output, dialect="sqlite", strict=False, schema=SCHEMA):
        session = Session(searcher(schema, dialect).database, DEFAULT_LIMITS, "")
        job = Execute(None, gold, output, DEFAULT_LIMITS, Comparison(), strict=strict)
        return on_schema_alone(job, gold, output, session)

    return verdict


@pytest.mark.parametrize(("gold", "output"), ORDINARY)
def test_what_ordinary_data_shows_fails_on_an_ordinary_example(judge, gold, output):
    outcome = judge(gold, output)
    assert said(outcome) == "fail"
    example = outcome.evidence["counterexample"]
    assert example["expected"]["rows"]
    for name, table in example["tables"].items():
        columns = zip(table["columns"], *table["rows"], strict=True)
        nulls = {column for column, *values in columns if None in values}
        assert table["rows"], name
        assert nulls <= {"region_id", "customer_id"} or "IS NULL" in gold


@pytest.mark.parametrize(("gold", "output", "needs"), UNUSUAL)
def test_what_needs_unusual_data_says_so_and_fails_only_if_strict(judge, gold, output, needs):
    outcome = judge(gold, output)
    assert said(outcome) == "inconclusive edge-case"
    assert needs in outcome.explanation
    assert "counterexample" in outcome.evidence
    assert judge(gold, output, strict=True).verdict == "fail"


@pytest.mark.parametrize(("gold", "output", "flags"), LENIENT)
def test_lenient_differences_are_seen_on_generated_rows(judge, gold, output, flags):
    assert said(judge(gold, output)) == f"inconclusive {flags}"


@pytest.mark.parametrize("dialect", ["duckdb", "postgres"])
def test_the_rule_holds_on_another_engine(judge, dialect):
    assert said(judge(*ORDINARY[0], dialect)) == "fail"
    assert said(judge(*UNUSUAL[1][:2], dialect)) == "inconclusive edge-case"


@pytest.mark.parametrize(
    ("gold", "output", "verdict"),
    [
        ("sum(cents) / 100.0", "sum(cents)", "fail"),
        ("cents", "cents * 0.01", "fail"),
        ("sum(cents) / 100.0 / count(*)", "1.0 * sum(cents) / count(*)", "fail"),
        ("cents * (1 - tax_rate) / 100", "cents * (1 - tax_rate)", "fail"),
        ("off_pct / 100.0", "off_pct", "inconclusive scale"),
        ("avg(tax_rate)", "100 * avg(tax_rate)", "inconclusive scale"),
        ("cents / 100.0 AS share", "cents", "inconclusive scale"),
    ],
)
def test_a_made_up_number_is_a_share_only_if_the_queries_say_so(judge, gold, output, verdict):
    schema = "CREATE TABLE sales (cents INTEGER, off_pct INTEGER, tax_rate REAL);"
    queries = (f"SELECT {shown} FROM sales" for shown in (gold, output))
    assert said(judge(*queries, schema=schema)) == verdict


def test_ties_are_called_the_only_difference_only_where_that_was_seen(judge):
    top = "FROM customers ORDER BY age DESC LIMIT 1"
    oldest = "FROM customers WHERE age = (SELECT max(age) FROM customers)"
    assert said(judge(f"SELECT name {oldest}", f"SELECT name {top}")) == "inconclusive tie"
    wider = judge(f"SELECT city {oldest}", f"SELECT city, age {top}")
    assert said(wider) == "inconclusive extra-columns tie"
    listed = "SELECT group_concat({}) FROM orders HAVING count(DISTINCT id) > 1".format
    unrelated = judge(listed("id"), listed("total"))
    assert (said(unrelated), "differ only" in unrelated.explanation) == ("inconclusive", False)


@pytest.mark.parametrize("dialect", ["sqlite", "postgres", "duckdb"])
def test_rows_that_may_break_a_unique_index_fail_no_output(judge, dialect):
    schema = """
        CREATE TABLE homes (code TEXT NOT NULL, owner INTEGER NOT NULL, main INTEGER NOT NULL);
        CREATE UNIQUE INDEX a ON homes (lower(code));
        CREATE UNIQUE INDEX b ON homes (owner) WHERE main = 1;
    """
    has_partial = dialect != "duckdb"
    schema = schema if has_partial else schema.partition("CREATE UNIQUE INDEX b")[0]
    for column, where, verdict in [
        ("code", "", "inconclusive edge-case"),
        ("owner", "WHERE main = 1", "inconclusive edge-case" if has_partial else "fail"),
        ("owner", "", "fail"),
    ]:
        queries = (f"SELECT count({each}{column}) FROM homes {where}" for each in ("", "DISTINCT "))
        assert said(judge(*queries, dialect, schema=schema)) == verdict


@pytest.mark.parametrize("added", [",", "); ALTER TABLE ONLY stays ADD CONSTRAINT one"])
def test_rows_that_break_an_exclusion_fail_no_output(judge, added):
    schema = (
        f"CREATE TABLE stays (room int NOT NULL, night date NOT NULL{added} "
        "EXCLUDE USING gist (room WITH =, night WITH =)" + ")" * (added == ",")
    )
    counts = [f"SELECT count({each}night) FROM stays" for each in ("", "DISTINCT ")]
    by_room = [f"{query} GROUP BY room" for query in counts]
    assert said(judge(*by_room, "postgres", schema=schema)) == "inconclusive edge-case"
    assert said(judge(*counts, "postgres", schema=schema)) == "fail"


def test_generated_rows_keep_a_domains_checks(judge):
    schema = (
        "CREATE DOMAIN large AS integer CHECK (VALUE > 100); CREATE TABLE t (n large NOT NULL);"
    )
    for bound, verdict in ((50, "inconclusive"), (150, "fail")):
        output = f"SELECT n FROM t WHERE n > {bound}"
        assert said(judge("SELECT n FROM t", output, "postgres", schema=schema)) == verdict
