"""Why a run is not moving."""

from runs.execution import outages, presence
from runs.execution.models import Worker
from runs.results.models import Run, State


def stall(run: Run, live: list[Worker] | None = None) -> str:
    """The cause in a sentence or two, or nothing if the run is well.

    `live` are the live workers, if the caller has them.
    """
    if run.state == State.PAUSED:
        return run.reason
    if run.state != State.RUNNING or not run.pending:
        return ""
    if outages.free_bytes() < outages.LOW_DISK:
        return f"{outages.DISK_FULL}, and the run goes on."
    if not presence.able(presence.live_workers() if live is None else live, run):
        return f"No worker is alive. Start `evalsite worker`, or run `evalsite resume {run.pk}`."
    return ""
