from dataclasses import replace

import pytest

from judges.core import registry
from judges.core.errors import BadInput
from judges.core.judge import Judge
from judges.core.outcome import Basis, Fault, abstain, decide, faulted
from tests.support.models import judged

OUTCOMES = {
    "pass": decide(True, Basis.OBSERVED, "Met."),
    "fail": decide(False, Basis.JUDGED, "Not met."),
    "most": decide(True, Basis.JUDGED, "Mostly.", score=0.6),
    "open": abstain("Duplicates differ.", flags=("duplicates",)),
    "doubt": decide(True, Basis.OBSERVED, "Rows match.", doubted=True, flags=("fragile",)),
    "outage": faulted(Fault.OUTAGE, "The grader is down."),
}


class Says(Judge):
    kind: str = "says"

    async def assess(self, attempt, services):
        return replace(OUTCOMES[self.name], evidence={"saw": len(attempt.earlier)})


@pytest.fixture(autouse=True)
def _registered():
    registry.register(Says)


def of(kind, names, **fields):
    members = [
        {"name": name} | ({"criteria": "Right"} if name == "ungraded" else {"kind": "says"})
        for name in names.split()
    ]
    return {"kind": kind, "judges": members, **fields}


@pytest.mark.parametrize(
    ("steps", "verdict", "decider", "ran", "flags"),
    [
        ("pass fail", "pass", "pass", 1, ()),
        ("open fail pass", "fail", "fail", 2, ("duplicates",)),
        ("open open", "inconclusive", "open", 2, ("duplicates",)),
        ("doubt fail", "fail", "fail", 2, ("fragile",)),
        ("doubt open", "pass", "doubt", 2, ("fragile", "duplicates")),
        ("doubt ungraded", "pass", "doubt", 2, ("fragile",)),
        ("doubt outage pass", "inconclusive", "outage", 2, ("fragile",)),
        ("outage pass", "inconclusive", "outage", 1, ()),
    ],
)
def test_a_cascade(steps, verdict, decider, ran, flags):
    outcome = judged(of("cascade", steps), grader="")
    assert (outcome.verdict, outcome.step, outcome.flags) == (verdict, decider, flags)
    assert [step.step for step in outcome.trail] == steps.split()[:ran]
    assert outcome.fault == (Fault.OUTAGE if decider == "outage" else None)


def test_a_nested_cascade_passes_on_its_doubt_and_its_steps():
    spec = {"kind": "cascade", "judges": [of("cascade", "open doubt"), of("cascade", "fail")]}
    outcome = judged(spec)
    assert outcome.verdict == "fail"
    assert [(step.evidence["saw"], step.trail) for step in outcome.trail] == [
        (n, ()) for n in range(3)
    ]


def test_a_step_with_no_grader_says_why_it_was_needed_and_is_not_reused():
    first = {"kind": "exact", "otherwise": "abstain"}
    spec = {"kind": "cascade", "judges": [first, {"criteria": "Right"}]}
    assert judged(spec, "Paris", expected="Paris", grader="").reusable
    outcome = judged(spec, "Lyon", expected="Paris", grader="")
    assert outcome.explanation.startswith("The output does not match “Paris”. No grader")
    assert (outcome.reusable, outcome.fault) == (False, None)


@pytest.mark.parametrize(
    ("rule", "votes", "verdict", "score"),
    [
        ("majority", "pass pass fail", "pass", 2 / 3),
        ("majority", "pass fail", "inconclusive", None),
        ("majority", "fail fail outage", "fail", 0),
        ("majority", "pass fail outage", "inconclusive", None),
        ("majority", "pass open open", "inconclusive", None),
        ("all", "pass most", "pass", 0.6),
        ("all", "pass outage", "inconclusive", None),
        ("all", "outage fail", "fail", 0),
        ("mean", "pass fail", "pass", 0.5),
        ("mean", "most fail", "fail", 0.3),
        ("mean", "most open", "inconclusive", None),
        ("mean", "pass pass open", "pass", 1),
    ],
)
def test_a_panel_decides_only_what_its_open_votes_could_not_change(rule, votes, verdict, score):
    outcome = judged(of("panel", votes, combine=rule))
    assert (outcome.verdict, outcome.score) == (verdict, score and pytest.approx(score))
    assert [step.step for step in outcome.trail] == [*votes.split(), "panel"]
    assert bool(outcome.fault) == ("outage" in votes and not outcome.decided)


def test_a_panel_is_as_sure_as_its_votes():
    split = judged(of("panel", "pass pass fail"))
    assert (split.basis, split.flags, split.doubted) == (Basis.JUDGED, ("split",), False)
    assert judged(of("panel", "pass doubt fail")).doubted


def test_most_calls_adds_up_by_model():
    graded = [{"criteria": "A"}, {"criteria": "B", "model": "m"}, {"prompt": "{output}"}]
    spec = {"kind": "cascade", "judges": [{"kind": "exact"}, {"kind": "panel", "judges": graded}]}
    assert registry.build(spec).most_calls() == {"": 2, "m": 1}


def test_a_users_own_kind_is_never_reused():
    assert not judged({"kind": "says", "name": "pass"}).reusable


def test_an_endless_definition_is_refused():
    loop = {"kind": "cascade"}
    loop["judges"] = [loop, loop]
    with pytest.raises(BadInput, match="at most"):
        registry.build(loop)
