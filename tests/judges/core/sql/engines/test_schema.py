"""What the prover and the search are told of a database."""

from dataclasses import replace

import pytest

from judges.core.attempt import SqlTarget
from judges.core.sql.engines.database import open_database
from judges.core.sql.schema import ForeignKey, Kind
from tests.support.schemas import schema_from_ddl
from tests.support.sql import postgres_database, script_file, sqlite_file

SHOP = """
    CREATE TABLE customer (
        id INTEGER PRIMARY KEY, email VARCHAR(40) NOT NULL UNIQUE, code INTEGER, age INTEGER,
        CHECK (age >= 18)
    );
    CREATE UNIQUE INDEX by_code ON customer (code);
    CREATE TABLE sale (
        customer INTEGER REFERENCES customer (id), line INTEGER, price DECIMAL(6, 2),
        PRIMARY KEY (customer, line)
    );
    CREATE VIEW adult AS SELECT id FROM customer;
"""


def tables(schema):
    return {table.name: table for table in schema.tables}


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb", "mysql", "server"])
def test_every_engine_reports_the_same_constraints(dialect):
    if dialect == "server":
        with postgres_database(SHOP) as server:
            database = open_database(server.target)
            found = tables(database.schema)
            database.close()
    else:
        found = tables(schema_from_ddl(SHOP, dialect))
    customer, sale = found["customer"], found["sale"]
    assert customer.keys[0] == ("id",)
    assert set(customer.keys) == {("id",), ("email",), ("code",)}
    assert [column.not_null for column in customer.columns] == [True, True, False, False]
    assert [check.strip("()") for check in customer.checks] == ["age >= 18"]
    assert sale.keys == (("customer", "line"),)
    assert sale.foreign_keys == (ForeignKey(("customer",), "customer", ("id",)),)
    assert [column.kind for column in sale.columns] == [Kind.INTEGER, Kind.INTEGER, Kind.DECIMAL]
    assert found["adult"].view.strip().startswith("SELECT")


def test_constraints_that_the_rows_break_are_dropped(tmp_path):
    script = """
        CREATE TABLE P (id INTEGER PRIMARY KEY);
        CREATE TABLE c (
            code TEXT PRIMARY KEY, good REFERENCES p, bad REFERENCES p (ID), lost REFERENCES q (id),
            n INT CHECK (n > 0) CHECK (n < 9)
        );
        CREATE UNIQUE INDEX partly ON c (n) WHERE n > 5;
        PRAGMA ignore_check_constraints = ON;
        INSERT INTO p VALUES (1);
        INSERT INTO c VALUES (NULL, 1, 2, 1, -1), ('x', NULL, 1, 1, 3);
    """
    table = tables(open_database(sqlite_file(tmp_path / "t.db", script)).schema)["c"]
    assert table.foreign_keys == (ForeignKey(("good",), "P", ("id",)),)
    assert table.checks == ("n < 9",)
    assert table.keys == (("code",),)
    assert not table.columns[0].not_null


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb"])
def test_collations_and_generated_columns_are_seen(dialect):
    ddl = 'CREATE TABLE t ("a, b" TEXT COLLATE nocase, n INT, twice INT AS (n * 2))'
    [table] = schema_from_ddl(ddl, dialect).tables
    assert [column.collation for column in table.columns] == ["nocase", "", ""]
    assert '"twice" = ' in table.checks[0]


def test_a_schema_file_adds_the_constraints_that_a_folder_bears_out(tmp_path):
    folder = tmp_path / "rows"
    folder.mkdir()
    (folder / "t.csv").write_text("id,n\n1,5\n2,5\n3,\n")
    ddl = "CREATE TABLE t (id INT PRIMARY KEY, n INT NOT NULL UNIQUE)"
    target = replace(script_file(tmp_path / "s.sql", ddl, role="schema"), database=str(folder))
    [table] = open_database(target).schema.tables
    assert table.keys == (("id",),)
    assert [column.not_null for column in table.columns] == [True, False]


def test_foreign_keys_that_duckdb_refuses_are_still_read():
    ddl = """
        CREATE TABLE c (p INT REFERENCES p (id) ON DELETE CASCADE);
        CREATE TABLE p (id INT PRIMARY KEY);
    """
    assert tables(schema_from_ddl(ddl, "duckdb"))["c"].foreign_keys[0].table == "p"


def test_what_the_rows_show_reaches_past_the_sample(tmp_path):
    script = "CREATE TABLE t AS SELECT i, nullif(i, 900) AS a, i % 700 AS b FROM range(999) r(i)"
    database = open_database(script_file(tmp_path / "t.sql", script))
    seen = [(c.seen_not_null, c.seen_unique) for c in database.observed.tables[0].columns]
    assert seen == [(True, True), (False, True), (True, False)]
    assert database.observed.tables[0].columns[0].seen_values[:2] == (0, 1)
    assert not open_database(SqlTarget(schema=str(tmp_path / "t.sql"))).has_rows
