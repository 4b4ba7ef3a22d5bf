"""The pool of child processes."""

import asyncio
import logging
import os
import signal
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from judges.core.attempt import SqlTarget
from judges.core.errors import BadDatabase
from judges.core.outcome import Fault, Outcome, faulted
from judges.core.sql.dialects import dialect_named
from judges.core.sql.engines.sources import warehouse_at
from judges.core.sql.engines.warehouse import WarehouseServer
from judges.core.sql.engines.warehouse.shared import FOLDER_VARIABLE
from judges.core.sql.engines.warehouse.usage import Scanned
from judges.core.sql.jobs import Describe, Description, Job, Open, Pair, Release, ShowTables
from judges.core.sql.limits import JOB_SECONDS
from judges.core.sql.sandbox.backlog import Backlog, Request, case_of
from judges.core.sql.sandbox.process import Child, Ended
from judges.core.stored import dump_outcome, load_outcome

IDLE_SECONDS = 120.0
MOST_CHILDREN = 8
WAREHOUSE_CHILDREN = 4
# A child is sent this much work in advance: so it never waits, yet a slow job delays few others.
AHEAD_SECONDS = 0.03
MOST_AHEAD = 32
# An idle child lets go of users' databases after this long, even if nobody calls `release`.
HOLD_SECONDS = 1.0

logger = logging.getLogger(__name__)


class _Idle(NamedTuple):
    """A child with nothing to do, its empty list of unanswered requests, and what wakes it."""

    child: Child
    sent: deque[Request]
    wake: asyncio.Event


