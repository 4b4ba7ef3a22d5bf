"""Small slips in a query, each of which needs particular rows to show."""

import json
from pathlib import Path

import pytest

from benchmarks import public_data
from judges.core.sql.compare.settings import Comparison
from tests.support.replay import assert_replays, removable_rows

JOINED = "FROM shops s JOIN sales l ON l.shop_id = s.id"
EVENS = ", ".join(map(str, range(0, 200, 2)))
# Each is a query with a gap, and two ways of filling it.
SLIPS = [
    ("SELECT id FROM sales WHERE amount {} 90210", ">", ">="),
    ("SELECT id FROM sales WHERE weight < {}", "2.5", "2.51"),
    ("SELECT id FROM sales WHERE amount > {}", "-7", "-8"),
    ("SELECT id FROM sales WHERE amount * 3 + 1 {} 301", "<", "<="),
    ("SELECT id FROM sales WHERE amount {} weight", "<", "<="),
    ("SELECT id FROM sales WHERE amount IN (3, 50, {})", "700", "701"),
    (f"SELECT id FROM sales WHERE amount IN ({EVENS}, {{}}, {EVENS})", "55", "57"),
    ("SELECT id FROM sales WHERE 1.0 * amount / shop_id {} 0.35", ">", ">="),
    ("SELECT id FROM sales WHERE item = {}", '"Tea"', '"tea"'),
    ("SELECT id FROM sales WHERE item = 'it''s' AND amount {} 4", "=", "<>"),
    ("SELECT id FROM sales WHERE item LIKE '{}'", "t_a%", "t%a%"),
    ("SELECT id FROM sales WHERE item GLOB '{}'", "Te*", "*Te*"),
    ("SELECT id FROM sales WHERE {} = 'tea'", "item", "lower(item)"),
    ("SELECT id FROM sales WHERE substr(item, 5, 2) = '09' AND amount {} 1", ">", ">="),
    ("SELECT id FROM sales WHERE length(item) {} 17", ">", ">="),
    ("SELECT id FROM shops WHERE opened {} '2011-02-28'", ">", ">="),
    ("SELECT id FROM shops WHERE strftime('%Y', opened) {} '1987'", "<", "<="),
    ("SELECT id FROM shops WHERE strftime('%m', opened) = '{}'", "07", "08"),
    ("SELECT id FROM shops WHERE opened BETWEEN '2011-01-01' AND '{}'", "2011-12-31", "2011-12-30"),
    ("SELECT id FROM shops WHERE julianday('2021-01-01') - julianday(opened) {} 30", ">", ">="),
    ("SELECT id FROM shops WHERE date(opened, '+1 month') {} '2017-05-05'", ">", ">="),
    ("SELECT id FROM sales WHERE item LIKE 'a\\_b%' ESCAPE '\\' AND amount {} 2", ">", ">="),
    ("SELECT id FROM sales WHERE weight {} 45.1234567", ">", ">="),
    ("SELECT count({}) FROM shops", "*", "city"),
    ("SELECT count({} item) FROM sales", "", "DISTINCT"),
    ("SELECT {} FROM sales", "avg(amount)", "sum(amount) / count(amount)"),
    ("SELECT {} FROM sales", "weight", "round(weight, 2)"),
    ("SELECT {}(amount) FROM sales", "sum", "total"),
    ("SELECT sum(CASE item WHEN '{}' THEN 1 ELSE 0 END) FROM sales", "tea", "rye"),
    ("SELECT s.name FROM shops s {} JOIN sales l ON l.shop_id = s.id", "", "LEFT"),
    (
        "SELECT sum(iif(s.id = 9, 1, 0)) FROM sales l {} JOIN shops s ON l.shop_id = s.id",
        "",
        "LEFT",
    ),
    ("SELECT name FROM shops {} JOIN sales USING (id)", "", "LEFT"),
    (
        "SELECT name FROM shops WHERE id NOT IN (SELECT shop_id FROM sales {})",
        "",
        "WHERE shop_id NOTNULL",
    ),
    (f"SELECT s.name {JOINED} GROUP BY s.id HAVING count(*) {{}} 25", ">", ">="),
    (f"SELECT s.name {JOINED} GROUP BY s.id HAVING sum(amount) {{}} 5000", ">", ">="),
    ("SELECT item FROM sales GROUP BY 1 HAVING sum(amount) / count(*) {} 400", ">", ">="),
    (
        f"SELECT name {JOINED} GROUP BY s.id HAVING count(*) > {{}}"
        " EXCEPT SELECT name FROM shops WHERE city = 'Oslo'",
        "20",
        "21",
    ),
    (f"SELECT s.city, count(*) {JOINED} GROUP BY {{}}", "s.city", "s.city, s.id"),
    (f"SELECT s.name {JOINED} GROUP BY s.id ORDER BY {{}} DESC LIMIT 1", "count(*)", "sum(amount)"),
    ("SELECT item FROM (SELECT item, count(*) AS n FROM sales GROUP BY 1) WHERE n > {}", "7", "8"),
    ("SELECT id FROM sales ORDER BY amount LIMIT {}", "20", "21"),
    ("SELECT id FROM sales ORDER BY amount LIMIT 1 OFFSET {}", "9", "10"),
    ("SELECT id FROM sales ORDER BY amount, id {}", "ASC", "DESC"),
    ("SELECT id FROM sales {}", "ORDER BY amount", ""),
    ("SELECT id FROM sales {} ORDER BY amount LIMIT 1", "", "WHERE amount IS NOT NULL"),
    ("SELECT id, {}() OVER (ORDER BY amount) FROM sales", "rank", "dense_rank"),
    ("SELECT id, {}() OVER (ORDER BY amount) FROM sales", "rank", "row_number"),
    ("SELECT item, {}(amount) FROM sales", "max", "min"),
    (
        "SELECT item FROM sales WHERE amount > 40 {} SELECT item FROM sales WHERE amount < 30",
        "INTERSECT",
        "EXCEPT",
    ),
    (
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {})"
        " SELECT id FROM sales JOIN n ON i = amount",
        "2",
        "3",
    ),
]


