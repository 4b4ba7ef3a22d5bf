"""Order and ties."""

from itertools import permutations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from judges.core.sql.compare.settings import Comparison
from judges.core.sql.engines.database import Database
from judges.core.sql.engines.session import Session
from judges.core.sql.engines.sources import open_script
from judges.core.sql.ties import relating
from tests.support.engines import SERVER_DATABASES
from tests.support.sql import FOUR_ROWS, said, script_file

SOME = "SELECT name FROM t WHERE n > 0"
TOP = f"{SOME} ORDER BY n DESC"
STARRED = "SELECT name FROM (SELECT * FROM {} ORDER BY n DESC LIMIT 1)"


def contrast(engine, gold, output, settings):
    session = Session(Database(engine, ""))
    results = session.run(gold), session.run(output)
    return relating.contrast(session, gold, output, *results, settings).match


@pytest.fixture(scope="module", params=["sqlite", "duckdb"])
def engine(request):
    return open_script(FOUR_ROWS, request.param)


def listing(*names):
    return " UNION ALL ".join(f"SELECT '{name}'" for name in names)


@pytest.mark.parametrize(
    "gold",
    [
        TOP,
        f"{SOME} ORDER BY -n LIMIT 3",
        "SELECT DISTINCT name FROM t WHERE n > 0 ORDER BY n DESC",
        "SELECT name FROM t GROUP BY name HAVING sum(n) > 0 ORDER BY sum(n) DESC",
        "WITH u AS (SELECT * FROM t ORDER BY name) SELECT name FROM u WHERE n > 0 ORDER BY n DESC",
    ],
)
def test_tied_rows_may_come_in_any_order(engine, gold):
    for names, match in {"abc": "same", "bac": "same", "acb": "order"}.items():
        assert contrast(engine, gold, listing(*names), Comparison()) == match


@pytest.mark.parametrize(
    "gold",
    [
        "SELECT *, n * 2 AS twice FROM t WHERE n > 0 ORDER BY twice DESC",
        "SELECT name, n, n * 2 AS twice FROM t WHERE n > 0 ORDER BY -twice",
        "SELECT name, sum(n) AS n, 2 * sum(n) FROM t WHERE n > 0 GROUP BY 1 ORDER BY sum(n) DESC",
        "SELECT name, n, n * 2 FROM t WHERE n > 0 ORDER BY 2 DESC",
        'SELECT name, n, n * 2 AS "two n" FROM t WHERE n > 0 ORDER BY -"two n"',
        "SELECT name, n, n * 2 FROM t WHERE n > 1 UNION SELECT 'c', 1, 2 ORDER BY n DESC",
    ],
)
def test_sort_keys_are_found_however_they_are_named(engine, gold):
    output = "SELECT name, n, n * 2 FROM t WHERE n > 0 ORDER BY "
    for order, match in {"n DESC, name": "same", "n DESC, name DESC": "same", "n": "order"}.items():
        assert contrast(engine, gold, output + order, Comparison()) == match


