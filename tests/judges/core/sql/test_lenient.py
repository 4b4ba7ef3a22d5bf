"""Lenient differences, picks among tied rows, tolerance and suspect golds, on real rows."""

import json
from contextlib import closing, contextmanager
from dataclasses import replace

import pytest

from judges.core.attempt import SqlTarget
from judges.core.sql.compare.settings import Comparison
from judges.core.sql.engines.database import Database, open_database
from judges.core.sql.engines.session import Session
from judges.core.sql.engines.sources import open_script
from judges.core.sql.jobs import Execute
from judges.core.sql.limits import DEFAULT_LIMITS
from judges.core.sql.prove import prove
from judges.core.sql.verdicts.executing import by_execution
from tests.support.sql import postgres_database, said, script_file

SHOP = """
    CREATE TABLE c (id INTEGER PRIMARY KEY, first TEXT, last TEXT, land TEXT, vip BOOLEAN,
        pay INTEGER, hp TEXT);
    CREATE TABLE o (id INTEGER PRIMARY KEY, cid INTEGER REFERENCES c (id), amount DOUBLE PRECISION,
        qty INTEGER, day DATE, state TEXT);
    CREATE TABLE ledger (id INTEGER, x DOUBLE PRECISION, tiny DOUBLE PRECISION, at TIMESTAMP);
    INSERT INTO c VALUES (1, 'Ann', 'Lee', 'France', TRUE, 90, '95'),
        (2, 'Bob', 'Ray', 'France', FALSE, 90, '130'), (3, 'Cy', 'Orr', 'Spain', TRUE, 90, '88'),
        (4, 'Di', 'Fox', 'Spain', FALSE, 40, '200');
    INSERT INTO o VALUES (1, 1, 10.126, 3, '2024-01-05', 'paid'),
        (2, 1, 20.5, 1, '2024-01-31', 'paid'), (3, 2, 7.333, 4, '2024-02-10', 'open'),
        (4, 3, 0.3, 2, '2024-03-01', 'paid'), (5, 3, 45.75, 2, '2024-03-02', 'void'),
        (6, 3, 3.25, 0, '2024-03-09', 'open');
    INSERT INTO ledger VALUES (1, 900000000.1, 1e-12, '2024-01-01 10:00:00'),
        (2, 0.2, 2e-12, '2024-01-01 10:00:01'), (3, -900000000.3, 4e-12, '2024-01-01 10:00:02');
"""
TOTALS = "SELECT {} FROM c {} JOIN o ON o.cid = c.id GROUP BY c.first"
PAID = "sum(CASE WHEN state = 'paid' THEN qty END)"
OPEN = "sum(CASE WHEN state = 'open' THEN qty END)"
SHARE = "1.0 * count(CASE WHEN state = 'open' THEN 1 END) / count(*)"
TOP = "FROM c ORDER BY pay DESC"


@pytest.fixture(scope="module")
def shops():
    return {name: Database(open_script(SHOP, name), "") for name in ("sqlite", "duckdb")}


def judged(database, gold, output, **options):
    job = Execute(SqlTarget(database="shop"), gold, output, DEFAULT_LIMITS, Comparison(), **options)
    return by_execution(job, Session(database))


def verdict(outcome):
    """Its flags if it is inconclusive, less those on the gold's health."""
    words = [word for word in said(outcome).split() if word not in ("gold-tie", "empty-gold")]
    return " ".join(words[1:] if words[0] == "inconclusive" else words)


def of(items, table="o"):
    return f"SELECT {items} FROM {table}"


def totals(items, join=""):
    return TOTALS.format(items, join)


