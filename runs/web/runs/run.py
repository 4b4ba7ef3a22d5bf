"""The Run page: how did it do, and why?"""

from typing import Any

from django.conf import settings
from django.db.models import Prefetch
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.vary import vary_on_headers

from judges.core.outcome import Verdict
from runs.execution import traces
from runs.health.stalls import stall
from runs.reports.audit import audited
from runs.reports.case_verdicts import MOST_SLICES, breakdown
from runs.reports.compare.grid import comparison_path
from runs.reports.refusals import refusals
from runs.reports.summary import before_review, judge_reports, run_rate, trial_report
from runs.results.index import cases, search
from runs.results.index.filters import ResultFilter
from runs.results.models import Preference, Run, RunJudge, State
from runs.web.runs.causes import panel
from runs.web.runs.downloads import LABELS
from runs.web.runs.result_list import controls, listing


@vary_on_headers("HX-Target")
def show(request: HttpRequest, pk: int) -> HttpResponse:
    try:
        run, chosen = _run(pk), ResultFilter.parse(request.GET)
    except Http404:
        # Preferences are numbered with runs, and the Status page links to both alike.
        return redirect(get_object_or_404(Preference, pk=pk))
    context = {"run": run, **listing(request, run, chosen)}
    if request.headers.get("HX-Target") == "list":
        return render(request, "runs/list.html", context)
    context |= overview_context(run) | controls(run, chosen) | _fields(request, run)
    in_api = settings.PUBLIC_URL + reverse("api", args=[f"runs/{run.pk}"])
    context["api_address"] = request.build_absolute_uri(in_api)
    return render(request, "runs/run.html", context)


def overview(request: HttpRequest, pk: int) -> HttpResponse:
    """The figures again, for a page that watches the run."""
    return render(request, "runs/live.html", overview_context(_run(pk)))


def count(request: HttpRequest, pk: int) -> HttpResponse:
    """Counting can read the whole run, so the first rows do not wait for it."""
    run = get_object_or_404(Run.objects.select_related("suite_version"), pk=pk)
    found = search.count(run, ResultFilter.parse(request.GET))
    return render(request, "runs/count.html", {"count": found})


def slices(request: HttpRequest, pk: int) -> HttpResponse:
    run = _run(pk)
    context = {"run": run, **_fields(request, run)}
    if context["by"]:
        context["slices"] = breakdown(run, context["by"])
        context["cut"] = len(context["slices"]) == MOST_SLICES
    return render(request, "runs/breakdown.html", context)


def trouble(run: Run) -> str:
    """Why a run that should be moving is not."""
    return stall(run) if run.state == State.RUNNING else ""


def _run(pk: int) -> Run:
    judges = Prefetch("judges", RunJudge.objects.select_related("version").defer("version__spec"))
    runs = Run.objects.select_related(
        "suite_version__head",
        "solver_version__head",
        "prompt_version__head",
        "allowance",
        "trace_counts",
    )
    return get_object_or_404(runs.prefetch_related(judges), pk=pk)


def _fields(request: HttpRequest, run: Run) -> dict[str, Any]:
    fields, asked = cases.fields(run), request.GET.get("by")
    return {"fields": fields, "by": asked if asked in fields else next(iter(fields), "")}


def overview_context(run: Run) -> dict[str, Any]:
    trials = trial_report(run)
    together = list(Run.objects.filter(allowance=run.allowance_id).order_by("pk").only("pk"))
    return {
        "run": run,
        "rate": run_rate(run),
        "before": before_review(run),
        "audit": audited(run),
        "refusals": refusals(run),
        "trials": trials,
        "pass_at": trials and [(k, p, trials.pass_at_most[k]) for k, p in trials.pass_at.items()],
        "stall": trouble(run),
        "traces": traces.counts(run),
        "why": panel(run),
        "together": together,
        "comparison_path": comparison_path(together),
        "steps": _steps(run),
        "undecided": {Verdict.INCONCLUSIVE.value: run.machine_counts[Verdict.INCONCLUSIVE]},
        "judges": list(zip(run.judges.all(), judge_reports(run), strict=True)),
        "flags": sorted(run.tally.get("flags", {}).items(), key=lambda flag: -flag[1]),
        "formats": LABELS,
    }


def _steps(run: Run) -> list[tuple[str, int, dict[str, int]]]:
    """Each step that decided any case, how many it did and which way; the busiest first."""
    steps = []
    for name, counts in run.tally.get("steps", {}).items():
        decided = {verdict: n for verdict, n in counts.items() if verdict != Verdict.INCONCLUSIVE}
        if decided:
            steps.append((name, sum(decided.values()), decided))
    return sorted(steps, key=lambda step: -step[1])