@pytest.mark.parametrize(
    ("gold", "output", "match"),
    [
        (f"{TOP} LIMIT 1", f"{TOP}, name DESC LIMIT 1", {"tie", "same"}),
        (f"{TOP} LIMIT 1", listing("a", "b"), {"tie"}),
        (listing("a", "b"), f"{TOP} LIMIT 1", {"tie"}),
        (f"{TOP} LIMIT 1", listing("c"), {"rows"}),
        (f"{TOP} LIMIT 1", listing("a", "b", "c"), {"rows"}),
        (f"{TOP} LIMIT 2", listing("a"), {"rows"}),
        (f"{TOP}, name LIMIT 1", listing("b"), {"rows"}),
        (f"{TOP} LIMIT 2 OFFSET 1", listing("a", "c"), {"tie", "same"}),
        (f"{TOP} LIMIT 2 OFFSET 1", listing("a", "b"), {"rows"}),
        ("SELECT name FROM t LIMIT 1", listing("d"), {"tie"}),
        ("SELECT name FROM t LIMIT 1", listing("z"), {"rows"}),
        ("SELECT n FROM t WHERE n > 0 ORDER BY n DESC LIMIT 1", "SELECT 1", {"rows"}),
        (f"{TOP} LIMIT 1", "SELECT name, n FROM t WHERE n = 5", {"tie"}),
        ("SELECT n, name FROM t WHERE n > 0 ORDER BY n DESC LIMIT 1", listing("a", "b"), {"tie"}),
        (f"{TOP} LIMIT 1", "SELECT name, n FROM t WHERE n = 1", {"rows"}),
        (f"{SOME} ORDER BY n LIMIT 1", f"{SOME} LIMIT 1", {"rows"}),
        (SOME, f"{SOME} LIMIT 2", {"rows"}),
        (listing("a", "b"), f"{SOME} AND n = (SELECT max(n) FROM t) LIMIT 1", {"tie"}),
        (f"SELECT upper(name) FROM ({TOP} LIMIT 1)", listing("A", "B"), {"tie"}),
        (f"SELECT upper(name) FROM ({TOP} LIMIT 2)", listing("A"), {"rows"}),
        (f"SELECT upper(name) FROM ({TOP} LIMIT 1)", listing("C"), {"rows"}),
        (listing("C"), f"SELECT upper(name) FROM ({TOP} LIMIT 1)", {"rows"}),
        (
            f"SELECT name, count(*) FROM t WHERE name = ({TOP} LIMIT 1) GROUP BY 1",
            "SELECT 'b', 2",
            {"rows"},
        ),
        (f"SELECT name FROM t WHERE name <> ({TOP} LIMIT 1)", listing("c", "d"), {"tie"}),
        (f"{TOP} LIMIT (SELECT min(n) FROM t)", listing("a", "b"), {"tie"}),
        (f"{TOP} LIMIT (SELECT min(n) FROM t)", listing("c"), {"rows"}),
        (STARRED.format("(SELECT n, name FROM t)"), listing("a", "b"), {"tie"}),
        (STARRED.format("(SELECT n, name FROM t)"), listing("c"), {"rows"}),
        (STARRED.format("t JOIN t AS u USING (name, n)"), listing("a", "b"), {"tie"}),
    ],
)
def test_a_tie_excuses_only_what_it_explains(engine, gold, output, match):
    assert contrast(engine, gold, output, Comparison()) in match


def first(window, function="row_number"):
    ranked = f"SELECT name, {function}() OVER ({window}) AS place FROM t WHERE n > 0"
    return f"SELECT name FROM ({ranked}) WHERE place = 1"


def test_a_tie_in_a_window_excuses_only_its_own_rows(engine):
    def match(gold, output):
        return contrast(engine, gold, output, Comparison())

    loose = first("ORDER BY n DESC")
    assert {match(loose, listing(name)) for name in "ab"} == {"same", "tie"}
    settled = [first(f"ORDER BY n DESC, name {way}") for way in ("ASC", "DESC")]
    assert {match(gold, loose) for gold in settled} == {"same", "tie"}
    assert match(*settled) == "rows"
    whole = first("ORDER BY n DESC", "rank")
    assert match(loose, whole) == match(whole, loose) == "tie"
    assert match(settled[0], whole) == match(loose, listing(*"abc")) == "rows"
    assert match(loose, first("ORDER BY n")) == "rows"
    assert match(first("ORDER BY n"), first("")) == "rows"
    assert match(first("ORDER BY n DESC", "rank"), listing("a")) == "rows"


def test_distinct_on_may_keep_any_tied_row():
    engine = open_script(FOUR_ROWS, "duckdb")
    gold = "SELECT DISTINCT ON (n) name FROM t WHERE n > 0 ORDER BY n"
    found = [contrast(engine, gold, listing("c", x), Comparison()) for x in "abd"]
    assert found in (["same", "tie", "rows"], ["tie", "same", "rows"])


def test_a_list_in_no_stated_order_may_come_in_any(engine):
    gold = "SELECT group_concat(name, ', ') FROM t WHERE n > 0"
    for text, match in {"c, a, b": "tie", "c, a": "rows", "a,b,c": "rows"}.items():
        assert contrast(engine, gold, listing(text), Comparison()) == match
    ordered = "SELECT group_concat(name, ', ') FROM (SELECT * FROM t WHERE n > 0 ORDER BY name)"
    assert contrast(engine, ordered, listing("c, a, b"), Comparison()) == "rows"


