"""What an editor can do to a run: pause, resume, cancel, retry, delete and re-score."""

from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path
from django.views.decorators.http import require_POST

from judges.core.errors import BadInput
from judges.library.models import JudgeVersion
from runs.accounts.models import Role, User
from runs.accounts.roles import person, requires
from runs.execution import control, launch, live
from runs.reports.rates import counted
from runs.results.models import Run

USES = {"": "Not used", "required": "Required", "advisory": "Advisory"}


def _budget_field(**options: Any) -> forms.FloatField:
    return forms.FloatField(label="Budget in US dollars", min_value=0, required=False, **options)


def _pause(request: HttpRequest, run: Run) -> str:
    control.pause(run, f"{person(request).username} paused it.")
    return ""


def _resume(request: HttpRequest, run: Run) -> str:
    try:
        budget = _budget_field().clean(request.POST.get("budget"))
    except forms.ValidationError:
        raise BadInput("A budget must be a number of US dollars, 0 or more.") from None
    lifted = "budget" in request.POST and budget is None
    control.resume(run, float("inf") if lifted else budget)
    return ""


def _cancel(request: HttpRequest, run: Run) -> str:
    control.cancel(run)
    return "Cancelled. What was scored is kept."


def _close(request: HttpRequest, run: Run) -> str:
    live.close(run)
    return "Closed. It takes no more outputs."


def _retry(request: HttpRequest, run: Run) -> str:
    return f"Retrying {counted(control.retry_errors(run), 'case')}."


@require_POST
@requires(Role.EDITOR)
def act(request: HttpRequest, pk: int, action: Callable[[HttpRequest, Run], str]) -> HttpResponse:
    run = get_object_or_404(Run, pk=pk)
    try:
        if done := action(request, run):
            messages.success(request, done)
    except BadInput as error:
        messages.error(request, str(error))
    # From the run's own page, go back to the same filter.
    came_from, address = urlsplit(request.headers.get("Referer", "")), run.get_absolute_url()
    keeps_filter = came_from.path == address and came_from.query
    return redirect(f"{address}?{came_from.query}" if keeps_filter else address)


@require_POST
@requires(Role.EDITOR)
def delete(request: HttpRequest, pk: int) -> HttpResponse:
    run = get_object_or_404(Run, pk=pk)
    control.delete(run)
    messages.success(request, f"Deleted {run.name}.")
    return redirect("runs")


class RescoreForm(forms.Form):
    """For each judge of the library: whether to use it, and which of its versions."""

    name = forms.CharField(label="Name of the new run", max_length=200)
    grader = forms.CharField(
        max_length=200,
        required=False,
        help_text="For judges that name no model. Leave it empty for the installation's own.",
    )
    budget = _budget_field(help_text="The run pauses when it has spent this much.")

    def __init__(self, run: Run, user: User, data: Any) -> None:
        grader = run.grader if user.can_admin or not run.scripted_grader else ""
        super().__init__(data, initial={"name": run.name, "grader": grader})
        self.used = {judge.name: judge for judge in run.judges.select_related("version")}
        self.versions: dict[int, list[JudgeVersion]] = {}
        for version in (
            JudgeVersion.objects.filter(head__archived=False)
            .select_related("head")
            .order_by("head__name", "-number")
        ):
            self.versions.setdefault(version.head_id, []).append(version)
        # Another tool's scores have no judge here, so the suite's default stands in.
        imported = not any(seat.version for seat in self.used.values())
        self.default = run.suite_version.default_judge if imported else ""
        for versions in self.versions.values():
            self._offer(versions)

    def _offer(self, versions: list[JudgeVersion]) -> None:
        judge = versions[0].head
        seat = self.used.get(judge.name)
        required = seat.required if seat else judge.name == self.default
        self.fields[f"use-{judge.pk}"] = forms.ChoiceField(
            choices=USES,
            required=False,
            initial="required" if required else seat and "advisory",
            widget=forms.Select({"aria-label": f"Use of {judge.name}"}),
        )
        self.fields[f"version-{judge.pk}"] = forms.ChoiceField(
            choices={str(version.pk): f"v{version.number}" for version in versions},
            required=False,
            initial=judge.current_id,
            widget=forms.Select({"aria-label": f"Version of {judge.name}"}),
        )

    def rows(self) -> list[dict[str, Any]]:
        """The judges that the run used come first."""
        rows = [
            {
                "latest": versions[0],
                "used": self.used.get(versions[0].head.name),
                "use": self[f"use-{pk}"],
                "version": self[f"version-{pk}"],
            }
            for pk, versions in self.versions.items()
        ]
        return sorted(rows, key=lambda row: not row["use"].initial)

    def chosen(self, use: str) -> list[JudgeVersion]:
        data = self.cleaned_data
        return [
            next((v for v in versions if str(v.pk) == data.get(f"version-{pk}")), versions[0])
            for pk, versions in self.versions.items()
            if data.get(f"use-{pk}") == use
        ]

    def clean(self) -> None:
        if not self.chosen("required"):
            raise forms.ValidationError("Choose at least one required judge.")


@requires(Role.EDITOR)
def rescore(request: HttpRequest, pk: int) -> HttpResponse:
    run = get_object_or_404(Run, pk=pk)
    form = RescoreForm(run, person(request), request.POST or None)
    if form.is_valid():
        options = launch.Options(
            judges=form.chosen("required"),
            advisory=form.chosen("advisory"),
            grader=form.cleaned_data["grader"],
            budget=form.cleaned_data["budget"],
            author=person(request),
        )
        try:
            return redirect(launch.rescore(run, options, name=form.cleaned_data["name"]))
        except BadInput as error:
            form.add_error(None, str(error))
    return render(request, "runs/rescore.html", {"run": run, "form": form})


urlpatterns = [
    path("runs/<int:pk>/pause/", act, {"action": _pause}, name="run-pause"),
    path("runs/<int:pk>/resume/", act, {"action": _resume}, name="run-resume"),
    path("runs/<int:pk>/cancel/", act, {"action": _cancel}, name="run-cancel"),
    path("runs/<int:pk>/close/", act, {"action": _close}, name="run-close"),
    path("runs/<int:pk>/retry/", act, {"action": _retry}, name="run-retry"),
    path("runs/<int:pk>/delete/", delete, name="run-delete"),
    path("runs/<int:pk>/rescore/", rescore, name="run-rescore"),
]
