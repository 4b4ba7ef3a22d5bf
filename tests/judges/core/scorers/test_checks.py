import subprocess
import sys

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


@pytest.mark.parametrize(
    ("output", "gold", "holds"),
    [
        ("ANSWER: 711", "11", False),
        ("ANSWER: 711, or rather 11", "11", True),
        ("-5", "5", False),
        ("It fell to −$5", "5", False),
        ("It fell to -$5", "$5", False),
        ("ANSWER:-5", "-5", True),
        ("pages 3-5", "5", True),
        ("pages 3-5", "-5", False),
        ("- 5", "5", True),
        ("3.5", "5", False),
        (".5", "5", False),
        ("1,500", "500", False),
        ("1/2", "2", False),
        ("1e-5", "5", False),
        ("2.1E+5", "5", False),
        ("11:30", "30", False),
        ("on 5/12/1990", "1990", True),
        ("It is 5.00", "5", True),
        ("I do not know", "no", False),
        ("a casino", "no", False),
        ("Well, no", "no", True),
        ("I'd", "d", False),
        ("résumé", "sumé", False),
        ("user_id", "id", False),
        ("dans l'Italie", "Italie", True),
        ("答案是北京", "北京", True),
        ("答案是11", "11", True),
        ("It is C++", "C++", True),
    ],
)
@pytest.mark.parametrize("kind", ["contains", "ends-with"])
def test_an_accepted_answer_is_found_only_whole(kind, output, gold, holds):
    assert judged({"kind": kind}, output, expected=gold).verdict == (PASS if holds else FAIL)
    assert judged({"kind": kind, "value": gold}, f"x{gold}").verdict == PASS


@pytest.mark.parametrize(
    ("output", "gold", "holds"),
    [
        ("110", "11", False),
        ("11.5", "11", False),
        ("11. That is all.", "11", True),
        ("11, I think", "11", True),
        ("3-5", "3", True),
        ("Nothing", "No", False),
        ("can't", "can", False),
        ("C++", "C", False),
        ("Paris's mayor", "Paris", True),
        ("서울입니다", "서울", True),
    ],
)
@pytest.mark.parametrize("kind", ["contains", "starts-with"])
def test_an_accepted_answer_ends_where_a_word_or_number_does(kind, output, gold, holds):
    assert judged({"kind": kind}, output, expected=gold).verdict == (PASS if holds else FAIL)


@pytest.mark.parametrize(
    ("verdict", "outputs"),
    [
        (FAIL, ["<42", "x >= 42", "≤ 42", "≠42", r"$x \leq 42$", "Fewer than 42.", "at least $42"]),
        (FAIL, ["up to 42", "42+", "42 or more", "42 years or less", "minus 42", "over 42%"]),
        (FAIL, ["It is not 42", "It isn't **42**.", "I don't think it's 42", "42 is wrong"]),
        (FAIL, ["It cannot be 42", "42 isn't the answer", "It is not equal to 42", "never 42"]),
        (PASS, ["<answer>42</answer>", "x -> 42", "<42>", "about 42", "It adds up to 42."]),
        (PASS, ["If I'm not mistaken, 42", "Not sure, but 42", "42 is not prime", "Moreover 42"]),
        (PASS, ["As shown above: 42", "42 and later it fell", r"\boxed{42}", "No. It is 42."]),
        (FAIL, ["&lt;42", "x &gt;= 42", "&le; 42", "I doubt it is 42", "I highly doubt it's 42"]),
        (PASS, ["No doubt it is 42", "Without a doubt it's 42", "I don't doubt it is 42"]),
        (PASS, ["&lt;answer&gt;42&lt;/answer&gt;", "x -&gt; 42"]),
        (OPEN, ["It is 42. No, it is not 42."]),
    ],
)
def test_a_bound_or_a_denial_is_not_the_number(verdict, outputs):
    verdicts = {output: judged(NUMBER, output, expected="42").verdict for output in outputs}
    assert verdicts == dict.fromkeys(outputs, verdict)


def test_an_expected_bound_is_no_number_to_match():
    assert judged(NUMBER, "42", expected="under 42").verdict == OPEN


def test_checking_a_schema_leaves_jsonschema_as_it_was():
    program = """
import jsonschema, sys
from tests.support.models import judged
def state():
    return {name: dict(vars(m)) for name, m in sys.modules.items() if name[:11] == "jsonschema."}
before = state()
assert judged({"kind": "json-schema", "schema": {"pattern": "^a"}}, '"a"').score == 1
assert state() == before
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize(
    ("output", "explanation"),
    [
        ('{"a.b": 1, "$schema": "x", "patternProperties": {"$schema": 1}}', "fits"),
        ('{"a.b": "1"}', "'1' is not of type 'integer'"),
        ('{"a.b": 0}', "less than the minimum"),
        ('{"$schema": 1}', "not of type 'string'"),
        ('{"b": 1}', "'b' does not match any allowed name."),
    ],
)
def test_patterns_of_names_keep_their_meaning(output, explanation):
    schema = {
        "properties": {
            "$schema": {"type": "string"},
            "patternProperties": {"const": {"$schema": 1}},
        },
        "patternProperties": {"^a": {"type": "integer"}, "^a.": {"minimum": 1}},
        "additionalProperties": False,
    }
    assert explanation in judged({"kind": "json-schema", "schema": schema}, output).explanation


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
