"""Comparisons and gates, as JSON or in the forms that the commands write."""

from functools import partial
from typing import Annotated, Literal

from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.http.response import HttpResponseBase
from ninja import Query, Router
from pydantic import BaseModel, Field

from runs.accounts.roles import person
from runs.api import shapes
from runs.api.http import Name, absolute, refuse_unknown, reply
from runs.execution.request import MOST_RUNS
from runs.reports import gate
from runs.reports.compare.baselines import baseline_for
from runs.reports.compare.grid import grid_among
from runs.reports.compare.leaderboard import compare_named
from runs.reports.formats.junit import junit_xml
from runs.reports.formats.markdown import comparison_markdown, gate_markdown
from runs.reports.formats.text import comparison_json, comparison_text, gate_json
from runs.results.lookup import run_named
from runs.web import report

MARKDOWN = "text/markdown; charset=utf-8"
_RUN = "A run's number, or the name of the latest run so named"

Runs = Annotated[list[Name], Field(min_length=1, max_length=MOST_RUNS)]

router = Router()


class Comparing(BaseModel):
    base: Name = Field(description=_RUN)
    other: Runs = Field(description="Repeatable")
    by: Name = Field("", description="Break the difference down by this metadata field")
    cluster: Name = Field("", description="Allow for cases that go wrong together by this field")
    format: Literal["json", "text", "markdown", "html"] = "json"


class Gating(BaseModel):
    run: Runs = Field(description=f"{_RUN}; repeatable")
    fail_under: Name | None = Field(None, description="The least pass rate, as 0.8 or 80%")
    baseline: Name | None = Field(
        None, description="A run not to be significantly worse than, or `pinned`"
    )
    waited: bool = Field(False, description="Even with no gate, a run that stopped early gives 4")
    format: Literal["json", "junit", "markdown"] = "json"


@router.get("compare", response=shapes.Comparisons)
def compare_runs(request: HttpRequest, asked: Query[Comparing]) -> HttpResponse:
    """Each other run against the base, on the cases that they share."""
    refuse_unknown(request, Comparing)
    comparisons, board = compare_named(asked.base, asked.other, asked.cluster)
    if asked.format == "html":
        runs = [comparisons[0].base, *(each.other for each in comparisons)]
        return report.download(runs, by=asked.by, cluster=asked.cluster)
    if asked.format == "markdown":
        return HttpResponse(comparison_markdown(comparisons, board, asked.by), MARKDOWN)
    if asked.format == "text":
        text = comparison_text(comparisons, board, asked.by)
        return HttpResponse(text, "text/plain; charset=utf-8")
    return reply(comparison_json(comparisons, board, asked.by))


@router.get("gate", response=shapes.Gates)
def check_gate(request: HttpRequest, asked: Query[Gating]) -> HttpResponseBase:
    """Whether runs pass, as they now stand. One that is open or running never does.

    With an editor's token the outcome is recorded, so that no name means a run that failed.
    """
    refuse_unknown(request, Gating)
    floor = None if asked.fail_under is None else gate.read_rate(asked.fail_under)
    runs = [run_named(reference) for reference in asked.run]
    baselines = [
        None if asked.baseline is None else baseline_for(asked.baseline, [run, *runs])
        for run in runs
    ]
    gates = [
        gate.check(
            run,
            floor,
            baseline,
            named=asked.baseline,
            waited=asked.waited,
            record=person(request).can_edit,
        )
        for run, baseline in zip(runs, baselines, strict=True)
    ]
    if asked.format == "junit":
        return StreamingHttpResponse(junit_xml(gates), "application/xml")
    if asked.format == "markdown":
        return HttpResponse(gate_markdown(gates), MARKDOWN)
    buttons = ("choose Resume on its page", "choose Retry on its page")
    described = [
        gate_json(each, absolute(request, each.run.get_absolute_url()), *buttons) for each in gates
    ]
    grid = grid_among(runs, partial(absolute, request))
    return reply({"exit_status": gate.exit_status(gates), "gates": described, "grid": grid})