INFINITE = "o UNION ALL SELECT CAST({} AS DOUBLE)"
EITHER_WAY = [
    (
        "rounding",
        of("amount", INFINITE.format("9e999")),
        of("round(amount, 1)", INFINITE.format("9e999")),
    ),
    (
        "fail",
        of("amount", INFINITE.format("9e999")),
        of("round(amount, 1)", INFINITE.format("-9e999")),
    ),
    ("rounding", of("avg(amount)"), of("round(avg(amount), 2)")),
    ("format", of("json_object('a', id, 'b', qty)"), of("json_object('b', qty, 'a', id)")),
    ("fail", of("json_object('a', id, 'b', qty)"), of("json_object('b', id, 'a', qty)")),
    ("rounding", of("id, amount"), of("round(amount, 1), id")),
    ("rounding", of("amount"), of("round(amount)")),
    ("rounding", of("round(avg(amount), 3)"), of("round(avg(amount), 1)")),
    ("fail", of("amount", "o WHERE id = 4"), of("round(amount)", "o WHERE id = 4")),
    ("fail", of("2 * amount", "o WHERE id = 4"), of("round(2 * amount)", "o WHERE id = 4")),
    ("fail", of("amount", "o WHERE id = 6"), of("count(*)", "o WHERE cid = 3")),
    ("fail", of("avg(qty)", "o WHERE id < 5"), of("avg(qty)")),
    ("fail", of("amount", "o WHERE id = 6"), of("round(1.0 * qty, 2)", "o WHERE id = 1")),
    ("fail", of("amount"), of("floor(amount)")),
    ("scale", of(SHARE), of(f"100 * {SHARE}")),
    ("rounding scale", of(SHARE), of(f"round(100 * {SHARE}, 1)")),
    ("rounding scale", of(f"round({SHARE}, 2)"), of(f"100 * {SHARE}")),
    ("format rounding scale", of(SHARE), of(f"round(100 * {SHARE}, 1) || '%'")),
    ("fail", of("sum(amount)"), of("100 * sum(amount)")),
    ("fail", of("count(*)", "o WHERE id = 1"), of("pay + 10", "c WHERE id = 1")),
    ("format", of("id"), of("CAST(id AS TEXT)")),
    ("format", of("first", "c"), of("upper(first)", "c")),
    ("format", of("id, vip", "c"), of("id, CASE WHEN vip THEN 'Yes' ELSE 'No' END", "c")),
    ("fail", of("id, vip", "c"), of("id, CASE WHEN vip THEN 'No' ELSE 'Yes' END", "c")),
    ("fail", of("count(*)", "o WHERE id = 1"), "SELECT 'yes'"),
    ("format", of("count(*) > 0"), "SELECT 'yes'"),
    ("format", of("sum(qty)", "o WHERE id > 9"), of("coalesce(sum(qty), 0)", "o WHERE id > 9")),
    ("fail", of("max(qty)", "o WHERE id > 9"), of("count(*)", "o WHERE id > 9")),
    ("joined-columns", of("first, last", "c"), of("first || ' ' || last", "c")),
    ("joined-columns", of("id, first, last", "c"), of("last || ', ' || first, id", "c")),
    ("joined-columns", of("first, pay", "c"), of("first || ' (' || pay || ')'", "c")),
    ("format joined-columns", of("first, last", "c"), of("upper(first || last)", "c")),
    ("fail", of("first, last", "c"), of("first || ' ' || land", "c")),
    ("fail", of("first, last", "c"), of("first || ' ' || last", "c WHERE id < 4")),
    ("unmatched-rows", totals("first, count(o.id)", "LEFT"), totals("first, count(*)")),
    ("unmatched-rows", totals("first, sum(qty)", "LEFT"), totals("first, sum(qty)")),
    (
        "unmatched-rows",
        of("first, (SELECT count(*) FROM o WHERE cid = c.id)", "c"),
        totals("first, count(*)"),
    ),
    (
        "rounding unmatched-rows",
        totals("first, coalesce(round(sum(amount), 1), 0)", "LEFT"),
        totals("first, sum(amount)"),
    ),
    (
        "format",
        totals("first, sum(qty)", "LEFT"),
        totals("first, coalesce(sum(qty), 0)", "LEFT"),
    ),
    ("fail", totals("first, count(*)", "LEFT"), totals("first, count(*)")),
    ("fail", totals("first", "LEFT"), totals("first")),
    ("fail", of("id, qty"), of("id, qty", "o WHERE qty > 0")),
    (
        "fail",
        totals("first, count(o.id)", "LEFT"),
        totals("first, count(*)") + " HAVING count(*) > 1",
    ),
    ("column-names", of(f"{PAID} AS a, {OPEN} AS b"), of(f"{OPEN} AS a, {PAID} AS b")),
    ("column-names", of("first, last", "c"), of("first AS last, last AS first", "c")),
    (
        "column-names rounding",
        of("min(amount + 1) AS low, max(amount) AS high"),
        of("round(max(amount)) AS low, min(amount + 1) AS high"),
    ),
    ("pass", of(f"{PAID} AS a, {OPEN} AS b"), of(f"{OPEN} AS b, {PAID} AS a")),
    ("pass", of(f"{PAID} AS a, {OPEN} AS b"), of(f"{OPEN} AS c, {PAID} AS d")),
    ("column-names", of(f"{PAID} AS a, {OPEN} AS b"), of(f"{OPEN} AS n_a, {PAID} AS n_b")),
    ("pass", of(f"{PAID} AS a_sum, {OPEN} AS b_sum"), of(f"{OPEN} AS n_b, {PAID} AS n_a")),
    ("pass", of("count(*) AS o_count, sum(id) AS sum"), of("count(*) AS sum_o, sum(id) AS o_ids")),
    ("format", of("nullif(state, 'void')"), of("coalesce(nullif(state, 'void'), 'Unknown')")),
    ("fail", of("nullif(state, 'void')"), of("coalesce(nullif(state, 'void'), 'late')")),
    ("format", of("group_concat(first)", "c"), of("group_concat(first, ', ')", "c")),
    (
        "joined-columns",
        of("substr(CAST(day AS TEXT), 1, 7), qty"),
        of("2024, CAST(substr(CAST(day AS TEXT), 6, 2) AS INTEGER), qty"),
    ),
    ("duplicates format", of("DISTINCT land", "c"), of("lower(land)", "c")),
    ("format tie", f"SELECT first {TOP} LIMIT 1", f"SELECT upper(first) {TOP}, id DESC LIMIT 1"),
    (
        "joined-columns tie",
        f"SELECT first, last {TOP} LIMIT 1",
        of("first || ' ' || last", "c WHERE pay = 90"),
    ),
    ("rounding", of("amount", "o ORDER BY id"), of("round(amount, 1)", "o ORDER BY id")),
    ("fail", of("amount", "o ORDER BY id"), of("round(amount, 1)", "o ORDER BY id DESC")),
    ("pass", of("sum(x)", "ledger"), of("sum(x)", "(SELECT x FROM ledger ORDER BY x LIMIT 9)")),
    ("pass", of("sum(x)", "ledger"), "SELECT 0"),
    ("fail", of("sum(x)", "ledger"), of("sum(x) + 0.01", "ledger")),
    ("fail", of("sum(tiny)", "ledger"), of("sum(tiny)", "ledger WHERE id > 1")),
    ("fail", of("max(x)", "ledger"), of("max(x) + 0.01", "ledger")),
    ("fail", of("sum(abs(x)) * 100", "ledger"), of("sum(abs(x)) * 100 + 0.01", "ledger")),
]
ONE_WAY = [
    ("extra-columns rounding", of("avg(amount)"), of("count(*), round(avg(amount), 1)")),
    ("format missing-columns", of("first, pay", "c"), of("lower(first)", "c")),
    ("extra-columns tie", f"SELECT first {TOP} LIMIT 1", of("first, pay", "c WHERE pay = 90")),
    ("tie", of("group_concat(first)", "c"), "SELECT 'Di,Cy,Bob,Ann'"),
    (
        "rounding tie",
        of("group_concat(state, '/'), avg(amount)", "o WHERE id > 3"),
        "SELECT 'open/paid/void', 16.43",
    ),
    ("tie", of("json_group_array(id)", "c"), "SELECT '[4,3,2,1]'"),
    ("fail", of("json_group_array(id)", "c"), "SELECT '[4,3,2,2]'"),
    ("rounding", {"rows": [{"mean": 14.54}]}, of("avg(amount)")),
    ("rounding", {"rows": [[2], [3], [4]]}, "SELECT 2.5 UNION SELECT 3.1 UNION SELECT 3.5"),
    ("rounding", {"rows": [[3], [2], [4]]}, "SELECT 2.5 UNION SELECT 2.1 UNION SELECT 3.5"),
    ("fail", of("land, first", "c"), of("DISTINCT land", "c")),
    ("duplicates extra-columns", of("DISTINCT land", "c"), of("land, length(land)", "c")),
    (
        "rounding",
        of("id, 5 + id / 10.0 AS n", "o ORDER BY n"),
        of("id, round(5 + id / 10.0) AS n", "o ORDER BY n, id DESC"),
    ),
    ("rounding", "SELECT '3.14'", "SELECT '3.1'"),
    ("format", {"rows": [["6"]]}, of("count(*)")),
    ("column-names", {"rows": [{"a": 6, "b": 4}]}, of(f"{OPEN} AS a, {PAID} AS b")),
    ("pass", {"rows": [[0]]}, of("sum(x)", "ledger")),
    (
        "unmatched-rows",
        {"rows": [["Ann", 2], ["Bob", 1], ["Cy", 3], ["Di", 0]]},
        totals("first, count(*)"),
    ),
    ("fail", {"rows": [["Ann", 2], ["Bob", 1], ["Cy", 3], ["Di", 5]]}, totals("first, count(*)")),
]
BY_MONTH = "SELECT {}, count(*) FROM o GROUP BY 1"
BEST = "SELECT first FROM (SELECT first, max(pay) FROM c)"
BY_ENGINE = {
    "sqlite": [
        ("tie", of("first, max(pay)", "c"), of("first, pay", "c WHERE id = 2")),
        ("tie", of("first, max(pay)", "c"), of("first, pay", "c WHERE pay = 90")),
        ("tie", of("first, pay", "c WHERE id = 2"), of("first, max(pay)", "c")),
        ("missing-columns tie", of("first, max(pay)", "c"), of("first", "c WHERE id = 3")),
        ("fail", of("first, max(pay)", "c"), "SELECT 'Di', 90"),
        ("fail", of("first, last, max(pay)", "c"), "SELECT 'Ann', 'Ray', 90"),
        ("tie", of("first, max(pay)", "c GROUP BY land"), of("first, pay", "c WHERE id IN (2, 3)")),
        ("fail", of("first, max(pay)", "c GROUP BY land"), of("first, pay", "c WHERE id < 3")),
        ("tie", BEST, "SELECT 'Bob'"),
        ("fail", BEST, "SELECT 'Di'"),
        ("fail", of("min(julianday(at))", "ledger"), of("julianday(at)", "ledger WHERE id = 2")),
        (
            "format",
            BY_MONTH.format("date(day, 'start of month')"),
            BY_MONTH.format("substr(day, 1, 7)"),
        ),
        ("format", BY_MONTH.format("strftime('%m', day)"), BY_MONTH.format("substr(day, 1, 7)")),
        ("fail", of("day"), of("substr(day, 1, 7)")),
    ],
    "duckdb": [
        ("tie", of("arg_max(first, pay)", "c"), "SELECT 'Bob'"),
        ("tie", of("upper(max_by(first, pay))", "c"), "SELECT 'CY'"),
        (
            "tie",
            of("land, arg_min(first, pay)", "c GROUP BY 1"),
            "VALUES ('France', 'Bob'), ('Spain', 'Di')",
        ),
        ("tie", of("last", "c WHERE id = (SELECT arg_max(id, pay) FROM c)"), "SELECT 'Ray'"),
        ("fail", of("arg_max(first, pay)", "c"), "SELECT 'Di'"),
        ("tie", of("mode(land)", "c"), "SELECT 'Spain'"),
        ("fail", of("mode(state)"), "SELECT 'open'"),
        ("tie", of("any_value(first)", "c"), "SELECT 'Di'"),
        ("fail", "SELECT 'Di'", of("any_value(first)", "c")),
        ("tie", of("list(id)", "c"), of("list(id ORDER BY id DESC)", "c")),
        ("tie", of("array_to_string(list(id), '-')", "c"), "SELECT '4-3-2-1'"),
        ("tie", of("list(id ORDER BY pay)", "c"), of("list(id ORDER BY pay, id DESC)", "c")),
        ("fail", of("list(id ORDER BY id)", "c"), of("list(id ORDER BY id DESC)", "c")),
        (
            "fail",
            of("list(id ORDER BY id), list(pay)", "c"),
            of("list(id ORDER BY -id), list(pay)", "c"),
        ),
        *(
            ("format", BY_MONTH.format("date_trunc('month', day)"), BY_MONTH.format(month))
            for month in ("strftime(day, '%Y-%m')", "strftime(day, '%b %Y')", "monthname(day)")
        ),
        ("format", BY_MONTH.format("date_trunc('year', day)"), BY_MONTH.format("year(day)")),
        ("pass", of("sum(amount)"), of("sum(amount::REAL)")),
        ("fail", "SELECT 25000020.0::DOUBLE, 0.5::REAL", "SELECT 25000000.0::DOUBLE, 0.5::REAL"),
        ("fail", "SELECT 0.1234561::DOUBLE, 0.5::REAL", "SELECT 0.1234562::DOUBLE, 0.5::REAL"),
        ("fail", "SELECT [12345678901.23]", "SELECT [12345678901.24]"),
    ],
}


