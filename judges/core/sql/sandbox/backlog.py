"""Which child gets which job."""

import asyncio
from collections import OrderedDict, deque
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from judges.core.attempt import Target
from judges.core.sql.jobs import Job, Pair

REMEMBERED_CASES = 20_000

# Whom the current task, and the tasks that it starts, work for.
CLIENT = ContextVar("client", default="")


@dataclass(slots=True)
class Request:
    job: Job
    reply: "asyncio.Future[dict[str, Any]]"
    case: int
    retried: bool = False
    client: str = field(default_factory=CLIENT.get)


def case_of(job: Job) -> int:
    return hash((job.target, str(job.expected)[:2_000] if isinstance(job, Pair) else ""))


@dataclass(slots=True)
class _Line:
    """One client's requests: each child's own, and the rest by database."""

    own: list[deque[Request]]
    new: dict[Target, deque[Request]]
    seconds: float


class Backlog:
    """Shares the children's time evenly among clients.

    Within a client's turn, it keeps a gold query with the child that has run it, and a child on
    one database. Neither preference ever leaves a child idle while there is work.
    """

    def __init__(self, slots: int) -> None:
        self._lines: dict[str, _Line] = {}
        self._homes: OrderedDict[int, int] = OrderedDict()
        self._databases: list[Target | None] = [None] * slots

    def __bool__(self) -> bool:
        return bool(self._lines)

    def add(self, request: Request) -> None:
        if (line := self._lines.get(request.client)) is None:
            seconds = min((other.seconds for other in self._lines.values()), default=0.0)
            line = _Line([deque() for _ in self._databases], {}, seconds)
            self._lines[request.client] = line
        home = self._homes.get(request.case)
        if home is None:
            line.new.setdefault(request.job.target, deque()).append(request)
        else:
            line.own[home].append(request)

    def charge(self, request: Request, seconds: float) -> None:
        """Count a child's time against the client that it was spent on."""
        if line := self._lines.get(request.client):
            line.seconds += seconds

    def take(self, slot: int, most: int, *, idle: bool) -> list[Request]:
        """Up to `most` requests for this child. An idle one also takes the others' share."""
        if not self._lines:
            return []
        # Of clients that have had equal time, the newest goes first.
        client, line = min(reversed(self._lines.items()), key=lambda each: each[1].seconds)
        taken = _pop(line.own[slot], most)
        while line.new and len(taken) < most:
            target = self._databases[slot] = self._next_database(line, slot)
            taken += _pop(line.new[target], most - len(taken))
            if not line.new[target]:
                del line.new[target]
        if idle and not taken:
            longest = max(line.own, key=len)
            taken = _pop(longest, min(most, (len(longest) + 1) // 2))
        if not (line.new or any(line.own)):
            del self._lines[client]
        for request in taken:
            self._homes[request.case] = slot
        while len(self._homes) > REMEMBERED_CASES:
            self._homes.popitem(last=False)
        return taken

    def _next_database(self, line: _Line, slot: int) -> Target:
        current = self._databases[slot]
        if current is not None and current in line.new:
            return current
        unclaimed = (target for target in line.new if target not in self._databases)
        return next(unclaimed, next(iter(line.new)))


def _pop(queue: deque[Request], most: int) -> list[Request]:
    return [queue.popleft() for _ in range(min(most, len(queue)))]
