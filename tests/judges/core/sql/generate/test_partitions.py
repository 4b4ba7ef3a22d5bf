"""No output fails on rows that a partition, a parent table or an inline index would refuse."""

import pytest

from judges.core.sql.schema.migrations import Script
from judges.core.sql.schema.reading.script import read_tables
from tests.support.engines import SERVER_DATABASES
from tests.support.sql import script_file

RANGES = """
    CREATE TABLE t (id int, n int, PRIMARY KEY (id, n)) PARTITION BY RANGE (n);
    CREATE TABLE a PARTITION OF t FOR VALUES FROM (100) TO (200);
    CREATE TABLE b (id int NOT NULL, n int NOT NULL);
    ALTER TABLE ONLY t ATTACH PARTITION b FOR VALUES FROM (200) TO (300);
"""
DAYS = """
    CREATE TABLE t (id int, day date) PARTITION BY RANGE (day);
    CREATE TABLE a PARTITION OF t FOR VALUES FROM ('2024-01-01') TO (MAXVALUE);
"""
LISTS = """
    CREATE TABLE t (id int, s text) PARTITION BY LIST (s);
    CREATE TABLE a PARTITION OF t FOR VALUES IN ('x', 'y');
"""
PAIRS = """
    CREATE TABLE t (id int, n int) PARTITION BY RANGE (n, id);
    CREATE TABLE a PARTITION OF t FOR VALUES FROM (1, MINVALUE) TO (5, 0);
"""
REST = RANGES + "CREATE TABLE c PARTITION OF t DEFAULT;"
HEIRS = """
    CREATE TABLE t (id int, n int CHECK (n > 100), CHECK (n < 200) NO INHERIT);
    CREATE TABLE a (CHECK (n < 300)) INHERITS (t);
"""
MYSQL = "CREATE TABLE t (id int, n int NOT NULL) PARTITION BY "
BELOW = MYSQL + "RANGE (n) (PARTITION a VALUES LESS THAN (9), PARTITION b VALUES LESS THAN (99))"
# Each has a condition that all of a table's rows meet, and one that some do not.
WHOLE_TABLES = [
    ("postgres", RANGES, "t", "n >= 100 AND n < 300", "n < 250"),
    ("postgres", RANGES + "ALTER TABLE t DETACH PARTITION a", "t", "n >= 200", "n < 250"),
    ("postgres", RANGES + "ALTER TABLE t RENAME n TO m", "t", "m >= 100", "m < 250"),
    ("postgres", DAYS, "t", "day >= '2023-01-01'", "day >= '2025-01-01'"),
    ("postgres", DAYS.replace("date", "timestamptz").replace("MAXVALUE", "'2026-01-01'"),
     "t", "day >= '2023-01-01'", "id > 5"),
    ("postgres", LISTS, "t", "s <> 'z'", "s = 'x'"),
    ("postgres", PAIRS, "t", "n <= 5", "n < 3"),
    ("postgres", REST, "t", "n IS NOT NULL", "n < 300"),
    ("postgres", HEIRS, "t", "n > 50 OR n IS NULL", "n < 200"),
    ("postgres", HEIRS, "a", "n > 50 OR n IS NULL", "n < 200"),
    ("mysql", BELOW, "t", "n < 150", "n < 50"),
    ("mysql", BELOW + "; ALTER TABLE t ADD PARTITION (PARTITION c VALUES LESS THAN MAXVALUE)",
     "t", "n IS NOT NULL", "n < 150"),
    ("mysql", MYSQL + "LIST (n) (PARTITION a VALUES IN (1, 2), PARTITION b VALUES IN (7))",
     "t", "n <> 5", "n <> 7"),
]  # fmt: skip
PARTITIONS = [
    ("postgres", RANGES, "a", "n < 200", "n < 150"),
    ("postgres", REST, "c", "n <> 150", "n <> 350"),
]


def assert_only_possible_rows_fail(court, target, table, always, sometimes):
    gold = f"SELECT id FROM {table}"
    assert court("sql", gold, f"{gold} WHERE {always}", target).verdict != "fail"
    assert court("sql", gold, f"{gold} WHERE {sometimes}", target).verdict == "fail"


@pytest.mark.parametrize("case", WHOLE_TABLES + PARTITIONS)
def test_in_a_script(court, tmp_path, case):
    dialect, ddl, *conditions = case
    target = script_file(tmp_path / "s.sql", ddl, dialect, role="schema")
    assert_only_possible_rows_fail(court, target, *conditions)


@pytest.mark.parametrize("case", WHOLE_TABLES)
def test_on_a_server(court, case):
    dialect, ddl, *conditions = case
    with SERVER_DATABASES[dialect](ddl) as server:
        assert_only_possible_rows_fail(court, server.target, *conditions)


def test_ranges_that_meet_are_one_condition():
    [check] = read_tables([Script("", RANGES)], "postgres")[0].checks
    assert "200" not in check


def test_a_partition_has_its_parents_key_and_rows(court, tmp_path):
    target = script_file(tmp_path / "s.sql", RANGES, "postgres", role="schema")
    gold = "SELECT id, n FROM a"
    assert court("sql", gold, "SELECT DISTINCT id, n FROM a", target).verdict == "pass"
    assert court("sql", gold, "SELECT id, n FROM t WHERE n < 200", target).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("index", "verdict"),
    [("UNIQUE NONCLUSTERED (n)", "inconclusive"), ("UNIQUE (n) WHERE n > 0", "inconclusive"),
     ("(n)", "fail")],
)  # fmt: skip
def test_sql_servers_inline_index_may_be_unique(court, tmp_path, index, verdict):
    ddl = f"CREATE TABLE t (n int NOT NULL, INDEX i {index})"
    target = script_file(tmp_path / "s.sql", ddl, "tsql", role="schema")
    counts = (f"SELECT count({each}n) FROM t" for each in ("", "DISTINCT "))
    assert court("sql", *counts, target).verdict == verdict
