"""One worker's stint on one run: claim, solve, score and store until nothing is left to claim."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from django.db import InterfaceError, OperationalError

from judges.core.errors import BadInput, Halt
from judges.core.judge import Services
from judges.core.llm.client import ModelClient
from judges.core.sql.sandbox.backlog import CLIENT
from runs.execution import leases
from runs.execution.brief import Brief, read_brief
from runs.execution.control import halt
from runs.execution.host import WorkerHost
from runs.execution.items import Item
from runs.execution.scoring import score
from runs.execution.solving import Solving
from runs.execution.station import Station
from runs.solvers.base import Means
from runs.suites import bulk

STORE_SECONDS = 0.25
# Calls wait once storing is this far behind, which bounds what a crash makes us pay for twice.
AT_RISK_SECONDS = 0.75
FIRST_WINDOW = 256
NARROWEST, WIDEST = 32, 1024
MOST_SHIFTS = 32

logger = logging.getLogger(__name__)


async def work(station: Station, run_id: int, function: Callable[..., Any] | None = None) -> None:
    """Score a run. Safe to ask for any number of times. `function` is a script's own solver."""
    if wake := station.shifts.get(run_id):
        return wake.set()
    if station.stopping.is_set() or len(station.shifts) >= MOST_SHIFTS:
        return None
    wake = station.shifts[run_id] = asyncio.Event()
    try:
        if brief := await station.database(read_brief, run_id):
            await Shift(station, brief, wake, function).serve()
    except (OperationalError, InterfaceError):
        raise
    except BadInput as error:
        await station.database(halt, run_id, str(error))
    except Exception as error:
        logger.exception("Run %s broke", run_id)
        await station.database(halt, run_id, f"Evalsite broke while scoring: {error!r}")
    finally:
        del station.shifts[run_id]


class Shift:
    """Keeps about a second's work in hand, so that other runs and workers get their turn."""

    def __init__(
        self,
        station: Station,
        brief: Brief,
        wake: asyncio.Event,
        function: Callable[..., Any] | None,
    ) -> None:
        self._station, self._brief, self._wake = station, brief, wake
        self._run, allowance = brief.run.pk, brief.run.allowance
        self._slots = station.slots(f"allowance {allowance.pk}", allowance.concurrency)
        self._commons = station.commons(allowance.pk)
        self._host = WorkerHost(station, brief.endpoints, self._slots, self._commons)
        models = ModelClient(self._host, cache=brief.run.use_cache)
        self._services = Services(station.sandbox, models, brief.run.grader)
        means = Means(models, self._host, station.web, function)
        self._solving = Solving(brief, means, station.sandbox)
        self._harvest = leases.Harvest()
        self._active: dict[asyncio.Task[None], int] = {}
        self._broken: BaseException | None = None
        self._per_second = float(FIRST_WINDOW)
        self._widest = WIDEST
        self._stored_at = time.monotonic()
        self._more = True

    async def serve(self) -> None:
        CLIENT.set(f"allowance {self._brief.run.allowance_id}")
        try:
            while await self._round():
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._wake.wait(), STORE_SECONDS)
            # Only a halt from within pauses the run: one from outside may be undone by now.
            cause = self._host.halt
            await self._let_calls_finish()
        finally:
            for task in self._active:
                task.cancel()
            await asyncio.gather(*self._active, return_exceptions=True)
            await self._exchange(0)
            await self._station.database(leases.release, self._run, self._station.worker)
        if self._broken:
            raise self._broken
        if cause:
            await self._station.database(halt, self._run, cause)

    async def _round(self) -> bool:
        """Store, claim and start. False when the shift should end."""
        self._wake.clear()
        if self._host.halt or self._broken or self._station.stopping.is_set():
            return False
        wanted = self._window - len(self._active) if self._is_low else 0
        standing = await self._exchange(wanted)
        if not standing.running:
            return False
        if wanted:
            self._more = len(standing.claimed) == wanted
        if standing.claimed:
            self._forget(set(standing.claimed))
            items = await self._station.database(self._brief.items, standing.claimed)
            characters = 1 + sum(item.length for item in items)
            self._widest = min(WIDEST, len(items) * bulk.BATCH_CHARACTERS // characters)
            for item in items:
                task = asyncio.create_task(self._finish(item))
                task.add_done_callback(self._finished)
                self._active[task] = item.pk
        return bool(self._active or self._wake.is_set())

    def _forget(self, claimed: set[int]) -> None:
        """Work begun under a lease that was then lost may be about an answer that was not kept."""
        for task in [task for task, result in self._active.items() if result in claimed]:
            task.cancel()
        for result in claimed:
            self._harvest.answers.pop(result, None)
            self._harvest.verdicts.pop(result, None)

    async def _exchange(self, wanted: int) -> leases.Standing:
        if not self._active:
            # These may be the run's last verdicts, after which its user may write to the database.
            await self._station.sandbox.release()
        harvest, self._harvest = self._harvest, leases.Harvest()
        self._note_pace(len(harvest.verdicts))
        standing = await self._station.database(
            leases.exchange,
            self._run,
            self._station.worker,
            harvest,
            self._host.take_ledger(),
            wanted,
            self._station.lead,
        )
        self._host.hold_at = max(
            self._stored_at + AT_RISK_SECONDS, time.monotonic() + STORE_SECONDS
        )
        if standing.running:
            purse = self._commons.purse
            purse.budget, purse.spent = standing.budget, max(purse.spent, standing.spent)
            self._slots.limit = standing.concurrency
        return standing

    async def _let_calls_finish(self) -> None:
        """Calls in flight are paid for, so their replies are awaited unless the worker must go."""
        self._host.halt = "The run has stopped."
        while self._host.in_flight and not self._station.stopping.is_set():
            await asyncio.sleep(STORE_SECONDS)
            await self._exchange(0)

    def _note_pace(self, finished: int) -> None:
        elapsed, self._stored_at = time.monotonic() - self._stored_at, time.monotonic()
        self._per_second = (self._per_second + finished) / (1 + elapsed)

    @property
    def _window(self) -> int:
        return int(max(min(self._per_second, self._widest), NARROWEST)) + 2 * self._slots.limit

    @property
    def _is_low(self) -> bool:
        return len(self._active) <= self._window * 2 // 3

    async def _finish(self, item: Item) -> None:
        output = item.output
        if output is None:
            output = await self._solving.answer(item)
            self._harvest.answers[item.pk] = output
        verdicts = [
            await score(item, output, seat, judge, self._services, self._commons)
            for seat, judge in self._brief.judges
            if seat.pk not in item.judged
        ]
        self._harvest.verdicts[item.pk] = verdicts

    def _finished(self, task: asyncio.Task[None]) -> None:
        del self._active[task]
        error = None if task.cancelled() else task.exception()
        if isinstance(error, Halt):
            self._host.halt = self._host.halt or str(error)
        elif error:
            self._broken = error
        if error or not self._active or (self._more and len(self._active) <= self._window // 3):
            self._wake.set()
