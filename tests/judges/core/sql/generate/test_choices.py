"""A difference that is the engine's choice, the clock's or chance's is no counterexample."""

import pytest

from tests.support.replay import assert_replays

# In each pair, the second query makes one of the choices that the first leaves open.
OPEN_CHOICES = [
    ("SELECT id FROM sales LIMIT 1", "SELECT id FROM sales ORDER BY id DESC LIMIT 1"),
    ("SELECT * FROM sales ORDER BY 4 LIMIT 2", "SELECT * FROM sales ORDER BY amount, -id LIMIT 2"),
    (
        "SELECT id FROM sales ORDER BY amount LIMIT 1 OFFSET 1",
        "SELECT id FROM sales ORDER BY amount, item, -id LIMIT 1 OFFSET 1",
    ),
    ("SELECT id FROM sales ORDER BY amount", "SELECT id FROM sales ORDER BY amount, id DESC"),
    ("SELECT id FROM sales ORDER BY amount, id DESC", "SELECT id FROM sales ORDER BY amount"),
    (
        "SELECT item, count(*) AS amount FROM sales GROUP BY item ORDER BY amount DESC LIMIT 1",
        "SELECT item, count(*) FROM sales GROUP BY item ORDER BY 2 DESC, sum(id) LIMIT 1",
    ),
    (
        "SELECT id, name FROM shops UNION SELECT id, item FROM sales ORDER BY id LIMIT 1",
        "SELECT id, name FROM shops UNION SELECT id, item FROM sales ORDER BY 1, 2 DESC LIMIT 1",
    ),
    (
        "WITH low AS (SELECT * FROM sales ORDER BY amount LIMIT 1) SELECT item FROM low",
        "SELECT item FROM sales ORDER BY amount, id DESC LIMIT 1",
    ),
    (
        "SELECT (SELECT item FROM sales WHERE shop_id = s.id ORDER BY amount LIMIT 1) FROM shops s",
        "SELECT (SELECT item FROM sales WHERE shop_id = s.id ORDER BY amount, -id LIMIT 1)"
        " FROM shops s",
    ),
    (
        "SELECT name FROM shops WHERE id = (SELECT shop_id FROM sales)",
        "SELECT name FROM shops WHERE id = (SELECT shop_id FROM sales ORDER BY id DESC)",
    ),
    (
        "SELECT DISTINCT item FROM sales WHERE amount NOTNULL ORDER BY amount LIMIT 1",
        "SELECT item FROM sales WHERE amount NOTNULL ORDER BY amount LIMIT 1",
    ),
    ("SELECT item, count(*) FROM sales", "SELECT max(item), count(*) FROM sales"),
    ("SELECT item FROM sales GROUP BY shop_id", "SELECT max(item) FROM sales GROUP BY shop_id"),
    (
        "SELECT shop_id FROM sales GROUP BY shop_id HAVING item = 'tea'",
        "SELECT shop_id FROM sales GROUP BY shop_id HAVING sum(item = 'tea') > 0",
    ),
    (
        "SELECT shop_id, item AS i FROM sales GROUP BY shop_id HAVING i = 'tea'",
        "SELECT DISTINCT shop_id, item FROM sales WHERE item = 'tea'",
    ),
    (
        "SELECT id, max(amount) FROM sales HAVING count(*) > 0",
        "SELECT id, amount FROM sales ORDER BY amount DESC, item LIMIT 1",
    ),
    (
        "SELECT id, row_number() OVER w FROM sales WINDOW w AS (ORDER BY amount)",
        "SELECT id, row_number() OVER (ORDER BY amount, id DESC) FROM sales",
    ),
    (
        "SELECT id, lag(item) OVER (ORDER BY amount) FROM sales",
        "SELECT id, lag(item) OVER (ORDER BY amount, id DESC) FROM sales",
    ),
    (
        "SELECT id, sum(id) OVER (ORDER BY item ROWS 1 PRECEDING) FROM sales",
        "SELECT id, sum(id) OVER (ORDER BY item, id DESC ROWS 1 PRECEDING) FROM sales",
    ),
    (
        "SELECT group_concat(item) FROM sales",
        "SELECT group_concat(item) FROM (SELECT item FROM sales ORDER BY id DESC)",
    ),
]
DUCKDB_CHOICES = [
    (
        "SELECT DISTINCT ON (shop_id) id FROM sales ORDER BY shop_id, amount",
        "SELECT DISTINCT ON (shop_id) id FROM sales ORDER BY shop_id, amount, id DESC",
    ),
    (
        "SELECT list(item ORDER BY amount) FROM sales",
        "SELECT list(item ORDER BY amount, -id) FROM sales",
    ),
    ("SELECT any_value(item) FROM sales", "SELECT max(item) FROM sales"),
    (
        "SELECT id FROM sales QUALIFY row_number() OVER (PARTITION BY item) = 1",
        "SELECT max(id) FROM sales GROUP BY item",
    ),
]


