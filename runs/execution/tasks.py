"""The Celery task inside which every result is scored."""

from collections.abc import Callable

from celery import Celery

from runs.execution.dispatch import TASK
from runs.execution.worker.runtime import Runtime


def register(app: Celery, runtime: Callable[[], Runtime]) -> None:
    """Give a worker's app the task. `runtime` returns that of the process that runs it."""

    @app.task(name=TASK, shared=False, lazy=False)
    def score_batch() -> dict[str, int]:
        """Lease one batch of a run, or one job of a page, then score and store it."""
        return runtime().score_batch()
