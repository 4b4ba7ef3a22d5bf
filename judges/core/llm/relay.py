"""The way to the child processes in which litellm runs.

Loading it takes seconds and hundreds of megabytes, and a call takes milliseconds of processor time.
Apart, it loads while a suite is read, uses other cores, and gives its memory back when idle.
"""

import asyncio
import os
import threading
from collections.abc import Mapping
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from itertools import count
from multiprocessing.connection import Connection, Pipe, wait
from typing import Any, NamedTuple

from judges.core.children import spawn
from judges.core.llm.errors import RequestFailed
from judges.core.llm.host import Route
from judges.core.outcome import Call

IDLE_SECONDS = 60.0
MOST_CHILDREN = 4
# A child is given this many calls before the next has any, so light use wakes only one.
FIRST_SHARE = 16


class Request(NamedTuple):
    """`key` is None where litellm is to read the provider's usual variable."""

    route: Route
    key: str | None
    messages: list[dict[str, str]]
    parameters: dict[str, Any]
    timeout: float


class Order(NamedTuple):
    """What a child is sent. With no `request`, it drops the call of that number."""

    number: int
    request: Request | None = None
    environment: Mapping[str, str] | None = None


class _Lane:
    """One child's connection, and the calls that it has yet to answer."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.waiting: dict[int, Future[Call]] = {}
        self.environment: Mapping[str, str] | None = None
        self.greeted: Future[None] = Future()

    def tell(self, order: Order) -> None:
        # The listener finds a broken connection too, and fails its calls.
        with suppress(OSError):
            self.connection.send(order)


_lock = threading.RLock()
_lanes: list[_Lane] = []
_numbers = count()


def start() -> None:
    """Begin loading litellm, unless that is done. One child loads it, and forks the others."""
    with _lock:
        if _lanes:
            return
        pipes = [Pipe() for _ in range(min(os.cpu_count() or 1, MOST_CHILDREN))]
        child = spawn("judges.core.llm.child", [theirs.fileno() for _, theirs in pipes])
        for ours, theirs in pipes:
            theirs.close()
            _lanes.append(_Lane(ours))

    def attend() -> None:
        with child:
            _listen()
            child.wait()

    threading.Thread(target=attend, name="relay", daemon=True).start()


async def ready() -> None:
    """Return once litellm has loaded, or has failed to."""
    with _lock:
        start()
        greeted = _lanes[0].greeted
    if not greeted.done():
        await asyncio.shield(asyncio.wrap_future(greeted))


async def send(request: Request, environment: Mapping[str, str]) -> Call:
    """One request, made under these variables. Raises RequestFailed."""
    reply: Future[Call] = Future()
    with _lock:
        start()
        number, lane = next(_numbers), min(_lanes, key=_load)
        lane.waiting[number] = reply
        lane.tell(Order(number, request, None if environment == lane.environment else environment))
        lane.environment = environment
    try:
        return await asyncio.wrap_future(reply)
    finally:
        with _lock:
            if lane.waiting.pop(number, None) and reply.cancelled():
                lane.tell(Order(number))


def _load(lane: _Lane) -> int:
    return max(len(lane.waiting), FIRST_SHARE - 1)


def _listen() -> None:
    """Hand replies on until the children have long been idle, or one of them has ended."""
    lanes: dict[Any, _Lane] = {lane.connection: lane for lane in _lanes}
    with suppress(EOFError, OSError):
        for lane in _lanes:
            lane.greeted.set_result(lane.connection.recv())
        while True:
            if not (answered := wait(lanes, IDLE_SECONDS)):
                with _lock:
                    if not any(lane.waiting for lane in _lanes):
                        return _close()
            for lane in map(lanes.__getitem__, answered):
                number, outcome = lane.connection.recv()
                _settle(lane.waiting.get(number), outcome)
    return _close()


def _close() -> None:
    with _lock:
        for lane in _lanes:
            lane.connection.close()
            with suppress(InvalidStateError):
                lane.greeted.set_result(None)
            for reply in lane.waiting.values():
                _settle(reply, RequestFailed("the process that calls models ended"))
        _lanes.clear()


def _settle(reply: Future[Call] | None, outcome: Call | Exception) -> None:
    with suppress(InvalidStateError):
        if reply and isinstance(outcome, Exception):
            reply.set_exception(outcome)
        elif reply and isinstance(outcome, Call):
            reply.set_result(outcome)


def _disown() -> None:
    """A fork has no listener, and its copies of the connections would keep the children alive."""
    global _lock
    _lock = threading.RLock()
    while _lanes:
        _lanes.pop().connection.close()


os.register_at_fork(after_in_child=_disown)
