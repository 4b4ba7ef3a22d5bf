"""Stopping, restarting and removing runs."""

from django.db import transaction
from django.utils import timezone

from judges.core.errors import BadInput
from runs.execution import presence
from runs.execution.dispatch import announce
from runs.results import record
from runs.results.models import Allowance, Run, State
from runs.results.removal import remove
from runs.results.tally import recount
from runs.results.writing import writing
from runs.review.labelled import keep_labelled

HALF_DELETED = "This run is partly deleted. Delete it again to finish."


def halt(run_id: int, reason: str) -> bool:
    """Pause a run if it is running."""
    running = Run.objects.filter(pk=run_id, state=State.RUNNING)
    return bool(running.update(state=State.PAUSED, reason=reason))


def pause(run: Run, reason: str = "Paused by hand.") -> None:
    if not halt(run.pk, reason):
        raise BadInput(f"Run {run.pk} is not running.")
    run.refresh_from_db()


def cancel(run: Run) -> None:
    """Stop a run and keep what it has scored. It can still be resumed."""
    unfinished = Run.objects.filter(pk=run.pk, state__in=[State.RUNNING, State.PAUSED])
    if not unfinished.update(state=State.CANCELLED, reason="", finished=timezone.now()):
        raise BadInput(f"Run {run.pk} has already ended.")
    run.refresh_from_db()


def resume(run: Run, budget: float | None = None) -> None:
    """Carry on, taking over at once from dead workers.

    `budget` replaces the run's; infinity lifts it.
    """
    if budget is not None and not budget >= 0:
        raise BadInput("A budget must be 0 or more.")
    presence.release_dead(presence.QUIET)
    with writing():
        if budget is not None:
            limit = None if budget == float("inf") else budget
            Allowance.objects.filter(pk=run.allowance_id).update(budget=limit)
        run.refresh_from_db()
        if run.state != State.DONE:
            _restart(run)


def retry_errors(run: Run, *, in_script: bool = False) -> int:
    """Redo only the verdicts that an outage or the like left open. Returns how many cases."""
    with writing():
        run.refresh_from_db()
        if obstacle := run.retry_obstacle(in_script=in_script):
            raise BadInput(obstacle)
        if count := record.reopen_errors(run):
            _restart(run)
    return count


def delete(run: Run) -> None:
    """Remove a run and free its space. Decisions made on it hold on for other runs."""
    with transaction.atomic():
        if run.reason != HALF_DELETED:
            keep_labelled(run)
        Run.objects.filter(pk=run.pk).update(state=State.CANCELLED, reason=HALF_DELETED)
    remove(run)


def _restart(run: Run) -> None:
    if run.reason == HALF_DELETED:
        raise BadInput(HALF_DELETED)
    Run.objects.filter(pk=run.pk).update(state=State.RUNNING, reason="", finished=None)
    # Calls in flight may have finished a run after it was cancelled.
    recount(run.pk, [])
    run.refresh_from_db()
    announce(run)
