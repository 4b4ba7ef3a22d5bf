"""What the queue holds, and what a run says of its progress."""

import uuid

import pytest

from evalsite.celery import create_app
from runs.execution import control, dispatch, presence, providers
from runs.execution.models import Lease
from runs.execution.worker import leases
from runs.health.stalls import stall
from tests.support.endpoint import Reply
from tests.support.installation import eventually
from tests.support.launching import start


def test_the_queue_holds_one_message_for_each_waiting_batch(worker):
    app = create_app(uuid.uuid4().hex, "memory://")

    def length():
        assert dispatch.fill_queue(app) == ""
        with app.connection_for_read() as broker:
            return broker.SimpleQueue(app.conf.task_default_queue).qsize()

    judged = start(100, concurrency=4)
    start(600, judges=["exact"])
    assert length() == length() == 4 + 2
    leases.claim(judged.pk, worker.runtime.worker)
    assert length() == 3 + 2
    control.pause(judged)
    assert length() == 2


def test_a_task_scores_one_bounded_batch(worker):
    run = start(600, judges=["exact"])
    done = [worker.runtime.score_batch() for _ in range(3)]
    assert done == [{"run": run.pk, "results": 512}, {"run": run.pk, "results": 88}, {}]


def test_one_slow_call_in_each_batch_leaves_the_other_slots_busy(worker, provider):
    slow = [f"Question {n}?" for n in (1, 33, 65)]
    provider.script = lambda asked: Reply(delay=60 * any(each in asked.prompt for each in slow))
    run = start(128, concurrency=4)
    worker.begin()
    eventually(lambda: run.refresh_from_db() or run.scored == 125, 50)
    assert provider.peak == 4


@pytest.mark.parametrize("variable", ["OPENAI_BASE_URL", "OPENAI_API_KEY"])
def test_a_worker_with_other_provider_settings_leaves_a_run_alone(
    worker, provider, monkeypatch, variable
):
    run = start(2)
    providers.require_own_settings(run)
    with monkeypatch.context() as patched:
        patched.setenv(variable, provider.environment[variable] + "/")
        scoring = worker.begin()
        eventually(lambda: "address and key" in stall(run))
        assert (providers.differing_variables(run), provider.count) == ([variable], 0)
    scoring.result()
    assert (worker.work(run).state, provider.count) == ("done", 2)


def test_a_run_says_when_no_worker_can_use_the_broker(worker):
    run = start(1, judges=["exact"])
    presence.note(worker.runtime.worker, broker_trouble="Refused.")
    assert "The broker cannot be used" in stall(run)


def test_progress_counts_the_answers_that_are_written(worker, provider, client_of, viewer):
    provider.script = lambda asked: "a" if asked.body["model"] == "solver" else Reply(delay=60)
    run = start(12, solver="openai/solver")
    assert run.progress == "0 of 12 scored"
    worker.begin()
    eventually(lambda: run.refresh_from_db() or run.answered == 12, 50)
    for page in ("/", run.get_absolute_url()):
        assert "12 of 12 answered, 0 scored" in client_of(viewer).get(page, follow=True).text


def test_a_stopping_worker_starts_no_call_for_its_next_batch(worker, provider):
    provider.script = lambda request: Reply(delay=0 if "Question 0?" in request.prompt else 30)
    run = start(64, concurrency=4)
    draining = worker.begin()
    eventually(lambda: provider.count == 5 and Lease.objects.count() == 2)
    worker.runtime.stopping.set()
    draining.result(20)
    run.refresh_from_db()
    assert (provider.count, run.state, run.scored) == (5, "running", 1)
