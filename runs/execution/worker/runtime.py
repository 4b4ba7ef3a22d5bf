"""A worker's runtime: the event loop on which its Celery tasks score, and which batch is next."""

import asyncio
import logging
import math
import threading
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from django.conf import settings as django_settings
from django.db import Error, connection

from judges.core.sql.engines.warehouse.shared import remove_old
from judges.core.sql.sandbox.pool import Sandbox
from runs.execution import dispatch, outages, presence, providers, traces, warehouses
from runs.execution.control import halt
from runs.execution.worker import leases
from runs.execution.worker.batches import RunScorer, pause_reason
from runs.execution.worker.database import DatabaseThread
from runs.execution.worker.heartbeat import Heartbeat
from runs.execution.worker.items import read_settings
from runs.execution.worker.jobs import claim_job, do_job
from runs.execution.worker.resources import Resources
from runs.results.models import Run

# Somebody is waiting for a private worker, and would rather be told of a broken database.
PRIVATE_PATIENCE = 2.0
SOLVER_THREADS = 256
LOOK_AGAIN_SECONDS = 0.25

T = TypeVar("T")
Work = Coroutine[Any, Any, dict[str, int]]
logger = logging.getLogger(__name__)


class Runtime:
    """A `private` one scores only the runs that are reserved for it, and the others only the rest.

    It can be started again after it has stopped, and keeps its loop and its sandbox until `close`.
    `failure` is the error, if any, that keeps a private one from going on.
    """

    def __init__(self, private: bool) -> None:
        self.private = private
        self.sandbox = Sandbox(shared=None if private else _shared_results())
        self.database = DatabaseThread(math.inf)
        self._loop = asyncio.new_event_loop()
        self._loop.set_default_executor(ThreadPoolExecutor(SOLVER_THREADS))
        self._scorers: dict[int, RunScorer] = {}
        self._last_claimed: dict[int, float] = {}
        self._choosing = asyncio.Lock()
        self._tasks: set[asyncio.Task[Any] | None] = set()
        self._threads: list[threading.Thread] = []
        threading.Thread(target=self._run_loop, name="scoring", daemon=True).start()

    def start(self, worker: int, function: Callable[..., Any] | None = None) -> None:
        """Begin to work as this registered worker. `function` is a script's solver."""
        self.worker, self._function = worker, function
        self.failure: Exception | None = None
        self.database.patience = PRIVATE_PATIENCE if self.private else math.inf
        self._unable: list[int] = []
        self._resources = Resources(worker, self.database, self.sandbox)
        self.stopping = self._resources.stopping
        self.repeat(Heartbeat(worker, self.private).beat)
        self.repeat(lambda: remove_old(_shared_results()))
        if not self.private:
            self.repeat(traces.take_due)

    def stop(self) -> None:
        """Store what is finished, give back the rest, and let go of the database."""
        self.stopping.set()
        self.database.patience = 0
        while self._threads:
            self._threads.pop().join()
        self._wait(self._wind_down())
        self.database.close()

    def close(self) -> None:
        """End the sandbox's processes and the loop."""
        self._wait(self.sandbox.close())
        self._loop.call_soon_threadsafe(self._loop.stop)

    def score_batch(self) -> dict[str, int]:
        """Score the next batch and say which it was. It is empty if nothing was waiting."""
        try:
            return self._wait(self._score_batch())
        except Exception as error:
            self.failure = error
            if not outages.explain(error):
                raise
            return {}

    def repeat(self, step: Callable[[], object]) -> None:
        """Do this on a thread of its own, as often as the heart beats, until the worker stops."""

        def keep_going() -> None:
            failing = False
            while not self.stopping.is_set():
                try:
                    step()
                    failing = False
                except Error as error:
                    connection.close()
                    if failing:
                        self.failure = error
                    else:
                        logger.error(outages.explain(error) or f"The database refused: {error}")
                    failing = True
                self.stopping.wait(presence.BEAT.total_seconds())
            connection.close()

        self._threads.append(threading.Thread(target=keep_going, daemon=True))
        self._threads[-1].start()

    def _wait(self, work: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    def _run_loop(self) -> None:
        while True:
            # A user's coroutine that raises either of these would end the loop for every run.
            with suppress(SystemExit, KeyboardInterrupt):
                self._loop.run_forever()
                return self._loop.close()

    async def _score_batch(self) -> dict[str, int]:
        self._tasks.add(asyncio.current_task())
        try:
            async with self._choosing:
                work = await self._next_work()
            return await work if work else {}
        finally:
            self._tasks.discard(asyncio.current_task())

    async def _next_work(self) -> Work | None:
        """A page's job, or else a batch of the run that has waited longest for this worker.

        While the worker has enough of each waiting run in hand, the task waits for its turn.
        """
        resources = self._resources
        while not resources.stopping.is_set():
            resources.has_room.clear()
            if not self.private and (job := await self.database(claim_job, self.worker)):
                return do_job(resources, job)
            runs = await self.database(self._waiting_runs)
            self._last_claimed = {run.pk: self._last_claimed.get(run.pk, 0.0) for run in runs}
            ready = [run for run in runs if self._has_room_for(run)]
            for run in sorted(ready, key=lambda run: self._last_claimed[run.pk]):
                if work := await self._claim(run.pk):
                    return work
            if ready == runs:
                break
            with suppress(TimeoutError):
                await asyncio.wait_for(resources.has_room.wait(), LOOK_AGAIN_SECONDS)
        return None

    def _waiting_runs(self) -> list[Run]:
        """Also publishes which of them need a provider or warehouse that this process lacks."""
        runs = list(dispatch.waiting_batches(self.worker if self.private else None))
        lacking = warehouses.lacking_here(runs)
        unable = [run.pk for run in runs if run.pk in lacking or providers.differing_variables(run)]
        if unable or self._unable:
            presence.note(self.worker, unable_runs=unable)
        self._unable = unable
        return runs

    def _has_room_for(self, run: Run) -> bool:
        """The next batch starts before the last has ended, so that no call slot stands idle."""
        if run.pk in self._unable or ((scorer := self._scorers.get(run.pk)) and scorer.is_halted):
            return False
        return self._resources.allowance(run.allowance_id).unfinished < run.batch_size

    async def _claim(self, run: int) -> Work | None:
        if (scorer := self._scorers.get(run)) is None:
            try:
                settings = await self.database(read_settings, run, self.worker)
            except Error:
                raise
            except Exception as error:
                await self.database(halt, run, pause_reason(run, error))
                return None
            if settings is None or not settings.status.running:
                return None
            scorer = RunScorer(self._resources, settings, self._function)
        if (lease := await self.database(leases.claim, run, self.worker)) is None:
            return None
        self._last_claimed[run], self._scorers[run] = time.monotonic(), scorer

        async def work() -> dict[str, int]:
            try:
                await scorer.score_batch(lease)
            finally:
                if scorer.is_idle:
                    del self._scorers[run]
            return {"run": run, "results": len(lease.results)}

        return work()

    async def _wind_down(self) -> None:
        self._resources.has_room.set()
        while self._tasks:
            await asyncio.sleep(0.01)
        await self._resources.close()
        with suppress(Error):
            await self.database(presence.deregister, self.worker)


def _shared_results() -> Path:
    """Where the workers of one home keep a warehouse's results for each other."""
    return Path(django_settings.HOME, "warehouse-results")
