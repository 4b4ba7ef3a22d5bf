import math
from importlib import import_module

import pytest
from django.apps import apps

from judges.core.errors import BadInput
from judges.core.outcome import Basis, Fault, decide, faulted
from runs.execution import control
from runs.results.record import NewJudgement, record, reopen_errors
from runs.results.tally import recount
from runs.review import history
from runs.review.models import Entry, Origin
from runs.review.overrides import note, override, override_many, undo, undo_many
from runs.review.submission import REASON_CHARACTERS, Conflict, FormState
from tests.support.review import history_of, ids, result_of, verdicts
from tests.support.runs import make_run, make_suite, outcome_of

pytestmark = pytest.mark.django_db

DOUBTED = decide(True, Basis.OBSERVED, "Fragile.", doubted=True)


def by_judge(result):
    return {j.judge.name: (j.verdict, j.basis) for j in result.judgements.all()}


def test_undo_brings_back_the_score_and_every_total_and_keeps_the_history(reviewer):
    run = make_run([0.9, 0.2])
    tally = run.tally
    override(result_of(run), "fail", reviewer, reason="Wrong year.")
    result = result_of(run)
    assert (result.verdict, result.basis, result.score) == ("fail", "human", 0)
    assert (result.machine_verdict, result.machine_score) == ("pass", 0.9)
    assert result.run.counts["fail"] == 2

    undo(result, reviewer)
    result = result_of(run)
    assert (result.verdict, result.basis, result.score) == ("pass", "judged", 0.9)
    assert result.run.tally == tally
    assert [(e.action, e.who, e.before, e.verdict) for e in history_of(result)] == [
        ("undo", "reviewer", "fail", "pass"),
        ("decide", "reviewer", "pass", "fail"),
    ]


def test_undo_steps_back_through_earlier_decisions(reviewer, editor):
    run = make_run("i")
    result = result_of(run)
    override(result, "pass", reviewer, score=0.7, reason="Close enough.")
    override(result, "fail", editor)
    undo(result, editor)
    decision = result.judgements.get().decision
    assert (decision.author, decision.score, decision.reason) == (reviewer, 0.7, "Close enough.")
    undo(result, editor)
    assert verdicts(run) == "i"
    with pytest.raises(BadInput, match="no decision to undo"):
        undo(result, editor)


def test_a_note_changes_no_verdict_and_makes_no_form_stale(reviewer, editor):
    run = make_run("p")
    form = FormState(seen=history.latest())
    note(result_of(run), "Check the year.\0", editor)
    assert (result_of(run).verdict, result_of(run).basis) == ("pass", "observed")
    assert history_of(result_of(run))[0].reason == "Check the year.\ufffd"
    override(result_of(run), "fail", reviewer, form=form)


def test_the_same_form_sent_again_is_stored_once_even_after_an_undo(reviewer):
    run = make_run("i")
    result, form = result_of(run), FormState(token="one", seen=0)
    first = override(result, "pass", reviewer, form=form)
    assert override(result, "pass", reviewer, form=form) == first
    again = FormState(token="two", seen=history.latest())
    assert undo(result, reviewer, form=again) == undo(result, reviewer, form=again)
    override(result, "pass", reviewer, form=form)
    assert (verdicts(run), Entry.objects.count()) == ("i", 2)


def test_a_stale_form_is_refused_with_the_other_persons_decision(reviewer, editor):
    run = make_run("i")
    form = FormState(token="mine", seen=history.latest())
    override(result_of(run), "fail", editor, reason="Off by one.")
    with pytest.raises(Conflict, match=r"editor decided case 1 as fail \(“Off by one.”\)"):
        override(result_of(run), "pass", reviewer, form=form)
    with pytest.raises(Conflict):
        undo(result_of(run), reviewer, form=form)
    assert verdicts(run) == "f"


@pytest.mark.parametrize(
    ("machine", "said", "source", "needed"),
    [
        ("p", "fail", Origin.PAGE, True),
        ("f", "inconclusive", Origin.BULK, True),
        ("p", "pass", Origin.PAGE, False),
        ("i", "fail", Origin.PAGE, False),
        ("p", "fail", Origin.AUDIT, False),
        ("p", "fail", Origin.API, False),
    ],
)
def test_reversing_a_verdict_in_view_needs_a_reason(reviewer, machine, said, source, needed):
    result, form = result_of(make_run(machine)), FormState(source)
    if needed:
        with pytest.raises(BadInput, match="Give a reason"):
            override(result, said, reviewer, reason=" \n", form=form)
    assert override(result, said, reviewer, reason="Because." * needed, form=form)


@pytest.mark.parametrize(
    ("verdict", "fields", "cause"),
    [
        ("maybe", {}, "pass, fail or inconclusive"),
        ("pass", {"score": 1.5}, "from 0 to 1"),
        ("pass", {"score": math.nan}, "from 0 to 1"),
        ("inconclusive", {"score": 0.5}, "has no score"),
        ("pass", {"judge": "tone"}, "no judge named 'tone'. It has answer"),
        ("pass", {"reason": "x" * (REASON_CHARACTERS + 1)}, "at most 10,000"),
    ],
)
def test_bad_input_stores_nothing(reviewer, verdict, fields, cause):
    with pytest.raises(BadInput, match=cause):
        override(result_of(make_run("i")), verdict, reviewer, **fields)
    assert not Entry.objects.exists()