@pytest.mark.parametrize(("query", "right", "wrong"), SLIPS)
def test_a_slip_gets_a_smallest_counterexample(search, query, right, wrong):
    gold, output = query.format(right), query.format(wrong)
    finding = search(gold, output)
    assert finding.match in ("rows", "order")
    assert_replays(search.ddl, gold, output, finding)
    if "LIMIT" not in gold:
        assert not removable_rows(search.ddl, gold, output, finding)


@pytest.mark.parametrize(
    ("gold", "output", "match"),
    [
        ("SELECT DISTINCT city FROM shops", "SELECT city FROM shops", "duplicates"),
        ("SELECT name FROM shops", "SELECT city, name FROM shops", "extra-columns"),
        ("SELECT city, name FROM shops", "SELECT name FROM shops", "missing-columns"),
        ("SELECT DISTINCT city FROM shops", "SELECT city FROM shops WHERE id <> 77", "rows"),
    ],
)
def test_a_lenient_difference_is_reported_only_if_there_is_no_other(search, gold, output, match):
    finding = search(gold, output)
    assert finding.match == match
    assert_replays(search.ddl, gold, output, finding)


@pytest.mark.parametrize(
    ("gold", "output", "settings"),
    [
        ("SELECT DISTINCT city FROM shops", "SELECT city FROM shops", {"duplicates": "ignore"}),
        (
            "SELECT id FROM shops ORDER BY 1",
            "SELECT id FROM shops ORDER BY -id",
            {"order": "ignore"},
        ),
        ("SELECT weight FROM sales", "SELECT weight * 1.001 FROM sales", {"tolerance": 0.01}),
    ],
)
def test_settings_decide_what_is_a_difference(search, gold, output, settings):
    assert search(gold, output).evidence
    assert search(gold, output, settings=Comparison(**settings)).match is None


def test_rounding_noise_around_zero_is_no_difference(search):
    output = "SELECT weight * 0.1 * 3 - weight * 0.3 FROM sales"
    assert search("SELECT weight * 0 FROM sales", output).match is None


def test_a_wide_table_shows_only_the_columns_that_matter(searcher):
    columns = ", ".join(f"c{n} INTEGER" for n in range(300))
    search = searcher(f"CREATE TABLE wide ({columns}, label TEXT NOT NULL)")
    gold, output = (f"SELECT c7 FROM wide WHERE c250 {sign} 9" for sign in (">", ">="))
    finding = search(gold, output)
    assert finding.evidence["tables"]["wide"]["columns"] == ["c7", "c250", "label"]
    assert_replays(search.ddl, gold, output, finding)


def test_a_cast_that_rounds_is_told_from_one_that_truncates(searcher):
    search = searcher(dialect="duckdb")
    assert search("SELECT weight::int FROM sales", "SELECT floor(weight) FROM sales").evidence


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb"])
def test_the_shared_pairs(searcher, shared_data, dialect):
    folder = shared_data / "sql-pairs"
    search = searcher((folder / "shop.sql").read_text(), dialect)
    pairs = [json.loads(line) for line in (folder / "pairs.jsonl").read_text().splitlines()]
    assert len(pairs) == 34
    for pair in pairs:
        finding = search(pair["expected"], pair["output"], thorough=dialect == "sqlite")
        assert (finding.evidence is None) == pair["equivalent"], pair["id"]
        if finding.evidence and dialect == "sqlite":
            assert_replays(search.ddl, pair["expected"], pair["output"], finding)


def test_counterexamples_to_real_predictions_replay(searcher, shared_data):
    answers = dict(public_data.bird(shared_data))["predict_mini_dev_gpt-4_sqlite"]
    refuted = 0
    for target, gold, output in answers[::5]:
        search = searcher(Path(target.schema).read_text())
        finding = search(gold, output, thorough=False)
        if finding.evidence:
            refuted += 1
            assert_replays(search.ddl, gold, output, finding)
    assert refuted > 40
