import pytest

from judges.core.errors import BadInput
from judges.core.outcome import Fault, faulted
from runs.execution import control
from runs.results.models import Run, State
from runs.results.record import NewJudgement, record
from tests.support.endpoint import GRADE, Reply
from tests.support.launching import start
from tests.support.review import verdicts


def with_errors(count, of):
    run = start(of, judges=["exact"])
    judge, outage = run.judges.get(), faulted(Fault.OUTAGE, "Down.")
    record(
        [NewJudgement(each.pk, judge, str(each.pk), outage) for each in run.results.all()[:count]]
    )
    return run


@pytest.mark.parametrize("stop", [control.cancel, control.pause])
def test_retrying_a_stopped_run_scores_only_its_errors(worker, stop):
    stop(run := with_errors(3, of=50))
    stopped = (run.state, run.reason)
    assert control.retry_errors(run) == 3
    worker.work(run)
    assert (run.scored, run.errors, (run.state, run.reason)) == (3, 0, stopped)
    control.resume(run)
    assert (worker.work(run).scored, run.state) == (50, State.DONE)


def test_resuming_during_a_retry_scores_everything(worker):
    control.cancel(run := with_errors(1, of=5))
    control.retry_errors(run)
    control.resume(run)
    assert worker.work(run).scored == 5


def test_a_paused_runs_grader_is_corrected_and_judges_every_case(
    worker, provider, client_of, editor
):
    old = iter(['{"reason": "No.", "score": 0}'])
    provider.script = lambda request: (
        GRADE if request.body["model"] == "grader" else next(old, Reply("Bad key", status=401))
    )
    run = worker.work(start(3, grader="openai/mistyped", concurrency=1))
    assert (run.state, run.counts["fail"]) == (State.PAUSED, 1)
    client, address = client_of(editor), f"/runs/{run.pk}/resume/"
    assert 'value="openai/mistyped"' in client.get(run.get_absolute_url()).text
    assert "Only an admin" in client.post(address, {"grader": "scripted:x"}, follow=True).text
    assert "nor a known model" in client.post(address, {"grader": "nonsense"}, follow=True).text
    client.post(address, {"grader": "openai/grader"})
    assert (verdicts(worker.work(run)), run.grader) == ("ppp", "openai/grader")
    with pytest.raises(BadInput, match="Re-score it instead"):
        control.resume(Run.objects.get(), grader="openai/other")
