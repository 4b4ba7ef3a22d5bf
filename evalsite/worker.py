"""A worker process: Celery's consumer in front of a station."""

import logging
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import NamedTuple, NoReturn, Self

import psutil
from django.db import connection, connections

from judges.core.loading import loading
from runs.execution import presence
from runs.execution.dispatch import broker_trouble, drop_queue, queue_of

STOP_SECONDS = 10
JOB_THREADS = 16
CANNOT_STORE = 4
# `nohup` starts a command with this signal ignored.
HEEDS_HANG_UP = signal.getsignal(signal.SIGHUP) != signal.SIG_IGN
# Else a worker that is frozen or cut off while it writes would hold up every other writer.
POSTGRES_OPTIONS = "-c idle_in_transaction_session_timeout=20s"

logger = logging.getLogger(__name__)


class Needs(NamedTuple):
    """What a worker is likely to need, and so starts loading at once."""

    sql: bool = False
    models: bool = False


NOTHING = Needs()


def run_worker(
    get_id: Callable[[], int],
    private: bool,
    parent: int | None = None,
    lead: int | None = None,
    needs: Needs = NOTHING,
) -> NoReturn:
    """Work until told to stop or until the parent process ends, then exit.

    The database is not used before `get_id` returns.
    """
    told = threading.Event()
    for signum in (signal.SIGINT, signal.SIGTERM, *([signal.SIGHUP] if HEEDS_HANG_UP else [])):
        signal.signal(signum, lambda *_: told.set())

    # Only a worker pays for these, and a command's can load them while the command reads files.
    with loading():
        from judges.core.llm import client
        from judges.core.sql.sandbox import Sandbox

        sandbox = Sandbox()
        if needs.sql:
            sandbox.start()
        if needs.models:
            client.preload()
        from evalsite.celery import app
        from runs.execution import tasks  # noqa: F401 - importing registers them
        from runs.execution.shift import MOST_SHIFTS
        from runs.execution.station import Station
        from runs.execution.sweep import Sweep

    worker = get_id()
    connection.close()
    if connection.vendor == "postgresql":
        options = connection.settings_dict["OPTIONS"]
        options["options"] = f"{POSTGRES_OPTIONS} {options.get('options', '')}"
    station = app.conf.station = Station(worker, private, Sweep(), lead, sandbox)
    app.set_default()
    consumer = app.WorkController(
        pool_cls="threads",
        concurrency=MOST_SHIFTS + JOB_THREADS,
        queues=[queue_of(worker if private else None)],
        prefetch_multiplier=1,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    consuming = threading.Thread(target=consumer.start, daemon=True)
    consuming.start()
    logger.info("Worker %s has started", worker, extra={"worker": worker})
    if not private and (trouble := broker_trouble()):
        logger.warning("%s This worker will find work without it.", trouble)
    while not told.wait(0.1) and consuming.is_alive() and parent in (None, os.getppid()):
        if station.database.gave_up:
            break
    # The alarm ends a worker that cannot stop, and its sandboxes end with it.
    signal.alarm(STOP_SECONDS)
    station.stop()
    if private:
        drop_queue(worker)
    logger.info("Worker %s has stopped", worker, extra={"worker": worker})
    # Celery's threads hold nothing that needs saving, and would keep the process for a second.
    os._exit(0 if told.is_set() else CANNOT_STORE if station.database.gave_up else 1)


def _await_id(line: socket.socket) -> int:
    with line:
        return int(line.recv(32) or os._exit(0))


class WorkerProcess:
    """A worker forked from this process, which must have no other threads.

    It loads, and waits for `enlist`. `unwanted` are sockets that it must not keep open.
    """

    def __init__(
        self,
        private: bool,
        unwanted: Iterable[socket.socket] = (),
        lead: int | None = None,
        needs: Needs = NOTHING,
    ) -> None:
        self._private = private
        self._line, theirs = socket.socketpair()
        connections.close_all()
        sys.stdout.flush()
        parent = os.getpid()
        self._pid = os.fork()
        self.status: int | None = None
        if not self._pid:
            try:
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                for each in (self._line, *unwanted):
                    each.close()
                run_worker(partial(_await_id, theirs), private, parent, lead, needs)
            except Exception:
                logger.exception("The worker could not start")
            finally:
                os._exit(1)
        theirs.close()

    def enlist(self) -> Self:
        """Give it its `id` and let it work. If that fails, it ends."""
        with self._line:
            self.id = presence.enlist(self._private)
            with suppress(ConnectionError):
                self._line.sendall(b"%d" % self.id)
        return self

    @property
    def alive(self) -> bool:
        try:
            if self.status is None and (ended := os.waitpid(self._pid, os.WNOHANG)) != (0, 0):
                self.status = os.waitstatus_to_exitcode(ended[1])
        except ChildProcessError:  # gunicorn's master reaps every child.
            self.status = 1
        return self.status is None

    @property
    def cpu_seconds(self) -> float:
        """The processor time that it has used, without its sandboxes'."""
        return sum(psutil.Process(self._pid).cpu_times()[:2]) if self.alive else 0.0

    def dismiss(self) -> None:
        if self.alive:
            os.kill(self._pid, signal.SIGTERM)

    def stop(self) -> None:
        self.dismiss()
        deadline = time.monotonic() + STOP_SECONDS
        while self.alive:
            if time.monotonic() > deadline:
                os.kill(self._pid, signal.SIGKILL)
            time.sleep(0.005)
