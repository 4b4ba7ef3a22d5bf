"""Beyond SQLite: the suite's own engine has the last word, and the SQL rebuilds the rows there."""

import duckdb
import pytest
import sqlglot

TYPED = """
CREATE TYPE mood AS ENUM ('sad', 'glad');
CREATE SCHEMA crm;
CREATE TABLE crm.people (
    id UUID PRIMARY KEY,
    mood mood NOT NULL,
    level UTINYINT NOT NULL,
    fee DECIMAL(4, 2) CHECK (fee > 0),
    code VARCHAR NOT NULL CHECK (regexp_matches(code, '^[A-Z]{2}(-|/)[0-9]+$')),
    active BOOLEAN NOT NULL,
    seen TIMESTAMP,
    wakes TIME,
    tags VARCHAR[] NOT NULL,
    address STRUCT(street VARCHAR)
);
CREATE TABLE crm.calls (person UUID NOT NULL REFERENCES crm.people (id), day DATE NOT NULL);
"""


def assert_replays_on_duckdb(script, gold, output):
    with duckdb.connect() as db:
        db.execute(script)
        assert sorted(map(repr, db.execute(gold).fetchall())) != sorted(
            map(repr, db.execute(output).fetchall())
        )


@pytest.mark.parametrize(
    ("query", "right", "wrong"),
    [
        ("SELECT * FROM crm.people WHERE mood = '{}'", "sad", "glad"),
        ("SELECT id FROM crm.people WHERE fee {} 99.99", ">", ">="),
        ("SELECT id FROM crm.people WHERE {} active", "", "NOT"),
        ("SELECT id FROM crm.people WHERE wakes {} '06:30:00'", "<", "<="),
        ("SELECT id FROM crm.people WHERE {} <= '2021-05-31'", "seen", "seen::DATE"),
        ("SELECT person FROM crm.calls WHERE extract(year FROM day) {} 1999", ">", ">="),
        ("SELECT level {} 2 FROM crm.people", "/", "//"),
        ("SELECT string_agg(code, ',' ORDER BY level {}) FROM crm.people", "ASC", "DESC"),
    ],
)
def test_duckdb_types(searcher, query, right, wrong):
    gold, output = query.format(right), query.format(wrong)
    finding = searcher(TYPED, "duckdb")(gold, output)
    assert finding.match == "rows"
    assert_replays_on_duckdb(finding.evidence["sql"], gold, output)


@pytest.mark.parametrize("condition", ["level >= 0", "level < 256", "coalesce(fee, 1) < 100"])
def test_values_stay_within_their_types(searcher, condition):
    every = "SELECT id FROM crm.people"
    assert (
        searcher(TYPED, "duckdb")(every, f"{every} WHERE {condition}", thorough=False).match is None
    )


def test_a_difference_that_only_sqlite_sees_is_dropped(searcher):
    gold = "SELECT id FROM shops WHERE opened + 1 > DATE '2020-03-15'"
    output = "SELECT id FROM shops WHERE opened >= DATE '2020-03-15'"
    assert searcher(dialect="duckdb")(gold, output, thorough=False).match is None


@pytest.mark.parametrize("dialect", ["postgres", "mysql", "snowflake", "bigquery", "tsql"])
def test_transpiled_dialects(searcher, dialect):
    query = "SELECT name FROM shops WHERE city = 'O''Hare' ORDER BY opened {} LIMIT 1"
    gold, output = (query.format(direction) for direction in ("ASC", "DESC"))
    spelled = [sqlglot.transpile(sql, "duckdb", dialect)[0] for sql in (gold, output)]
    finding = searcher(dialect=dialect)(*spelled)
    assert finding.match == "rows"
    script = ";".join(sqlglot.transpile(finding.evidence["sql"], dialect, "duckdb")).replace(
        "(MAX)", ""
    )
    assert_replays_on_duckdb(script, gold, output)


@pytest.mark.parametrize("test", ["upper(item) LIKE 'A%'", "item LIKE 'a%'", "left(item, 1) = 'A'"])
def test_case_is_no_difference_where_the_dialect_ignores_it(searcher, test):
    gold, output = (f"SELECT id FROM sales WHERE {each}" for each in ("item LIKE 'A%'", test))
    assert searcher(dialect="mysql")(gold, output, thorough=False).match is None
