"""Errors, caching, costs and limits of model calls, through real litellm."""

import pytest

from judges.library.models import Endpoint as Configured
from runs.execution import control
from runs.execution.models import Reply as Kept
from runs.execution.request import RunRequest
from runs.execution.rescoring import rescore
from runs.reports.summary import run_rate
from runs.results import record
from runs.results.models import Decision, Judgement
from tests.support.endpoint import Endpoint, Reply
from tests.support.launching import GRADER, JUDGE, start, text_cases
from tests.support.worker import Worker

PASS, FAIL = '{"reason": "Right.", "score": 1}', '{"reason": "Wrong.", "score": 0}'


def priced(provider, **fields):
    """An endpoint on which every call costs the same."""
    fields = {"input_price": 1000, "output_price": 1000} | fields
    Configured.objects.create(name="paid", model="openai/m", base_url=provider.url, **fields)
    return "paid"


def by_question(replies):
    return lambda request: next(
        r for n, r in enumerate(replies) if f"Question {n}?" in request.prompt
    )


def test_grader_errors_stay_in_the_denominator_and_only_they_are_retried(worker, provider):
    provider.script = by_question([PASS] * 3 + [FAIL] + [Reply(status=500)] * 4)
    run = worker.work(start(8))
    assert run_rate(run).sentence == "37.5% pass (3 of 8); 4 undecided, so up to 87.5%"
    assert (run.state, run.errors, run.awaiting, provider.count) == ("done", 4, 0, 4 + 4 * 3)

    provider.script = PASS
    assert control.retry_errors(run) == 4
    worker.work(run)
    assert (run.state, run.counts["pass"], run.errors, provider.count) == ("done", 7, 0, 20)


def test_an_error_that_a_person_decided_is_not_retried(worker, provider):
    provider.script = Reply(status=500)
    run = worker.work(start(1))
    record.apply_decisions(
        [Decision(subject=Judgement.objects.get().subject, verdict="fail", run=run)]
    )
    provider.script = PASS
    assert control.retry_errors(run) == 0
    result = worker.work(run).results.get()
    assert (result.verdict, result.basis, result.machine_verdict) == (
        "fail",
        "human",
        "inconclusive",
    )


@pytest.mark.parametrize("status", [401, 404])
@pytest.mark.one_setup
def test_a_bad_key_or_model_pauses_the_run_early_and_it_resumes(worker, provider, status):
    provider.script = Reply("No such thing.", status=status)
    run = worker.work(start(60))
    assert (run.state, run.scored) == ("paused", 0)
    assert str(status) in run.reason
    assert provider.count < 20

    provider.script = PASS
    control.resume(run)
    assert worker.work(run).counts["pass"] == 60


def test_the_same_case_judged_twice_is_one_call_with_score_and_reason_kept(worker, provider):
    provider.script = '{"reason": "Mostly.", "score": 0.8}'
    twice = [*text_cases(1), *text_cases(1)]
    worker.work(start(twice))
    again = worker.work(start(twice))
    assert (provider.count, again.calls) == (1, 0)
    assert set(Judgement.objects.values_list("score", "explanation")) == {(0.8, "Mostly.")}
    worker.work(start(1, cache=False))
    assert provider.count == 2


@pytest.mark.one_setup
def test_whatever_could_change_a_reply_makes_a_new_call(worker, provider, monkeypatch):
    worker.work(start(1))
    worker.work(start(1, judges=[JUDGE | {"criteria": "It is polite."}]))
    worker.work(start(1, judges=[JUDGE | {"temperature": 0.5}]))
    worker.work(start(1, grader="openai/other"))
    assert provider.count == 4
    with Endpoint() as elsewhere:
        monkeypatch.setenv("OPENAI_BASE_URL", elsewhere.url)
        worker.work(start(1))
        assert elsewhere.count == 1


@pytest.mark.one_setup
def test_an_unrelated_address_in_the_environment_makes_no_new_call(worker, provider, monkeypatch):
    worker.work(start(1))
    monkeypatch.setenv("APP_BASE_URL", "http://127.0.0.1:1")
    monkeypatch.setenv("ANTHROPIC_API_BASE", "http://127.0.0.1:1")
    worker.work(start(1))
    assert provider.count == 1


