from functools import partial

import numpy
import pytest

from judges.core import registry
from judges.core.attempt import Attempt
from judges.core.errors import BadInput
from judges.core.outcome import Basis, decide
from judges.core.output import Output
from judges.core.scorers.combination import Cascade
from judges.core.scorers.function import as_judge
from tests.support.models import judged

CASE = {"input": "Q", "expected": "E", "metadata": {"m": 1}, "answer": Output("O", contexts=["c"])}


def outcome_of(judge):
    return judged(registry.spec_of(as_judge(judge)), "O", **CASE)


async def waits(output):
    return output == "O"


def annotated(given: Attempt):
    return given.output == "O"


@pytest.mark.parametrize(
    "function",
    [
        lambda text: text == "O",
        lambda a, b: (a, b) == ("O", "E"),
        lambda a, b, c: (a, b, c) == ("Q", "O", "E"),
        lambda expected, output: (expected, output) == ("E", "O"),
        lambda question, answer: (question, answer) == ("Q", "O"),
        lambda out, /, *, metadata, limit=3, **rest: (out, metadata, limit) == ("O", {"m": 1}, 3),
        lambda output, contexts: contexts == ["c"],
        lambda attempt, services: attempt.output == "O" and services.grader != "",
        partial(lambda output, expected: expected == "mine", expected="mine"),
        str.isupper,
        waits,
        annotated,
    ],
)
def test_a_function_is_given_what_its_parameters_ask_for(function):
    outcome = outcome_of(function)
    assert (outcome.verdict, outcome.reusable) == ("pass", False)


@pytest.mark.parametrize(
    ("returned", "verdict", "score", "said"),
    [
        (False, "fail", 0, "returned False"),
        (numpy.True_, "pass", 1, "returned True"),
        (0.4, "fail", 0.4, "0.4"),
        ((0.5, "Half."), "pass", 0.5, "Half."),
        ({"pass": False, "score": 0.9, "reason": "Close."}, "fail", 0.9, "Close."),
        (decide(True, Basis.OBSERVED, "Mine."), "pass", 1, "Mine."),
        (None, "inconclusive", None, "None"),
        (7, "inconclusive", None, "from 0 to 1"),
        ("fail", "inconclusive", None, "'fail', not true"),
        (float("nan"), "inconclusive", None, "nan"),
    ],
)
def test_what_a_function_returns(returned, verdict, score, said):
    outcome = outcome_of(lambda output: returned)
    assert (outcome.verdict, outcome.score) == (verdict, score)
    assert said in outcome.explanation


def test_a_failed_assertion_is_a_fail():
    def brief(output):
        assert not output, "Too long."

    outcome = outcome_of(brief)
    assert (outcome.verdict, outcome.step, outcome.explanation[:9]) == (
        "fail",
        "brief",
        "Too long.",
    )


def test_a_function_that_only_asserts_passes_but_a_forgotten_return_does_not():
    def plain(output):
        assert output == "O"

    async def looped(output, contexts):
        for passage in contexts:
            assert passage != output

    def forgetful(output):
        assert output
        output.startswith("X")

    def partly(output):  # noqa: RET503
        if not output:
            return False
        assert output

    def swallowing(output):
        try:
            assert not output
        except AssertionError:
            print("Wrong.")

    assert [outcome_of(each).verdict for each in (plain, partial(plain), looped)] == ["pass"] * 3
    for each in (forgetful, partly, swallowing):
        outcome = outcome_of(each)
        assert (outcome.verdict, "`return True`" in outcome.explanation) == ("inconclusive", True)


def test_functions_of_one_name_stay_apart_and_one_defined_again_does_not():
    def among(allowed):
        return lambda output: output in allowed

    right = ["O"]
    first, other, again = (as_judge(among(each)) for each in (right, ["X"], right))
    assert first == again
    assert [outcome_of(judge).verdict for judge in (first, other)] == ["pass", "fail"]


def test_a_function_can_be_a_step_of_a_cascade():
    assert outcome_of(Cascade(judges=[lambda output: None, waits])).step == "waits"


@pytest.mark.parametrize("given", [3, Cascade, lambda: True, lambda a, b, c, d: True])
def test_what_cannot_be_a_judge_is_refused(given):
    with pytest.raises(BadInput, match="a judge"):
        as_judge(given)
