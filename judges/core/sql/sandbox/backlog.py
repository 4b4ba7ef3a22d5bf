"""Which child gets which job."""

import asyncio
from collections import OrderedDict, deque
from dataclasses import dataclass
from typing import Any

from judges.core.attempt import Target
from judges.core.sql.jobs import Job, Pair

REMEMBERED_CASES = 20_000


@dataclass(slots=True)
class Request:
    job: Job
    reply: "asyncio.Future[dict[str, Any]]"
    case: int
    retried: bool = False


def case_of(job: Job) -> int:
    return hash((job.target, str(job.expected)[:2_000] if isinstance(job, Pair) else ""))


class Backlog:
    """Keeps a gold query with the child that has run it, and a child on one database.

    Neither preference ever leaves a child idle while there is work.
    """

    def __init__(self, slots: int) -> None:
        self._own: list[deque[Request]] = [deque() for _ in range(slots)]
        self._new: dict[Target, deque[Request]] = {}
        self._homes: OrderedDict[int, int] = OrderedDict()
        self._databases: list[Target | None] = [None] * slots

    def __bool__(self) -> bool:
        return bool(self._new) or any(self._own)

    def add(self, request: Request) -> None:
        home = self._homes.get(request.case)
        if home is None:
            self._new.setdefault(request.job.target, deque()).append(request)
        else:
            self._own[home].append(request)

    def take(self, slot: int, most: int, *, idle: bool) -> list[Request]:
        """Up to `most` requests for this child. An idle one also takes the others' share."""
        taken = _pop(self._own[slot], most)
        while self._new and len(taken) < most:
            target = self._databases[slot] = self._next_database(slot)
            taken += _pop(self._new[target], most - len(taken))
            if not self._new[target]:
                del self._new[target]
        if idle and not taken:
            longest = max(self._own, key=len)
            taken = _pop(longest, min(most, (len(longest) + 1) // 2))
        for request in taken:
            self._homes[request.case] = slot
        while len(self._homes) > REMEMBERED_CASES:
            self._homes.popitem(last=False)
        return taken

    def _next_database(self, slot: int) -> Target:
        current = self._databases[slot]
        if current is not None and current in self._new:
            return current
        unclaimed = (target for target in self._new if target not in self._databases)
        return next(unclaimed, next(iter(self._new)))


def _pop(queue: deque[Request], most: int) -> list[Request]:
    return [queue.popleft() for _ in range(min(most, len(queue)))]
