"""A worker's runtime inside the test process, on the test database, with threads for Celery's."""

from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import closing

import pytest
from django.db import connection

from runs.execution import dispatch, presence
from runs.execution.worker.runtime import Runtime
from tests.support.builtins import copy_builtins

TASKS_AT_ONCE = 16


class _Choosy(Runtime):
    only = None

    def _waiting_runs(self):
        return [run for run in super()._waiting_runs() if self.only in (None, run.pk)]


class Worker:
    """It leaves a given runtime open, with its sandbox's processes, for the next worker."""

    def __init__(self, runtime=None):
        self.runtime, self._owns_runtime = runtime or _Choosy(private=False), not runtime
        self.runtime.start(presence.register(private=False))
        self._threads = ThreadPoolExecutor(2 * TASKS_AT_ONCE)

    def work(self, run):
        """Score this run alone, as far as it will go, and refresh it."""
        self.runtime.only = run.pk
        try:
            self.drain()
        finally:
            self.runtime.only = None
        run.refresh_from_db()
        return run

    def drain(self):
        """Do every batch and job that is waiting."""
        tasks, found_work = set(), True
        while True:
            if found_work:
                waiting = sum(dispatch.waiting_batches().values()) + dispatch.waiting_jobs().count()
                for _ in range(min(waiting, TASKS_AT_ONCE - len(tasks))):
                    tasks.add(self._threads.submit(self.runtime.score_batch))
            if not tasks:
                return
            done, tasks = wait(tasks, 0.1, FIRST_COMPLETED)
            found_work = not done or sum(bool(task.result()) for task in done)

    def begin(self):
        """Drain in the background. Gives a future."""

        def drain():
            try:
                self.drain()
            finally:
                connection.close()

        return self._threads.submit(drain)

    def stop(self):
        self.runtime.stop()
        self._threads.shutdown()
        if self._owns_runtime:
            self.runtime.close()


@pytest.fixture(scope="session")
def _runtime():
    with closing(_Choosy(private=False)) as shared:
        yield shared


@pytest.fixture
def worker(transactional_db, _runtime):
    copy_builtins()
    made = Worker(_runtime)
    yield made
    made.stop()
