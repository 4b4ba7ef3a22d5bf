"""Limits on model calls that hold across workers: calls in flight, their rate and a budget."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from django.db import Error, IntegrityError, transaction

from judges.core.errors import Halt
from judges.core.outcome import Call
from runs.execution.models import Pace, Share
from runs.execution.worker.database import DatabaseThread
from runs.results.writing import writing

REBALANCE_SECONDS = 0.4
ROTATE_SECONDS = 5


class Slots:
    """This worker's part of a pool of calls in flight.

    The workers that want the pool split it evenly. Each publishes the most that it might use
    and grows only into what the others have let go, so the sum never passes the limit.
    """

    def __init__(self, pool: str, limit: int, worker: int, database: DatabaseThread) -> None:
        self.limit = limit
        self._pool, self._worker, self._database = pool, worker, database
        self._granted = self._used = 0
        self._waiting: deque[asyncio.Future[None]] = deque()
        self._keeper: asyncio.Task[None] | None = None

    @asynccontextmanager
    async def hold(self) -> AsyncIterator[None]:
        turn: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._waiting.append(turn)
        self._admit()
        if self._keeper is None:
            self._keeper = asyncio.create_task(self._keep_share())
        try:
            await turn
            yield
        finally:
            if not turn.cancelled():
                self._used -= 1
                self._admit()

    def close(self) -> None:
        if self._keeper:
            self._keeper.cancel()

    def _admit(self) -> None:
        while self._waiting and (self._used < self._granted or self._waiting[0].cancelled()):
            if not (turn := self._waiting.popleft()).cancelled():
                self._used += 1
                turn.set_result(None)

    async def _keep_share(self) -> None:
        try:
            while self._used or self._waiting:
                held = max(self._granted, self._used)
                # It is the heartbeat that reports a database which stays away.
                with suppress(Error):
                    self._granted = await self._database(self._rebalance, held)
                self._admit()
                await asyncio.sleep(REBALANCE_SECONDS)
        finally:
            self._granted, self._keeper = 0, None
        with suppress(Error):
            await self._database(Share.objects.filter(pool=self._pool, worker=self._worker).delete)

    def _rebalance(self, held: int) -> int:
        """The slots that it may use. The write lock is taken only to change what is published."""
        granted, published = self._read_shares()
        if published == max(granted, held):
            return granted
        # The key fails while this worker is given up for dead; it rejoins at its next heartbeat.
        with suppress(IntegrityError), writing():
            granted, _ = self._read_shares()
            Share.objects.update_or_create(
                pool=self._pool, worker_id=self._worker, defaults={"slots": max(granted, held)}
            )
            return granted
        return 0

    def _read_shares(self) -> tuple[int, int | None]:
        """The slots that this worker can have, and those that it has published."""
        shares = dict(Share.objects.filter(pool=self._pool).values_list("worker", "slots"))
        published = shares.pop(self._worker, None)
        return max(0, min(self._fair(list(shares)), self.limit - sum(shares.values()))), published

    def _fair(self, others: list[int]) -> int:
        """Slots that do not divide evenly go to each worker in turn."""
        each, spare = divmod(self.limit, len(others) + 1)
        rank = sum(other < self._worker for other in others) + int(time.time() / ROTATE_SECONDS)
        return each + (rank % (len(others) + 1) < spare)


class Budget:
    """Holds calls back so that those in flight, at the usual cost, stay within the budget."""

    def __init__(self) -> None:
        self.limit: float | None = None
        self.spent = 0.0
        self.in_flight = 0
        self._usual_cost: float | None = None
        self._unpriced = ""

    def pay(self, call: Call) -> None:
        if call.cost is None:
            self._unpriced = call.model
        else:
            self.spent += call.cost
            self._usual_cost = 0.8 * (self._usual_cost or call.cost) + 0.2 * call.cost

    async def wait_for_room(self) -> None:
        """Return once another call may start. Raises Halt if none may."""
        while self.limit is not None:
            if self.spent >= self.limit:
                raise Halt(f"The budget of ${self.limit:g} is spent. Resume with a larger one.")
            if self._unpriced:
                raise Halt(
                    f"The budget cannot be kept, as the cost of {self._unpriced} is unknown. "
                    "Give its endpoint prices, or resume with no budget."
                )
            usual = self.limit if self._usual_cost is None else self._usual_cost
            if self.spent + self.in_flight * usual < self.limit:
                return
            await asyncio.sleep(0.02)


@transaction.atomic
def book_call(endpoint: str, per_minute: int) -> float:
    """Take an endpoint's next free moment, and return how many seconds away it is."""
    pace, _ = Pace.objects.select_for_update().get_or_create(endpoint=endpoint)
    now = time.time()
    moment = max(now, pace.next_call)
    pace.next_call = moment + 60 / per_minute
    pace.save()
    return moment - now