@pytest.mark.parametrize("engine", BY_ENGINE)
def test_each_difference_gets_the_flags_that_it_needs(shops, engine):
    cases = [*EITHER_WAY, *((v, b, a) for v, a, b in EITHER_WAY), *ONE_WAY, *BY_ENGINE[engine]]
    outcomes = [(case, judged(shops[engine], *case[1:])) for case in cases]
    assert not [(*c, verdict(o), o.explanation) for c, o in outcomes if verdict(o) != c[0]]


def test_strict_fails_every_difference_but_a_pick(shops):
    for flags, gold, output in EITHER_WAY:
        if flags not in ("pass", "tie"):
            assert judged(shops["sqlite"], gold, output, strict=True).verdict == "fail", output


@pytest.mark.parametrize(
    ("gold", "output", "shown"),
    [
        (of("avg(amount)"), of("round(avg(amount), 1) AS m"), "m is 14.5 where 14.5431666666667"),
        (of(SHARE), of(f"100 * {SHARE} AS s"), "33.3333333333333 where 0.333333333333333"),
        (of("first", "c"), of("upper(first) AS n", "c"), "column n is 'ANN' where 'Ann' was"),
        (of("first, last", "c"), of("first || ' ' || last", "c"), "last into one text, 'Ann Lee'"),
        (totals("first, sum(qty)", "LEFT"), totals("first, sum(qty)"), "such as ('Di', NULL)"),
        (of(f"{PAID} AS a, {OPEN} AS b"), of(f"{OPEN} AS a, {PAID} AS b"), "column a, such as 6"),
        (of("qty"), of("id, qty"), "(id, qty) for (qty)"),
        (of("first", "c WHERE id = 3"), f"SELECT first {TOP} LIMIT 1", "lacks ('Cy')"),
    ],
)
def test_the_sentence_shows_real_values(shops, gold, output, shown):
    assert shown in judged(shops["sqlite"], gold, output).explanation


