"""Stopping, restarting and removing runs."""

from collections.abc import Collection
from typing import Any

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from judges.core.errors import BadInput
from judges.core.llm.prices import listed_provider
from judges.core.llm.scripted import is_scripted
from judges.core.registry import build
from judges.library.endpoints import route
from runs.accounts.models import User
from runs.execution import presence
from runs.execution.dispatch import enqueue
from runs.execution.launch import grader_fingerprints, grader_for
from runs.execution.models import Lease
from runs.execution.providers import models_of, record_endpoint_parameters
from runs.results import record
from runs.results.models import Allowance, Judgement, Preference, Run, State
from runs.results.models.run import run_stopped
from runs.results.removal import remove
from runs.results.tally import recount
from runs.results.writing import writing
from runs.review.labelled import keep_labelled
from runs.suites import bulk

HALF_DELETED = "This run is partly deleted. Delete it again to finish."


@writing()
def halt(run_id: int, reason: str) -> bool:
    """Pause a run if it is running."""
    running = Run.with_preferences.filter(pk=run_id, state=State.RUNNING)
    if is_halted := bool(running.update(state=State.PAUSED, reason=reason)):
        run_stopped.send(Run, number=run_id)
    return is_halted


def pause(run: Run, reason: str = "Paused by hand.") -> None:
    if not halt(run.pk, reason):
        raise BadInput(f"Run {run.pk} is not running.")
    run.refresh_from_db()


def cancel(run: Run) -> None:
    """Stop a run and keep what it has scored. It can still be resumed."""
    unfinished = Run.with_preferences.filter(pk=run.pk, state__in=[State.RUNNING, State.PAUSED])
    if not unfinished.update(state=State.CANCELLED, reason="", finished=timezone.now()):
        raise BadInput(f"Run {run.pk} has already ended.")
    run.refresh_from_db()


def resume(
    run: Run, budget: float | None = None, grader: str | None = None, author: User | None = None
) -> None:
    """Carry on with all that is left, taking over at once from dead workers.

    `budget` replaces the run's; infinity lifts it. `grader` replaces that of a stopped run.
    """
    if budget is not None and not budget >= 0:
        raise BadInput("A budget must be 0 or more.")
    presence.release_dead(presence.QUIET)
    with writing():
        if budget is not None:
            limit = None if budget == float("inf") else budget
            Allowance.objects.filter(pk=run.allowance_id).update(budget=limit)
        run.refresh_from_db()
        if grader is not None and grader != run.grader:
            _change_grader(run, grader_for(grader, author, kept=run.grader))
        if run.state != State.DONE:
            _restart(run)


def _change_grader(run: Run, grader: str) -> None:
    """Whatever the old grader could have had a part in is scored again, so a run has one grader."""
    if grader == run.grader:
        return
    if run.state not in (State.PAUSED, State.CANCELLED):
        raise BadInput("Only a paused or cancelled run can change its grader. Re-score it instead.")
    if grader and not ("/" in grader or route(grader).name or listed_provider(grader)):
        raise BadInput(
            f"{grader[:100]!r} is neither an endpoint nor a known model. Write a model with its "
            "provider, as in openai/gpt-4o-mini."
        )
    graded = [
        judge.pk
        for judge in run.judges.all()
        if not judge.is_imported and "" in build(judge.spec).most_calls()
    ]
    # Calls to the old grader may still be in flight, and only a lease lets them be stored.
    Lease.objects.filter(run=run).delete()
    record.reopen(run, Judgement.objects.filter(judge__in=graded))
    run.grader, run.scripted_grader = grader, is_scripted(route(grader).model)
    run.grader_parameters = {}
    used = models_of(run)
    run.provider_settings = {m: each for m, each in run.provider_settings.items() if m in used}
    run.grader_fingerprints = grader_fingerprints(grader, [each.spec for each in run.judges.all()])
    changed = ("scripted_grader", "grader_parameters", "provider_settings", "grader_fingerprints")
    run.save(update_fields=["grader", *changed])


def retry_errors(run: Run, *, in_script: bool = False) -> int:
    """Redo only the verdicts that an outage or the like left open. Returns how many cases.

    A run that was stopped before its end stops again once these are done.
    """
    with writing():
        run.refresh_from_db()
        if obstacle := run.retry_obstacle(in_script=in_script):
            raise BadInput(obstacle)
        if not (results := list(run.results.filter(retryable=True).values_list("pk", flat=True))):
            return 0
        retrying = run.retrying
        if run.state != State.RUNNING and (run.pending or run.open):
            earlier = retrying["results"] if retrying else []
            retrying = {"results": earlier, "state": run.state, "reason": run.reason}
        record.reopen_errors(run)
        _restart(run, retrying and retrying | {"results": retrying["results"] + results})
    return len(results)


def stop_after_retry(run: Run) -> None:
    """A worker calls this after storing verdicts, to put a retried run back as it was stopped."""
    if run.retrying and not run.claimable().exists():
        state, reason = run.retrying["state"], run.retrying["reason"]
        ended = timezone.now() if state == State.CANCELLED else None
        running = Run.with_preferences.filter(pk=run.pk, state=State.RUNNING)
        running.update(state=state, reason=reason, finished=ended, retrying=None)


def delete(run: Run) -> None:
    """Remove a run with its tryouts and preferences. Decisions and votes made on them hold on."""
    for tryout in run.tryouts:
        delete(tryout)
    with transaction.atomic():
        if run.reason != HALF_DELETED:
            keep_labelled(run)
        Run.with_preferences.filter(pk=run.pk).update(state=State.CANCELLED, reason=HALF_DELETED)
    for preference in Preference.objects.filter(Q(base=run) | Q(other=run)):
        delete(preference.run)
    remove(run)


def delete_all(numbers: Collection[int]) -> int:
    """Remove those of these runs that exist, and return how many did."""
    runs = list(Run.objects.filter(pk__in=bulk.among(numbers)).order_by("-pk"))
    for run in runs:
        delete(run)
    return len(runs)


def _restart(run: Run, retrying: dict[str, Any] | None = None) -> None:
    if run.reason == HALF_DELETED:
        raise BadInput(HALF_DELETED)
    Run.with_preferences.filter(pk=run.pk).update(
        state=State.RUNNING, reason="", finished=None, retrying=retrying, archived=False
    )
    # Calls in flight may have finished a run after it was cancelled.
    recount(run.pk, [])
    run.refresh_from_db()
    record_endpoint_parameters(run)
    enqueue(run)
