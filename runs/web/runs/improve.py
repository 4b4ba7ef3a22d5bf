"""The Improve page: edit a run's prompt, try it on chosen cases, and then run it in full."""

from dataclasses import replace
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST
from django.views.decorators.vary import vary_on_headers

from judges.core.errors import BadInput
from judges.core.outcome import Verdict
from judges.library.differences import changed_lines
from runs.accounts.models import Role, User
from runs.accounts.roles import person, requires
from runs.execution import improving
from runs.execution.improving import MOST_CASES, TryoutCases
from runs.health.stalls import stall
from runs.reports.causes import UNEXPLAINED, reasons
from runs.reports.compare.cases import changes
from runs.reports.compare.grid import comparison_path
from runs.reports.compare.tryouts import TryoutChanges
from runs.results.index.filters import ResultFilter
from runs.results.index.masks import union
from runs.results.index.search import matching
from runs.results.models import Run
from runs.solvers import prompts
from runs.solvers.template import PromptSpec
from runs.web.compare.two_runs import PAGE, case_row
from runs.web.forms import budget_field
from runs.web.paging import selected_page
from runs.web.parameters import errors_on, whole_number
from runs.web.prompts.form import PromptForm
from runs.web.runs.result_list import rows_of

FAILURES, PASSES = 50, 20
FAILURES_SHOWN = 20
TRYOUTS_SHOWN = 10
_CARRIED = ("failed", "passed", "budget")


class ImproveForm(PromptForm):
    """Its template is the one that the run's suite uses. `only` is a filter's query string.

    `seen` is the version of the prompt named `seen_name` that the person knows to be the latest.
    """

    only = forms.CharField(label="Failures to mend", required=False, widget=forms.Select)
    failed = forms.IntegerField(label="Failures, at most", min_value=0, max_value=MOST_CASES)
    passed = forms.IntegerField(label="Passes, at most", min_value=0, max_value=MOST_CASES)
    budget = budget_field()
    name = forms.CharField(label="Save the prompt as", required=False)
    seen_name = forms.CharField(required=False, widget=forms.HiddenInput)
    seen = forms.IntegerField(required=False, widget=forms.HiddenInput)

    def __init__(self, run: Run, data: QueryDict | None, initial: Any = None) -> None:
        super().__init__(data, initial=initial)
        self.run = run

    def clean(self) -> dict[str, Any]:
        super().clean()
        if not self.errors:
            own = _prompt(self.run)
            parts = {"sql_template": own.sql_template}
            if own.sql_template and self.run.suite_version.is_sql:
                parts = {"template": own.template, "sql_template": self.spec.template}
            self.spec = self.spec.model_copy(update=parts)
        return self.cleaned_data

    def cases(self) -> TryoutCases:
        data = self.cleaned_data
        return improving.choose_cases(self.run, _filter(data), data["failed"], data["passed"])

    def try_out(self, author: User) -> str:
        """Start a tryout, and return the address that shows it."""
        data = self.cleaned_data
        tryout = improving.try_out(self.run, self.spec, self.cases(), author, data["budget"])
        kept = {name: "" if data[name] is None else data[name] for name in _CARRIED}
        query = {**_filter(data).parameters(), **kept, "tryout": tryout.pk}
        return reverse("improve", args=[self.run.pk], query=query, fragment="tryout")

    def run_in_full(self, author: User) -> str:
        """Start the full run, and return the address of its comparison with the old one."""
        data = self.cleaned_data
        if not data["name"]:
            raise BadInput("Give the prompt a name to save it under.")
        seen = (data["name"] == data["seen_name"] and data["seen"]) or 0
        try:
            full = improving.run_in_full(
                self.run, data["name"], seen, self.spec, author, data["budget"]
            )
        except prompts.Outdated as error:
            latest = error.current.number
            self.data = self.data.copy()  # type: ignore[attr-defined]
            self.data.update({"seen_name": data["name"], "seen": latest})
            raise BadInput(
                f"{error} Choose another name, or send this again to make version {latest + 1}."
            ) from None
        return comparison_path([self.run, full])


