"""Starting a run for each of several solvers and prompts."""

from django.http import HttpRequest, HttpResponse
from ninja import Router
from pydantic import Field

from runs.accounts.models import Role
from runs.accounts.roles import person
from runs.api import shapes
from runs.api.access import needs
from runs.api.bodies import Prompts, Records, RunSettings
from runs.api.http import Text, reply
from runs.api.idempotency import once
from runs.api.runs import summary
from runs.execution.launch import launch
from runs.execution.request import MOST_RUNS, OutputSource
from runs.suites.readers.input_file import collected_notes

router = Router()


class NewGrid(RunSettings):
    cases: Records | None = Field(None, description="Records with the columns of a file of cases")
    solvers: list[Text] = Field(
        min_length=1, max_length=MOST_RUNS, description="Models, endpoints or stored solvers"
    )
    prompts: Prompts = []


@router.post("runs/grid", response={201: shapes.Started}, **needs(Role.EDITOR))
def create_grid(request: HttpRequest, body: NewGrid) -> HttpResponse:
    """Start a run for each solver and prompt. They share their budget and concurrency."""
    author = person(request)
    sources = [OutputSource(solver=name) for name in dict.fromkeys(body.solvers)]

    def work() -> HttpResponse:
        started = launch(body.run_request(sources=sources, author=author, **places))
        runs = [summary(request, run) for run in started]
        return reply({"runs": runs, "baseline": None, "notes": notes}, 201)

    with collected_notes() as notes, body.places(author) as places:
        return once(request, work)
