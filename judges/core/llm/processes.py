"""Making requests in child processes, which are the only ones to load litellm.

Loading it takes seconds and hundreds of megabytes, and a call takes milliseconds of processor time.
In children it loads while a suite is read, uses other cores, and gives its memory back when idle.
"""

import asyncio
import os
import selectors
import subprocess
import threading
from collections.abc import Mapping
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from itertools import count
from multiprocessing.connection import Connection, Pipe
from typing import Any, NamedTuple

import psutil

from judges.core.children import is_stopped, spawn
from judges.core.llm.errors import RequestFailed
from judges.core.llm.host import Route
from judges.core.outcome import Call

IDLE_SECONDS = 60.0
WATCH_SECONDS = 1.0
# A child keeps each request's timeout itself. One that is this far past it has hung.
GRACE_SECONDS = 30.0
MOST_CHILDREN = 4
# A child is given this many calls before the next has any, so light use wakes only one.
FIRST_SHARE = 16


class Request(NamedTuple):
    """`key` is None where litellm is to find the provider's credentials itself."""

    route: Route
    key: str | None
    messages: list[dict[str, str]]
    parameters: dict[str, Any]
    timeout: float


class Instruction(NamedTuple):
    """Tells a child to make a request or, with none, to cancel the one of that number.

    `environment` replaces the child's variables, and is None while those are unchanged.
    """

    number: int
    request: Request | None = None
    environment: Mapping[str, str] | None = None


class _Child:
    """One child's connection, and the requests that it has yet to answer."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.waiting: dict[int, Future[Call]] = {}
        self.environment: Mapping[str, str] | None = None

    def tell(self, instruction: Instruction) -> None:
        # The pool's listener finds a broken connection too, and fails its requests.
        with suppress(OSError):
            self.connection.send(instruction)


class _Pool:
    """Children that start and end together. The first loads litellm and forks the others."""

    def __init__(self) -> None:
        pipes = [Pipe() for _ in range(min(os.cpu_count() or 1, MOST_CHILDREN))]
        sockets = [theirs.fileno() for _, theirs in pipes]
        self._first = spawn("judges.core.llm.child", sockets, options=["-W", "ignore"])
        for _, theirs in pipes:
            theirs.close()
        self.children = [_Child(ours) for ours, _ in pipes]
        self.loaded: Future[None] = Future()
        self.closed = threading.Event()
        self._processes = [psutil.Process(self._first.pid)]
        for target in (self._listen, self._kill_if_stopped):
            threading.Thread(target=target, name="models", daemon=True).start()

    def kill(self) -> None:
        """End the children. Their requests fail, and the next request starts new ones."""
        for process in self._processes:
            with suppress(psutil.Error):
                process.kill()

    def _listen(self) -> None:
        with self._first:
            try:
                with suppress(EOFError, OSError, psutil.Error):
                    for child in self.children:
                        self._processes.append(psutil.Process(child.connection.recv()))
                    self.loaded.set_result(None)
                    self._deliver_until_idle()
            finally:
                self._close()
                with suppress(subprocess.TimeoutExpired):
                    self._first.wait(WATCH_SECONDS)
                self.kill()

    def _deliver_until_idle(self) -> None:
        selector = selectors.PollSelector()
        for child in self.children:
            selector.register(child.connection, selectors.EVENT_READ, child)
        while True:
            if not (answered := selector.select(IDLE_SECONDS)):
                with _lock:
                    if not any(child.waiting for child in self.children):
                        return self.closed.set()
            for child in (key.data for key, _ in answered):
                number, outcome = child.connection.recv()
                _settle(child.waiting.get(number), outcome)

    def _close(self) -> None:
        with _lock:
            self.closed.set()
            with suppress(InvalidStateError):
                self.loaded.set_result(None)
            for child in self.children:
                child.connection.close()
                for reply in child.waiting.values():
                    _settle(reply, RequestFailed("the process that calls models ended"))

    def _kill_if_stopped(self) -> None:
        """A child must be seen stopped twice: after Ctrl-Z, this process may resume before it."""
        was_stopped = False
        while not self.closed.wait(WATCH_SECONDS):
            stopped = any(is_stopped(process.pid) for process in self._processes)
            if stopped and was_stopped:
                self.kill()
            was_stopped = stopped


_lock = threading.RLock()
_pool: _Pool | None = None
_numbers = count()


def start() -> _Pool:
    """The running children. If there are none, new ones begin to load."""
    global _pool
    with _lock:
        if _pool is None or _pool.closed.is_set():
            _pool = _Pool()
        return _pool


async def ready() -> None:
    """Return once litellm has loaded, or has failed to."""
    if not (loaded := start().loaded).done():
        await asyncio.shield(asyncio.wrap_future(loaded))


async def send(request: Request, environment: Mapping[str, str]) -> Call:
    """One request, made under these variables. Raises RequestFailed."""
    reply: Future[Call] = Future()
    with _lock:
        pool, number = start(), next(_numbers)
        child = min(pool.children, key=lambda child: max(len(child.waiting), FIRST_SHARE - 1))
        child.waiting[number] = reply
        changed = None if environment == child.environment else environment
        child.tell(Instruction(number, request, changed))
        child.environment = environment
    try:
        async with asyncio.timeout(request.timeout + GRACE_SECONDS):
            return await asyncio.wrap_future(reply)
    except TimeoutError:
        pool.kill()
        raise RequestFailed("the process that calls models stopped answering") from None
    finally:
        with _lock:
            if child.waiting.pop(number, None) and reply.cancelled():
                child.tell(Instruction(number))


def _settle(reply: Future[Call] | None, outcome: Call | Exception) -> None:
    with suppress(InvalidStateError):
        if reply and isinstance(outcome, Exception):
            reply.set_exception(outcome)
        elif reply and isinstance(outcome, Call):
            reply.set_result(outcome)


def _forget_in_fork() -> None:
    """A fork has no listener, and its copies of the connections would keep the children alive."""
    global _lock, _pool
    for child in _pool.children if _pool else ():
        child.connection.close()
    _lock, _pool = threading.RLock(), None


os.register_at_fork(after_in_child=_forget_in_fork)
