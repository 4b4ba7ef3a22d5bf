import pytest
from sqlglot.dialects import DIALECT_MODULE_NAMES

from judges.core.sql.answer import extract_sql
from judges.core.sql.dialects import TRAITS
from judges.core.sql.errors import LimitReached, NotAQuery, Unparsable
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


@pytest.mark.parametrize(
    "text",
    [
        " SELECT 1 ;; \n",
        "```sql\nSELECT 1\n```",
        "```SQL\r\nSELECT 1;\r\n```",
        "```\nSELECT 1\n```",
        "```sql SELECT 1```",
        "```SELECT 1```",
        "~~~postgresql\nSELECT 1\n~~~",
        "`SELECT 1`",
        "```sql\nSELECT 1",
        "SELECT 1\n```",
        "SELECT 1\n```\nThat's the query.",
        "With pleasure, here's one:\n```sql\nSELECT 1\n```\nIt gives:\n```\n1\n```",
        "First:\n```sql\nSELECT 2\n```\nBetter:\n```sql\nSELECT 1\n```",
        "With the table's rows: ```sql\nSELECT 1\n```",
        "From the schema:\n```\nSELECT 1",
        '```sql title="answer"\nSELECT 1\n```',
        "```sql\nSELECT 1\n```\nTo speed it up:\n```sql\n-- optional\nCREATE INDEX i ON t (n)\n```",
        "Perhaps ```sql\nSELECT 2\n```\n</think>\nSELECT 1",
        "<think>```sql\nSELECT 2\n```</think>\nSELECT 1",
    ],
)
def test_the_sql_is_taken_out_of_its_wrapping(text):
    assert extract_sql(text) == "SELECT 1"


@pytest.mark.parametrize("sql", ["SELECT '```sql\nx\n```'", "SELECT `a` FROM `t`", "SELECT '```'"])
def test_backticks_inside_sql_stay(sql):
    assert extract_sql(sql) == sql


def test_a_block_may_open_with_a_comment_and_a_closing_write_is_the_answer():
    assert extract_sql("```\nn\n```\n```\n-- one\nSELECT 1\n```") == "-- one\nSELECT 1"
    assert extract_sql("```sql\nSELECT 1\n```\n```sql\nDELETE FROM t\n```") == "DELETE FROM t"


def test_the_table_of_dialects_lists_every_one_of_sqlglots():
    assert set(TRAITS) == set(DIALECT_MODULE_NAMES)
