"""Trying a judge on typed cases or stored results, with no verdict stored."""

import asyncio
from collections.abc import Iterator
from functools import partial
from typing import Any

from judges.core.attempt import Attempt
from judges.core.judge import Judge, Services
from judges.core.llm.client import ModelClient
from judges.core.outcome import Fault
from judges.core.output import Output
from judges.core.policy import Policy
from judges.core.registry import build
from judges.core.stored import dump_outcome
from runs.execution.worker.calls import WorkerHost
from runs.execution.worker.items import load_items
from runs.execution.worker.resources import Resources
from runs.execution.worker.scoring import assess, unanswered
from runs.results.models import Result
from runs.suites.models import SuiteVersion
from runs.suites.targets import SqlTargets


async def try_judge(
    resources: Resources, host: WorkerHost, request: dict[str, Any]
) -> dict[str, Any]:
    judge = build(request["spec"])
    services = partial(Services, resources.sandbox, ModelClient(host), request["grader"])
    attempts = await resources.database(_attempts, request["items"])
    policies = await resources.database(_policies, request["items"])
    tries = (
        _try(judge, attempt, services(policy))
        for attempt, policy in zip(attempts, policies, strict=True)
    )
    return {"outcomes": await asyncio.gather(*tries)}


def _policies(items: list[dict[str, Any]]) -> list[Policy]:
    """A stored result is tried under its run's policy, so that only the judge differs."""
    results = Result.objects.filter(pk__in=[item["result"] for item in items if "result" in item])
    stored = dict(results.values_list("pk", "run__policy"))
    return [stored.get(item.get("result", 0), {}) for item in items]


async def _try(judge: Judge, attempt: Attempt | None, services: Services) -> str:
    if attempt is None:
        return dump_outcome(unanswered(Fault.NO_OUTPUT, "This result has no output."))
    return (await assess(judge, attempt, services))[1]


def _attempts(items: list[dict[str, Any]]) -> list[Attempt | None]:
    stored = dict(stored_attempts([item["result"] for item in items if "result" in item]))
    return [stored.get(item["result"]) if "result" in item else _typed(item) for item in items]


def _typed(item: dict[str, Any]) -> Attempt:
    case = {name: value for name, value in item.items() if name not in ("typed", "details")}
    return Attempt(**case, answer=Output.stored(item["output"], item.get("details")))


def stored_attempts(results: list[int]) -> Iterator[tuple[int, Attempt]]:
    versions = dict(Result.objects.filter(pk__in=results).values_list("pk", "run__suite_version"))
    for version in SuiteVersion.objects.filter(pk__in=set(versions.values())):
        own = [pk for pk in versions if versions[pk] == version.pk]
        for item in load_items(own, SqlTargets(version)):
            if item.answer and not item.answer.fault:
                yield item.pk, item.attempt(item.answer.output)