@pytest.mark.parametrize(
    ("gold", "output", "proven"),
    [
        (of(f"{PAID} AS a, {OPEN} AS b"), of(f"{OPEN} AS a, {PAID} AS b"), False),
        (of("first, last", "c"), of("first AS last, last AS first", "c"), False),
        (of(f"{PAID} AS a, {OPEN} AS b"), of(f"{OPEN} AS a_total, {PAID} AS b_total"), False),
        (of("id, qty"), "SELECT * FROM (SELECT id AS qty, qty AS id FROM o)", False),
        (of("id, qty"), "WITH t (qty, id) AS (SELECT id, qty FROM o) SELECT id, qty FROM t", False),
        (of(f"{PAID} AS a, {OPEN} AS b"), of(f"{OPEN} AS b, {PAID} AS a"), True),
        (of(f"{PAID} AS a, {OPEN} AS b"), of(f"{OPEN} AS c, {PAID} AS d"), True),
        (of("c.id, o.id AS n", "c, o"), of("c.id AS m, o.id", "c, o"), True),
    ],
)
def test_swapped_labels_are_never_proven(shops, gold, output, proven):
    assert prove(gold, output, shops["sqlite"].schema, "sqlite").proven == proven


JOINED = "SELECT first, qty FROM c JOIN o ON o.cid = c.id"
SLIPS = [
    ("'france', which no row has", of("id", "c WHERE land = 'france'"), of("id", "c WHERE id < 3")),
    ("some have 'Spain'", of("count(*)", "c WHERE land IN ('Spian')"), "SELECT 2"),
    ("'paid'", of("id", "o WHERE state <> 'Paid '"), of("id", "o WHERE state <> 'paid'")),
    ("some have 'spain'", of("id", "c WHERE lower(land) = 'Spain'"), of("id", "c WHERE id > 2")),
    (None, of("count(*)", "o WHERE state = 'unpaid'"), of("count(*)", "o WHERE state = 'paid'")),
    (None, of("id", "c WHERE land = 'france'"), of("id", "c WHERE land = 'Spain'")),
    (None, of("count(*)", "c WHERE land = 'Peru'"), of("count(*)", "c WHERE land = 'Spain'")),
    (None, of("count(*)", "c WHERE hp = '131'"), of("count(*)", "c WHERE hp = '130'")),
    ("with no condition", "SELECT first, qty FROM c, o", JOINED),
    ("with no condition", "SELECT first, qty FROM c JOIN o ON c.id = c.id", JOINED),
    (None, "SELECT first, qty FROM c CROSS JOIN o", JOINED),
    (None, "SELECT first, qty FROM c, o", f"{JOINED} WHERE qty > 1"),
    ("'200' comes before '88'", of("first", "c ORDER BY hp DESC LIMIT 1"), "SELECT 'Di'"),
    ("as text", of("max(hp)", "c"), of("max(CAST(hp AS INTEGER))", "c")),
    ("as text", of("hp", "c ORDER BY 1"), of("hp", "c ORDER BY CAST(hp AS INTEGER)")),
    (None, of("first", "c ORDER BY hp DESC LIMIT 1"), "SELECT 'Bob'"),
    (
        "no GROUP BY",
        of("sum(qty)", "o ORDER BY max(qty) LIMIT 1"),
        of("sum(qty)", "o GROUP BY cid ORDER BY max(qty) LIMIT 1"),
    ),
]
SQLITE_SLIPS = [
    ("no GROUP BY", of("sum(qty)", "o ORDER BY amount DESC LIMIT 2"), "SELECT 3"),
    (None, of("sum(qty)", "o ORDER BY amount DESC LIMIT 2"), "SELECT 5"),
    ("no GROUP BY", of("cid, count(*)", "o ORDER BY count(*) DESC LIMIT 1"), "SELECT 3, 3"),
    ("some have 'France'", of("id", 'c WHERE land = "FRANCE"'), of("id", "c WHERE id < 3")),
]


