"""Keeping one Celery message in the queue for each batch that is waiting.

The messages are all alike: the task that one starts leases whichever batch is due. So a small run
never waits behind a large one's messages, and a lost or repeated message changes nothing.
"""

import logging
import math
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from operator import add
from typing import TYPE_CHECKING, Any

from django.conf import settings
from django.db import Error, transaction
from django.db.models import QuerySet
from django.db.models.functions import Coalesce, Length
from django.utils.module_loading import import_string

from judges.core.sql.engines.sources import warehouse_at
from runs.execution.models import Job, Lease
from runs.execution.outages import first_line
from runs.execution.providers import models_of
from runs.results.models import Run, State
from runs.results.tally import BLOCK
from runs.suites.bulk import BATCH_CHARACTERS

if TYPE_CHECKING:
    from celery import Celery

TASK = "evalsite.score_batch"
SMALLEST_BATCH, LARGEST_BATCH = 32, 4 * BLOCK
# Batches grow past one block only while a run still has this many for workers to share.
FEWEST_BATCHES = 8
MOST_SENT_AT_ONCE = 500

logger = logging.getLogger(__name__)


def enqueue(run: Run) -> None:
    """Prepare a run that has just started or restarted for the workers, and send its tasks."""
    run.unanswered = run.results.filter(answer=None).count() if run.solver_version_id else 0
    run.batch_size = _batch_size(run)
    run.save(update_fields=["unanswered", "batch_size"])
    send_after_commit()


def send_after_commit() -> None:
    """Send the shared workers a task for each new batch or job, once they can see it."""
    transaction.on_commit(_send)


def fill_queue(app: "Celery | None" = None, private_worker: int | None = None) -> str:
    """Add or remove messages until the queue has one for each waiting batch and job.

    The queue is the shared one, or a private worker's own `app`'s. Returns why the broker could
    not be used, or nothing.
    """
    try:
        with _queue(app) as (app, broker, queue):
            # Measured first, so that the count includes the work that each message was sent for.
            length = queue.queue_declare().message_count
            wanted = _waiting(private_worker)
            for _ in range(min(wanted - length, MOST_SENT_AT_ONCE)):
                app.send_task(TASK, connection=broker)
            for _ in range(length - wanted):
                queue.get(no_ack=True)
    except Error:
        raise
    except Exception as error:
        return _explain(error)
    return ""


def waiting_batches(private_worker: int | None = None) -> dict[Run, int]:
    """The runs of this private worker, or of none, with how many batches nobody has leased."""
    runs = Run.with_preferences.filter(state=State.RUNNING, reserved_for=private_worker).order_by(
        "pk"
    )
    free = Counter({r.pk: r.claimable().count() if r.retrying else r.pending for r in runs})
    for run, results in Lease.objects.filter(run__in=list(free)).values_list("run", "results"):
        free[run] -= len(results)
    return {run: math.ceil(free[run.pk] / run.batch_size) for run in runs if free[run.pk] > 0}


def waiting_jobs() -> QuerySet[Job]:
    return Job.objects.filter(response__isnull=True, worker=None)


def broker_trouble() -> str:
    """Why the broker cannot be used, or nothing."""
    try:
        with _queue(None):
            return ""
    except Exception as error:
        return _explain(error)


def _batch_size(run: Run) -> int:
    """About a second's work: twice the calls in flight or, with no model, what fits in memory."""
    if run.unanswered or models_of(run):
        return max(SMALLEST_BATCH, 2 * run.allowance.concurrency)
    # Runs that were launched together then keep step, and use a gold's result while it is fresh.
    if (database := run.suite_version.database) and warehouse_at(database.location):
        return SMALLEST_BATCH
    columns = ("case__input", "case__context", "answer__text", "answer__details")
    texts = reduce(add, (Coalesce(Length(column), 0) for column in columns))
    sample = run.results.order_by("position").values_list(texts, flat=True)[:SMALLEST_BATCH]
    fitting = BATCH_CHARACTERS * len(sample) // (1 + sum(sample))
    size = min(LARGEST_BATCH, fitting, max(BLOCK, run.total // FEWEST_BATCHES))
    # A block that two batches share is counted twice.
    return size // BLOCK * BLOCK or max(SMALLEST_BATCH, size)


def _waiting(private_worker: int | None) -> int:
    jobs = 0 if private_worker else waiting_jobs().count()
    return jobs + sum(waiting_batches(private_worker).values())


def _send() -> None:
    if _waiting(None) and (trouble := fill_queue()):
        logger.warning("%s The work starts when it is back.", trouble)


@contextmanager
def _queue(app: "Celery | None") -> Iterator[tuple["Celery", Any, Any]]:
    app = app or import_string(settings.CELERY_APP)
    with app.connection_for_write() as broker:
        broker.ensure_connection(max_retries=0)
        yield app, broker, app.amqp.queues[app.conf.task_default_queue](broker.default_channel)


def _explain(error: Exception) -> str:
    where = ", at EVALSITE_BROKER_URL," if settings.BROKER_URL else ""
    return f"The broker{where} cannot be used: {first_line(error).rstrip('.')}."
