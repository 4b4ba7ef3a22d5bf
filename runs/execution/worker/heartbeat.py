"""A worker's heartbeat: it renews its own leases, and frees those of workers that are dead."""

import time
from datetime import timedelta

from runs.execution import presence, table_statistics

ANY_SILENCE = timedelta(days=365)


class Heartbeat:
    def __init__(self, worker: int, private: bool) -> None:
        self._worker, self._private = worker, private
        self._last = time.time()
        self._doubt_until = 0.0

    def beat(self) -> None:
        presence.renew(self._worker, self._private)
        presence.release_dead(self._fatal_silence())
        table_statistics.refresh(most=1)

    def _fatal_silence(self) -> timedelta:
        """Whatever kept this worker from beating, such as a full disk, may have kept the others."""
        now, quiet = time.time(), presence.QUIET.total_seconds()
        if now - self._last > quiet:
            self._doubt_until = now + quiet
        self._last = now
        return ANY_SILENCE if now < self._doubt_until else presence.LEASE
