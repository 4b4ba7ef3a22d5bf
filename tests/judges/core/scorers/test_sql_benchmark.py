import pytest

from benchmarks import public_data
from tests.support.sql import said

NAMES = "SELECT name FROM t"


@pytest.mark.parametrize(
    ("gold", "output", "spider", "bird"),
    [
        ("SELECT name, n FROM t", "SELECT n, name FROM t", "pass", "fail"),
        ("SELECT n FROM t GROUP BY n", "SELECT n FROM t", "fail", "pass"),
        ("SELECT count(DISTINCT n) FROM t", "SELECT count(n) FROM t", "pass", "fail"),
        ("SELECT 'distinct'", "SELECT ''", "fail", "fail"),
        (f"{NAMES} ORDER BY name", f"{NAMES} ORDER BY name DESC", "fail", "pass"),
        (f"{NAMES} WHERE n = 1", f"{NAMES} WHERE n < = value", "pass", "fail"),
        ("SELECT 2020", "SELECT YEAR(CURDATE())", "pass", "fail"),
        (f"{NAMES} WHERE n > 9", "SELECT * FROM t WHERE n > 8", "pass", "pass"),
        ("SELECT 'a'", "SELECT CAST(x'61ff' AS TEXT)", "pass", "fail"),
        ("SELECT 0.3", "SELECT 0.1 + 0.2", "fail", "fail"),
        (NAMES, "DELETE FROM t", "fail", "fail"),
    ],
)
def test_quirks(court, four_rows, gold, output, spider, bird):
    verdicts = [court(judge, gold, output, four_rows).verdict for judge in ("spider", "bird")]
    assert verdicts == [spider, bird]


def test_an_output_past_a_limit_fails_but_a_gold_past_one_does_not(court, four_rows):
    assert said(court("bird", "SELECT 1", NAMES, four_rows, max_rows=2)) == "fail"
    assert said(court("bird", NAMES, NAMES, four_rows, max_rows=2)) == "inconclusive !limit"


def judged(court, cases):
    outcomes = court.many("sql", [(case.gold, case.output, case.target) for case in cases])
    assert not any(outcome.fault for outcome in outcomes)
    return outcomes


def test_few_spider_answers_reach_the_grader(court, shared_data):
    answers = [case for _, cases in public_data.spider(shared_data) for case in cases]
    outcomes = judged(court, answers[::5])
    assert sum(o.trail[-1].step == "sql-answers" for o in outcomes) <= 0.2 * len(outcomes)


def test_bird_scores_with_schemas_alone(court, shared_data):
    answers = dict(public_data.bird(shared_data))["predict_mini_dev_gpt-4_sqlite"]
    outcomes = judged(court, answers[::20])
    assert {outcome.basis for outcome in outcomes if outcome.verdict == "pass"} == {"proven"}
    assert sum(outcome.decided for outcome in outcomes) > len(outcomes) / 2
