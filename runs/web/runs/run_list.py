"""The Runs page: what ran, and what needs me?"""

from django.db.models import Prefetch, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path
from django.views.decorators.vary import vary_on_headers

from runs.reports.rates import Rate
from runs.results.index.filters import ResultFilter
from runs.results.models import Run, RunJudge, State
from runs.web.paging import page_of
from runs.web.runs.run import before_review, trouble


@vary_on_headers("HX-Target")
def show(request: HttpRequest) -> HttpResponse:
    runs = Run.objects.select_related("suite_version__head").prefetch_related(
        Prefetch("judges", RunJudge.objects.only("run", "name", "required"))
    )
    if search := ResultFilter.parse(request.GET).q:
        runs = runs.filter(
            Q(name__icontains=search) | Q(suite_version__head__name__icontains=search)
        )
    page = page_of(request, runs, "-pk")
    context = {
        "page": page,
        "search": search,
        "rows": [
            (run, Rate.of(run.counts, run.total), before_review(run), trouble(run))
            for run in page.rows
        ],
        "running": any(run.state == State.RUNNING for run in page.rows),
    }
    partial = request.headers.get("HX-Target") == "runs"
    return render(request, "runs/table.html" if partial else "runs/runs.html", context)


urlpatterns = [path("", show, name="runs")]
