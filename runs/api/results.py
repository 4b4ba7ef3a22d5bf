"""Results with their trails, and people's decisions on them."""

from collections.abc import Sequence
from itertools import chain
from typing import Any, Literal

from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.http.response import HttpResponseBase
from ninja import Query, Router
from pydantic import BaseModel, Field

from judges.core.errors import BadInput
from runs.accounts.models import Role
from runs.accounts.roles import person
from runs.api import shapes
from runs.api.access import needs
from runs.api.http import Body, Id, Name, Paging, absolute, find, page, refuse_unknown, reply
from runs.api.idempotency import retriable
from runs.api.runs import run_numbered
from runs.execution.request import MOST_RUNS
from runs.reports.formats import export
from runs.results.index.filters import METADATA, NO_CAUSE, REVIEWED, STATES, ResultFilter
from runs.results.index.search import matching
from runs.results.models import Result, Run
from runs.results.writing import writing
from runs.review import history, overrides, tags
from runs.review.models import Origin
from runs.review.submission import FormState
from runs.suites.readers.values import case_key
from runs.suites.writers import FORMATS
from runs.web import report

router = Router()


class Filters(BaseModel):
    """Described here, and read by `ResultFilter`, as the Run page's are."""

    verdict: str = Field("", description="pass, fail or inconclusive, after review")
    machine: str = Field("", description="The verdict before review")
    basis: str = Field("", description="proven, observed, judged or human")
    flag: str = ""
    step: str = Field("", description="The step that decided")
    category: str = ""
    cause: str = Field(
        "",
        description=f"Failures whose first cause is of this kind; {NO_CAUSE}: with no cause or tag",
    )
    pattern: str = Field("", description="Failures whose first cause has this pattern")
    tag: str = Field("", description="Cases that do not pass, and that a person gave this tag")
    proposed: str = Field("", description="The same for a tag that a model proposed")
    reviewed: str = Field("", description=", ".join(REVIEWED))
    state: str = Field("", description=", ".join(STATES))
    judge: str = Field("", description="Applies the other conditions to this judge's verdict")
    q: str = Field("", description="Text in the input, expected answer or output")


class Listing(Filters, Paging):
    id: Name = Field("", description="A case's id")


class Exporting(Filters):
    run: list[Id] = Field(min_length=1, max_length=MOST_RUNS, description="Repeatable")
    format: str = Field("jsonl", description=f"{', '.join(FORMATS)}, or html for a report")


class Undoing(Body):
    seen: Id = Field(description="From the result as you read it. Anything decided since is a 409.")
    judge: Name = Field("", description="Only this judge's verdict. Default: the case's.")

    @property
    def form(self) -> FormState:
        # The same decision with the same `seen` is stored once, with or without a key.
        return FormState(Origin.API, token=f"api {self.seen}", seen=self.seen)


class Overriding(Undoing):
    verdict: Literal["pass", "fail", "inconclusive"]
    reason: str = ""
    score: float | None = Field(None, description="From 0 to 1")


class Tagging(Body):
    add: list[Name] = Field([], max_length=tags.MOST_LISTED, description="New names are listed")
    remove: list[Name] = Field([], max_length=tags.MOST_LISTED)


@router.get("runs/{int:run}/results", response=shapes.Page[shapes.Result])
def list_results(request: HttpRequest, run: int, wanted: Query[Listing]) -> HttpResponse:
    """In the run's order. `meta.FIELD=VALUE` also filters by the cases' metadata."""
    seen, found = history.latest(), run_numbered(run)
    results = matching(found, _filter(request, Listing))
    if wanted.id:
        # Asked for in order, the database would walk the run instead of using its index of ids.
        trials = found.results.filter(key=case_key(wanted.id)).values_list("pk", flat=True)
        results = results.filter(pk__in=list(trials))
    return page(
        request,
        results.only("position"),
        "position",
        wanted,
        lambda rows: _records(request, found, rows, seen),
    )


@router.get("results/{int:result}", response=shapes.Result)
def read_result(request: HttpRequest, result: int) -> HttpResponse:
    """One result, as in the list."""
    seen, found = history.latest(), _result(result)
    return reply(_records(request, found.run, [found], seen)[0])


@router.post("results/{int:result}/override", response=shapes.Result, **needs(Role.REVIEWER))
@retriable
def override_result(request: HttpRequest, result: int, body: Overriding) -> HttpResponse:
    """Decide a verdict. The decision holds in every run that has the same case and output."""
    overrides.override(
        _result(result),
        body.verdict,
        person(request),
        judge=body.judge,
        score=body.score,
        reason=body.reason,
        form=body.form,
    )
    return read_result(request, result)


@router.post("results/{int:result}/undo", response=shapes.Result, **needs(Role.REVIEWER))
@retriable
def undo_override(request: HttpRequest, result: int, body: Undoing) -> HttpResponse:
    """Take back the latest decision. The one before it stands again, or else the machine's."""
    overrides.undo(_result(result), person(request), judge=body.judge, form=body.form)
    return read_result(request, result)


@router.post("results/{int:result}/tags", response=shapes.Result, **needs(Role.REVIEWER))
@retriable
def tag_result(request: HttpRequest, result: int, body: Tagging) -> HttpResponse:
    """Give a case tags and take others off. That also accepts or dismisses a model's proposal."""
    found, form = _result(result), FormState(Origin.API)
    with writing():
        for on, names in ((False, body.remove), (True, body.add)):
            for name in names:
                tags.set_tag(found.pk, name, person(request), on=on, form=form)
    return read_result(request, result)


@router.get("export")
def export_results(request: HttpRequest, wanted: Query[Exporting]) -> HttpResponseBase:
    """The results of one or more runs as a file, streamed, as `evalsite export` writes it."""
    if wanted.format not in (*FORMATS, "html"):
        raise BadInput(f"format must be one of {', '.join(FORMATS)}, html.")
    chosen = _filter(request, Exporting)
    runs = [run_numbered(pk) for pk in wanted.run]
    if wanted.format == "html":
        return report.download(runs, only=chosen)
    records = (export.records_of(run, matching(run, chosen)) for run in runs)
    return StreamingHttpResponse(
        export.stream(chain.from_iterable(records), wanted.format),
        FORMATS[wanted.format],
        headers={"Content-Disposition": f'attachment; filename="results.{wanted.format}"'},
    )


def _filter(request: HttpRequest, query: type[Filters]) -> ResultFilter:
    refuse_unknown(request, query, METADATA)
    return ResultFilter.parse(request.GET)


def _result(pk: int) -> Result:
    return find(Result.objects.filter(run__is_preference=False).select_related("run"), pk, "result")


def _records(
    request: HttpRequest, run: Run, results: Sequence[Result], seen: int
) -> list[dict[str, Any]]:
    site = absolute(request, "/").rstrip("/")
    records = export.records_of(run, Result.objects.filter(pk__in=[each.pk for each in results]))
    return [
        {"result": result.pk, "seen": seen, "url": site + result.get_absolute_url(), **record}
        for result, record in zip(results, records, strict=True)
    ]
