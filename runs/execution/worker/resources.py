"""What all the tasks of one worker share. Everything here is used on the worker's event loop."""

import asyncio
import threading
from collections import OrderedDict, defaultdict
from typing import TYPE_CHECKING, Generic, TypeVar
from weakref import WeakValueDictionary

from judges.core.outcome import Call, Outcome
from judges.core.sql.sandbox.pool import Sandbox
from runs.execution.worker.database import DatabaseThread
from runs.execution.worker.limits import Budget, Slots

if TYPE_CHECKING:
    import httpx

REMEMBERED = 4096

T = TypeVar("T")


class Recent(OrderedDict[str, T], Generic[T]):
    """The latest entries; older ones have reached the database."""

    def keep(self, key: str, value: T) -> T:
        self[key] = value
        if len(self) > REMEMBERED:
            self.popitem(last=False)
        return value


class AllowanceState:
    """What runs that were launched together share: a budget, and work that is not yet stored.

    `unfinished` counts their results that this worker has leased and not yet scored.
    """

    def __init__(self) -> None:
        self.budget = Budget()
        self.replies: Recent[Call] = Recent()
        self.outcomes: Recent[asyncio.Future[Outcome | None]] = Recent()
        self.unfinished = 0


class Resources:
    """`worker` is the worker's id. `has_room` is set when it could take on another batch."""

    def __init__(self, worker: int, database: DatabaseThread, sandbox: Sandbox) -> None:
        self.worker, self.database, self.sandbox = worker, database, sandbox
        self.stopping = threading.Event()
        self.has_room = asyncio.Event()
        self.booking_locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._slots: WeakValueDictionary[str, Slots] = WeakValueDictionary()
        self._allowances: WeakValueDictionary[int, AllowanceState] = WeakValueDictionary()
        self._web: httpx.AsyncClient | None = None

    def slots(self, pool: str, limit: int) -> Slots:
        slots = self._slots.setdefault(pool, Slots(pool, limit, self.worker, self.database))
        slots.limit = limit
        return slots

    def allowance(self, pk: int) -> AllowanceState:
        return self._allowances.setdefault(pk, AllowanceState())

    def web(self) -> "httpx.AsyncClient":
        import httpx

        limits = httpx.Limits(max_connections=None)
        self._web = self._web or httpx.AsyncClient(timeout=None, limits=limits)
        return self._web

    async def close(self) -> None:
        for slots in self._slots.values():
            slots.close()
        if self._web:
            await self._web.aclose()