@pytest.mark.parametrize(("gold", "output"), OPEN_CHOICES)
def test_an_open_choice_is_a_tie_without_evidence(search, gold, output):
    finding = search(gold, output)
    assert (finding.match, finding.evidence) == ("tie", None)


@pytest.mark.parametrize(("gold", "output"), DUCKDB_CHOICES)
def test_duckdb_has_choices_of_its_own(searcher, gold, output):
    search = searcher(dialect="duckdb")
    assert search(gold, output, thorough=False).evidence is None


@pytest.mark.parametrize(("gold", "_"), OPEN_CHOICES)
def test_an_open_choice_hides_no_real_difference(search, gold, _):
    output = gold.replace("FROM sales", "FROM (SELECT * FROM sales WHERE id <> 2)")
    finding = search(gold, output)
    assert finding.match == "rows"
    assert_replays(search.ddl, gold, output, finding)


@pytest.mark.parametrize(("gold", "_"), DUCKDB_CHOICES)
def test_an_open_choice_hides_no_real_difference_in_duckdb(searcher, gold, _):
    output = gold.replace("FROM sales", "FROM (SELECT * FROM sales WHERE id <> 2)")
    assert searcher(dialect="duckdb")(gold, output).match == "rows"


def test_a_limit_that_drops_tied_rows_differs_for_certain_but_leniently(search):
    gold = "SELECT id FROM sales WHERE item = (SELECT max(item) FROM sales)"
    output = "SELECT id FROM sales ORDER BY item DESC LIMIT 1"
    finding = search(gold, output)
    assert finding.match == "tie"
    assert_replays(search.ddl, gold, output, finding)


@pytest.mark.parametrize(
    ("gold", "output"),
    [
        ("SELECT id FROM sales ORDER BY random()", "SELECT id FROM sales ORDER BY random()"),
        (
            "SELECT id FROM shops WHERE opened < date('now')",
            "SELECT id FROM shops WHERE opened < '2024-05-01'",
        ),
        (
            "SELECT id FROM shops WHERE opened > date('now', '-1 year') AND opened < date()",
            "SELECT id FROM shops WHERE opened > date('now', '-40 years') AND opened < date()",
        ),
        (
            "SELECT strftime('%Y', 'now') - 2024",
            "SELECT 0 * julianday('now')  + strftime('%Y') - 2024",
        ),
        ("SELECT rowid FROM shops", "SELECT id FROM shops"),
    ],
)
def test_the_clock_chance_and_storage_show_nothing(search, gold, output):
    finding = search(gold, output)
    assert finding.match is None
    assert finding.reason


@pytest.mark.parametrize(
    ("dialect", "recent"),
    [
        ("sqlite", "opened > date('now', '-30 days')"),
        ("sqlite", "strftime('%Y', 'now') - strftime('%Y', opened) > 60"),
        ("sqlite", "opened < CURRENT_DATE"),
        ("postgres", "opened > now() - INTERVAL '30 days'"),
    ],
)
def test_queries_that_read_the_clock_can_differ_at_any_time(searcher, dialect, recent):
    query = f"SELECT id FROM shops WHERE {recent} AND city = '{{}}'"
    assert searcher(dialect=dialect)(query.format("Oslo"), query.format("Bern")).match == "rows"


def test_an_order_that_an_index_supplies_is_not_reported_missing(searcher):
    search = searcher("CREATE TABLE t (id INTEGER PRIMARY KEY, code TEXT UNIQUE, note TEXT)")
    assert search("SELECT code FROM t ORDER BY code", "SELECT code FROM t").evidence is None
    assert search("SELECT note FROM t ORDER BY note", "SELECT note FROM t").match == "order"
