"""Finding work that no message led to: its worker died, or the message was lost."""

from runs.execution import presence
from runs.execution.dispatch import JOB, WORK, announce
from runs.execution.errands import unclaimed_jobs
from runs.execution.leases import runs_with_work
from runs.execution.station import Station


def sweep(station: Station) -> None:
    """Each worker does this after each heartbeat, which also spreads a run over all of them."""
    presence.bury_dead()
    for run in runs_with_work(station.worker, station.private):
        if run not in station.shifts:
            announce(WORK, run, station.worker if station.private else None)
    if not station.private:
        for job in unclaimed_jobs():
            announce(JOB, job)
