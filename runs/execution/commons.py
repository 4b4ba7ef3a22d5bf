"""What the runs of one allowance share inside a worker: a budget, and work not yet stored."""

import asyncio
from collections import OrderedDict
from typing import Generic, TypeVar

from judges.core.errors import Halt
from judges.core.outcome import Call, Outcome

REMEMBERED = 4096

T = TypeVar("T")


class Recent(OrderedDict[str, T], Generic[T]):
    """The latest entries; older ones have reached the database."""

    def keep(self, key: str, value: T) -> T:
        self[key] = value
        if len(self) > REMEMBERED:
            self.popitem(last=False)
        return value


class Purse:
    """Holds calls back so that those in flight, at the usual cost, stay within the budget."""

    def __init__(self) -> None:
        self.budget: float | None = None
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

    async def afford(self) -> None:
        """Return once another call may start. Raises Halt if none may."""
        while self.budget is not None:
            if self.spent >= self.budget:
                raise Halt(f"The budget of ${self.budget:g} is spent. Resume with a larger one.")
            if self._unpriced:
                raise Halt(
                    f"The budget cannot be kept, as the cost of {self._unpriced} is unknown. "
                    "Give its endpoint prices, or resume with no budget."
                )
            usual = self.budget if self._usual_cost is None else self._usual_cost
            if self.spent + self.in_flight * usual < self.budget:
                return
            await asyncio.sleep(0.02)


class Commons:
    def __init__(self) -> None:
        self.purse = Purse()
        self.replies: Recent[Call] = Recent()
        self.outcomes: Recent[asyncio.Future[Outcome | None]] = Recent()
