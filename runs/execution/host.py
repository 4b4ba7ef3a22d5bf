"""The model client's host in a worker: endpoints, limits, the budget and the reply cache."""

import asyncio
import math
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from judges.core.errors import Halt
from judges.core.llm.host import Route
from judges.core.outcome import Call
from judges.library.models import Endpoint
from runs.execution.commons import Commons
from runs.execution.ledger import Ledger, stored_replies
from runs.execution.limits import Slots, book_call
from runs.execution.station import Station


class WorkerHost:
    """Serves one run or job. Once `halt` holds a reason, no further request starts.

    Nor does one start after the time `hold_at`, until that is moved on.
    """

    def __init__(
        self, station: Station, endpoints: list[Endpoint], slots: Slots, commons: Commons
    ) -> None:
        self.halt = ""
        self.hold_at = math.inf
        self.in_flight = 0
        self._ledger = Ledger()
        self._station, self._slots, self._commons = station, slots, commons
        self._endpoints = {endpoint.name: endpoint for endpoint in endpoints}
        self._wanted: list[str] = []
        self._lookup: asyncio.Task[dict[str, Call]] | None = None

    def route(self, model: str) -> Route:
        endpoint = self._endpoints.get(model)
        return endpoint.route if endpoint else Route(model)

    @asynccontextmanager
    async def turn(self, route: Route) -> AsyncIterator[None]:
        purse = self._commons.purse
        async with self._slots.hold(), AsyncExitStack() as held:
            while time.monotonic() > self.hold_at and not self.halt:
                await asyncio.sleep(0.02)
            if endpoint := self._endpoints.get(route.name):
                await self._wait_for(endpoint, held)
            await purse.afford()
            self._check_halt()
            self.in_flight += 1
            purse.in_flight += 1
            try:
                yield
            finally:
                self.in_flight -= 1
                purse.in_flight -= 1

    def spent(self, call: Call) -> None:
        self._commons.purse.pay(call)
        self._ledger.costs.append(call.cost)

    async def recall(self, key: str) -> Call | None:
        """Lookups that are made together share one query."""
        if key not in self._commons.replies:
            self._wanted.append(key)
            self._lookup = self._lookup or asyncio.create_task(self._look_up())
            if stored := (await asyncio.shield(self._lookup)).get(key):
                return stored
        return self._commons.replies.get(key)

    def remember(self, key: str, call: Call | None) -> None:
        self._ledger.replies[key] = call
        if call:
            self._commons.replies.keep(key, call)

    def take_ledger(self) -> Ledger:
        ledger, self._ledger = self._ledger, Ledger()
        return ledger

    async def _wait_for(self, endpoint: Endpoint, held: AsyncExitStack) -> None:
        if endpoint.concurrency:
            slots = self._station.slots(f"endpoint {endpoint.name}", endpoint.concurrency)
            await held.enter_async_context(slots.hold())
        if rate := endpoint.requests_per_minute:
            # One booking at a time, so that a run which stops leaves none behind.
            async with self._station.bookings[endpoint.name]:
                self._check_halt()
                await asyncio.sleep(await self._station.database(book_call, endpoint.name, rate))

    def _check_halt(self) -> None:
        if self.halt:
            raise Halt(self.halt)

    async def _look_up(self) -> dict[str, Call]:
        await asyncio.sleep(0.005)
        keys, self._wanted, self._lookup = self._wanted, [], None
        return await self._station.database(stored_replies, keys)
