"""Starting runs, and reading their figures."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from django.http import HttpRequest, HttpResponse
from ninja import Body, File, Query, Router, UploadedFile
from pydantic import Field

from judges.core.errors import BadInput
from runs.accounts.models import Role, User
from runs.accounts.roles import person
from runs.api import shapes
from runs.api.access import needs
from runs.api.cases import SchemaFiles, bound, version_of
from runs.api.orders import MOST_RUNS, NewRun, Order, Producer, UploadOrder
from runs.api.receipts import once
from runs.api.wire import (
    LARGEST_PAGE,
    Id,
    Name,
    Paging,
    absolute,
    check_parts,
    find,
    page,
    refuse_unknown,
    reply,
)
from runs.execution import control, live
from runs.execution.launch import Source, launch
from runs.execution.sources import named, solver_source
from runs.health.stalls import stall
from runs.reports import gate
from runs.reports.rates import Rate
from runs.reports.summary import summarize
from runs.results.models import Run
from runs.suites.binding import Binding
from runs.suites.models import SuiteVersion
from runs.suites.outputs import match_outputs, read_outputs
from runs.suites.readers import table_of
from runs.suites.readers.source import collected_notes
from runs.suites.sampling import choose
from runs.suites.uploads import on_disk

router = Router()


class RunFilter(Paging):
    id: list[Id] = Field([], max_length=LARGEST_PAGE, description="Only these runs; repeatable")
    name: Name = ""
    suite: Name = Field("", description="The suite's name")
    state: Literal["running", "paused", "cancelled", "done"] | None = None


@router.get("runs", response=shapes.Page[shapes.RunEntry])
def list_runs(request: HttpRequest, wanted: Query[RunFilter]) -> HttpResponse:
    """Newest first. This is the cheapest way to watch runs."""
    refuse_unknown(request, RunFilter)
    conditions = {
        "pk__in": wanted.id,
        "name": wanted.name,
        "suite_version__head__name": wanted.suite,
        "state": wanted.state,
    }
    runs = Run.objects.filter(**{lookup: value for lookup, value in conditions.items() if value})
    return page(
        request,
        runs.select_related("suite_version__head"),
        "-pk",
        wanted,
        lambda found: [_entry(request, run) for run in found],
    )


@router.post("runs", response={201: shapes.Summary}, **needs(Role.EDITOR))
def create_run(request: HttpRequest, body: NewRun) -> HttpResponse:
    """Start a run. It answers at once, and workers score it."""
    author = person(request)
    with collected_notes(), bound(body, author) as binding:
        return once(request, lambda: reply(summary(request, _start(body, binding, author)), 201))


@router.post("runs/upload", response={201: shapes.Started}, **needs(Role.EDITOR))
def upload_runs(
    request: HttpRequest,
    cases: File[UploadedFile | None] = None,
    outputs: File[list[UploadedFile]] = [],  # noqa: B006 - copied for each request
    database: File[list[UploadedFile]] = [],  # noqa: B006
    ddl: SchemaFiles = [],  # noqa: B006
    settings: Body[UploadOrder] = UploadOrder(),  # noqa: B008
) -> HttpResponse:
    """Start runs from files, as `evalsite run` does. They share their budget and concurrency."""
    check_parts(request, "cases", "outputs", "database", "schema")
    author = person(request)
    if len(outputs) > MOST_RUNS:
        raise BadInput(f"One request may start at most {MOST_RUNS} runs.")
    producers = settings.sources or [Producer(file=place) for place in range(len(outputs))]
    if {each.file for each in producers} - {None} != set(range(len(outputs))):
        raise BadInput("settings.sources must name each outputs file, and no other.")

    def work() -> HttpResponse:
        version = version_of(settings.suite, cases, settings, binding, author)
        sources = [
            solver_source(each.solver, author)
            if each.file is None
            else _file_source(outputs[each.file], version)
            for each in producers
        ]
        started = _launch(version, sources, settings, author)
        floor = None if settings.fail_under is None else gate.read_rate(settings.fail_under)
        baseline = gate.announce(started, floor, settings.baseline)
        runs = [summary(request, run) for run in started]
        return reply({"runs": runs, "baseline": baseline and baseline.pk, "notes": notes}, 201)

    with collected_notes() as notes, bound(settings, author, database, ddl) as binding:
        return once(request, work)


@router.get("runs/{int:run}", response=shapes.Summary)
def read_run(request: HttpRequest, run: int) -> HttpResponse:
    """What `evalsite report --json` prints, with the run's progress."""
    return reply(summary(request, run_numbered(run)))


@router.delete("runs/{int:run}", response={204: None}, **needs(Role.EDITOR, keyed=False))
def delete_run(request: HttpRequest, run: int) -> HttpResponse:
    """Remove a run and its results. Reviewers' decisions are kept."""
    control.delete(run_numbered(run))
    return HttpResponse(status=204)


def run_numbered(pk: int) -> Run:
    return find(Run.objects.select_related("suite_version__head"), pk, "run")


def summary(request: HttpRequest, run: Run) -> dict[str, Any]:
    return _entry(request, run) | summarize(run)


def _entry(request: HttpRequest, run: Run) -> dict[str, Any]:
    rate = Rate.of(run.counts, run.total)
    return {
        "id": run.pk,
        "name": run.name,
        "state": str(run.state),
        "open": run.open,
        "total": run.total,
        "pending": run.pending,
        "answered": run.answered,
        "counts": run.counts,
        "pass_rate": rate.value,
        "pass_rate_max": rate.most,
        "errors": run.errors if run.can_retry else 0,
        "awaiting_review": run.awaiting,
        "trouble": stall(run),
        "suite": run.suite_version.head.name,
        "suite_version": run.suite_version.number,
        "tags": run.tags,
        "created": run.created,
        "url": absolute(request, run.get_absolute_url()),
    }


def _start(body: NewRun, binding: Binding, author: User) -> Run:
    if body.open:
        suite = body.suite
        if body.cases is not None:
            suite = version_of(suite, body.cases, body, binding, author).head.name
        return live.start(suite, binding, body.name, body.options(author))
    version = version_of(body.suite, body.cases, body, binding, author)
    sources = [solver_source(body.solver, author)] if body.solver else []
    if body.outputs is not None:
        outputs = match_outputs(table_of(body.outputs, "outputs"), version)
        sources = [Source(body.name or version.head.name, outputs)]
    return _launch(version, sources, body, author)[0]


def _file_source(upload: UploadedFile, version: SuiteVersion) -> Source:
    with on_disk([upload]) as paths:
        [(name, path)] = paths.items()
        return Source(Path(name).stem, read_outputs(path, version))


def _launch(
    version: SuiteVersion, sources: list[Source], order: Order, author: User
) -> Sequence[Run]:
    cases = choose(version, order.limit, order.sample, order.seed)
    options = replace(order.options(author), cases=cases, trials=order.trials)
    runs = launch(version, named(sources, order.name, version), options)
    for run in runs:
        run.refresh_from_db()
    return runs
