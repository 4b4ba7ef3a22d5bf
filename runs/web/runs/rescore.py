"""The Re-score page: a run's outputs again, with other judges or on the suite's current version."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from judges.core.errors import BadInput
from judges.library.definitions import PREFERENCE
from judges.library.models import JudgeVersion
from runs.accounts.models import Role, User
from runs.accounts.roles import person, requires
from runs.execution import rescoring
from runs.execution.request import RunRequest
from runs.results.models import Run
from runs.web.forms import budget_field
from runs.web.parameters import errors_on
from runs.web.runs.new_run.forms import JudgeChoiceForm

_CHANGED_AGAIN = "The suite has changed again. Check what that means for this run, then re-score."


class RescoreForm(JudgeChoiceForm):
    """It starts with the run's own judges and grader. `suite` is a version's number."""

    name = forms.CharField(label="Name of the new run", max_length=200)
    grader = forms.CharField(
        max_length=1000,
        required=False,
        help_text="For judges that name no model. Leave it empty for the installation's own.",
    )
    budget = budget_field(help_text="The run pauses when it has spent this much.")
    suite = forms.IntegerField(required=False)

    def __init__(self, run: Run, data: Any) -> None:
        super().__init__(data, initial={"name": run.name, "grader": run.shown_grader})
        self.run = run
        judges = list(run.judges.select_related("version"))
        self.imported = [judge for judge in judges if judge.is_imported]
        self.used = {judge.version.head_id: judge for judge in judges if judge.version}
        # Another tool's judge cannot be asked again, so the suite's default stands in.
        stand_in = "" if self.used else run.suite_version.default_judge
        self.versions: dict[int, list[JudgeVersion]] = {}
        offered = JudgeVersion.objects.filter(Q(head__archived=False) | Q(head__in=self.used))
        offered = offered.exclude(spec__kind=PREFERENCE)
        for version in offered.select_related("head").order_by("head__name", "-number"):
            self.versions.setdefault(version.head_id, []).append(version)
        for pk, versions in self.versions.items():
            judge, used = versions[0].head, self.used.get(pk)
            required = used.required if used else judge.name == stand_in
            self.offer(judge, "required" if required else "advisory" if used else "")
            self.fields[f"version-{pk}"] = forms.ChoiceField(
                choices={str(version.pk): f"v{version.number}" for version in versions},
                required=False,
                # A later version of a run's own judge may be another file of the same name.
                initial=used.version_id if used and judge.ad_hoc else judge.current_id,
                widget=forms.Select({"aria-label": f"Version of {judge.name}"}),
            )

    def rows(self) -> list[dict[str, Any]]:
        """The judges that the run used come first."""
        rows = [
            {
                "latest": versions[0],
                "used": self.used.get(pk),
                "use": self[f"use-{pk}"],
                "version": self[f"version-{pk}"],
            }
            for pk, versions in self.versions.items()
        ]
        return sorted(rows, key=lambda row: not row["use"].initial)

    def start(self, author: User) -> Run:
        data = self.cleaned_data
        request = RunRequest(
            name=data["name"],
            judges=self._versions("required"),
            advisory=self._versions("advisory"),
            grader=data["grader"] if "grader" in self.data else None,
            budget=data["budget"],
            author=author,
        )
        return rescoring.rescore(
            self.run, request, current_suite=_is_current(self.run, data["suite"])
        )

    def _versions(self, use: str) -> list[JudgeVersion]:
        chosen = []
        for judge in self.chosen(use):
            field = self[f"version-{judge.pk}"]
            wanted = int(field.value() or field.initial)
            chosen += [each for each in self.versions[judge.pk] if each.pk == wanted]
        return chosen


@requires(Role.EDITOR)
def rescore(request: HttpRequest, pk: int) -> HttpResponse:
    run = get_object_or_404(Run.objects.select_related("suite_version__head"), pk=pk)
    form = RescoreForm(run, request.POST or None)
    if form.is_valid():
        with errors_on(form):
            return redirect(form.start(person(request)))
    chosen = (request.POST or request.GET).get("suite")
    context = {
        "run": run,
        "form": form,
        "newer": run.newer_version and rescoring.plan(run, run.newer_version),
        "lacking": rescoring.without_output(run),
        "on_newer": chosen not in (None, str(run.suite_version.number)),
    }
    return render(request, "runs/rescore.html", context)


@require_POST
@requires(Role.EDITOR)
def rescore_current(request: HttpRequest, pk: int) -> HttpResponse:
    """Score a run's outputs again, as it did, on its suite's current version."""
    run = get_object_or_404(Run, pk=pk)
    newer = run.newer_version
    if newer and request.POST.get("suite") not in (None, str(newer.number)):
        messages.warning(request, _CHANGED_AGAIN)
        return redirect(reverse("run-rescore", args=[pk], query={"suite": newer.number}))
    again = RunRequest(budget=run.allowance.budget, author=person(request))
    return redirect(rescoring.rescore(run, again, current_suite=True))


def _is_current(run: Run, number: int | None) -> bool:
    """Whether the version chosen is the suite's current one. One that is no longer is refused."""
    if number in (None, run.suite_version.number):
        return False
    if not run.newer_version or run.newer_version.number != number:
        raise BadInput(_CHANGED_AGAIN)
    return True
