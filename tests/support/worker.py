"""A worker's runtime inside the test process, on the test database, with threads for Celery's."""

from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait

import pytest
from django.db import connection

from judges.library.catalog import install_builtins
from runs.execution import dispatch, presence
from runs.execution.worker.runtime import Runtime

TASKS_AT_ONCE = 16


class _Choosy(Runtime):
    only = None

    def _waiting_runs(self):
        return [run for run in super()._waiting_runs() if self.only in (None, run.pk)]


class Worker:
    def __init__(self):
        self.runtime = _Choosy(private=False)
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
        self.runtime.close()


@pytest.fixture
def worker(transactional_db):
    install_builtins()
    made = Worker()
    yield made
    made.stop()
