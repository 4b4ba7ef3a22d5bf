"""What one worker process keeps alive between tasks."""

import asyncio
import logging
import math
import threading
from collections import defaultdict
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar
from weakref import WeakValueDictionary

from django.db import Error, connection

from judges.core.sql.sandbox import Sandbox
from runs.execution import outages, presence
from runs.execution.commons import Commons
from runs.execution.database_thread import DatabaseThread
from runs.execution.limits import Slots

if TYPE_CHECKING:
    import httpx

PRIVATE_PATIENCE = 2.0
SOLVER_THREADS = 256

T = TypeVar("T")
logger = logging.getLogger(__name__)


class Station:
    """One event loop, one sandbox and one heartbeat, shared by all of a worker's tasks.

    `on_beat` runs after each heartbeat. A private station gives up on a broken database, as
    somebody is waiting to be told; a shared one waits for it to mend. One with a `lead`
    helps with the runs that are reserved for that worker.
    """

    def __init__(
        self,
        worker: int,
        private: bool,
        on_beat: Callable[["Station"], None] | None = None,
        lead: int | None = None,
        sandbox: Sandbox | None = None,
    ) -> None:
        self.worker, self.private, self.lead = worker, private, lead
        self.database = DatabaseThread(PRIVATE_PATIENCE if private else math.inf)
        self.sandbox = sandbox or Sandbox()
        self.stopping = threading.Event()
        self.shifts: dict[int, asyncio.Event] = {}
        self.bookings: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._on_beat = on_beat
        self._slots: WeakValueDictionary[str, Slots] = WeakValueDictionary()
        self._commons: WeakValueDictionary[int, Commons] = WeakValueDictionary()
        self._web: httpx.AsyncClient | None = None
        self._loop = asyncio.new_event_loop()
        self._loop.set_default_executor(ThreadPoolExecutor(SOLVER_THREADS))
        self._loop_thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._heart = threading.Thread(target=self._beat, daemon=True)
        self._loop_thread.start()
        self._heart.start()

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        """Do this on the loop, and wait for it. Called from any other thread."""
        return self.begin(work).result()

    def begin(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    def slots(self, pool: str, limit: int) -> Slots:
        slots = self._slots.get(pool) or Slots(pool, limit, self.worker, self.database)
        slots.limit = limit
        self._slots[pool] = slots
        return slots

    def commons(self, allowance: int) -> Commons:
        return self._commons.setdefault(allowance, Commons())

    def web(self) -> "httpx.AsyncClient":
        import httpx

        limits = httpx.Limits(max_connections=None)
        self._web = self._web or httpx.AsyncClient(timeout=None, limits=limits)
        return self._web

    def stop(self) -> None:
        """Store what is finished, give back the rest and end every child process."""
        self.stopping.set()
        self.database.patience = 0
        self._heart.join()
        self.run(self._wind_down())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._loop_thread.join()
        self._loop.close()
        self.database.close()

    async def _wind_down(self) -> None:
        while self.shifts:
            for wake in self.shifts.values():
                wake.set()
            await asyncio.sleep(0.01)
        others = asyncio.all_tasks() - {asyncio.current_task()}
        await self.sandbox.close()
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)
        if self._web:
            await self._web.aclose()
        with suppress(Error):
            await self.database(presence.dismiss, self.worker)

    def _beat(self) -> None:
        failing = False
        while not self.stopping.is_set():
            try:
                presence.renew(self.worker, self.private)
                if self._on_beat:
                    self._on_beat(self)
                failing = False
            except Error as error:
                connection.close()
                if not failing:
                    logger.error(outages.explain(error) or f"This worker cannot beat: {error}")
                elif self.private:
                    self.database.gave_up = True
                failing = True
            self.stopping.wait(presence.BEAT.total_seconds())
        connection.close()
