"""What an editor can do to a run: pause, resume, cancel, retry and delete."""

from collections.abc import Callable
from urllib.parse import urlsplit

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from judges.core.errors import BadInput
from judges.core.text import counted, storable
from runs.accounts.models import Role
from runs.accounts.roles import person, requires
from runs.execution import control, traces
from runs.results.models import Run
from runs.web.forms import budget_field


def _action(act: Callable[[HttpRequest, Run], str]) -> Callable[..., HttpResponse]:
    """A view that acts on a run, and shows what `act` returns or refuses on the run's page."""

    @require_POST
    @requires(Role.EDITOR)
    def view(request: HttpRequest, pk: int) -> HttpResponse:
        run = get_object_or_404(Run.with_preferences, pk=pk)
        try:
            if done := act(request, run):
                messages.success(request, done)
        except BadInput as error:
            messages.error(request, str(error))
        # From the run's own page, go back to the same filter.
        came_from, address = urlsplit(request.headers.get("Referer", "")), run.get_absolute_url()
        keeps_filter = came_from.path == address and came_from.query
        return redirect(f"{address}?{came_from.query}" if keeps_filter else address)

    return view


@_action
def pause(request: HttpRequest, run: Run) -> str:
    control.pause(run, f"{person(request).username} paused it.")
    return ""


@_action
def resume(request: HttpRequest, run: Run) -> str:
    try:
        budget = budget_field().clean(request.POST.get("budget"))
    except forms.ValidationError:
        raise BadInput("A budget must be a number of US dollars, 0 or more.") from None
    lifted = "budget" in request.POST and budget is None
    # A field that was left alone must not undo a colleague's correction.
    grader = request.POST.get("grader")
    is_typed = grader is not None and grader != request.POST.get("grader-shown")
    typed = storable(grader or "")[:1000] if is_typed else None
    control.resume(run, float("inf") if lifted else budget, typed, person(request))
    return ""


@_action
def cancel(request: HttpRequest, run: Run) -> str:
    control.cancel(run)
    return "Cancelled. What was scored is kept."


@_action
def close(request: HttpRequest, run: Run) -> str:
    traces.close(run)
    return "Closed. It takes no more outputs."


@_action
def retry(request: HttpRequest, run: Run) -> str:
    return f"Retrying {counted(control.retry_errors(run), 'case')}."


@require_POST
@requires(Role.EDITOR)
def delete(request: HttpRequest, pk: int) -> HttpResponse:
    run = get_object_or_404(Run, pk=pk)
    control.delete(run)
    messages.success(request, f"Deleted {run.name}.")
    return redirect("runs")
