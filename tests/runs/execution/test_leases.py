import sys
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from judges.core.errors import BadInput
from judges.core.judge import Judge
from judges.core.outcome import Basis, decide
from judges.core.scorers.function import as_judge
from runs.execution import control, presence
from runs.execution.launch import launch
from runs.execution.models import Lease, Worker
from runs.execution.request import OutputSource, RunRequest
from runs.execution.rescoring import rescore
from runs.execution.worker import leases
from runs.execution.worker.calls import PendingCalls
from runs.execution.worker.limits import book_call
from runs.health.stalls import stall
from runs.results import record
from runs.results.models import Answer, Decision, Judgement, Result, Run, Trail
from runs.results.record import NewJudgement
from runs.suites.store import store_cases
from tests.support.launching import start, text_cases

EXACT = {"judges": ["exact"]}


def claim(run, worker, count):
    Run.objects.filter(pk=run.pk).update(batch_size=count)
    return leases.claim(run.pk, worker)


def hand_in_late(run, lease):
    outcome = decide(True, Basis.OBSERVED, "Late.")
    late = {pk: [NewJudgement(pk, run.judges.get(), "", outcome)] for pk in lease.results}
    writes = {lease.pk: leases.PendingWrites(verdicts=late)}
    leases.store(run.pk, lease.worker, writes, PendingCalls(), release=lease.pk)


def test_workers_claim_different_results(worker):
    run = start(5, **EXACT)
    first, second = (claim(run, presence.register(private=False), 3).results for _ in range(2))
    assert (len(first), len(second), len({*first, *second})) == (3, 2, 5)


def test_an_expired_lease_is_claimed_again_and_its_late_verdicts_are_dropped(worker):
    run, silent = start(3, **EXACT), presence.register(private=False)
    lease = claim(run, silent, 2)
    assert worker.work(run).scored == 1

    Worker.objects.filter(pk=silent).update(seen=timezone.now() - timedelta(minutes=2))
    presence.release_dead()
    assert (worker.work(run).state, run.counts["fail"]) == ("done", 3)

    hand_in_late(run, lease)
    assert list(Judgement.objects.values_list("verdict", flat=True)) == ["fail"] * 3


def test_verdicts_on_results_that_were_deleted_meanwhile_are_dropped(worker):
    run, holder = start(2, **EXACT), presence.register(private=False)
    lease = claim(run, holder, 2)
    Result.objects.filter(pk=lease.results[0]).delete()
    hand_in_late(run, lease)
    assert list(Judgement.objects.values_list("result", flat=True)) == [lease.results[1]]
    assert not Lease.objects.exists()


def test_resume_takes_over_at_once_from_a_process_that_has_ended(worker):
    run, dead = start(2, **EXACT), presence.register(private=False)
    claim(run, dead, 2)
    Worker.objects.filter(pk=dead).update(born=0)
    control.resume(run)
    assert worker.work(run).state == "done"


def test_a_repeated_message_changes_nothing(worker):
    run = worker.work(start(4, **EXACT))
    assert worker.runtime.score_batch() == {}
    run.refresh_from_db()
    assert (run.scored, Judgement.objects.count()) == (4, 4)


def test_a_paused_or_cancelled_run_waits_to_be_resumed(worker):
    for stop, state in ((control.pause, "paused"), (control.cancel, "cancelled")):
        run = start(2, **EXACT)
        stop(run)
        assert (worker.work(run).state, run.scored) == (state, 0)
        control.resume(run)
        assert worker.work(run).state == "done"
    with pytest.raises(BadInput, match="already ended"):
        control.cancel(run)


def test_a_run_with_no_live_worker_says_so(worker):
    run = start(1, **EXACT)
    assert stall(run) == ""
    worker.runtime.stopping.set()
    Worker.objects.update(private=True)
    assert "No worker is alive" in stall(run)


def test_identical_work_shares_one_trail_unless_caching_is_off(worker):
    for use_cache, trails in ((True, 3), (True, 3), (False, 6)):
        assert worker.work(start(3, cache=use_cache, **EXACT)).counts["fail"] == 3
        assert Trail.objects.count() == trails


def test_a_step_skipped_for_want_of_a_grader_is_not_reused(worker, provider):
    assert worker.work(start(1, judges=["answer"], grader="")).counts["inconclusive"] == 1
    assert worker.work(start(1, judges=["answer"])).counts["pass"] == 1


def test_a_judge_that_breaks_costs_one_case(worker):
    class Brittle(Judge):
        kind: str = "brittle"

        async def assess(self, attempt, services):
            return decide(1 / int(attempt.output[-1]) > 0, Basis.OBSERVED, "Fine.")

    run = worker.work(start(3, judges=[Brittle(name="brittle")]))
    assert run.counts == {"pass": 2, "fail": 0, "inconclusive": 1}
    assert "ZeroDivisionError" in Judgement.objects.get(fault="crash").explanation

    assert run.retry_obstacle() == ""
    run.judges.update(spec={"kind": "known-only-to-its-script"})
    with pytest.raises(BadInput, match="Only the run's script has its judge"):
        control.retry_errors(run)


def test_a_function_that_exits_is_explained_by_its_own_line_and_not_logged(worker, caplog):
    def exits(output):
        sys.exit(1)

    assert worker.work(start(2, judges=[as_judge(exits)])).counts["inconclusive"] == 2
    line = exits.__code__.co_firstlineno + 1
    said = f"The function raised SystemExit(1), at line {line} of test_leases.py."
    assert set(Judgement.objects.values_list("fault", "explanation")) == {("crash", said)}
    assert "Traceback" not in caplog.text


def test_a_case_with_no_output_is_inconclusive_and_an_empty_one_fails(worker):
    version = store_cases("", text_cases(2))
    short = OutputSource([{"id": 1, "output": ""}])
    (run,) = launch(RunRequest(version, [short], judges=["answer"]))
    assert worker.work(run).counts == {"pass": 0, "fail": 1, "inconclusive": 1}


def test_deleting_a_run_keeps_what_other_runs_rely_on(worker):
    run = worker.work(start(3, **EXACT))
    again = worker.work(rescore(run, RunRequest(**EXACT)))
    record.apply_decisions(
        [Decision(subject=Judgement.objects.first().subject, verdict="pass", run=run)]
    )
    control.delete(run)
    again.refresh_from_db()
    assert (again.counts["pass"], Answer.objects.count(), Trail.objects.count()) == (1, 3, 3)
    control.delete(again)
    assert not any(model.objects.exists() for model in (Run, Result, Answer, Trail, Judgement))
    assert worker.work(start(3, **EXACT)).counts["pass"] == 1
    connection.check_constraints()


@pytest.mark.django_db
def test_a_rate_limit_spaces_bookings_whoever_makes_them():
    waits = [book_call("slow", 1) for _ in range(3)]
    assert [round(wait / 60) for wait in waits] == [0, 1, 2]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"trials": 0}, "Trials"),
        ({"concurrency": 0}, "Concurrency"),
        ({"budget": float("nan")}, "budget"),
        ({"judges": ["exactt"]}, "Did you mean 'exact'"),
    ],
)
def test_bad_options_are_refused_and_no_run_is_stored(worker, options, cause):
    with pytest.raises(BadInput, match=cause):
        start(1, **options)
    assert not Run.objects.exists()


def test_a_reserved_run_is_leased_only_to_its_worker(worker):
    run, owner = start(4, **EXACT), presence.register(private=True)
    Run.objects.update(reserved_for=owner)
    assert claim(run, presence.register(private=False), 2) is None
    assert len(claim(run, owner, 2).results) == 2
