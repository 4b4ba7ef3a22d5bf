"""Claiming and doing the one-off jobs that pages ask for in `runs.execution.jobs`."""

import asyncio
import logging
from contextlib import suppress
from typing import Any

from django.db import IntegrityError

from judges.core.errors import BadInput, Halt
from judges.core.llm.client import ModelClient
from judges.core.llm.errors import ModelError
from judges.core.sql.sandbox.backlog import CLIENT
from runs.execution import jobs
from runs.execution.dispatch import waiting_jobs
from runs.execution.models import Job
from runs.execution.settling import settle_some
from runs.execution.worker.calls import WorkerHost, read_endpoints
from runs.execution.worker.connections import try_connection
from runs.execution.worker.drafting import draft_judge
from runs.execution.worker.grouping import propose_tags
from runs.execution.worker.looking import describe, run_query, show_tables
from runs.execution.worker.resources import AllowanceState, Resources
from runs.execution.worker.trials import try_judge
from runs.results.models.run import DEFAULT_CONCURRENCY

PING_TIMEOUT = 30.0
# Long enough for a writer that is waiting for SQLite's lock to take it.
SETTLING_PAUSE = 0.11

logger = logging.getLogger(__name__)


def claim_job(worker: int) -> Job | None:
    """The oldest job that no worker has, which is then this worker's."""
    # The key fails while this worker is given up for dead; it rejoins at its next heartbeat.
    with suppress(IntegrityError):
        job = waiting_jobs().order_by("pk").first()
        if job and waiting_jobs().filter(pk=job.pk).update(worker=worker):
            return job
    return None


async def do_job(resources: Resources, job: Job) -> dict[str, int]:
    pk = job.pk
    CLIENT.set(f"job {pk}")
    endpoints = await resources.database(read_endpoints)
    host = WorkerHost(
        resources, endpoints, resources.slots(f"job {pk}", DEFAULT_CONCURRENCY), AllowanceState()
    )
    try:
        if job.kind == jobs.PING:
            response = await _ping(host, job.request["model"])
        elif job.kind == jobs.CONNECTION:
            response = await try_connection(resources, job.request)
        elif job.kind == jobs.GROUPING:
            response = await propose_tags(resources, endpoints, job.request)
        elif job.kind == jobs.DRAFTING:
            response = await draft_judge(resources, host, job.request["round"])
        elif job.kind == jobs.TABLES:
            response = await show_tables(resources, job.request)
        elif job.kind == jobs.DESCRIPTION:
            response = await describe(resources, job.request)
        elif job.kind == jobs.QUERY:
            response = await run_query(resources, job.request)
        elif job.kind == jobs.SETTLING:
            if not await _settle(resources, job.request["suite"]):
                return {"job": pk}
            response = {}
        else:
            response = await try_judge(resources, host, job.request)
        done: dict[str, Any] = {"response": response}
    except Exception as error:
        if not isinstance(error, BadInput | Halt | ModelError):
            logger.exception("Job %s broke", pk)
        host.halt = str(error) or repr(error)
        done = {"response": {}, "error": host.halt}
    await resources.database(host.take_pending().store, None)
    await resources.database(lambda: Job.objects.filter(pk=pk).update(**done))
    return {"job": pk}


async def _ping(host: WorkerHost, model: str) -> dict[str, Any]:
    messages = [{"role": "user", "content": "Reply with the one word: ready"}]
    call = await ModelClient(host, cache=False, retries=0).complete(
        model, messages, timeout=PING_TIMEOUT
    )
    return {"reply": call.reply, "seconds": call.seconds, "cost": call.cost}


async def _settle(resources: Resources, suite: int) -> bool:
    """False if the worker must stop first. The job then goes to another."""
    while await resources.database(settle_some, suite):
        if resources.stopping.is_set():
            return False
        await asyncio.sleep(SETTLING_PAUSE)
    return True
