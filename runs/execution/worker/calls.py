"""Model calls in a worker: their endpoints, limits and costs, and the reply cache."""

import asyncio
import math
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import orjson
from django.db.models import F

from judges.core.errors import Halt
from judges.core.llm.host import Route
from judges.core.outcome import Call
from judges.core.sql.engines.warehouse.usage import Scanned
from judges.library.endpoints import named_routes
from judges.library.models import Endpoint
from runs.execution.models import Reply
from runs.execution.worker.limits import Slots, book_call
from runs.execution.worker.resources import AllowanceState, Resources
from runs.results.models import Run
from runs.suites import bulk


class Endpoints(NamedTuple):
    """By name: the endpoints, for their limits, and the routes, which include deleted ones'."""

    limits: dict[str, Endpoint]
    routes: dict[str, Route]


def read_endpoints() -> Endpoints:
    return Endpoints(Endpoint.objects.in_bulk(field_name="name"), named_routes())


@dataclass(slots=True)
class PendingCalls:
    """The costs and replies of calls, and the scans of warehouses, that are not yet stored."""

    costs: list[float | None] = field(default_factory=list)
    replies: dict[str, Call | None] = field(default_factory=dict)
    scanned: Scanned = field(default_factory=Scanned)

    def store(self, run: int | None) -> None:
        """Replace the cached replies under these keys, and charge the run.

        A reply is stored without its prompt, which its key stands for.
        """
        if self.replies:
            Reply.objects.filter(key__in=bulk.among(self.replies)).delete()
        rows = (
            (key, run, bulk.as_json(replace(call, messages=[])))
            for key, call in self.replies.items()
            if call
        )
        bulk.insert(Reply, ("key", "run_id", "data"), rows)
        if run and self.scanned.queries:
            Run.with_preferences.filter(pk=run).update(
                warehouse_queries=F("warehouse_queries") + self.scanned.queries,
                scanned_bytes=F("scanned_bytes") + self.scanned.bytes,
                unmeasured_queries=F("unmeasured_queries") + self.scanned.unmeasured,
            )
        if run and self.costs:
            Run.with_preferences.filter(pk=run).update(
                calls=F("calls") + len(self.costs),
                unpriced=F("unpriced") + self.costs.count(None),
                spent=F("spent") + sum(filter(None, self.costs)),
            )


class WorkerHost:
    """The model client's host for one run or job.

    Once `halt` holds a reason, no further request starts. Nor does one start after the time
    `hold_at`, until that is moved on.
    """

    def __init__(
        self, resources: Resources, endpoints: Endpoints, slots: Slots, shared: AllowanceState
    ) -> None:
        self.halt = ""
        self.hold_at = math.inf
        self.in_flight = 0
        self._pending = PendingCalls()
        self._resources, self._slots, self._shared = resources, slots, shared
        self._endpoints, self._routes = endpoints
        self._wanted: list[str] = []
        self._lookup: asyncio.Task[dict[str, Call]] | None = None

    def route(self, model: str) -> Route:
        return self._routes.get(model) or Route(model)

    @asynccontextmanager
    async def turn(self, route: Route) -> AsyncIterator[None]:
        budget = self._shared.budget
        async with self._slots.hold(), AsyncExitStack() as held:
            while time.monotonic() > self.hold_at and not self.halt:
                await asyncio.sleep(0.02)
            if endpoint := self._endpoints.get(route.name):
                await self._wait_for(endpoint, held)
            await budget.wait_for_room()
            self._check_halt()
            self.in_flight += 1
            budget.in_flight += 1
            try:
                yield
            finally:
                self.in_flight -= 1
                budget.in_flight -= 1

    def spent(self, call: Call) -> None:
        self._shared.budget.pay(call)
        self._pending.costs.append(call.cost)

    async def recall(self, key: str) -> Call | None:
        """Lookups that are made together share one query."""
        if key not in self._shared.replies:
            self._wanted.append(key)
            self._lookup = self._lookup or asyncio.create_task(self._look_up())
            if stored := (await asyncio.shield(self._lookup)).get(key):
                return stored
        return self._shared.replies.get(key)

    def remember(self, key: str, call: Call | None) -> None:
        self._pending.replies[key] = call
        if call:
            self._shared.replies.keep(key, call)

    def take_pending(self) -> PendingCalls:
        pending, self._pending = self._pending, PendingCalls()
        return pending

    async def _wait_for(self, endpoint: Endpoint, held: AsyncExitStack) -> None:
        if endpoint.concurrency:
            slots = self._resources.slots(f"endpoint {endpoint.name}", endpoint.concurrency)
            await held.enter_async_context(slots.hold())
        if rate := endpoint.requests_per_minute:
            # One booking at a time, so that a run which stops leaves none behind.
            async with self._resources.booking_locks[endpoint.name]:
                self._check_halt()
                await asyncio.sleep(await self._resources.database(book_call, endpoint.name, rate))

    def _check_halt(self) -> None:
        if self.halt:
            raise Halt(self.halt)

    async def _look_up(self) -> dict[str, Call]:
        await asyncio.sleep(0.005)
        keys, self._wanted, self._lookup = self._wanted, [], None
        return await self._resources.database(_stored_replies, keys)


def _stored_replies(keys: list[str]) -> dict[str, Call]:
    found = Reply.objects.filter(key__in=bulk.among(keys)).order_by("pk")
    return {key: Call(**orjson.loads(data)) for key, data in found.values_list("key", "data")}