@pytest.mark.parametrize("engine", BY_ENGINE)
def test_a_gold_is_suspect_only_if_its_slip_explains_the_mismatch(shops, engine):
    for named, gold, output in SLIPS + SQLITE_SLIPS * (engine == "sqlite"):
        outcome = judged(shops[engine], gold, output)
        assert ("suspect-gold" in outcome.flags) == bool(named), (gold, outcome.explanation)
        if named:
            assert (verdict(outcome), named in outcome.explanation) == ("suspect-gold", True)
            mended = judged(shops[engine], outcome.evidence["mended_gold"], output)
            assert verdict(mended) in ("pass", "format")
            assert judged(shops[engine], gold, output, strict=True).verdict == "fail"


def test_a_slip_in_the_text_needs_no_rows():
    database = Database(open_script(SHOP.partition("INSERT")[0], "sqlite"), "")
    assert verdict(judged(database, "SELECT first, qty FROM c, o", JOINED)) == "suspect-gold"
    assert verdict(judged(database, "SELECT first, cid FROM c, o", JOINED)) == "fail"


def test_no_query_of_ours_is_sent_where_queries_cost_money(monkeypatch):
    engine = open_script(SHOP, "sqlite")
    engine.capabilities = replace(engine.capabilities, queries_cost_money=True)
    database, run, sent = Database(engine, ""), engine.run, []
    monkeypatch.setattr(engine, "run", lambda sql, limits: sent.append(sql) or run(sql, limits))
    for _, gold, output in SLIPS + BY_ENGINE["sqlite"] + [("", of("sum(x)", "ledger"), "SELECT 0")]:
        assert "suspect-gold" not in judged(database, gold, output).flags
        assert set(sent) <= {gold, output}
        sent.clear()


