"""The job that has a grader group a run's failures into proposed tags."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from django.db.models import F, TextField, Value
from django.db.models.functions import Cast, Coalesce, Left, NullIf

from judges.core.errors import BadInput, Halt
from judges.core.llm import grouping
from judges.core.llm.client import ModelClient
from runs.execution import providers
from runs.execution.proposals import FAILURES_A_CALL
from runs.execution.worker.calls import Endpoints, PendingCalls, WorkerHost
from runs.execution.worker.leases import status_of
from runs.execution.worker.resources import Resources
from runs.results.models import Run, Tag
from runs.results.writing import writing
from runs.review import tags
from runs.suites import bulk

MOST_NEW_TAGS = 12
# Characters of a rationale that the grader sees, and of each other text.
RATIONALE, TEXT = 800, 300

Failure = list[tuple[str, str]]


async def propose_tags(
    resources: Resources, endpoints: Endpoints, request: dict[str, Any]
) -> dict[str, Any]:
    """Each call knows the names from those before it, and is stored as soon as it is read.

    The calls are the run's own: they share its cache, its concurrency and its budget.
    """
    database, grader = resources.database, request["grader"]
    run = await database(_run, request["run"], grader)
    shared = resources.allowance(run.allowance_id)
    slots = resources.slots(f"allowance {run.allowance_id}", run.allowance.concurrency)
    host = WorkerHost(resources, endpoints, slots, shared)
    models = ModelClient(host, cache=run.use_cache, overrides={run.grader: run.grader_parameters})
    known = await database(_known_names, run)
    room, proposed, scripted = len(known) + MOST_NEW_TAGS, 0, False
    for batch in bulk.batches(request["results"], FAILURES_A_CALL):
        if resources.stopping.is_set():
            raise Halt("The worker was stopped.")
        if not (failures := await database(_failures, batch)):
            continue
        status = await database(status_of, run, resources.worker)
        shared.budget.limit = status.budget
        shared.budget.spent = max(shared.budget.spent, status.spent)
        try:
            call = await models.complete(
                grader,
                grouping.messages(list(failures.values()), list(known.values())),
                schema=grouping.REPLY_SCHEMA,
                usable=lambda call: grouping.read_groups(call) is not None,
            )
        except Halt as halt:
            limit = shared.budget.limit
            if limit is None or shared.budget.spent < limit:
                raise
            remedy = f"`evalsite resume {run.pk} --budget USD` sets a larger one."
            raise Halt(f"The run's budget of ${limit:g} is spent. {remedy}") from halt
        finally:
            await database(_charge, run.pk, host.take_pending())
        if (groups := grouping.read_groups(call)) is None:
            raise Halt("The grader's reply held no groups that could be read.")
        proposed += await database(tags.propose, run, _names(groups, list(failures), known, room))
        scripted = call.scripted
    return {"proposed": proposed, "scripted": scripted}


def _run(pk: int, grader: str) -> Run:
    if not (run := Run.objects.select_related("allowance", "suite_version").filter(pk=pk).first()):
        raise BadInput("The run has been deleted.")
    if grader in run.provider_settings and (names := providers.differing_variables(run)):
        raise BadInput(
            f"The run was started with other values of {', '.join(names)} than the worker has."
        )
    return run


def _known_names(run: Run) -> dict[str, str]:
    """The suite's list and the run's earlier proposals, each under its name in lower case."""
    listed = Tag.objects.filter(suite=run.suite_version.head_id, listed=True)
    names = [*listed.values_list("name", flat=True), *sorted(run.tally.get("proposed", {}))]
    return {name.casefold(): name for name in names}


def _failures(results: Sequence[int]) -> dict[int, Failure]:
    """What to show of those that still have no tag. A reviewer's reason is the best rationale."""
    own = tags.untagged(results).filter(verdict="fail", judgements__judge=F("judge"))
    reason = NullIf("judgements__decision__reason", Value(""), output_field=TextField())
    rows = own.order_by("pk").values_list(
        "pk",
        Left("case__input", TEXT),
        Left(Cast("case__expected", TextField()), TEXT),
        Left("answer__text", TEXT),
        Left(Coalesce(reason, "judgements__explanation"), RATIONALE),
    )
    parts = ("question", "expected", "output", "rationale")
    return {pk: [part for part in zip(parts, texts, strict=True) if part[1]] for pk, *texts in rows}


@writing()
def _charge(run: int, calls: PendingCalls) -> None:
    calls.store(run if Run.objects.filter(pk=run).exists() else None)


def _names(
    groups: Sequence[grouping.Group], results: Sequence[int], known: dict[str, str], room: int
) -> dict[int, str]:
    """Each result's tag. New names are added to `known`, until it has `room` of them."""
    found: dict[int, str] = {}
    for group in sorted(groups, key=lambda group: -len(group.failures)):
        members = [results[n - 1] for n in group.failures if 1 <= n <= len(results)]
        with suppress(BadInput):
            name = tags.clean_name(group.tag.strip()[: tags.NAME_CHARACTERS])
            if members and (name.casefold() in known or len(known) < room):
                found = dict.fromkeys(members, known.setdefault(name.casefold(), name)) | found
    return found
