"""Starting runs, and reading their figures."""

from collections.abc import Callable
from typing import Any

from django.http import HttpRequest, HttpResponse
from ninja import Body, File, Query, Router, UploadedFile
from pydantic import Field

from judges.core.errors import BadInput
from runs.accounts.models import Role
from runs.accounts.roles import person
from runs.api import http, shapes
from runs.api.access import needs
from runs.api.bodies import (
    FileOrSolver,
    LogSettings,
    NewRun,
    RunSettings,
    SchemaFiles,
    UploadedRuns,
)
from runs.api.http import (
    LARGEST_PAGE,
    Id,
    Name,
    Paging,
    Text,
    absolute,
    check_parts,
    find,
    page,
    refuse_unknown,
    reply,
)
from runs.api.idempotency import once
from runs.execution import control, traces
from runs.execution.estimate import estimate, estimate_started
from runs.execution.launch import launch
from runs.execution.request import OutputSource
from runs.health.stalls import stall
from runs.reports import gate
from runs.reports.compare.grid import comparison_path
from runs.reports.run_list import RELATED, entry
from runs.reports.summary import summarize
from runs.results.editing import MOST_TAGS, change_runs
from runs.results.imports import import_log, read_log
from runs.results.index.runs import RunFilter
from runs.results.models import Run
from runs.suites.readers.input_file import collected_notes
from runs.suites.uploads import on_disk

MOST_AT_ONCE = 10_000

router = Router()


class Wanted(RunFilter, Paging):
    id: list[Id] = Field(
        [], max_length=LARGEST_PAGE, description="Only these runs, archived or not; repeatable"
    )


class Change(http.Body):
    name: Name | None = None
    tags: dict[Name, Text | None] = Field(
        {}, max_length=MOST_TAGS, description="These are set, or removed if null. Others stay."
    )
    archived: bool | None = None


class Numbers(http.Body):
    runs: list[Id] = Field(min_length=1, max_length=MOST_AT_ONCE)


class Changes(Numbers, Change):
    pass


@router.get("runs", response=shapes.Page[shapes.RunEntry])
def list_runs(request: HttpRequest, wanted: Query[Wanted]) -> HttpResponse:
    """Newest first, unless `sort` says otherwise. This is the cheapest way to watch runs."""
    refuse_unknown(request, Wanted)
    runs = wanted.ordered(Run.objects.filter(pk__in=wanted.id) if wanted.id else None)
    return page(
        request,
        runs.select_related(*RELATED),
        wanted.order,
        wanted,
        lambda found: [_entry(request, run) for run in found],
    )


@router.post("runs", response={201: shapes.StartedRun, 200: shapes.Estimate}, **needs(Role.EDITOR))
def create_run(request: HttpRequest, body: NewRun) -> HttpResponse:
    """Start a run. It answers at once, and workers score it."""
    given = body.outputs is not None or body.solver
    sources = [OutputSource(body.outputs, body.solver or None)] if given else []
    return start(request, body, lambda runs: summary(request, runs[0]), sources=sources)


@router.post(
    "runs/upload", response={201: shapes.Started, 200: shapes.Estimate}, **needs(Role.EDITOR)
)
def upload_runs(
    request: HttpRequest,
    cases: File[UploadedFile | None] = None,
    outputs: File[list[UploadedFile]] = [],  # noqa: B006 - copied for each request
    database: File[list[UploadedFile]] = [],  # noqa: B006
    ddl: SchemaFiles = [],  # noqa: B006
    dbt: File[list[UploadedFile]] = [],  # noqa: B006
    expected_rows: File[list[UploadedFile]] = [],  # noqa: B006
    settings: Body[UploadedRuns] = UploadedRuns(),  # noqa: B008
) -> HttpResponse:
    """Start runs from files, as `evalsite run` does. They share their budget and concurrency."""
    check_parts(request, "cases", "outputs", "database", "schema", "dbt", "expected_rows")
    listed = settings.sources or [FileOrSolver(file=place) for place in range(len(outputs))]
    if {each.file for each in listed} - {None} != set(range(len(outputs))):
        raise BadInput("settings.sources must name each outputs file, and no other.")
    sources = [
        OutputSource(solver=each.solver) if each.file is None else OutputSource(outputs[each.file])
        for each in listed
    ]

    def answer(runs: list[Run]) -> dict[str, Any]:
        floor = None if settings.fail_under is None else gate.read_rate(settings.fail_under)
        return started(request, runs, gate.set_gates(runs, floor, settings.baseline))

    files = {"cases": cases, "expected_rows": expected_rows, "sources": sources}
    return start(request, settings, answer, database, ddl, dbt, **files)


