"""Finding work that no message led to: its worker died, the message was lost, or another worker
took the message and there is enough for both.
"""

import logging
import time
from concurrent.futures import Future
from datetime import timedelta

from runs.execution import outages, planner, presence
from runs.execution.errands import do_job, unclaimed_jobs
from runs.execution.leases import runs_with_work
from runs.execution.shift import work
from runs.execution.station import Station

ANY_SILENCE = timedelta(days=365)

logger = logging.getLogger(__name__)


class Sweep:
    """A worker calls this after each heartbeat. It needs no broker, so runs outlast one."""

    def __init__(self) -> None:
        self._last = time.time()
        self._doubt_until = 0.0

    def __call__(self, station: Station) -> None:
        presence.bury_dead(self._fatal_silence())
        if station.stopping.is_set():
            return
        for run in runs_with_work(station.lead or station.worker, station.private):
            if run not in station.shifts:
                station.begin(work(station, run)).add_done_callback(_report)
        if not station.private:
            for job in unclaimed_jobs():
                station.begin(do_job(station, job)).add_done_callback(_report)
        planner.analyze(most=1)

    def _fatal_silence(self) -> timedelta:
        """Whatever kept this worker from beating, such as a full disk, may have kept the others."""
        now, quiet = time.time(), presence.QUIET.total_seconds()
        if now - self._last > quiet:
            self._doubt_until = now + quiet
        self._last = now
        return ANY_SILENCE if now < self._doubt_until else presence.LEASE


def _report(done: Future[None]) -> None:
    if not done.cancelled() and (error := done.exception()):
        logger.error(outages.explain(error) or f"Work stopped early: {error!r}")