def test_names_that_a_collation_makes_equal_tie(engine):
    gold = (
        f"SELECT x FROM (SELECT 'a' AS x UNION ALL {listing('A', 'b')}) ORDER BY x COLLATE nocase"
    )
    for names, match in {"aAb": "same", "Aab": "same", "abA": "order"}.items():
        assert contrast(engine, gold, listing(*names), Comparison()) == match


def test_a_column_outranks_an_alias_inside_a_sort_key(engine):
    gold = "SELECT name, 0 AS n FROM t WHERE t.n > 0 ORDER BY -n, name"
    output = "SELECT name, 0 FROM t WHERE n > 0 ORDER BY name DESC"
    assert contrast(engine, gold, output, Comparison()) == "order"


def test_the_order_setting(engine):
    assert contrast(engine, TOP, listing(*"cab"), Comparison(order="ignore")) == "same"
    assert contrast(engine, SOME, listing(*"bac"), Comparison(order="exact")) == "order"


@settings(max_examples=150)
@given(
    rows=st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 2)), min_size=1, max_size=5),
    offset=st.integers(0, 2),
    limit=st.integers(1, 4),
    data=st.data(),
)
def test_a_result_of_the_right_size_fails_only_if_no_tie_order_gives_it(rows, offset, limit, data):
    engine = open_script(
        f"CREATE TABLE t (name, n); INSERT INTO t VALUES {str(rows)[1:-1]}", "sqlite"
    )
    gold = f"SELECT name FROM t ORDER BY n LIMIT {limit} OFFSET {offset}"
    orders = [sorted(order, key=lambda row: row[1]) for order in permutations(rows)]
    allowed = {tuple(name for name, _ in order[offset : offset + limit]) for order in orders}
    size = len(min(allowed))
    anything = st.tuples(*[st.sampled_from("abc")] * size)
    names = data.draw(st.sampled_from(sorted(allowed)) | anything)
    match = contrast(engine, gold, listing(*names) or f"{gold} - 0", Comparison())
    if names in allowed:
        assert match in ("same", "tie", "duplicates")
    elif sorted(names) not in map(sorted, allowed):
        assert match in ("rows", "duplicates")
    else:
        assert match != "same"


THREE_TIED = """
    CREATE TABLE p (id INT, team VARCHAR(9), n INT);
    INSERT INTO p VALUES (1, 'x', 5), (2, 'y', 5), (3, 'x', 5), (4, 'z', 1);
    CREATE VIEW best (who, side) AS SELECT id, team FROM p ORDER BY n DESC LIMIT 1;
    CREATE VIEW winner AS SELECT who FROM best;
"""
BEST = "SELECT id, team FROM {} ORDER BY n DESC LIMIT 1"
NUMBERED = "SELECT id FROM (SELECT id, row_number() OVER (ORDER BY n DESC) AS place FROM p) AS r"


@pytest.fixture(scope="module", params=["sqlite", "duckdb", "postgres", "mysql"])
def three_tied(request, tmp_path_factory):
    if server := SERVER_DATABASES.get(request.param):
        with server(THREE_TIED) as database:
            yield database.target
    else:
        yield script_file(tmp_path_factory.mktemp("ties") / "p.sql", THREE_TIED, request.param)


@pytest.mark.parametrize(
    ("gold", "column", "outside"),
    [
        (f"SELECT team FROM ({BEST.format('p')}) AS b", "team", "fail"),
        (f"WITH q AS (SELECT * FROM p) SELECT team FROM ({BEST.format('q')}) AS b", "team", ""),
        (f"{NUMBERED} WHERE place = 2", "id", "fail"),
        ("SELECT b.side FROM best AS b", "team", "fail"),
        ("SELECT who FROM winner", "id", "fail"),
    ],
)
def test_any_row_of_an_inner_tie_may_be_picked(court, three_tied, gold, column, outside):
    outputs = (f"SELECT {column} FROM p WHERE id = {n}" for n in (1, 2, 3, 4))
    *tied, other = (court("sql-execute", gold, output, three_tied) for output in outputs)
    assert {outcome.verdict.value for outcome in tied} == {"pass", "inconclusive"}, [
        *map(said, tied)
    ]
    assert other.verdict == (outside or "inconclusive")