class Sandbox:
    """Children start on first need and end when idle. Use it from one event loop at a time.

    Each kind of warehouse gets a sandbox of its own within this one, whose children alone have its
    credentials, as `warehouse`. They mostly wait, so they hold up no other database's jobs. They
    share results in the folder `shared`, or else in a temporary one.
    """

    def __init__(
        self,
        size: int = 0,
        *,
        idle_seconds: float = IDLE_SECONDS,
        shared: Path | None = None,
        warehouse: Mapping[str, str] | None = None,
    ) -> None:
        self._size = size or min(os.cpu_count() or 1, MOST_CHILDREN)
        self._warehouse_size = size or WAREHOUSE_CHILDREN
        self._shared, self._warehouse = shared, warehouse or {}
        self._temporary: TemporaryDirectory[str] | None = None
        self._warehouses: dict[object, Sandbox] = {}
        self._idle_seconds = idle_seconds
        self._backlog = Backlog(self._size)
        self._tasks: dict[int, asyncio.Task[None]] = {}
        self._idle: dict[int, _Idle] = {}
        self._releases: set[asyncio.Future[dict[str, Any]]] = set()

    async def decide(self, job: Pair) -> Outcome:
        """A job that crashes its process or reaches a limit gets a fault. No other job suffers."""
        return load_outcome((await self._ask(job))["outcome"])

    async def describe(
        self, target: SqlTarget, texts: tuple[str, ...] | None = None
    ) -> Description:
        """Raises `BadDatabase`, naming the cause, if the target cannot be opened."""
        if not (target.database or target.schema or target.missing):
            return Description(dialect_named(target.dialect), "", 0)
        return Description(**await self._ask_or_refuse(Describe(target, texts)))

    async def show_tables(self, job: ShowTables) -> dict[str, Any]:
        """What `samples.tables_shown` gives. Raises as `describe` does."""
        return dict((await self._ask_or_refuse(job)).get("shown", {}))

    async def open(self, target: SqlTarget) -> bool:
        """Open the target, read from it and close it. Raises as `describe` does.

        False means that it may fail next time though no file has changed: it is a server, or a
        file that another process can lock.
        """
        return bool((await self._ask_or_refuse(Open(target)))["lasting"])

    async def release(self) -> None:
        """Have the idle children let go of users' files and servers, so that those can be written.

        Await this before storing a run's last verdicts. A child that is busy with another run's
        job has let go already.
        """
        for slot in [slot for slot, idle in self._idle.items() if idle.child.holding]:
            self._release(slot)
        if self._releases:
            await asyncio.wait(self._releases)

    async def close(self) -> None:
        """End every child, and cancel whatever still waits for one."""
        tasks = list(self._tasks.values())
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        while self._warehouses:
            await self._warehouses.popitem()[1].close()
        if self._temporary:
            self._temporary.cleanup()
            self._temporary = None
        self._tasks.clear()
        while self._backlog:
            for request in self._backlog.take(0, MOST_AHEAD, idle=True):
                request.reply.cancel()

    def _ask(self, job: Job) -> "asyncio.Future[dict[str, Any]]":
        request = Request(job, asyncio.get_running_loop().create_future(), case_of(job))
        server = warehouse_at(job.target.database)
        if job.target.missing:
            _fail(request, job.target.fault, job.target.missing)
        elif server and (lacking := server.lacking(job.target.database)):
            _fail(request, Fault.NO_DATABASE, lacking)
        else:
            sandbox = self._sandbox_for(server) if server else self
            sandbox._backlog.add(request)
            sandbox._wake_or_start()
        return request.reply

    def _sandbox_for(self, server: WarehouseServer) -> "Sandbox":
        if not (self._shared or self._temporary):
            self._temporary = TemporaryDirectory(prefix="evalsite-")
        folder = Path(self._temporary.name) if self._temporary else self._shared
        variables = server.environment() | {FOLDER_VARIABLE: str(folder)}
        # A script may change its credentials between runs.
        key = (server.label, *variables.items())
        if key not in self._warehouses:
            size, idle = self._warehouse_size, self._idle_seconds
            self._warehouses[key] = Sandbox(size, idle_seconds=idle, warehouse=variables)
        return self._warehouses[key]

    async def _ask_or_refuse(self, job: Job) -> dict[str, Any]:
        reply = await self._ask(job)
        if "outcome" in reply:
            failure = load_outcome(reply["outcome"])
            raise BadDatabase(failure.explanation, failure.fault or Fault.CRASH)
        return reply

    def _release(self, slot: int) -> None:
        child, sent, wake = self._idle.pop(slot)
        # Marked as retried, since a child that ends before it answers has let go too.
        sent.append(Request(Release(), asyncio.get_running_loop().create_future(), 0, retried=True))
        child.send(sent)
        wake.set()
        self._releases.add(sent[0].reply)
        sent[0].reply.add_done_callback(self._releases.discard)

    def _wake_or_start(self) -> None:
        if self._idle:
            self._idle.pop(min(self._idle)).wake.set()
        elif len(self._tasks) < self._size:
            slot = min(set(range(self._size)) - set(self._tasks))
            self._tasks[slot] = asyncio.create_task(self._serve(slot))

    async def _serve(self, slot: int) -> None:
        """Give this slot's child jobs, and replace it if it ends, until it has long been idle."""
        sent: deque[Request] = deque()
        try:
            while self._backlog:
                sent += _wanted(self._backlog.take(slot, 1, idle=True))
                if not sent:
                    continue
                try:
                    await self._use_child(slot, sent)
                except Ended as ended:
                    self._retry_or_fail(sent.popleft(), ended.status)
                except OSError as error:
                    _fail(sent.popleft(), Fault.CRASH, f"The SQL sandbox cannot start: {error}.")
                while sent:
                    self._backlog.add(sent.popleft())
        finally:
            del self._tasks[slot]
            for request in sent:
                request.reply.cancel()

    async def _use_child(self, slot: int, sent: deque[Request]) -> None:
        child = Child(self._warehouse)
        try:
            await child.connect()
            child.send(sent)
            pace = 2 * AHEAD_SECONDS
            while sent or self._backlog or await self._wait_for_work(slot, child, sent):
                self._top_up(child, slot, sent, pace)
                if not sent:
                    continue
                if self._warehouse:
                    # The child's query costs money for as long as it runs.
                    sent[0].reply.add_done_callback(partial(_interrupt_if_cancelled, child))
                started = time.monotonic()
                try:
                    reply = await child.receive()
                finally:
                    self._backlog.charge(sent[0], time.monotonic() - started)
                pace = 0.7 * pace + 0.3 * min(time.monotonic() - started, 2 * AHEAD_SECONDS)
                _settle(sent, reply)
                if reply.get("last"):
                    return
        finally:
            child.end()

    def _top_up(self, child: Child, slot: int, sent: deque[Request], pace: float) -> None:
        """Send the child more jobs if it is running out. Lately one has taken it `pace` seconds."""
        ahead = int(min(MOST_AHEAD, 1 + AHEAD_SECONDS / max(pace, 1e-6)))
        ahead = 1 if self._warehouse else ahead
        if len(sent) > ahead // 2:
            return
        taken = self._backlog.take(slot, ahead - len(sent), idle=not sent)
        if wanted := _wanted(taken):
            sent += wanted
            child.send(wanted)
        if self._backlog:
            self._wake_or_start()

    async def _wait_for_work(self, slot: int, child: Child, sent: deque[Request]) -> bool:
        """Whether more work came before the child had been idle too long."""
        wake = asyncio.Event()
        self._idle[slot] = _Idle(child, sent, wake)
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(HOLD_SECONDS if child.holding else self._idle_seconds):
                    await wake.wait()
            if child.holding and not wake.is_set():
                self._release(slot)
        finally:
            self._idle.pop(slot, None)
        return wake.is_set()

    def _retry_or_fail(self, request: Request, status: int) -> None:
        if status == -signal.SIGALRM:
            job, seconds = request.job, ""
            if isinstance(job, Pair) and not self._warehouse:
                seconds = (
                    f" of {job.limits.seconds:g} s for a query, or of {JOB_SECONDS:g} s for the "
                    "rest of a case, such as comparing rows"
                )
            _fail(request, Fault.LIMIT, f"The SQL was stopped at the time limit{seconds}.")
        elif request.retried:
            _fail(request, Fault.CRASH, f"The SQL crashed its process (exit status {status}).")
        else:
            # The cause may have been an earlier job, or a signal from outside.
            request.retried = True
            self._backlog.add(request)


@contextmanager
def one_use_sandbox() -> Iterator[tuple[Sandbox, Callable[..., Any]]]:
    """A sandbox for one use, and a function that waits for its coroutines."""
    sandbox = Sandbox(1)
    # With a factory, the runner leaves the thread's own event loop alone.
    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        try:
            yield sandbox, runner.run
        finally:
            runner.run(sandbox.close())


def _interrupt_if_cancelled(child: Child, reply: "asyncio.Future[Any]") -> None:
    if reply.cancelled():
        child.interrupt()


def _wanted(requests: list[Request]) -> list[Request]:
    return [request for request in requests if not request.reply.done()]


def _settle(sent: deque[Request], reply: dict[str, Any]) -> None:
    if (scanned := reply.pop("scanned", None)) and sent[0].scanned:
        sent[0].scanned.add(Scanned(**scanned))
    if "traceback" in reply:
        logger.error("The SQL sandbox met an error:\n%s", reply["traceback"])
    if reply.get("retry") and not sent[0].retried:
        sent[0].retried = True
    else:
        _answer(sent.popleft(), reply)


def _fail(request: Request, fault: Fault, explanation: str) -> None:
    _answer(request, {"outcome": dump_outcome(faulted(fault, explanation))})


def _answer(request: Request, reply: dict[str, Any]) -> None:
    if not request.reply.done():
        request.reply.set_result(reply)
