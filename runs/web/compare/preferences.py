"""Compare's Preferences tab: ask a grader which outputs are better, and see what it said."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe
from django_htmx.http import HttpResponseClientRefresh

from judges.core.errors import BadInput
from judges.core.expected import alternatives
from judges.library import catalog
from judges.library.definitions import DEFAULT_PREFERENCE, PREFERENCE
from judges.library.models import Endpoint, Judge
from runs.accounts.models import Role
from runs.accounts.roles import person, requires
from runs.execution import control
from runs.execution.estimate import REPLY_TOKENS, estimate_runs
from runs.execution.preferences import prefer
from runs.execution.request import RunRequest
from runs.health.stalls import stall
from runs.reports.compare import findings
from runs.reports.preferences import pairs
from runs.reports.preferences.figures import Figures
from runs.results.models import Preference, Run, State
from runs.web.compare.page import named_runs
from runs.web.forms import budget_field, grader_field
from runs.web.parameters import errors_on, whole_number

PAGE = 10
MOST_EARLIER = 20


class AskForm(forms.Form):
    judge = forms.ModelChoiceField(
        Judge.objects.filter(archived=False, current__spec__kind=PREFERENCE).order_by("name"),
        to_field_name="name",
        empty_label=None,
        initial=DEFAULT_PREFERENCE,
    )
    grader = grader_field("An endpoint or a litellm id.")
    budget = budget_field()
    fresh = forms.BooleanField(label="Use no cached replies", required=False)


@require_safe
def tab(request: HttpRequest) -> HttpResponse:
    return _page(request, AskForm(None))


@require_safe
def numbered(request: HttpRequest, pk: int) -> HttpResponse:
    found = get_object_or_404(Preference, pk=pk)
    return redirect(
        reverse("preferences", query={"run": [found.base_id, found.other_id], "id": pk})
    )


@require_POST
@requires(Role.EDITOR)
def ask(request: HttpRequest) -> HttpResponse:
    base, other = _two_runs(request)
    form = AskForm(request.POST)
    if form.is_valid():
        data = form.cleaned_data
        with errors_on(form):
            asked = RunRequest(
                judges=[data["judge"].latest],
                grader=data["grader"],
                budget=data["budget"],
                cache=not data["fresh"],
                author=person(request),
            )
            return redirect(prefer(base, [other], asked)[0])
    return _page(request, form)


@require_POST
@requires(Role.EDITOR)
def cost(request: HttpRequest) -> HttpResponse:
    """The most that the form's choices could cost."""
    base, other = _two_runs(request)
    form = AskForm(request.POST)
    context: dict[str, Any] = {"form": form, "reply_tokens": REPLY_TOKENS}
    if form.is_valid():
        cases = min(run.total // run.trials for run in (base, other))
        grader = form.cleaned_data["grader"] or settings.GRADER
        run = Run(suite_version=other.suite_version, grader=grader, is_preference=True)
        context["most"] = estimate_runs([run], cases, [form.cleaned_data["judge"].latest.spec])
    return render(request, "preferences/cost.html", context)


@require_POST
@requires(Role.REVIEWER)
def pair_for_votes(request: HttpRequest) -> HttpResponse:
    """Pair the runs' outputs, with no grader, and go on to vote."""
    base, other = _two_runs(request)
    [made] = prefer(base, [other], RunRequest(judges=[catalog.NONE], author=person(request)))
    return redirect("vote", made.pk)


@require_POST
@requires(Role.EDITOR)
def delete(request: HttpRequest, pk: int) -> HttpResponse:
    found = get_object_or_404(Preference, pk=pk)
    control.delete(found.run)
    messages.success(request, "Deleted the grader's choices. People's votes are kept.")
    return redirect(reverse("preferences", query={"run": [found.base_id, found.other_id]}))


def _two_runs(request: HttpRequest) -> list[Run]:
    if len(runs := named_runs(request)) != 2:
        raise BadInput("A preference is between two runs.")
    return runs


def _page(request: HttpRequest, form: AskForm) -> HttpResponse:
    base, other = _two_runs(request)
    stored = Preference.between(base, other).select_related("run__allowance", "base", "other")
    listed = list(stored.prefetch_related("run__judges")[:MOST_EARLIER])
    chosen = listed[0] if listed else None
    if wanted := request.GET.get("id"):
        chosen = get_object_or_404(stored, pk=whole_number("id", wanted))
    base_name, other_name = findings.names([base, other])
    context = {
        "base": {"run": base, "name": base_name},
        "other": {"run": other, "name": other_name},
        "runs_query": f"run={base.pk}&run={other.pk}",
        "form": form,
        "endpoints": Endpoint.objects.values_list("name", flat=True),
        "listed": listed,
    }
    if chosen:
        figures = Figures(chosen, swapped=chosen.base_id != base.pk)
        context |= {"figures": figures, "run": chosen.run, "stall": stall(chosen.run)}
        if request.headers.get("HX-Target") == "figures":
            return _refreshed(request, chosen, context)
        context |= _cases(request, figures)
    return render(request, "preferences/tab.html", context)


def _refreshed(request: HttpRequest, shown: Preference, context: dict[str, Any]) -> HttpResponse:
    """The figures while the grader works, and the whole page once it has stopped."""
    if shown.run.state != State.RUNNING:
        return HttpResponseClientRefresh()
    return render(request, "preferences/figures.html", context)


def _cases(request: HttpRequest, figures: Figures) -> dict[str, Any]:
    show, start = request.GET.get("show", pairs.ALL), request.GET.get("start", "0")
    places = pairs.positions(figures, show, whole_number("start", start), PAGE + 1)
    return {
        "show": show,
        "sql": figures.run.suite_version.is_sql,
        "tabs": pairs.selections(figures),
        "cases": [
            (pair, alternatives(pair.result.case.expected))
            for pair in pairs.judged_pairs(figures, places[:PAGE])
        ],
        "next": places[PAGE] if len(places) > PAGE else None,
    }
