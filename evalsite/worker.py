"""Celery workers: shared ones, which take any run, and the private one of a command or script."""

import logging
import os
import signal
import threading
import time
import uuid
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

from celery import Celery, bootsteps
from celery.concurrency import thread
from celery.utils.nodenames import default_nodename
from celery.worker import WorkController, consumer, state
from django.db import connection

from evalsite.address import dashboard_url
from evalsite.celery import app, create_app
from evalsite.start import prepare
from runs.alerts import sending
from runs.execution import dispatch, presence, tasks
from runs.execution.worker.runtime import Runtime

STOP_SECONDS = 10

logger = logging.getLogger(__name__)


class Pool(thread.TaskPool):
    """Celery's pool of threads, made to leave a script's own Celery app alone."""

    task_join_will_block = False

    def __init__(self, *args: Any, app: Celery, **kwargs: Any) -> None:
        super().__init__(*args, app=app, **kwargs)
        self.executor = ThreadPoolExecutor(self.limit, "task", initializer=app.set_current)


class Consumer(consumer.Consumer):
    """Connects again after any error. Celery's own ends the worker unless it is the network's."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.connection_errors = (Exception,)

    def start(self) -> None:
        """Also starts again after an error in Celery's own tidying up of a lost connection."""
        while True:
            try:
                return super().start()
            except Exception:
                logger.warning("The broker's consumer broke, and starts again.", exc_info=True)
                time.sleep(1)


class Scoring(bootsteps.StartStopStep):
    """Starts and stops the runtime with a shared worker, however that worker was started."""

    # A pool of processes must fork before the runtime's threads hold any lock.
    requires = ("celery.worker.components:Pool",)

    def __init__(self, worker: WorkController, **options: Any) -> None:
        super().__init__(worker, **options)
        tasks.register(worker.app, shared_runtime)
        sending.register(worker.app, dashboard_url)

    def start(self, worker: WorkController) -> None:
        shared_runtime()

    def close(self, worker: WorkController) -> None:
        shared_runtime().stopping.set()

    def stop(self, worker: WorkController) -> None:
        runtime = shared_runtime()
        runtime.stop()
        runtime.close()
        dispatch.fill_queue()
        logger.info("Worker %s has stopped", runtime.worker, extra={"worker": runtime.worker})

    def terminate(self, worker: WorkController) -> None:
        self.stop(worker)


def shared_runtime() -> Runtime:
    """This process's runtime, started on first use. Under a pool of processes each has its own."""
    return _runtime_of(os.getpid())


@cache
def _runtime_of(process: int) -> Runtime:
    prepare()
    runtime, worker = Runtime(private=False), presence.register(private=False)
    connection.close()
    runtime.start(worker)
    # This is all of recovery: a dead worker's batches and a lost message's are waiting again.
    runtime.repeat(lambda: presence.note(worker, broker_trouble=dispatch.fill_queue()))
    runtime.repeat(lambda: sending.send_due(app))
    logger.info("Worker %s has started", worker, extra={"worker": worker})
    return runtime


def run_shared_worker() -> None:
    """Work until told to stop. It is Celery's worker, with Evalsite's own log."""
    runtime = shared_runtime()

    def stop(*_: object) -> None:
        # The alarm ends a worker that cannot stop, and its sandboxes end with it.
        signal.alarm(STOP_SECONDS)
        runtime.stopping.set()
        state.should_stop = 0  # type: ignore[assignment]

    signal.signal(signal.SIGINT, stop)
    signal.signal(signal.SIGTERM, stop)
    # `nohup` starts a command with this signal ignored.
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, stop)
    _controller(app, f"worker-{runtime.worker}").start()


class PrivateWorker:
    """A Celery worker on threads of this process, with a queue of its own in memory.

    It has this process's environment, functions and classes, and scores only the runs that are
    reserved for it. Each caller takes one to itself, so a solver can start a run of its own.
    """

    # By process, as a forked child inherits these but not their threads.
    _idle: defaultdict[int, list["PrivateWorker"]] = defaultdict(list)

    def __init__(self) -> None:
        self.runtime = Runtime(private=True)
        polling = {"polling_interval": 0.01}
        queue = uuid.uuid4().hex
        self._app = create_app(queue, "memory://localhost", broker_transport_options=polling)
        tasks.register(self._app, lambda: self.runtime)
        controller = _controller(self._app, "private")
        threading.Thread(target=controller.start, name="consumer", daemon=True).start()

    @classmethod
    def start(cls, worker: int, function: Callable[..., Any] | None) -> "PrivateWorker":
        """One that works as this registered worker. An idle one still has its sandbox loaded."""
        try:
            taken = cls._idle[os.getpid()].pop()
        except IndexError:
            taken = cls()
        taken.runtime.start(worker, function)
        return taken

    def send_tasks(self) -> None:
        """Queue its waiting batches. Raises the error, if any, that it has given up on."""
        if self.runtime.failure:
            raise self.runtime.failure
        dispatch.fill_queue(self._app, self.runtime.worker)

    def stop(self) -> None:
        self.runtime.stop()
        self._idle[os.getpid()].append(self)


def _controller(celery: Celery, name: str) -> WorkController:
    return celery.WorkController(
        hostname=default_nodename(f"{name}@"), without_gossip=True, without_mingle=True
    )
