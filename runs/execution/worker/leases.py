"""Leasing a batch of results, and storing what was done. Each is one short transaction."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

from django.db.models import F

from judges.core.policy import Policy
from runs.execution.control import stop_after_retry
from runs.execution.models import Lease
from runs.execution.worker.calls import PendingCalls
from runs.results.create import store_answers
from runs.results.models import Result, Run, State
from runs.results.record import NewJudgement, record
from runs.results.writing import writing
from runs.review import whole_cases
from runs.solvers.answer import NewAnswer
from runs.suites import bulk


@dataclass(slots=True)
class PendingWrites:
    """One lease's answers and whole sets of verdicts that are not yet stored, by result."""

    answers: dict[int, NewAnswer] = field(default_factory=dict)
    verdicts: dict[int, list[NewJudgement]] = field(default_factory=dict)


class RunStatus(NamedTuple):
    """Whether a worker may go on with a run, and what can change while it does."""

    running: bool
    grader: str = ""
    budget: float | None = None
    spent: float = 0.0
    policy: Policy = {}


@writing()
def claim(run_id: int, worker: int) -> Lease | None:
    """Lease the run's next batch to a worker, if there is one and the worker may have it."""
    run = _run(run_id)
    if run is None or not _may_score(run, worker):
        return None
    leased = chain.from_iterable(Lease.objects.filter(run=run).values_list("results", flat=True))
    unscored = run.claimable().order_by("verdict", "position")
    free = unscored.exclude(pk__in=bulk.among(leased)).values_list("pk", flat=True)
    if results := list(free[: run.batch_size]):
        return Lease.objects.create(run=run, worker=worker, results=results)
    return None


@writing()
def store(
    run_id: int,
    worker: int,
    writes: Mapping[int, PendingWrites],
    calls: PendingCalls,
    release: int | None = None,
) -> tuple[RunStatus, set[int]]:
    """Store what was done under each lease, end the one to `release`, and say which still hold.

    Only results that are still leased are written, so none is written twice.
    """
    if (run := _run(run_id)) is None:
        return RunStatus(running=False), set()
    calls.store(run_id)
    leases = Lease.objects.in_bulk(writes)
    answers: dict[int, NewAnswer] = {}
    verdicts: dict[int, list[NewJudgement]] = {}
    for pk, lease in leases.items():
        held, done = lease.results, writes[pk]
        answers |= {result: done.answers[result] for result in held if result in done.answers}
        verdicts |= {result: done.verdicts[result] for result in held if result in done.verdicts}
        if pk == release:
            lease.delete()
        elif done.verdicts:
            lease.results = [result for result in held if result not in done.verdicts]
            lease.save(update_fields=["results"])
    if answers or verdicts:
        _write(run_id, answers, verdicts)
        stop_after_retry(run)
    return status_of(run, worker), set(leases)


def status_of(run: Run, worker: int) -> RunStatus:
    allowance = run.allowance
    spent = 0.0 if allowance.budget is None else allowance.spent()
    return RunStatus(_may_score(run, worker), run.grader, allowance.budget, spent, run.policy)


def _run(pk: int) -> Run | None:
    fields = ("state", "reserved_for", "retrying", "batch_size", "grader", "policy")
    runs = Run.with_preferences.select_related("allowance").only(*fields, "allowance__budget")
    return runs.filter(pk=pk).first()


def _may_score(run: Run, worker: int) -> bool:
    return run.state == State.RUNNING and run.reserved_for in (None, worker)


def _write(
    run_id: int, answers: dict[int, NewAnswer], verdicts: dict[int, list[NewJudgement]]
) -> None:
    # The run may be half deleted.
    kept = Result.objects.filter(pk__in=bulk.among({*answers, *verdicts}))
    results = list(kept.values_list("pk", flat=True))
    if answered := [pk for pk in results if pk in answers]:
        stored = store_answers(answers[pk] for pk in answered)
        bulk.update(Result, ["answer_id"], zip(stored, answered, strict=True))
        counted = Run.objects.filter(pk=run_id, unanswered__gte=len(answered))
        counted.update(unanswered=F("unanswered") - len(answered))
    if scored := [each for pk in results for each in verdicts.get(pk, ())]:
        record(scored)
        whole_cases.imply({each.result for each in scored})