def test_a_run_without_the_cache_replaces_the_stored_reply(worker, provider):
    provider.script = [PASS, FAIL, "Hard to say.", PASS]
    runs = [worker.work(start(1, cache=cache)) for cache in (True, False, True, False, True)]
    verdicts = [run.results.get().verdict for run in runs]
    assert verdicts == ["pass", "fail", "fail", "inconclusive", "pass"]
    assert (provider.count, Kept.objects.count()) == (4, 1)


def test_a_new_run_asks_its_solver_afresh(worker, provider):
    provider.script = ["a", "b"]
    runs = [worker.work(start(1, "openai/local", judges=["exact"])) for _ in range(2)]
    assert [run.results.get().verdict for run in runs] == ["pass", "fail"]


@pytest.mark.parametrize("cache", [True, False])
def test_a_run_pays_once_for_a_reply_whose_answer_was_lost(worker, provider, cache):
    provider.script = ["a", "b"]
    run = worker.work(start(1, "openai/local", judges=["exact"], cache=cache))
    Judgement.objects.all().delete()
    run.results.update(answer=None, verdict="", machine_verdict="")
    type(run).objects.update(state="running", tally={})
    assert worker.work(run).results.get().answer.text == "a"
    assert provider.count == 1


@pytest.mark.parametrize("reply", [Reply(status=400), "Hard to say.", Reply(None)])
@pytest.mark.one_setup
def test_an_error_or_unreadable_reply_is_inconclusive_and_not_cached(worker, provider, reply):
    provider.script = reply
    assert worker.work(start(1)).counts["inconclusive"] == 1
    provider.script = PASS
    assert worker.work(start(1)).counts["pass"] == 1


def test_three_trials_run_twice_are_three_calls_and_three_stored_replies(worker, provider):
    for _ in range(2):
        assert worker.work(start(1, trials=3)).total == 3
    assert (provider.count, Kept.objects.count()) == (3, 3)


def test_a_budget_stops_a_run_within_one_call_and_it_resumes(worker, provider):
    grader = priced(provider)
    each = worker.work(start([{"input": "Another?", "output": "a"}], grader=grader)).spent
    run = worker.work(start(40, grader=grader, budget=each * 10))
    assert (run.state, "budget" in run.reason) == ("paused", True)
    assert 10 <= run.calls == run.scored <= 11
    assert run.spent == pytest.approx(run.calls * each, rel=0.05)

    control.resume(run, budget=float("inf"))
    assert (worker.work(run).state, provider.count) == ("done", 41)


@pytest.mark.one_setup
def test_unknown_cost_is_unknown_and_cannot_be_budgeted(worker, provider):
    run = worker.work(start(3))
    assert (run.calls, run.unpriced) == (3, 3)
    run = worker.work(start(30, budget=5, cache=False))
    assert (run.state, run.calls, "unknown" in run.reason) == ("paused", 1, True)


@pytest.mark.parametrize("limited", ["run", "endpoint"])
def test_concurrency_holds_across_workers(worker, provider, limited):
    provider.delay = 0.02
    if limited == "run":
        runs = [start(192, concurrency=6)] * 2
    else:
        grader = priced(provider, concurrency=6)
        runs = [start(64, grader=grader, cache=False) for _ in range(2)]
    second = Worker()
    for scoring in [worker.begin(), second.begin()]:
        scoring.result()
    second.stop()
    runs[0].refresh_from_db()
    assert (runs[0].state, provider.count) == ("done", 192 if limited == "run" else 128)
    assert 2 <= provider.peak <= 6


def test_rescoring_calls_the_grader_but_not_the_solver(worker, provider):
    provider.script = lambda request: PASS if request.body["model"] == "grader" else "Paris"
    run = worker.work(start(3, solver="openai/solver", judges=["exact"]))
    assert (run.counts["fail"], provider.count) == (3, 3)
    again = worker.work(rescore(run, RunRequest(judges=[JUDGE], grader=GRADER)))
    assert again.counts["pass"] == 3
    assert [request.body["model"] for request in provider.requests[3:]] == ["grader"] * 3


def test_a_solver_outage_is_inconclusive_until_it_is_retried(worker, provider):
    provider.script = Reply(status=503)
    run = worker.work(start(2, solver="openai/solver", judges=["exact"]))
    assert (run.counts["inconclusive"], run.errors) == (2, 2)
    provider.script = "a"
    control.retry_errors(run)
    assert worker.work(run).counts["pass"] == 2
