"""Why a run is not moving."""

import shutil
from datetime import timedelta

from django.conf import settings
from django.utils import timezone

from runs.execution import presence
from runs.results.models import Run, State

LOW_DISK = 4 * 2**20
PICK_UP = timedelta(seconds=8)


def stall(run: Run) -> str:
    """The cause in a sentence or two, or nothing if the run is well."""
    if run.state == State.PAUSED:
        return run.reason
    if run.state != State.RUNNING or not run.pending:
        return ""
    if shutil.disk_usage(settings.HOME).free < LOW_DISK:
        return "The disk is full. The run goes on once there is space."
    workers = [
        worker.pk
        for worker in presence.live_workers()
        if worker.pk == run.reserved_for or not worker.private
    ]
    if not workers:
        return f"No worker is alive. Start `evalsite worker`, or run `evalsite resume {run.pk}`."
    if not run.scored and timezone.now() - run.created > PICK_UP and not _is_held(run):
        return "No worker has picked this run up. The broker may be down: see `evalsite doctor`."
    return ""


def _is_held(run: Run) -> bool:
    return run.results.filter(worker__isnull=False).exists()
