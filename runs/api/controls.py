"""What an editor can do to a run, feeding an open one included."""

from collections.abc import Callable
from functools import partial

from django.http import HttpRequest, HttpResponse
from ninja import Router
from pydantic import Field

from judges.core.errors import BadInput
from runs.accounts.models import Role, User
from runs.accounts.roles import person
from runs.api import shapes
from runs.api.access import needs
from runs.api.bodies import Records, Rescoring
from runs.api.http import Body, Text, reply
from runs.api.idempotency import once, retriable
from runs.api.runs import run_numbered, summary
from runs.execution import control, open_runs, rescoring, traces
from runs.results.models import Run
from runs.results.writing import writing

MOST_OUTPUTS = 20_000

router = Router()


class Outputs(Body):
    outputs: Records = Field(
        min_length=1,
        max_length=MOST_OUTPUTS,
        description="Records of `id` and `output`. One with an `input` is a case of its own, and "
        "may have any other column of a file of cases.",
    )


class Closing(Body):
    only_answered: bool = Field(
        False, description="Leave out the suite's cases that got no output; else they are undecided"
    )


class Resuming(Body):
    budget: float | None = Field(None, ge=0, description="A new total, in US dollars")
    lift_budget: bool = Field(False, description="Go on with no budget")
    grader: Text | None = Field(None, description="In place of the run's, whose work is redone")

    def action(self, author: User) -> Callable[[Run], None]:
        budget = float("inf") if self.lift_budget else self.budget
        return partial(control.resume, budget=budget, grader=self.grader, author=author)


@router.post("runs/{int:run}/outputs", response=shapes.Appended, **needs(Role.EDITOR))
def append_outputs(request: HttpRequest, run: int, body: Outputs) -> HttpResponse:
    """Add outputs to an open run, to be judged at once. One that it already has is not added."""
    found = run_numbered(run)
    sent = open_runs.read_sent(body.outputs, found.suite_version.is_sql)

    def work() -> HttpResponse:
        stored = open_runs.append(found, sent)
        outputs = [{"id": key, "result": result, "new": new} for key, result, new in stored]
        return reply({"total": found.total, "outputs": outputs})

    return once(request, work)


@router.post("runs/{int:run}/close", response=shapes.Summary, **needs(Role.EDITOR))
def close_run(request: HttpRequest, run: int, body: Closing = Closing()) -> HttpResponse:  # noqa: B008
    """Take no more outputs. The run is done once all are scored."""
    return _act(request, run, partial(traces.close, only_answered=body.only_answered))


@router.post("runs/{int:run}/pause", response=shapes.Summary, **needs(Role.EDITOR))
def pause_run(request: HttpRequest, run: int) -> HttpResponse:
    """Stop scoring for now. An open run still takes outputs."""
    reason = f"{person(request).username} paused it."
    return _act(request, run, partial(control.pause, reason=reason))


@router.post("runs/{int:run}/resume", response=shapes.Summary, **needs(Role.EDITOR))
def resume_run(request: HttpRequest, run: int, body: Resuming = Resuming()) -> HttpResponse:  # noqa: B008
    """Carry on with a paused or cancelled run."""
    return _act(request, run, body.action(person(request)))


@router.post("runs/{int:run}/cancel", response=shapes.Summary, **needs(Role.EDITOR))
def cancel_run(request: HttpRequest, run: int) -> HttpResponse:
    """Stop a run, and keep what it has scored."""
    return _act(request, run, control.cancel)


@router.post("runs/{int:run}/retry", response=shapes.Summary, **needs(Role.EDITOR))
def retry_errors(request: HttpRequest, run: int) -> HttpResponse:
    """Redo only what an outage or the like left undecided."""
    return _act(request, run, control.retry_errors)


@router.post("runs/{int:run}/rescore", response={201: shapes.StartedRun}, **needs(Role.EDITOR))
@retriable
def rescore_run(request: HttpRequest, run: int, body: Rescoring = Rescoring()) -> HttpResponse:  # noqa: B008
    """Start a new run on this one's outputs. The solver is not called again."""
    old, asked = run_numbered(run), body.run_request(author=person(request))
    again = rescoring.rescore(old, asked, current_suite=body.current_suite)
    notes = rescoring.remarks(old, current_suite=body.current_suite)
    return reply(summary(request, again) | {"notes": notes}, 201)


def _act(request: HttpRequest, pk: int, action: Callable[[Run], object]) -> HttpResponse:
    return act_once(request, partial(run_numbered, pk), action, partial(summary, request))


def act_once(
    request: HttpRequest,
    find: Callable[[], Run],
    action: Callable[[Run], object],
    describe: Callable[[Run], object],
) -> HttpResponse:
    """Act on a run and answer with its description. One that refuses the action gives 409."""

    @writing()
    def work() -> HttpResponse:
        run = find()
        try:
            action(run)
        except BadInput as error:
            raise open_runs.Clash(str(error)) from None
        return reply(describe(run))

    return once(request, work)
