import csv
import json

import pytest

from judges.core.attempt import Target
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


def test_spider_equals_the_official_evaluator(court, shared_data):
    folder = shared_data / "spider"
    cases = json.loads((folder / "dev.json").read_text())
    official = list(csv.DictReader((folder / "official-verdicts.csv").read_text().splitlines()))
    targets = [
        Target(str(folder / "database" / c["db_id"] / f"{c['db_id']}.sqlite")) for c in cases
    ]
    for system, passes in {"dail-sql-gpt4": 809, "dail-sql-gpt4-sc": 815, "graphix": 787}.items():
        outputs = (folder / "predictions" / f"{system}.txt").read_text().splitlines()
        golds = [case["query"] for case in cases]
        outcomes = court.many("spider", zip(golds, outputs, targets, strict=True))
        assert [outcome.score for outcome in outcomes] == [int(row[system]) for row in official]
        assert sum(outcome.score for outcome in outcomes) == passes
