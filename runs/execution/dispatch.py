"""Telling workers that there is work. A lost message costs only the wait for the next sweep."""

import logging
from functools import partial
from pathlib import Path

from django.conf import settings
from django.db import connection, transaction
from django.utils.module_loading import import_string

WORK = "evalsite.work"
JOB = "evalsite.job"

logger = logging.getLogger(__name__)


def queue_of(private_worker: int | None = None) -> str:
    """The queue that all workers share, or one worker's own.

    It carries the database's name, so that installations can share a broker.
    """
    shared = f"evalsite-{Path(connection.settings_dict['NAME']).stem}"
    return f"{shared}-{private_worker}" if private_worker else shared


def announce(task: str, pk: int, private_worker: int | None = None) -> None:
    """Send a task once the current transaction, if any, has been committed."""
    transaction.on_commit(partial(_send, task, pk, queue_of(private_worker)))


def _send(task: str, pk: int, queue: str) -> None:
    app = import_string(settings.CELERY_APP)
    try:
        with app.connection_for_write() as broker:
            broker.ensure_connection(max_retries=0)
            app.send_task(task, [pk], queue=queue, connection=broker)
    except Exception as error:
        logger.warning("The broker cannot be reached, so work waits for it: %s", error)
