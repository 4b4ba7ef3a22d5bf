"""The part of the Judge page that has a judge score the labelled cases that it has not."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django_htmx.http import HttpResponseClientRefresh

from judges.core.errors import BadInput
from judges.core.llm.scripted import meant, shown
from judges.library.definitions import uses_grader
from judges.library.models import JudgeVersion
from runs.accounts.models import Role
from runs.accounts.roles import person, requires
from runs.execution.estimate import estimate_scoring
from runs.execution.measuring import Measuring, last_grader, measuring, scoring_runs
from runs.reports.agreement.gradings import Grading
from runs.results.models import Run, State
from runs.review.drafting import tried_in
from runs.review.models import CaseVerdict, Drafting
from runs.web.forms import budget_field, go_to, is_posted_by_htmx
from runs.web.parameters import whole_number


class MeasureForm(forms.Form):
    suite = forms.TypedChoiceField(label="Labels of", coerce=int, required=False, empty_value=None)
    grader = forms.CharField(max_length=1000, required=False)
    budget = budget_field()

    def __init__(self, version: JudgeVersion, data: Any = None, suite: str = "") -> None:
        labelled = Run.objects.filter(tally__bases__has_key="human").order_by("-pk")
        suites = dict(labelled.values_list("suite_version__head", "suite_version__head__name"))
        super().__init__(data, initial={"suite": suite or next(iter(suites), "")})
        self.version = version
        self.fields["suite"].choices = {**suites, "": "All suites"}  # type: ignore[attr-defined]
        self.offered = last_grader(version) or settings.GRADER
        if uses_grader(version.spec):
            self.initial["grader"] = shown(self.offered)
        else:
            del self.fields["grader"], self.fields["budget"]

    def chosen(self, request: HttpRequest) -> Measuring:
        if not self.is_valid():
            raise BadInput(" ".join(str(each) for its in self.errors.values() for each in its))
        suite, grader = self.cleaned_data["suite"], self.cleaned_data.get("grader", "")
        runs = Run.objects.filter(suite_version__head=suite) if suite else None
        return measuring(self.version, runs, meant(grader, self.offered), person(request))


def card(request: HttpRequest, version: JudgeVersion, grading: Grading) -> dict[str, Any]:
    """What labels/measure.html shows. What is left to score, and its cost, come afterwards."""
    standing = CaseVerdict.objects.filter(entry__standing__isnull=False).count()
    drafts = Drafting.objects.filter(published__head=version.head_id).order_by("pk")
    drafted = sum(not case.held_out for case in tried_in(last)) if (last := drafts.last()) else 0
    counted = grading.size + grading.examples + max(grading.drafted, drafted)
    latest = scoring_runs(version).order_by("pk").last()
    stopped = latest if latest and (latest.state == State.PAUSED or latest.errors) else None
    others = standing > counted or stopped or (version.number > 1 and not counted)
    offered = others and person(request).can_edit and version.spec["kind"] != "preference"
    return {
        "has_labels": bool(standing),
        "scoring": list(scoring_runs(version).filter(state=State.RUNNING)),
        "stopped": stopped,
        "measure": offered and MeasureForm(version, suite=request.GET.get("suite", "")),
    }


@requires(Role.EDITOR)
def measure(request: HttpRequest, pk: int) -> HttpResponse:
    """A GET gives what scoring would cost, and a POST starts it. A refusal keeps the form."""
    sent = request.POST if request.method == "POST" else request.GET
    version = _version(pk, sent.get("version", ""))
    form, page = MeasureForm(version, sent), {"version": str(version.number)}
    context: dict[str, Any] = {}
    try:
        chosen = form.chosen(request)
        if request.method != "POST":
            results = chosen.unscored()
            context["cases"] = len(results)
            context["estimate"] = results and estimate_scoring(results, version.spec, chosen.grader)
        elif chosen.start(person(request), form.cleaned_data.get("budget")):
            page["grader"] = Grading(chosen.grader, False, [], [], 0).id
        else:
            messages.info(request, "It has already scored every labelled case that is stored.")
    except BadInput as error:
        context["error"] = str(error)
    if request.method != "POST" or (context and is_posted_by_htmx(request)):
        return render(request, "labels/cost.html", context | {"refused": request.method == "POST"})
    if context:
        messages.error(request, context["error"])
    return go_to(request, reverse("judge", args=[pk], query=page))


def progress(request: HttpRequest, pk: int) -> HttpResponse:
    """The notice that scoring is under way. Once it is not, the page is loaded again."""
    version = _version(pk, request.GET.get("version", ""))
    if not (scoring := list(scoring_runs(version).filter(state=State.RUNNING))):
        return HttpResponseClientRefresh()
    return render(request, "labels/scoring.html", {"scoring": scoring, "version": version})


def _version(judge: int, number: str) -> JudgeVersion:
    versions = JudgeVersion.objects.filter(head=judge).select_related("head")
    if not number:
        return get_object_or_404(versions.order_by("-number")[:1])
    return get_object_or_404(versions, number=whole_number("version", number))
