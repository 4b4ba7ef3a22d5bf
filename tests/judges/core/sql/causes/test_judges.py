"""Which verdicts get causes, under each judge, kind of case and engine, and at what cost."""

import json
from dataclasses import replace

import pytest

from judges.core.outcome import Fault, Verdict, faulted
from judges.core.sql.jobs import Explain
from judges.core.stored import dump_outcome, load_outcome
from tests.support.sql import postgres_database

GOLD = "SELECT name FROM customers WHERE country = 'Peru'"
WRONG = "select c.name from customers c where c.country = 'peru'"
MENDED = WRONG.replace("peru", "Peru")


def kinds(outcome):
    return " ".join(cause.kind for cause in outcome.causes)


@pytest.mark.parametrize(
    "judge", ["sql", "sql-observed", "sql-strict", "sql-appeal", "spider", "bird"]
)
def test_every_judge_of_rows_says_why(court, shop, judge):
    outcome = load_outcome(dump_outcome(court(judge, GOLD, f"```sql\n{WRONG};\n```", shop)))
    assert (outcome.verdict, kinds(outcome), outcome.repair) == (Verdict.FAIL, "value", MENDED)
    assert court(judge, GOLD, MENDED, shop).causes == ()


def test_a_benchmark_confirms_by_its_own_rules(court, shop):
    gold = "SELECT DISTINCT country, age FROM customers WHERE age > 30"
    output = "SELECT country, age FROM customers WHERE age > 40"
    assert kinds(court("sql", gold, output, shop)) == "value distinct"
    assert kinds(court("spider", gold, output, shop)) == "value"
    assert kinds(court("bird", gold, output, shop)) == "value"


def test_columns_in_another_order_are_a_cause_where_position_counts(court, shop):
    outcome = court(
        "bird", "SELECT make, price FROM products", "SELECT price, make FROM products", shop
    )
    assert (kinds(outcome), outcome.repair) == ("column", "SELECT make, price FROM products")


def test_a_strict_fail_on_generated_rows_is_repaired(court, shop):
    outcome = court("sql-strict", f"{GOLD} AND age > 31", f"{GOLD} AND age >= 31", shop)
    assert (outcome.verdict, kinds(outcome)) == (Verdict.FAIL, "operator")


def test_an_empty_result_confirms_nothing_by_itself(court, shop):
    gold = "SELECT name FROM customers WHERE city = 'Oslo' AND country = 'Peru' AND age > 30"
    outcome = court("sql", gold, "SELECT name FROM customers WHERE city = 'Oslo'", shop)
    assert outcome.repair == gold


@pytest.mark.parametrize(
    ("score", "verdict", "expected"), [(0, "fail", "distinct"), (1, "pass", "")]
)
def test_a_graders_fail_keeps_the_causes_and_its_pass_has_none(
    court, shop, endpoint, score, verdict, expected
):
    endpoint.script = json.dumps({"reason": "So.", "score": score})
    queries = "SELECT DISTINCT city FROM customers", "SELECT city FROM customers"
    outcome = court("sql", *queries, shop, grader="openai/grader")
    assert (outcome.verdict, kinds(outcome), bool(outcome.repair)) == (verdict, expected, not score)


def test_a_negated_judge_gives_no_causes(court, shop):
    assert court("sql-execute", GOLD, WRONG, shop, negate=True).causes == ()


@pytest.mark.parametrize("output", ["", "I cannot answer that.", "SELECT", "SELECT (((", ") FROM"])
def test_an_output_with_no_query_is_a_slip_of_syntax(court, shop, output):
    outcome = court("sql", GOLD, output, shop)
    assert (outcome.verdict, kinds(outcome), outcome.repair) == (Verdict.FAIL, "syntax", None)


def test_the_nearest_of_several_golds_is_the_one_repaired_to(court, shop):
    golds = ["SELECT id, city FROM customers WHERE country = 'Peru' ORDER BY id", GOLD]
    assert court("sql", golds, WRONG, shop).repair == MENDED


