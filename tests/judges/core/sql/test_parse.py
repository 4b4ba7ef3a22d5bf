import pytest
from sqlglot import exp
from sqlglot.dialects import DIALECT_MODULE_NAMES

from judges.core.sql.dialects import TRAITS
from judges.core.sql.errors import LimitReached, NotAQuery, Unparsable
from judges.core.sql.syntax.nodes import cte_named
from judges.core.sql.syntax.parse import parse, uses_chance, uses_clock


@pytest.mark.parametrize(
    ("sql", "error"),
    [
        ("SELECT (", Unparsable),
        ("SELECT 'open", Unparsable),
        ("-- nothing", Unparsable),
        ("SELECT 1; SELECT 2", NotAQuery),
        ("WITH d AS (DELETE FROM t RETURNING *) SELECT * FROM d", NotAQuery),
        ("SELECT '" + "x" * 50_000 + "'", LimitReached),
        ("SELECT " + "(" * 65 + "1" + ")" * 65, LimitReached),
        ("SELECT 1" + " OR 1" * 5_000, LimitReached),
    ],
    ids=lambda value: str(value)[:20],
)
def test_refusals(sql, error):
    with pytest.raises(error):
        parse(sql, "duckdb")


def test_a_long_list_and_a_closing_comment_are_fine():
    assert parse(f"SELECT 1 IN ({', '.join(map(str, range(3_000)))}); -- done", "duckdb")


@pytest.mark.parametrize(
    ("dialect", "value", "clock", "chance"),
    [
        ("sqlite", "date('now', '-1 day')", True, False),
        ("sqlite", "strftime('%Y', 'now')", True, False),
        ("sqlite", "strftime('%Y')", True, False),
        ("sqlite", "julianday()", True, False),
        ("sqlite", "date(born), strftime('%Y', born), status = 'now'", False, False),
        ("duckdb", "today()", True, False),
        ("postgres", "age(born)", True, False),
        ("postgres", "age(died, born)", False, False),
        ("postgres", "'today'::date", True, False),
        ("mysql", "curdate()", True, False),
        ("sqlite", "random()", False, True),
        ("duckdb", "uuid()", False, True),
    ],
)
def test_the_clock_and_chance_are_noticed(dialect, value, clock, chance):
    tree = parse(f"SELECT {value} FROM t", dialect)
    assert (uses_clock(tree), uses_chance(tree)) == (clock, chance)


def test_the_table_of_dialects_lists_every_one_of_sqlglots():
    assert set(TRAITS) == set(DIALECT_MODULE_NAMES)


@pytest.mark.parametrize(
    ("dialect", "opening", "sees"),
    [("mysql", "WITH", False), ("postgres", "WITH RECURSIVE", True), ("sqlite", "WITH", True)],
)
def test_whether_a_cte_sees_a_later_one(dialect, opening, sees):
    tree = parse(f"{opening} a AS (SELECT * FROM b), b AS (SELECT 1) SELECT * FROM a", dialect)
    found = {table.name: bool(cte_named(table)) for table in tree.copy().find_all(exp.Table)}
    assert found == {"a": True, "b": sees}