@pytest.mark.one_setup
@pytest.mark.parametrize("engine", ["sqlite", "duckdb", "postgres"])
def test_no_listed_pair_gets_its_wrong_verdict(shared_data, engine):
    text = (shared_data / "sql-pairs/wrong-verdicts.jsonl").read_text()
    scripts = {}
    for line in map(json.loads, text.splitlines()):
        if line["dialect"] == engine and line["fault"] != "false proof":
            scripts.setdefault(line["ddl"] + line["rows"], []).append(line)
    assert scripts
    for script, lines in scripts.items():
        with opened(script, engine) as database:
            for line in lines:
                outcome = judged(database, line["gold"], line["output"])
                assert outcome.verdict != line["fault"].removeprefix("wrong "), line["output"]
                assert outcome.decided or verdict(outcome) in ("tie", "column-names")
                assert not prove(line["gold"], line["output"], database.schema, engine).proven


@contextmanager
def opened(script, engine):
    if engine != "postgres":
        yield Database(open_script(script, engine), "")
        return
    with postgres_database("SELECT 1") as server:
        server.execute(script.replace("ROLE reader", f"ROLE {server.role}"))
        with closing(open_database(server.target)) as database:
            yield database


TIED_TABLE = (
    "CREATE TABLE t (id INTEGER, part INTEGER, score INTEGER); INSERT INTO t WITH RECURSIVE"
    " n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 10050) SELECT i, i % 2,"
    " CASE WHEN i = 1 THEN 9 WHEN i < 6 THEN 5 WHEN i < 40 THEN 1 ELSE 0 END FROM n"
)
TOP_SUM = "SELECT sum(id) FROM (SELECT id FROM t ORDER BY score DESC{} LIMIT {}) AS top"
FIRST_OF_PART = (
    "SELECT id FROM (SELECT id, row_number() OVER (PARTITION BY part ORDER BY score) AS place"
    " FROM t WHERE id < 40) AS ranked WHERE place = 1"
)


