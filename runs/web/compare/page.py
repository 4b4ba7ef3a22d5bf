"""The Compare page: is one run better than another, and where?"""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_safe
from django.views.decorators.vary import vary_on_headers

from judges.core.errors import BadInput
from runs.reports.compare.leaderboard import MOST_RUNS, compare_all
from runs.reports.formats.markdown import comparison_markdown
from runs.results.lookup import runs_to_report
from runs.results.models import Run
from runs.suites import bulk
from runs.web.compare import many_runs, two_runs
from runs.web.parameters import distinct_numbers


@require_safe
def page(request: HttpRequest) -> HttpResponse:
    runs = named_runs(request)
    if not runs:
        return render(request, "compare/empty.html")
    if "ticked" in request.GET:
        return redirect(reverse("compare", query={"run": [run.pk for run in _base_first(runs)]}))
    if len(runs) == 2:
        return render(request, "compare/two.html", two_runs.context(request.GET, *runs))
    return render(request, "compare/many.html", many_runs.context(request.GET, runs))


@require_safe
@vary_on_headers("Accept")
def markdown(request: HttpRequest) -> HttpResponse:
    """A page to copy it from for a browser, and plain text for anything else."""
    runs, query = named_runs(request), request.GET
    if len(runs) < 2:
        raise BadInput("A comparison needs two runs or more.")
    comparisons, board = compare_all(runs[0], runs[1:], query.get("cluster", ""))
    text = comparison_markdown(comparisons, board, query.get("by"), query.get("value"))
    if request.get_preferred_type(["text/plain", "text/html"]) == "text/html":
        return render(request, "compare/markdown.html", {"text": text})
    return HttpResponse(text, content_type="text/plain; charset=utf-8")


@require_safe
def html_report(request: HttpRequest) -> HttpResponse:
    from runs.web import report

    query = request.GET
    return report.download(
        named_runs(request), by=query.get("by", ""), cluster=query.get("cluster", "")
    )


def _base_first(ticked: list[Run]) -> list[Run]:
    """The pinned baseline, then the oldest first. One run alone is set against the baseline."""
    if len(ticked) == 1:
        suite = ticked[0].suite_version.head_id
        ticked = [*ticked, *Run.objects.filter(suite_version__head=suite, baseline=True)]
    return sorted(set(ticked), key=lambda run: (not run.baseline, run.pk))


def named_runs(request: HttpRequest) -> list[Run]:
    """The runs that the address names, in its order."""
    numbers = distinct_numbers(request, "run")
    launches = Run.objects.filter(pk__in=bulk.among(numbers)).values("allowance").distinct()
    if len(numbers) > MOST_RUNS and launches.count() != 1:
        raise BadInput(
            f"At most {MOST_RUNS} runs can be compared at once, unless they were started together."
        )
    found = runs_to_report().in_bulk(numbers)
    if missing := [number for number in numbers if number not in found]:
        raise BadInput(f"There is no run {missing[0]}. It may have been deleted.")
    return [found[number] for number in numbers]
