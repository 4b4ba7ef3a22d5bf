import pytest

from judges.core.outcome import Basis, Fault, decide, faulted
from runs.results import record, tally
from runs.results.models import Attention, Decision, Judgement
from tests.support.runs import make_run

pytestmark = pytest.mark.django_db


def test_a_run_is_done_and_counted_once_every_result_is_scored():
    run = make_run("ppfi")
    assert (run.state, run.total, run.awaiting) == ("done", 4, 1)
    assert run.counts == {"pass": 2, "fail": 1, "inconclusive": 1}


def test_required_judges_make_the_verdict_and_advisory_ones_are_only_reported():
    run = make_run({"a": "pppfi", "b": "pfiii", "c": "fffff"}, advisory=["c"])
    results = list(run.results.order_by("position"))
    assert "".join(result.verdict[0] for result in results) == "pfifi"
    assert [result.attention for result in results] == [0, 0, 1, 0, 1]
    assert run.tally["judges"]["c"]["counts"] == {"fail": 5}


def test_only_a_required_judge_makes_its_case_a_close_call():
    close = decide(True, Basis.JUDGED, "", score=0.5, flags=("near-threshold", "scripted"))
    run = make_run({"a": [close, "p"], "b": ["p", close]}, advisory=["b"])
    assert run.tally["flags"] == {"near-threshold": 1, "scripted": 2}


def test_counts_span_blocks(monkeypatch):
    monkeypatch.setattr(tally, "BLOCK", 3)
    run = make_run("ppfipffp")
    subject = Judgement.objects.get(result__position=3).subject
    record.apply_decisions([Decision(subject=subject, verdict="pass", run=run)])
    run.refresh_from_db()
    assert run.counts == {"pass": 5, "fail": 3, "inconclusive": 0}
    assert run.machine_counts == {"pass": 4, "fail": 3, "inconclusive": 1}


def test_an_outage_asks_for_a_retry_and_a_doubt_for_a_person():
    doubted = decide(True, Basis.OBSERVED, "Rows match.", doubted=True, flags=("fragile",))
    run = make_run([faulted(Fault.OUTAGE, "503"), doubted])
    assert [r.attention for r in run.results.order_by("position")] == [0, Attention.DOUBTED]
    assert (run.errors, run.tally["flags"]) == (1, {"fragile": 1})


def test_reopening_errors_keeps_every_other_verdict():
    run = make_run({"a": "pp", "b": [faulted(Fault.OUTAGE, "503"), "f"]})
    assert record.reopen_errors(run) == 1
    run.refresh_from_db()
    assert (run.pending, run.errors, Judgement.objects.count()) == (1, 0, 3)
