"""Doing a job in a worker."""

import asyncio
import logging
from collections.abc import Iterator
from typing import Any

from judges.core.attempt import Attempt
from judges.core.errors import BadInput, Halt
from judges.core.judge import Judge, Services
from judges.core.llm.client import ModelClient
from judges.core.llm.errors import ModelError
from judges.core.outcome import Fault
from judges.core.registry import build
from judges.core.sql.sandbox.backlog import CLIENT
from judges.core.stored import dump_outcome
from judges.library.models import Endpoint
from runs.execution import jobs
from runs.execution.commons import Commons
from runs.execution.host import WorkerHost
from runs.execution.items import load_items
from runs.execution.models import Job
from runs.execution.scoring import assess, unanswered
from runs.execution.station import Station
from runs.results.models import Result
from runs.results.models.run import DEFAULT_CONCURRENCY
from runs.suites.models import SuiteVersion
from runs.suites.targets import Targets

PING_TIMEOUT = 30.0

logger = logging.getLogger(__name__)


def unclaimed_jobs() -> list[int]:
    return list(Job.objects.filter(response__isnull=True, worker=None).values_list("pk", flat=True))


async def do_job(station: Station, pk: int) -> None:
    """Safe to ask for any number of times: one worker claims the job."""
    job = await station.database(_claim, pk, station.worker)
    if job is None:
        return
    CLIENT.set(f"job {pk}")
    endpoints = await station.database(lambda: list(Endpoint.objects.all()))
    host = WorkerHost(
        station, endpoints, station.slots(f"job {pk}", DEFAULT_CONCURRENCY), Commons()
    )
    try:
        if job.kind == jobs.PING:
            response = await _ping(host, job.request["model"])
        else:
            response = await _trial(station, host, job.request)
        done: dict[str, Any] = {"response": response}
    except Exception as error:
        if not isinstance(error, BadInput | Halt | ModelError):
            logger.exception("Job %s broke", pk)
        host.halt = str(error) or repr(error)
        done = {"response": {}, "error": host.halt}
    await station.database(host.take_ledger().store, None)
    await station.database(lambda: Job.objects.filter(pk=pk).update(**done))


def _claim(pk: int, worker: int) -> Job | None:
    free = Job.objects.filter(pk=pk, response__isnull=True, worker=None)
    return Job.objects.get(pk=pk) if free.update(worker=worker) else None


async def _ping(host: WorkerHost, model: str) -> dict[str, Any]:
    messages = [{"role": "user", "content": "Reply with the one word: ready"}]
    call = await ModelClient(host, cache=False, retries=0).complete(
        model, messages, timeout=PING_TIMEOUT
    )
    return {"reply": call.reply, "seconds": call.seconds, "cost": call.cost}


async def _trial(station: Station, host: WorkerHost, request: dict[str, Any]) -> dict[str, Any]:
    judge = build(request["spec"])
    services = Services(station.sandbox, ModelClient(host), request["grader"])
    attempts = await station.database(_attempts, request["items"])
    return {"outcomes": await asyncio.gather(*(_try(judge, each, services) for each in attempts))}


async def _try(judge: Judge, attempt: Attempt | None, services: Services) -> str:
    if attempt is None:
        return dump_outcome(unanswered(Fault.NO_OUTPUT, "This result has no output."))
    return (await assess(judge, attempt, services))[1]


def _attempts(items: list[dict[str, Any]]) -> list[Attempt | None]:
    stored = dict(_stored_attempts([item["result"] for item in items if "result" in item]))
    return [stored.get(item["result"]) if "result" in item else Attempt(**item) for item in items]


def _stored_attempts(results: list[int]) -> Iterator[tuple[int, Attempt]]:
    versions = dict(Result.objects.filter(pk__in=results).values_list("pk", "run__suite_version"))
    for version in SuiteVersion.objects.filter(pk__in=set(versions.values())):
        own = [pk for pk in versions if versions[pk] == version.pk]
        for item in load_items(own, Targets(version)):
            if item.output and not item.output.fault:
                yield item.pk, item.attempt(item.output.text)