@router.post("runs/import", response={201: shapes.Imported}, **needs(Role.EDITOR))
def import_runs(
    request: HttpRequest,
    results: File[UploadedFile],
    database: File[list[UploadedFile]] = [],  # noqa: B006 - copied for each request
    ddl: SchemaFiles = [],  # noqa: B006
    dbt: File[list[UploadedFile]] = [],  # noqa: B006
    settings: Body[LogSettings] = LogSettings(),  # noqa: B008
) -> HttpResponse:
    """Store Inspect's or promptfoo's results as finished runs, as `evalsite import` does."""
    check_parts(request, "results", "database", "schema", "dbt")
    author = person(request)
    with on_disk([results]) as paths, settings.places(author, database, ddl, dbt) as places:
        [(name, path)] = paths.items()
        if not (log := read_log(path)):
            raise BadInput(f"{name} holds neither Inspect's nor promptfoo's results.")

        def work() -> HttpResponse:
            runs = import_log(log, path, name=settings.suite, author=author, **places)
            return reply({"runs": [summary(request, run) for run in runs]}, 201)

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


@router.patch("runs/{int:run}", response=shapes.Summary, **needs(Role.EDITOR, keyed=False))
def change_run(request: HttpRequest, run: int, body: Change) -> HttpResponse:
    """Rename, retag or archive a run."""
    change_runs([run_numbered(run).pk], **body.model_dump())
    return reply(summary(request, run_numbered(run)))


@router.patch("runs", response={204: None}, **needs(Role.EDITOR, keyed=False))
def change_many_runs(request: HttpRequest, body: Changes) -> HttpResponse:
    """Rename, retag or archive all of these runs or, if one cannot be, none."""
    change_runs(body.runs, **body.model_dump(exclude={"runs"}))
    return HttpResponse(status=204)


@router.post("runs/delete", response=shapes.Deleted, **needs(Role.EDITOR, keyed=False))
def delete_many_runs(request: HttpRequest, body: Numbers) -> HttpResponse:
    """Remove these runs. One that is already gone is passed over."""
    return reply({"deleted": control.delete_all(body.runs)})


def start(
    request: HttpRequest,
    settings: RunSettings,
    answer: Callable[[list[Run]], dict[str, Any]],
    *uploads: list[UploadedFile],
    **given: Any,
) -> HttpResponse:
    """Launch the runs once and `answer`, or give only their estimate if the settings ask for it.

    `uploads` are for `settings.places`, and the rest is `given` to the `RunRequest`.
    """
    author = person(request)
    places = settings.places(author, *uploads, keep=not settings.estimate)
    with collected_notes() as notes, places as where:
        asked = settings.run_request(author=author, **given, **where)
        if settings.estimate:
            return reply(estimate(asked).as_json())
        return once(request, lambda: reply(answer(launch(asked)) | {"notes": notes}, 201))


def started(request: HttpRequest, runs: list[Run], baseline: Run | None = None) -> dict[str, Any]:
    return {
        "runs": [summary(request, run) for run in runs],
        "baseline": baseline and baseline.pk,
        "estimate": estimate_started(runs).as_json(),
        "url": absolute(request, comparison_path(runs)),
    }


def run_numbered(pk: int) -> Run:
    return find(Run.objects.select_related("suite_version__head"), pk, "run")


def summary(request: HttpRequest, run: Run) -> dict[str, Any]:
    return _entry(request, run) | summarize(run) | {"traces": traces.counts(run)}


def _entry(request: HttpRequest, run: Run) -> dict[str, Any]:
    return entry(run) | {"trouble": stall(run), "url": absolute(request, run.get_absolute_url())}
