"""Cases that list rows or state expectations."""

import pytest

from tests.support.sql import FOUR_ROWS, said, script_file

SALE = "SELECT 1 AS id, 2.50 AS price, DATE '2024-03-01' AS day"
MALFORMED = "inconclusive !broken-gold broken-gold"


@pytest.fixture(scope="module")
def duck(tmp_path_factory):
    return script_file(tmp_path_factory.mktemp("sql") / "t.sql", FOUR_ROWS)


def typed(**types):
    return [{"name": name, "type": kind} for name, kind in types.items()]


@pytest.mark.parametrize(
    ("expected", "verdict"),
    [
        ({"rows": [{"day": "2024-03-01", "id": 1, "price": 2.5}]}, "pass"),
        ({"rows": [[1, 2.5, "2024-03-01"]]}, "pass"),
        ({"rows": [[1, 2.5, "2024-03-02"]]}, "fail"),
        ({"rows": [["1", 2.5, "2024-03-01"]]}, "inconclusive format"),
        ({"rows": []}, "fail"),
        ({"rows": [1]}, "inconclusive extra-columns"),
        (
            {
                "rows": [["1", "2.5", "2024-03-01"]],
                "schema": typed(a="BIGINT", b="NUMERIC", c="DATE"),
            },
            "pass",
        ),
        (
            {"rows": [[1, 2.5, "2024-03-01"]], "schema": typed(a="INT", b="DOUBLE", c="DATE")},
            "fail",
        ),
        (
            {"rows": [[1, 2.5, "2024-03-01"]], "schema": typed(a="INT", b="NUMERIC", c="TEXT")},
            "fail",
        ),
        ({"rows": [["one"]], "schema": typed(id="INT")}, MALFORMED),
        ({"rows": [[1], [1, 2]]}, MALFORMED),
        ({"rows": [{"a": 1}, {"b": 1}]}, MALFORMED),
        (None, "inconclusive"),
    ],
)
def test_rows(court, duck, expected, verdict):
    assert said(court("sql", expected, SALE, duck)) == verdict


def test_a_type_is_asked_of_the_column_that_has_the_values(court, duck):
    expected = {"rows": [["2024-03-01", 0.3]], "schema": typed(a="DATE", b="DOUBLE")}
    output = "SELECT 0.1::DOUBLE + 0.2, DATE '2024-03-01'"
    assert said(court("sql", expected, output, duck)) == "pass"


def test_no_rows_is_an_answer(court, duck):
    assert said(court("sql", {"rows": []}, "SELECT * FROM t WHERE n > 9", duck)) == "pass"


@pytest.mark.parametrize(
    ("expectation", "verdict"),
    [
        ({"kind": "row_count", "exact": 4}, "pass"),
        ({"kind": "row_count", "exact": 0}, "fail"),
        ({"kind": "row_count", "min": 1, "max": 3}, "fail"),
        ({"kind": "column_presence", "columns": ["NAME", "n"]}, "pass"),
        ({"kind": "column_presence", "columns": ["id"]}, "fail"),
        ({"kind": "column_type", "column": "n", "expected_type": "BIGINT"}, "pass"),
        ({"kind": "column_type", "column": "name", "type": "INTEGER"}, "fail"),
        ({"kind": "not_null", "column": "name"}, "pass"),
        ({"kind": "not_null", "column": "n"}, "fail"),
        ({"kind": "unique", "columns": ["name", "n"]}, "pass"),
        ({"kind": "unique", "column": "n"}, "fail"),
        ({"kind": "unique", "column": "id"}, "fail"),
        ({"kind": "row_count"}, MALFORMED),
        ({"kind": "sorted"}, MALFORMED),
    ],
)
def test_expectations(court, duck, four_rows, expectation, verdict):
    for target in (duck, four_rows):
        outcome = court("sql", {"expectations": [expectation]}, "SELECT * FROM t", target)
        assert said(outcome) == verdict


def test_a_cut_result_meets_no_expectation(court, duck):
    expected = {"expectations": [{"kind": "row_count", "min": 1}]}
    assert court("sql-execute", expected, "FROM t", duck, max_rows=2).fault == "limit"


@pytest.mark.parametrize(
    ("listed", "value", "verdict"),
    [
        ("2024-03-01 10:00:00 UTC", "TIMESTAMPTZ '2024-03-01 11:00:00+01'", "pass"),
        ("2024-03-01 10:00:00 UTC", "TIMESTAMP '2024-03-01 10:00:00'", "pass"),
        ("2024-03-01 10:00:00 UTC", "TIMESTAMP '2024-03-01 11:00:00'", "fail"),
        ("3 days", "INTERVAL 3 DAY", "inconclusive format"),
        ("3 days, 4:30:00", "INTERVAL '3 days 270 minutes'", "inconclusive format"),
        ("04:30:00", "INTERVAL 270 MINUTE", "inconclusive format"),
        ("1 year 2 mons", "INTERVAL 14 MONTH", "inconclusive format"),
        ("3 days", "INTERVAL 4 DAY", "fail"),
    ],
)
def test_a_listed_time_is_read_as_engines_write_it(court, duck, listed, value, verdict):
    assert said(court("sql", {"rows": [[listed]]}, f"SELECT {value}", duck)) == verdict


def test_a_random_draw_can_meet_conditions_but_not_match_rows(court, duck):
    output = "SELECT n FROM t WHERE n > 1 ORDER BY random() LIMIT 1"
    conditions = {"expectations": [{"kind": "row_count", "exact": 1}]}
    cases = ["SELECT max(n) FROM t", {"rows": [[5]]}, "SELECT min(n) FROM t", conditions]
    verdicts = [said(court("sql-execute", expected, output, duck)) for expected in cases]
    assert verdicts == ["inconclusive", "inconclusive", "fail", "pass"]
