import pytest

from judges.core import expected, registry
from judges.core.errors import BadInput
from judges.core.scorers import patterns
from tests.support.endpoint import Endpoint
from tests.support.models import judged

SAME = {"kind": "exact", "normalize": True}
NUMBER = {"kind": "number"}
PERSON = {"type": "object", "properties": {"age": {"type": "integer"}}, "required": ["age"]}
PASS, FAIL, OPEN = "pass", "fail", "inconclusive"


@pytest.mark.parametrize(
    ("spec", "output", "gold", "verdict"),
    [
        ({"kind": "exact"}, "Paris\n", ["Lyon", "Paris"], PASS),
        ({"kind": "exact"}, "paris", "Paris", FAIL),
        ({"kind": "exact"}, "Cafe\u0301", "Café", PASS),
        ({"kind": "exact", "value": 42}, "42", None, PASS),
        ({"kind": "exact"}, "", None, OPEN),
        ({"kind": "exact", "negate": True}, "x", None, OPEN),
        ({"kind": "exact", "otherwise": "abstain"}, "Lyon", "Paris", OPEN),
        (SAME, ' "new   YORK". ', "New York", PASS),
        (SAME, "“New York.”", "New York", PASS),
        (SAME, "-5", "5", FAIL),
        (SAME, "C++", "C", FAIL),
        (SAME, ".5", "5", FAIL),
        (SAME, "x²", "x2", FAIL),
        (SAME, "", ".", FAIL),
        ({"kind": "contains"}, "It is PARIS.", ["Lyon", "Paris"], PASS),
        ({"kind": "contains"}, "It is Lyon.", ["", "Paris"], FAIL),
        ({"kind": "contains", "value": "sorry", "negate": True}, "Sorry!", None, FAIL),
        ({"kind": "starts-with", "value": "Dear"}, "\nDear Ann", None, PASS),
        ({"kind": "ends-with", "value": "?"}, "Why? No.", None, FAIL),
        ({"kind": "regex", "pattern": r"^\d{4}$"}, "1969", None, PASS),
        ({"kind": "regex", "pattern": "a"}, "A", None, FAIL),
        ({"kind": "regex", "pattern": "(a|aa)+$", "timeout": 0.02}, "a" * 60 + "!", None, OPEN),
        ({"kind": "json"}, ' {"a": [1]} ', None, PASS),
        ({"kind": "json"}, '{"a": NaN}', None, FAIL),
        ({"kind": "json-schema", "schema": PERSON}, '{"age": 3}', None, PASS),
        ({"kind": "json-schema", "schema": PERSON}, '{"age": "3"}', None, FAIL),
        ({"kind": "json-schema", "schema": {"pattern": "^a"}}, '"ba"', None, FAIL),
        (
            {"kind": "json-schema", "schema": {"patternProperties": {"^a": False}}},
            '{"ab": 1}',
            None,
            FAIL,
        ),
        (NUMBER, "It costs $1,250.50.", "1250.5", PASS),
        (NUMBER, "-5", "5", FAIL),
        (NUMBER, "9007199254740993", "9007199254740992", FAIL),
        (NUMBER, "1e3", 1000, PASS),
        (NUMBER, "3 or 4", "3", OPEN),
        (NUMBER, "5 million", "5", OPEN),
        (NUMBER, "none", "3", FAIL),
        (NUMBER, "3", "three", OPEN),
        (NUMBER | {"value": 0.4, "tolerance": 0.1}, "0.3", None, PASS),
        (NUMBER | {"value": 200, "tolerance": 0.01, "relative": True}, "203", None, FAIL),
        (NUMBER | {"min": 0, "max": 1}, "1.01", None, FAIL),
        ({"kind": "length", "max": 4}, "Łódź", None, PASS),
        ({"kind": "word-count", "min": 3}, "two\nwords", None, FAIL),
        ({"kind": "not-empty"}, " \n", None, FAIL),
    ],
)
def test_a_check(spec, output, gold, verdict):
    outcome = judged(spec, output, expected=gold)
    assert outcome.verdict == verdict
    assert outcome.basis == (None if verdict == OPEN else "observed")


SLOW, BAIT = "^(a|aa)+$", "a" * 60 + "!"
NAMES = {"patternProperties": {SLOW: {}}}
DRAFT = {"$schema": "https://json-schema.org/draft/2019-09/schema"}


@pytest.mark.parametrize(
    "schema",
    [
        NAMES,
        {"additionalProperties": False} | NAMES,
        {"unevaluatedProperties": False} | NAMES,
        DRAFT | {"unevaluatedProperties": False} | NAMES,
        DRAFT | {"pattern": SLOW, "propertyNames": {"$ref": "#"}},
    ],
)
def test_every_pattern_in_a_schema_has_a_time_limit(schema, monkeypatch):
    monkeypatch.setattr(patterns, "PATTERN_SECONDS", 0.02)
    outcome = judged({"kind": "json-schema", "schema": schema}, f'{{"{BAIT}": 1}}')
    assert (outcome.verdict, "too long" in outcome.explanation) == (OPEN, True)


def test_a_schema_fetches_nothing():
    with Endpoint() as server:
        outcome = judged({"kind": "json-schema", "schema": {"$ref": f"{server.url}/s"}}, "1")
    assert (outcome.decided, server.requests) == (False, [])


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ({"kind": "regex", "pattern": "("}, "not a regular expression"),
        ({"kind": "json-schema", "schema": {"type": "thing"}}, "not a JSON Schema"),
        ({"criteria": "Kind.", "show": ["output"]}, r"^show\.1: [^:]+$"),
        ({"kind": "length"}, "min, max or both"),
        ({"kind": "length", "min": 5, "max": 1}, "above max"),
        (NUMBER | {"value": 1, "min": 0}, "either a range"),
    ],
)
def test_a_faulty_check_is_refused(spec, cause):
    with pytest.raises(BadInput, match=cause):
        registry.build(spec)


@pytest.mark.parametrize(
    ("gold", "answers", "shown"),
    [
        (None, [], ""),
        (["a || b", " ", 7], ["a || b", "7"], "a || b\n7"),
        ({"kind": "gold_query", "sql": "SELECT 1"}, ["SELECT 1"], "SELECT 1"),
        ({"rows": []}, [], '{"rows":[]}'),
    ],
)
def test_each_shape_of_expected(gold, answers, shown):
    assert (expected.accepted(gold), expected.display(gold)) == (answers, shown)