def test_a_decision_holds_for_the_same_output_in_past_and_future_runs(reviewer):
    past = make_run("ff", name="past", outputs=["a", "b"])
    here = make_run("ff", name="here", outputs=["a", "c"])
    override_many(ids(here), "pass", reviewer)
    future = make_run("ff", name="future", outputs=["a", "d"])
    new_gold = make_run("f", suite=make_suite([{"expected": "new"}]), outputs=["a"])
    other_judge = make_run({"strict": "f"}, outputs=["a"])
    runs = [past, here, future, new_gold, other_judge]
    assert [verdicts(run) for run in runs] == ["pf", "pp", "pf", "f", "f"]

    undo(result_of(future), reviewer)
    assert [verdicts(run) for run in runs] == ["ff", "fp", "ff", "f", "f"]


def test_history_and_decisions_outlive_their_run_and_their_author(reviewer, editor):
    gone, kept = (make_run("i", name=name, outputs=["a"]) for name in ("gone", "kept"))
    override(result_of(gone), "pass", reviewer)
    override(result_of(kept), "fail", editor)
    control.delete(gone)
    reviewer.delete()
    undo(result_of(kept), editor)
    first = history_of(result_of(kept))[-1]
    assert (verdicts(kept), first.run, first.run_name, first.who) == ("p", None, "gone", "reviewer")


def test_an_override_stands_when_a_grader_error_is_retried(reviewer):
    run = make_run({name: [faulted(Fault.OUTAGE, "503")] for name in "ab"})
    result = result_of(run)
    subjects = {each.judge: each.subject for each in result.judgements.all()}
    override(result, "pass", reviewer, judge="a")
    reopen_errors(run)
    with pytest.raises(BadInput, match="being scored"):
        override(result, "fail", reviewer)
    said = {"a": outcome_of("f"), "b": outcome_of("p")}
    record([NewJudgement(result.pk, j, subject, said[j.name]) for j, subject in subjects.items()])
    result = result_of(run)
    assert (result.verdict, result.machine_verdict) == ("pass", "fail")
    assert len(history_of(result)) == 1


@pytest.mark.parametrize("others", [{}, {"b": "ff"}, {"b": [faulted(Fault.OUTAGE, "503")] * 2}])
def test_a_decided_error_is_not_offered_for_a_retry_until_that_is_undone(reviewer, others):
    run = make_run({"a": [faulted(Fault.OUTAGE, "503")] * 2} | others)

    def errors():
        run.refresh_from_db()
        return run.errors, run.results.filter(retryable=True).count()

    verdict = "pass" if others == {"b": "ff"} else "fail"
    override(result_of(run), verdict, reviewer, judge="a")
    assert errors() == (1, 1)

    # As the first release stored it.
    run.results.update(retryable=True)
    recount(run.pk, [0])
    import_module("runs.results.migrations.0009_decided_errors").drop_decided_errors(apps, None)
    assert errors() == (1, 1)

    undo(result_of(run), reviewer)
    assert errors() == (2, 2)


@pytest.mark.parametrize(
    ("judged", "said", "overridden"),
    [
        (["f", "i", "p"], "pass", "ab"),
        ([DOUBTED, "p", "i"], "pass", "ac"),
        (["p", "i", "i"], "fail", "b"),
        (["i", "f", "p"], "fail", "b"),
        (["p", DOUBTED, 0.9], "fail", "b"),
        (["p", "p", 0.9], "fail", "c"),
        (["f", "f", "p"], "inconclusive", "ab"),
    ],
)
def test_one_word_decides_a_case_with_several_judges(reviewer, judged, said, overridden):
    columns = {name: [each] for name, each in zip("abcd", [*judged, "f"], strict=True)}
    run = make_run(columns, advisory=["d"])
    before = by_judge(result_of(run))
    entries = override(result_of(run), said, reviewer)
    assert "".join(entry.judge for entry in entries) == overridden
    assert (result_of(run).verdict, result_of(run).attention) == (said, 0)
    undo(result_of(run), reviewer)
    assert by_judge(result_of(run)) == before


def test_any_one_judge_can_be_overridden_and_undone(reviewer):
    result = result_of(make_run({"a": "p", "b": "f", "style": "f"}, advisory=["style"]))
    override(result, "pass", reviewer, judge="style", score=0.8)
    assert verdicts(result.run) == "f"
    override(result, "pass", reviewer, judge="b")
    undo(result, reviewer, judge="style")
    assert verdicts(result.run) == "p"
    assert by_judge(result)["style"] == ("fail", "observed")


def test_a_bulk_decision_is_all_or_nothing(reviewer, editor):
    run = make_run("iipi")
    with pytest.raises(BadInput, match="reverses the pass on case 3"):
        override_many(ids(run), "fail", reviewer, form=FormState(Origin.BULK))
    form = FormState(Origin.BULK, seen=history.latest())
    override(result_of(run, 3), "pass", editor)
    with pytest.raises(Conflict):
        override_many(ids(run), "pass", reviewer, form=form)
    assert verdicts(run) == "iipp"
    override_many(ids(run), "fail", reviewer, reason="Wrong table.")
    undo_many(ids(run)[1:], reviewer)
    assert verdicts(run) == "fipp"
