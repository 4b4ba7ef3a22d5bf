"""Waiting for runs: the one loop that commands, `--server` and scripts all use."""

import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from django.db import Error

from evalsite.address import dashboard_url
from evalsite.progress import progress_bar
from judges.core.errors import BadInput
from runs.alerts import sending
from runs.execution import control, dispatch, presence, providers, warehouses
from runs.execution.models import Lease
from runs.execution.outages import Stalled
from runs.health.stalls import stall
from runs.results.models import Run, State
from runs.results.writing import writing
from runs.suites.databases.opening import atomic_after_opening

if TYPE_CHECKING:
    from evalsite.worker import PrivateWorker

FIRST_POLL, LAST_POLL = 0.02, 0.2
CHECK_SECONDS = 0.5
STALL_NOTICE_SECONDS, STALL_LIMIT_SECONDS = 5, 300


def wait_for(
    runs: Sequence[Run], refresh: Callable[[], str | None], slowest: float, quiet: bool = False
) -> None:
    """Show the runs' progress until they stop. Raises `Stalled` if they long cannot move.

    `refresh` brings them up to date, at least once in `slowest` seconds. It returns None once they
    have stopped, and until then why they are not moving, or nothing.
    """
    began = moved = time.monotonic()
    said = ""
    with progress_bar(runs, quiet) as show:
        while (cause := refresh()) is not None:
            show()
            now = time.monotonic()
            moved = moved if cause else now
            if now - moved > STALL_LIMIT_SECONDS:
                raise Stalled(f"Nothing has moved for {STALL_LIMIT_SECONDS} s. {cause}")
            if now - moved > STALL_NOTICE_SECONDS and cause != said:
                print(f"Waiting. {cause}", file=sys.stderr)
                said = cause
            time.sleep(min(FIRST_POLL + (now - began) * slowest / 20, slowest))


class Waiter:
    """Sees runs of this installation through, with a private worker if no other can score them.

    A script passes `interrupted`, which another thread sets at Ctrl-C, and its solver `function`.
    Its runs always get a private worker, as no other has the script's functions and classes.
    """

    def __init__(
        self, interrupted: threading.Event | None = None, function: Callable[..., Any] | None = None
    ) -> None:
        self._interrupted, self._function = interrupted, function
        self._runs: Sequence[Run] = ()
        self._worker_id: int | None = None
        self._worker: PrivateWorker | None = None
        self._next_check, self._cause = 0.0, ""

    @atomic_after_opening
    def start(
        self,
        launch: Callable[[], list[Run]],
        settle: Callable[[list[Run]], None] = lambda runs: None,
    ) -> list[Run]:
        """Launch runs, `settle` what is stored with them and adopt them, in one transaction."""
        runs = launch()
        settle(runs)
        self._adopt(runs)
        return runs

    def _adopt(self, runs: Sequence[Run]) -> None:
        """Call it in the transaction that starts the runs, before any worker can see them."""
        self._runs = runs
        live = presence.live_workers()
        for run in filter(_is_running, runs):
            providers.require_own_settings(run)
            if self._interrupted or not presence.able(live, run):
                self._reserve(run)

    def resume(
        self, run: Run, budget: float | None, retry_errors: bool, grader: str | None = None
    ) -> None:
        """Restart a run, and wait for it."""
        with writing():
            control.resume(run, budget, grader)
            if retry_errors:
                control.retry_errors(run, in_script=bool(self._interrupted))
            self._adopt([run])
        self.wait()

    def wait(self) -> None:
        """Return once no run is running, with each refreshed. Ctrl-C pauses them."""
        try:
            wait_for(self._runs, self._refresh, LAST_POLL, quiet=bool(self._interrupted))
        except KeyboardInterrupt:
            self._pause()
            raise
        except (Error, Stalled):
            for run in self._runs:
                print(f"Run {run.pk} stopped. To go on: evalsite resume {run.pk}", file=sys.stderr)
            raise
        finally:
            if self._worker:
                self._worker.stop()
            elif self._worker_id:
                with suppress(Error):
                    presence.deregister(self._worker_id)
        for run in self._runs:
            run.refresh_from_db()
        if all(worker.private for worker in presence.live_workers()):
            for alert in sending.deliver_now(self._runs, dashboard_url):
                print(f"The alert for {alert.run} was not sent. {alert.answer}", file=sys.stderr)

    def _refresh(self) -> str | None:
        if self._interrupted and self._interrupted.is_set():
            raise KeyboardInterrupt
        for run in self._runs:
            run.refresh_from_db(fields=["state", "tally", "total", "unanswered", "open"])
        if time.monotonic() >= self._next_check:
            self._check_workers()
            self._next_check = time.monotonic() + CHECK_SECONDS
        if any(map(_is_running, self._runs)):
            return self._cause
        # A paused run's last calls, which are paid for, are still being stored.
        stopped = [run for run in self._runs if run.state != State.DONE]
        held = set(Lease.objects.filter(run__in=stopped).values_list("worker", flat=True))
        return "" if held and held & {each.pk for each in presence.live_workers()} else None

    def _check_workers(self) -> None:
        """Take over the runs that no live worker can score, and find why the others are stuck."""
        live = presence.live_workers()
        running = [run for run in self._runs if _is_running(run)]
        for run in running:
            run.refresh_from_db(fields=["reserved_for", "provider_settings"])
            if not presence.able(live, run) or (self._interrupted and not run.reserved_for):
                with writing():
                    self._reserve(run)
                dispatch.fill_queue()
                live = presence.live_workers()
        self._cause = min((stall(run, live) for run in running), default="")
        if self._worker_id and not self._worker:
            from evalsite.worker import PrivateWorker

            self._worker = PrivateWorker.start(self._worker_id, self._function)
        if self._worker:
            self._worker.send_tasks()

    def _reserve(self, run: Run) -> None:
        if lacking := warehouses.lacking_here([run]):
            raise BadInput(lacking[run.pk])
        if names := providers.differing_variables(run):
            raise BadInput(
                f"Run {run.pk} was started with its provider's {', '.join(names)} set, and no "
                "worker has the same. Set that here too, and resume it."
            )
        self._worker_id = self._worker_id or presence.register(private=True)
        presence.renew(self._worker_id, private=True)
        presence.release_dead(presence.QUIET)
        run.reserved_for = self._worker_id
        run.save(update_fields=["reserved_for"])

    def _pause(self) -> None:
        where = "in its script" if self._interrupted else "at the command line"
        for run in self._runs:
            with suppress(Error):
                if control.halt(run.pk, f"Interrupted {where}.") and not self._interrupted:
                    print(f"Paused. To go on: evalsite resume {run.pk}", file=sys.stderr)


def _is_running(run: Run) -> bool:
    return run.state == State.RUNNING and not (run.open and not run.pending)