@pytest.mark.parametrize(
    ("output", "kind"),
    [
        ("SELECT DISTINCT city FROM customers WHERE country = 'peru'", "value"),
        ("SELECT DISTINCT city FROM customers WHERE country != 'Peru'", "operator"),
        ("SELECT DISTINCT name FROM customers WHERE country = 'Peru'", "column"),
        ("SELECT city FROM customers WHERE country = 'Peru'", "distinct"),
        ("SELECT DISTINCT citty FROM customers WHERE country = 'Peru'", "syntax"),
    ],
)
def test_expected_rows_are_repaired_with_no_gold(court, shop, output, kind):
    outcome = court("sql", {"rows": [{"city": "Lima"}, {"city": "Cusco"}]}, output, shop)
    assert kinds(outcome) == kind
    assert outcome.repair == "SELECT DISTINCT city FROM customers WHERE country = 'Peru'"
    assert "gold" not in outcome.causes[0].text


def test_a_missed_expectation_is_its_own_cause(court, shop):
    outcome = court("sql", {"expectations": [{"kind": "row_count", "exact": 99}]}, GOLD, shop)
    assert (kinds(outcome), outcome.repair) == ("structure", None)
    assert "not 99" in outcome.causes[0].text


@pytest.mark.parametrize(
    ("dialect", "template"),
    [
        ("duckdb", "FROM orders SELECT id, amount::DOUBLE / {} WHERE status = 'paid'"),
        ("snowflake", "SELECT id FROM orders QUALIFY RANK() OVER (ORDER BY amount) <= {}"),
        ("bigquery", "SELECT `o`.* EXCEPT (status) FROM `orders` AS `o` WHERE product_id = {}"),
        ("mysql", "SELECT `id` FROM `orders` ORDER BY `amount` LIMIT 1, {}"),
        ("tsql", "SELECT TOP {} [id] FROM [orders] ORDER BY [amount] DESC"),
        ("oracle", "SELECT id FROM orders ORDER BY amount FETCH FIRST {} ROWS ONLY"),
    ],
)
def test_other_dialects(court, duck_shop, dialect, template):
    gold = template.format(2)
    outcome = court("sql", gold, template.format(5), replace(duck_shop, dialect=dialect))
    assert (len(outcome.causes), outcome.repair) == (1, gold)


def test_postgres(court, shop_script):
    with postgres_database(shop_script) as database:
        outcome = court("sql", GOLD, WRONG, database.target)
        court.wait(court.sandbox.release())
    assert outcome.repair == MENDED
    assert "which no row has" in outcome.causes[0].text


def test_a_search_that_ends_its_process_leaves_the_verdict(court, shop, monkeypatch):
    decide = court.sandbox.decide

    async def crashing(job):
        return (
            faulted(Fault.CRASH, "It crashed.") if isinstance(job, Explain) else await decide(job)
        )

    monkeypatch.setattr(court.sandbox, "decide", crashing)
    outcome = court("sql", GOLD, WRONG, shop)
    assert (outcome.verdict, outcome.fault, outcome.repair) == (Verdict.FAIL, None, None)
    assert (kinds(outcome), outcome.reusable) == ("structure", False)


def test_a_long_query_is_repaired_in_its_one_wrong_place(court, shop):
    def query(last):
        cases = " ".join(f"WHEN amount = {n} THEN 'size {n}'" for n in range(350))
        return f"SELECT CASE {cases} END FROM orders WHERE status = '{last}'"

    assert len(query("paid")) > 10_000
    assert court("sql-execute", query("paid"), query("Paid"), shop).repair == query("paid")


@pytest.mark.parametrize("judge", ["sql", "sql-judged"])
def test_a_graders_fail_of_matching_rows_gets_a_proven_repair(court, shop, endpoint, judge):
    endpoint.script = json.dumps({"reason": "No.", "score": 0})
    gold = f"{GOLD} AND age > 31"
    outcome = court(judge, gold, f"{GOLD} AND age >= 31", shop, grader="openai/grader")
    assert (outcome.verdict, kinds(outcome), outcome.repair) == (Verdict.FAIL, "operator", gold)
