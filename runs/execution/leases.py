"""Claiming results, and handing in what was done with them. Each is one short transaction."""

from dataclasses import dataclass, field
from typing import NamedTuple

from django.db.models import Q, QuerySet, Sum

from runs.execution.ledger import Ledger
from runs.results.create import store_answers
from runs.results.models import Result, Run, State
from runs.results.record import Scored, record
from runs.results.writing import writing
from runs.solvers.output import Output
from runs.suites import bulk


@dataclass(slots=True)
class Harvest:
    """Answers and whole sets of verdicts, by result."""

    answers: dict[int, Output] = field(default_factory=dict)
    verdicts: dict[int, list[Scored]] = field(default_factory=dict)


class Standing(NamedTuple):
    """Whether a run may go on, its allowance, and the results just claimed."""

    running: bool
    concurrency: int = 1
    budget: float | None = None
    spent: float = 0.0
    claimed: tuple[int, ...] = ()


@writing()
def exchange(
    run_id: int, worker: int, harvest: Harvest, ledger: Ledger, wanted: int, lead: int | None = None
) -> Standing:
    """Store a worker's harvest, and lease it up to `wanted` more results.

    It may also score the runs that are reserved for its `lead`.
    """
    run = Run.objects.select_related("allowance").defer("tally").filter(pk=run_id).first()
    if run is None:
        return Standing(running=False)
    ledger.store(run_id)
    _hand_in(worker, harvest)
    if run.state != State.RUNNING or run.reserved_for not in (None, worker, lead):
        return Standing(running=False)
    allowance = run.allowance
    spent = 0.0 if allowance.budget is None else allowance.runs.aggregate(all=Sum("spent"))["all"]
    claimed = _claim(run, worker, wanted) if wanted else ()
    return Standing(True, allowance.concurrency, allowance.budget, spent, claimed)


@writing()
def release(run_id: int, worker: int) -> None:
    held = Result.objects.filter(worker=worker).values_list("pk", "run")
    ours = bulk.among(pk for pk, run in held if run == run_id)
    Result.objects.filter(pk__in=ours).update(worker=None)


def runs_with_work(worker: int, private: bool) -> list[int]:
    """The runs that have results which this worker could claim."""
    mine = Q(reserved_for=worker) if private else Q(reserved_for=None)
    running = Run.objects.filter(mine, state=State.RUNNING).values_list("pk", flat=True)
    return [run for run in running if _unclaimed(run).exists()]


def _unclaimed(run_id: int) -> QuerySet[Result]:
    return Result.objects.filter(run=run_id, verdict="", worker=None)


def _claim(run: Run, worker: int, wanted: int) -> tuple[int, ...]:
    free = tuple(_unclaimed(run.pk).order_by("position").values_list("pk", flat=True)[:wanted])
    Result.objects.filter(pk__in=bulk.among(free), worker=None).update(worker=worker)
    return free


def _hand_in(worker: int, harvest: Harvest) -> None:
    """Only results whose lease this worker still holds are written, so none is written twice."""
    if not (finished := harvest.answers.keys() | harvest.verdicts.keys()):
        return
    leases = Result.objects.filter(pk__in=bulk.among(finished)).values_list("pk", "worker")
    held = {pk for pk, holder in leases if holder == worker}
    answers = {pk: output for pk, output in harvest.answers.items() if pk in held}
    if answers:
        stored = store_answers(answers.values())
        bulk.update(Result, ["answer_id"], zip(stored, answers, strict=True))
    if scored := [each for pk in held for each in harvest.verdicts.get(pk, ())]:
        record(scored)
