"""Starting a run for each of several solvers and prompts, and reading them as one table."""

from functools import partial

from django.http import HttpRequest, HttpResponse
from ninja import Router
from pydantic import Field

from judges.core.errors import BadInput
from runs.accounts.models import Role
from runs.api import shapes
from runs.api.access import needs
from runs.api.bodies import Prompts, Records, RunSettings
from runs.api.http import Text, absolute, reply
from runs.api.runs import run_numbered, start, started
from runs.execution.request import MOST_RUNS, OutputSource
from runs.reports.compare.grid import grid_among

router = Router()


class NewGrid(RunSettings):
    cases: Records | None = Field(None, description="Records with the columns of a file of cases")
    solvers: list[Text] = Field(
        min_length=1, max_length=MOST_RUNS, description="Models, endpoints or stored solvers"
    )
    prompts: Prompts = []


@router.post(
    "runs/grid", response={201: shapes.Started, 200: shapes.Estimate}, **needs(Role.EDITOR)
)
def create_grid(request: HttpRequest, body: NewGrid) -> HttpResponse:
    """Start a run for each solver and prompt. They share their budget and concurrency."""
    sources = [OutputSource(solver=name) for name in dict.fromkeys(body.solvers)]
    return start(request, body, partial(started, request), sources=sources)


@router.get("runs/{int:run}/grid", response=shapes.StartedGrid)
def read_grid(request: HttpRequest, run: int) -> HttpResponse:
    """The table of models by prompts that a run was started in, as it now stands."""
    if grid := grid_among([run_numbered(run)], partial(absolute, request)):
        return reply(grid)
    raise BadInput(f"Run {run} was not started in a grid.")
