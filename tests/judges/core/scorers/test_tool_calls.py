"""The `tool-calls` judge, case by case and against a search of every pairing."""

import random
from itertools import combinations, permutations

import pytest

from judges.core.output import Output
from tests.support.models import judged


def call(name="f", **arguments):
    return {"name": name, "arguments": arguments}


def compared(wanted, made, **settings):
    spec, answer = {"kind": "tool-calls", **settings}, Output("Done", tool_calls=made)
    return judged(spec, "Done", expected={"tool_calls": wanted}, answer=answer)


F, G = call(), call("g")
SUBSET, IN_ORDER = {"arguments": "subset"}, {"order": "exact"}
MALFORMED = {"name": "f", "arguments": '{"a": 1'}


@pytest.mark.parametrize(
    ("wanted", "made", "settings", "statuses"),
    [
        ([], [], {}, ""),
        ([], [F], {}, "extra"),
        ([], [F], {"extra": "allow"}, "allowed"),
        ([F, call("h")], [G, F], {"only": ["f"]}, "same"),
        ([F, F], [F], {}, "same missing"),
        ([F], [F, F], {}, "same extra"),
        ([F, G], [G, F], {}, "same same"),
        ([F, G], [G, F], IN_ORDER, "out-of-order same"),
        ([F, G], [G, F, G], IN_ORDER | {"extra": "allow"}, "same same allowed"),
        ([call(a=1, b=[2])], [call(b=[2.0], a=1.0) | {"result": "x"}], {}, "same"),
        ([call(a=1)], [{"function": {"name": "f", "arguments": '{"a": 1}'}}], {}, "same"),
        ([call(a=[1])], [call(a=[True])], {}, "different"),
        ([call(a=1)], [call(a="1")], {}, "different"),
        ([call(a=None)], [F], {}, "different"),
        ([call(a=[1, 2])], [call(a=[2, 1])], {}, "different"),
        ([call(a={"b": 1})], [call(a={"b": 1, "c": 2}, d=3)], SUBSET, "same"),
        ([call(a=[1])], [call(a=[1, 2])], SUBSET, "different"),
        ([call(a=1), call(a=1, b=2)], [call(a=1, b=2), call(a=1, b=3)], SUBSET, "same same"),
        ([{"name": "f"}], [call(a=1)], {}, "same"),
        ([F], [MALFORMED], SUBSET, "different"),
        ([call(a=2)], [MALFORMED], {"arguments": "ignore"}, "same"),
    ],
)
def test_each_call_is_shown_with_what_became_of_it(wanted, made, settings, statuses):
    outcome = compared(wanted, made, **settings)
    assert [each["status"] for each in outcome.evidence["tool_calls"]] == statuses.split()
    assert (outcome.verdict == "pass") == (set(statuses.split()) <= {"same", "allowed"})


def test_a_wrong_call_is_paired_with_the_nearest_and_its_differences_are_named():
    wanted = call(id=7, legs=[{"day": 1}], seat="A")
    near = call(id=7, legs=[{"day": 2}])
    outcome = compared([wanted], [G, call(id=8, legs=[]), near], only=["f"])
    pair, _ = outcome.evidence["tool_calls"]
    assert pair["number"] == 3
    assert pair["differences"] == [
        {"path": "legs.0.day", "expected": 1, "actual": 2},
        {"path": "seat", "expected": "A"},
    ]
    assert outcome.explanation == (
        "The call to f differs in legs.0.day, seat. A call to f was not expected."
    )


def test_it_cannot_decide_without_expected_calls_or_with_too_many():
    assert judged({"kind": "tool-calls"}, expected="Paris").verdict == "inconclusive"
    assert compared([F] * 400, [F] * 400).fault == "limit"


def test_it_passes_just_when_some_pairing_fits():
    rng = random.Random(1)

    def some(most):
        names = (rng.choice("ffg") for _ in range(rng.randint(0, most)))
        return [call(n, **dict.fromkeys(rng.sample("abc", rng.randint(0, 3)), 1)) for n in names]

    def fits(wanted, made):
        return wanted["name"] == made["name"] and {*wanted["arguments"]} <= {*made["arguments"]}

    passes = 0
    for _ in range(400):
        wanted, made = some(3), some(6)
        order, extra = rng.choice(["any", "exact"]), rng.choice(["allow", "allow", "forbid"])
        choices = (permutations if order == "any" else combinations)(made, len(wanted))
        right = any(all(map(fits, wanted, chosen)) for chosen in choices)
        right = right and (extra == "allow" or len(made) == len(wanted))
        outcome = compared(wanted, made, order=order, extra=extra, **SUBSET)
        assert (outcome.verdict == "pass") == right, (wanted, made, order, extra)
        passes += right
    assert 80 < passes < 320


def test_a_grader_of_text_does_not_fail_calls_that_come_with_none():
    spec = {"kind": "criteria", "criteria": "It is right.", "needs": ["expected_output"]}
    answer = Output(tool_calls=[F])
    assert judged(spec, "", expected={"tool_calls": [F]}, answer=answer).verdict == "inconclusive"
    assert judged(spec, "", expected="Paris", answer=answer).verdict == "fail"