@pytest.mark.parametrize("engine", ["sqlite", "duckdb"])
def test_a_tie_is_flagged_only_where_some_choice_was_seen_to_give_the_output(engine):
    database = Database(open_script(TIED_TABLE, engine), "")
    for gold, output, wanted in [
        (TOP_SUM.format("", 3), "SELECT 1 + 3 + 5", "tie"),
        (TOP_SUM.format("", 3), "SELECT 1 + 2 + 3 + 4 + 5", "tie"),
        (TOP_SUM.format("", 3), "SELECT 42", "fail"),
        (TOP_SUM.format("", 9), TOP_SUM.format(", id DESC", 9), "tie"),
        (TOP_SUM.format("", 9), "SELECT 4242", None),
        ("SELECT id FROM t LIMIT 1", "SELECT 7", "tie"),
        ("SELECT id FROM t LIMIT 1", "SELECT -7", None),
        (FIRST_OF_PART, "SELECT 20 UNION ALL SELECT 31", None),
        (FIRST_OF_PART, "SELECT 20 UNION ALL SELECT 3", "fail"),
    ]:
        outcome = judged(database, gold, output)
        found = "fail" if outcome.verdict == "fail" else "tie" if "tie" in outcome.flags else None
        assert (found, outcome.verdict == "pass") == (wanted, False), (gold, output)
        assert ("too many to try" in outcome.explanation) == (wanted is None)


