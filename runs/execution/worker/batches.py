"""Scoring a run's batches: solve and judge each leased result, and store what is finished."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from django.db import InterfaceError, OperationalError

from judges.core.errors import BadInput, Halt
from judges.core.judge import Services
from judges.core.llm.client import ModelClient
from judges.core.sql.engines.warehouse.usage import Scanned
from judges.core.sql.sandbox.backlog import CLIENT, SCANNED
from runs.execution.control import halt
from runs.execution.models import Lease
from runs.execution.worker import leases
from runs.execution.worker.calls import WorkerHost
from runs.execution.worker.items import Item, RunSettings
from runs.execution.worker.leases import PendingWrites, RunStatus
from runs.execution.worker.resources import Resources
from runs.execution.worker.scoring import Solving, score
from runs.solvers.base import SolverServices

STORE_SECONDS, UNPAID_STORE_SECONDS = 0.25, 1.0
# Calls wait once storing is this far behind, which bounds what a crash makes us pay for twice.
AT_RISK_SECONDS = 0.75

logger = logging.getLogger(__name__)


@dataclass(slots=True)
class _Batch:
    lease: int
    unfinished: set[int]
    ended: asyncio.Event = field(default_factory=asyncio.Event)


class RunScorer:
    """Scores the batches of one run that a worker has in hand at the same time.

    They share their model clients, so calls flow on from one batch to the next, and their writes go
    into one transaction. `function` is the solver of a script's run.
    """

    def __init__(
        self, resources: Resources, settings: RunSettings, function: Callable[..., Any] | None
    ) -> None:
        self._resources, self._settings, self._run = resources, settings, settings.run
        allowance = self._run.allowance
        self._shared = resources.allowance(allowance.pk)
        slots = resources.slots(f"allowance {allowance.pk}", allowance.concurrency)
        self._host = WorkerHost(resources, settings.endpoints, slots, self._shared)
        overrides = {self._run.grader: self._run.grader_parameters}
        models = ModelClient(self._host, cache=self._run.use_cache, overrides=overrides)
        self._services = Services(resources.sandbox, models, self._run.grader)
        solver_services = SolverServices(ModelClient(self._host), resources.web, function)
        self._solving = Solving(settings, solver_services, resources.sandbox)
        self._writes: dict[int, PendingWrites] = {}
        self._lost: set[int] = set()
        self._scanned = Scanned()
        self._stored_at = time.monotonic()
        self._pause_reason = ""
        self._host.hold_at = self._stored_at + AT_RISK_SECONDS
        self._follow(settings.status)

    @property
    def is_halted(self) -> bool:
        return bool(self._host.halt)

    @property
    def is_idle(self) -> bool:
        return not self._writes

    async def score_batch(self, lease: Lease) -> None:
        """Return once the lease has ended, with every result scored or the run stopped."""
        CLIENT.set(f"allowance {self._run.allowance_id}")
        SCANNED.set(self._scanned)
        self._writes[lease.pk] = PendingWrites()
        self._shared.unfinished += len(lease.results)
        batch = _Batch(lease.pk, set(lease.results))
        tasks = []
        try:
            items = await self._resources.database(self._settings.items, lease.results)
            self._finish(batch, batch.unfinished - {item.pk for item in items})
            tasks = [asyncio.create_task(self._score(item, batch)) for item in items]
            await self._wait_for(batch)
        except (OperationalError, InterfaceError):
            raise
        except Exception as error:
            self._pause(error)
        finally:
            batch.ended.set()
            left = [task for task in tasks if task.cancel()]
            await asyncio.gather(*left, return_exceptions=True)
            self._finish(batch, set(batch.unfinished))
            await self._end(lease.pk)

    async def _wait_for(self, batch: _Batch) -> None:
        """Calls in flight are paid for, so a halted run awaits them, unless the worker must go."""
        interval = STORE_SECONDS if self._settings.is_paid else UNPAID_STORE_SECONDS
        while not (self._resources.stopping.is_set() or batch.lease in self._lost):
            with suppress(TimeoutError):
                await asyncio.wait_for(batch.ended.wait(), STORE_SECONDS)
            if batch.ended.is_set() or (self._host.halt and not self._host.in_flight):
                return
            if time.monotonic() - self._stored_at >= interval * 0.9:
                await self._store()
        if self._resources.stopping.is_set():
            # Else the next batch would start calls in the slots that this one is about to give up.
            self._host.halt = self._host.halt or "The worker is stopping."

    async def _score(self, item: Item, batch: _Batch) -> None:
        try:
            answer = item.answer
            if answer is None:
                answer = await self._solving.answer(item)
                self._writes[batch.lease].answers[item.pk] = answer
            verdicts = [
                await score(item, answer, run_judge, judge, self._services, self._shared)
                for run_judge, judge in self._settings.judges
                if run_judge.pk not in item.judged
            ]
            self._writes[batch.lease].verdicts[item.pk] = verdicts
        except asyncio.CancelledError:
            if not batch.ended.is_set():
                self._pause(Halt("A judge's own code cancelled the scoring of a case."))
            raise
        except Exception as error:
            self._pause(error)
        finally:
            self._finish(batch, {item.pk})

    def _finish(self, batch: _Batch, results: set[int]) -> None:
        before = self._shared.unfinished
        self._shared.unfinished -= len(results)
        if self._shared.unfinished < self._run.batch_size <= before:
            self._resources.has_room.set()
        batch.unfinished -= results
        if not batch.unfinished:
            batch.ended.set()

    def _pause(self, error: Exception) -> None:
        """Start no more calls. The run is paused once those in flight have ended."""
        if not self._host.halt:
            self._host.halt = self._pause_reason = pause_reason(self._run.pk, error)

    async def _end(self, lease: int) -> None:
        try:
            if not self._shared.unfinished:
                # These may be the run's last verdicts, after which its user may write to its files.
                await self._resources.sandbox.release()
            reason, self._pause_reason = self._pause_reason, ""
            if reason:
                await self._store()
                await self._resources.database(halt, self._run.pk, reason)
            await self._store(release=lease)
        finally:
            del self._writes[lease]

    async def _store(self, release: int | None = None) -> None:
        writes, self._writes = self._writes, {lease: PendingWrites() for lease in self._writes}
        began = self._stored_at = time.monotonic()
        worker, calls = self._resources.worker, self._host.take_pending()
        calls.scanned = self._scanned.take()
        status, held = await self._resources.database(
            leases.store, self._run.pk, worker, writes, calls, release
        )
        self._lost |= writes.keys() - held
        self._host.hold_at = max(began + AT_RISK_SECONDS, time.monotonic() + STORE_SECONDS)
        self._follow(status)

    def _follow(self, status: RunStatus) -> None:
        """Act on what the database says: another process may have paused the run, or spent."""
        self._run.policy = status.policy
        self._services = replace(self._services, policy=status.policy)
        budget = self._shared.budget
        budget.limit, budget.spent = status.budget, max(budget.spent, status.spent)
        if not status.running or status.grader != self._run.grader:
            self._host.halt, self._pause_reason = "The run has stopped.", ""


def pause_reason(run: int, error: Exception) -> str:
    """What to tell the person whose run this error stops."""
    if isinstance(error, Halt | BadInput):
        return str(error)
    logger.error("Run %s broke", run, exc_info=error)
    return f"Evalsite broke while scoring: {error!r}"
