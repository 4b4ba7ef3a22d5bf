"""Claiming results, and handing in what was done with them. Each is one short transaction."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

from django.db.models import Q, QuerySet, Sum

from runs.execution.ledger import Ledger
from runs.execution.models import Lease
from runs.results.create import store_answers
from runs.results.models import Allowance, Result, Run, State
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
    leases = _leases(run_id)
    before = leases.pop(worker, [])
    held = _hand_in(set(before), harvest)
    standing = Standing(running=False)
    if run.state == State.RUNNING and run.reserved_for in (None, worker, lead):
        free = _unclaimed(run_id, [held, *leases.values()])
        claimed = tuple(free.values_list("pk", flat=True)[:wanted]) if wanted else ()
        allowance = run.allowance
        standing = Standing(
            True, allowance.concurrency, allowance.budget, _spent(allowance), claimed
        )
    if (after := sorted(held.union(standing.claimed))) != before:
        release(run_id, worker)
        if after:
            Lease.objects.create(run_id=run_id, worker=worker, results=after)
    return standing


@writing()
def release(run_id: int, worker: int) -> None:
    Lease.objects.filter(run=run_id, worker=worker).delete()


def runs_with_work(worker: int, private: bool) -> list[int]:
    """The runs that have results which this worker could claim."""
    mine = Q(reserved_for=worker) if private else Q(reserved_for=None)
    running = Run.objects.filter(mine, state=State.RUNNING).values_list("pk", flat=True)
    return [run for run in running if _unclaimed(run, _leases(run).values()).exists()]


def _leases(run_id: int) -> dict[int, list[int]]:
    return dict(Lease.objects.filter(run=run_id).values_list("worker", "results"))


def _unclaimed(run_id: int, leases: Iterable[Iterable[int]]) -> QuerySet[Result]:
    # Given an equality, PostgreSQL may read the run in order, past everything that is scored.
    unscored = Result.objects.filter(run=run_id, verdict__lte="").order_by("verdict", "position")
    return unscored.exclude(pk__in=bulk.among(chain.from_iterable(leases)))


def _spent(allowance: Allowance) -> float:
    return 0.0 if allowance.budget is None else allowance.runs.aggregate(all=Sum("spent"))["all"]


def _hand_in(held: set[int], harvest: Harvest) -> set[int]:
    """Only results that are still held are written, so none is written twice. Returns the rest."""
    if not (finished := held.intersection([*harvest.answers, *harvest.verdicts])):
        return held
    # Their run may be half deleted.
    kept = set(Result.objects.filter(pk__in=bulk.among(finished)).values_list("pk", flat=True))
    answers = {pk: output for pk, output in harvest.answers.items() if pk in kept}
    if answers:
        stored = store_answers(answers.values())
        bulk.update(Result, ["answer_id"], zip(stored, answers, strict=True))
    if scored := [each for pk in kept for each in harvest.verdicts.get(pk, ())]:
        record(scored)
    return held - harvest.verdicts.keys()
