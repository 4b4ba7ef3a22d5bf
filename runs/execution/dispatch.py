"""Telling workers that there is work. A lost message costs only the wait for the next sweep."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import connection, transaction
from django.utils.module_loading import import_string

from runs.execution.outages import first_line

WORK = "evalsite.work"
JOB = "evalsite.job"

# Workers that a script drives itself, which read no queue.
unqueued: set[int] = set()

logger = logging.getLogger(__name__)


def queue_of(private_worker: int | None = None) -> str:
    """The queue that all workers share, or one worker's own.

    It carries the database's name, so that installations can share a broker.
    """
    shared = f"evalsite-{Path(connection.settings_dict['NAME']).stem}"
    return f"{shared}-{private_worker}" if private_worker else shared


def announce(task: str, pk: int, private_worker: int | None = None) -> None:
    """Send a task once the current transaction, if any, has been committed."""
    if private_worker not in unqueued:
        transaction.on_commit(partial(_send, task, pk, queue_of(private_worker)))


def broker_trouble() -> str:
    """Why the broker cannot be used, or nothing."""
    try:
        with _connected():
            return ""
    except Exception as error:
        return _explain(error)


def drop_queue(private_worker: int) -> None:
    """Remove a worker's own queue, which nobody else will ever read."""
    queue = queue_of(private_worker)
    with suppress(Exception), _connected() as (app, broker):
        own = app.amqp.queues[queue](broker.default_channel)
        own.declare()
        own.delete()


def _send(task: str, pk: int, queue: str) -> None:
    try:
        with _connected() as (app, broker):
            app.send_task(task, [pk], queue=queue, connection=broker)
    except Exception as error:
        logger.warning("%s Workers will find the work without it.", _explain(error))


@contextmanager
def _connected() -> Iterator[tuple[Any, Any]]:
    app = import_string(settings.CELERY_APP)
    with app.connection_for_write() as broker:
        broker.ensure_connection(max_retries=0)
        yield app, broker


def _explain(error: Exception) -> str:
    where = ", at EVALSITE_BROKER_URL," if settings.BROKER_URL else ""
    return f"The broker{where} cannot be used: {first_line(error).rstrip('.')}."