def test_with_no_rows_the_outputs_cast_shows_that_the_gold_sorts_numbers_as_text():
    database = Database(open_script(SHOP.partition("INSERT")[0], "sqlite"), "")
    top = "SELECT first FROM c ORDER BY {} DESC LIMIT 1".format
    for gold, output, wanted in [
        (top("hp"), top("CAST(hp AS INTEGER)"), "suspect-gold"),
        (top("hp"), top("hp + 0"), "suspect-gold"),
        (of("max(hp)", "c"), of("max(CAST(hp AS REAL))", "c"), "suspect-gold"),
        (of("id", "c WHERE hp > 150"), of("id", "c WHERE CAST(hp AS INT) > 150"), "suspect-gold"),
        (of("id", "c WHERE hp > 150"), of("id", "c WHERE CAST(hp AS INT) < 150"), "fail"),
        (top("CAST(hp AS INTEGER)"), top("hp"), "fail"),
    ]:
        assert verdict(judged(database, gold, output)) == wanted, output


@pytest.mark.parametrize(
    ("dialect", "kind", "is_suspect"),
    [
        ("postgres", "character(5)", False),
        ("tsql", "varchar(5)", False),
        ("postgres", "text", True),
    ],
)
def test_padding_that_the_golds_own_engine_ignores_is_no_slip(
    court, tmp_path, dialect, kind, is_suspect
):
    dump = f"CREATE TABLE c (id int, code {kind}); INSERT INTO c VALUES (1, 'AB   '), (2, 'C    ');"
    target = script_file(tmp_path / "dump.sql", dump, dialect)
    outcome = court("sql", of("id", "c WHERE code = 'AB'"), of("id", "c WHERE id = 1"), target)
    assert (outcome.verdict, "suspect-gold" in outcome.flags) == ("inconclusive", is_suspect)


def test_an_interval_is_its_number_of_days_written_another_way(shops):
    gold = of("day - DATE '2024-01-01'")
    for start, wanted in (("01", "format"), ("02", "fail")):
        output = of(f"CAST(day AS TIMESTAMP) - TIMESTAMP '2024-01-{start}'")
        assert verdict(judged(shops["duckdb"], gold, output)) == wanted


def test_a_struct_is_mentioned_as_it_was_returned(shops):
    outcome = judged(shops["duckdb"], "SELECT json_object('a', 1)", "SELECT {'a': 1} AS s")
    assert "column s is {'a': 1} where" in outcome.explanation
