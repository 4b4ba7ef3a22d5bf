"""Seeing runs through from a command, with a worker of its own if none is running."""

import os
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Self

from django.db import Error

from evalsite.progress import progress_bar
from evalsite.start import is_ready, prepare
from evalsite.worker import CANNOT_STORE, NOTHING, Needs, WorkerProcess
from runs.execution import control, presence
from runs.execution.models import Lease
from runs.results.models import Run, State

FIRST_POLL, LAST_POLL = 0.02, 0.2
ROLL_CALL_SECONDS = 1.0
MOST_WORKER_DEATHS = 3
# A second worker repays its start when the first fills this share of a core, with this much to do.
BUSY_SHARE, BUSY_SECONDS, LEAST_PENDING = 0.4, 0.3, 1_500


class Crew:
    """`worker` is the id to reserve runs for, or None while shared workers are alive.

    Entering it makes the installation ready. An `impatient` crew does not wait for the leases of a
    worker that has gone quiet to run out.
    """

    def __init__(self, impatient: bool = False, needs: Needs = NOTHING) -> None:
        self._impatient, self._needs = impatient, needs
        self._own: WorkerProcess | None = None
        self._mate: WorkerProcess | None = None
        self._gauged: tuple[float, float] | None = None
        self._deaths = 0
        self._defeat = ""

    def __enter__(self) -> Self:
        if not is_ready():
            # No worker can be using a new home, and this one loads while it is set up.
            own = WorkerProcess(private=True, needs=self._needs)
            prepare()
            self._own = own.enlist()
        self._muster()
        return self

    def __exit__(self, *_: object) -> None:
        workers = list(filter(None, (self._own, self._mate)))
        for worker in workers:
            worker.dismiss()
        for worker in workers:
            worker.stop()

    @property
    def worker(self) -> int | None:
        return self._own.id if self._own else None

    def wait(self, runs: Sequence[Run]) -> None:
        """Return once no run is running, with each refreshed. Ctrl-C pauses them."""
        try:
            self._watch(runs)
        except KeyboardInterrupt:
            for run in runs:
                with suppress(Error):
                    if control.halt(run.pk, "Interrupted at the command line."):
                        print(f"Paused. To go on: evalsite resume {run.pk}", file=sys.stderr)
            raise
        except Error:
            for run in runs:
                print(f"Run {run.pk} stopped. To go on: evalsite resume {run.pk}", file=sys.stderr)
            raise

    def _watch(self, runs: Sequence[Run]) -> None:
        began = called = time.monotonic()
        with progress_bar(runs) as show:
            while running := [run for run in runs if _is_running(run)]:
                show()
                self._reinforce(running)
                now = time.monotonic()
                if now - called > ROLL_CALL_SECONDS:
                    called = now
                    self._replace_lost_workers(running)
                time.sleep(min(FIRST_POLL + (now - began) / 100, LAST_POLL))
        # A paused run's last calls, which are paid for, are still being stored.
        while _is_held(runs) and (self._own.alive if self._own else presence.live_workers()):
            time.sleep(LAST_POLL)
        for run in runs:
            run.refresh_from_db()

    def _muster(self) -> None:
        """Start a worker if none is at hand."""
        if not self._own and all(worker.private for worker in presence.live_workers()):
            self._own = WorkerProcess(private=True, needs=self._needs).enlist()

    def _reinforce(self, runs: Sequence[Run]) -> None:
        """Python keeps a worker to one core, which simple checks fill. SQL and models run apart."""
        if self._mate or not self._own or (os.cpu_count() or 1) == 1:
            return
        now = time.monotonic()
        if any(run.calls or run.suite_version.is_sql for run in runs):
            return
        if sum(run.pending for run in runs) < LEAST_PENDING or not any(run.scored for run in runs):
            return
        if self._gauged and now - self._gauged[0] < BUSY_SECONDS:
            return
        before, self._gauged = self._gauged, (now, self._own.cpu_seconds)
        if before and self._gauged[1] - before[1] > BUSY_SHARE * (now - before[0]):
            self._mate = WorkerProcess(private=True, lead=self._own.id).enlist()

    def _replace_lost_workers(self, runs: Sequence[Run]) -> None:
        if self._impatient:
            presence.bury_dead(presence.QUIET)
        if self._own and not self._own.alive:
            self._deaths += 1
            if self._own.status == CANNOT_STORE:
                self._defeat = "The disk was full, or Evalsite's own database could not be used."
            elif self._deaths >= MOST_WORKER_DEATHS:
                self._defeat = f"The worker ended {self._deaths} times. See above."
            self._own = None
        live = presence.live_workers()
        for run in runs:
            if presence.able(live, run):
                continue
            if self._defeat:
                control.halt(run.pk, self._defeat)
            elif not self._own or run.reserved_for != self._own.id:
                self._muster()
                control.take_over(run, self.worker)


def _is_running(run: Run) -> bool:
    if run.state == State.RUNNING:
        run.refresh_from_db(fields=["state", "tally", "total", "open", "reserved_for", "calls"])
    return run.state == State.RUNNING and not (run.open and not run.pending)


def _is_held(runs: Sequence[Run]) -> bool:
    return Lease.objects.filter(run__in=[run for run in runs if run.state != State.DONE]).exists()