@require_http_methods(["GET", "POST"])
@requires(Role.EDITOR)
@vary_on_headers("HX-Target")
def improve(request: HttpRequest, pk: int) -> HttpResponse:
    run, query = _run(pk), request.GET
    tryout = None
    if number := query.get("tryout"):
        tryout = get_object_or_404(improving.tryouts_of(run), pk=whole_number("tryout", number))
    only = _filter(request.POST or query)
    form = ImproveForm(run, request.POST or None, _initial(run, tryout, only, query))
    in_full = "full" in request.POST
    if form.is_valid():
        with errors_on(form, "name" if in_full else None):
            start = form.run_in_full if in_full else form.try_out
            return redirect(start(person(request)))
    context: dict[str, object] = {"run": run, "tryout": tryout, "earlier": _earlier(run)}
    context |= _tried(run, tryout, query) if tryout else _failures(run, only)
    if request.headers.get("HX-Target") == "tryout":
        return render(request, "improve/results.html", context)
    form.fields["only"].widget.choices = list(_groups(run, only).items())
    first = matching(run, replace(only, verdict=Verdict.FAIL.value)).order_by("position")
    position = first.values_list("case__position", flat=True).first() or 0
    context |= {"form": form, "version": run.suite_version, "preview_case": position + 1}
    return render(request, "improve/improve.html", context)


@require_POST
@requires(Role.EDITOR)
def cost(request: HttpRequest, pk: int) -> HttpResponse:
    """What a tryout and a full run of the form's prompt could cost."""
    run = _run(pk)
    form = ImproveForm(run, request.POST)
    context: dict[str, Any] = {}
    if form.is_valid():
        cases = form.cases()
        context = {
            "cases": cases,
            "tryout": improving.estimate_again(run, form.spec, cases.size),
            "full": improving.estimate_again(run, form.spec, run.suite_version.size),
        }
    return render(request, "improve/cost.html", context)


def _run(pk: int) -> Run:
    related = ("suite_version__head", "solver_version__head", "prompt_version__head", "allowance")
    run = get_object_or_404(Run.objects.select_related(*related).prefetch_related("judges"), pk=pk)
    if obstacle := improving.obstacle(run):
        raise BadInput(obstacle)
    return run


def _prompt(run: Run) -> PromptSpec:
    assert run.prompt_use
    return run.prompt_use.spec


def _filter(given: Any) -> ResultFilter:
    """The filter in a form's `only`, or else in an address's own parameters."""
    chosen = ResultFilter.parse(QueryDict(given["only"]) if "only" in given else given)
    return replace(chosen, verdict="")


def _groups(run: Run, only: ResultFilter) -> dict[str, str]:
    """By its filter's query string, each group of failures that the form offers."""
    groups = {"": f"All failures ({run.counts[Verdict.FAIL]:,})"}
    if (found := reasons(run)).keys() - {UNEXPLAINED}:
        groups |= {reason.query: f"{reason.words} ({count:,})" for reason, count in found.items()}
    groups.setdefault(only.query(), only.describe())
    return groups


def _initial(run: Run, tryout: Run | None, only: ResultFilter, query: QueryDict) -> dict[str, Any]:
    spec = _prompt(tryout or run)
    initial = spec.model_dump() | {
        "template": spec.template_for(run.suite_version.is_sql),
        "only": only.query(),
        "failed": FAILURES,
        "passed": PASSES,
        "budget": run.allowance.budget,
    }
    if run.prompt_version:
        saved = run.prompt_version.head
        initial |= {"name": saved.name, "seen_name": saved.name, "seen": saved.latest.number}
    return initial | {name: query[name] for name in _CARRIED if name in query}


def _failures(run: Run, only: ResultFilter) -> dict[str, Any]:
    """What the page shows before a tryout: the first of the failures to mend."""
    failing = replace(only, verdict=Verdict.FAIL.value)
    results = list(matching(run, failing).order_by("position")[:FAILURES_SHOWN])
    return {"failures": rows_of(run, results, failing), "failing": failing}


def _tried(run: Run, tryout: Run, query: QueryDict) -> dict[str, Any]:
    found = TryoutChanges.of(run, tryout)
    groups = {
        "changed": found.groups["fixed"] | found.groups["broken"],
        **found.groups,
        "all": union(found.groups.values()),
    }
    show, page = selected_page(query, groups, ["changed"], PAGE)
    sql = run.suite_version.is_sql
    return {
        "sentence": found.sentence,
        "stall": stall(tryout),
        "changes": changed_lines(_prompt(run).as_text(), _prompt(tryout).as_text()),
        "show": show,
        "tabs": [(name, mask.bit_count()) for name, mask in groups.items() if mask or name == show],
        "page": page,
        "sql": sql,
        "base": {"name": "Before"},
        "other": {"name": "With the edit"},
        "cases": [case_row(change, sql) for change in changes(found.comparison, page.places)],
    }


def _earlier(run: Run) -> list[tuple[Run, str]]:
    """The latest tryouts, each with what it fixed and broke."""
    tryouts = improving.tryouts_of(run).select_related("suite_version")
    return [
        (each, each.progress if each.pending else TryoutChanges.of(run, each).sentence)
        for each in tryouts.reverse()[:TRYOUTS_SHOWN]
    ]
