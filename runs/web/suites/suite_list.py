"""The list of suites."""

from django.db.models import Count, Max
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path
from django.views.decorators.http import require_safe

from judges.core.text import storable
from runs.reports.rates import Rate
from runs.results.models import Run
from runs.suites.models import Suite

PAGE = 50


@require_safe
def suites(request: HttpRequest) -> HttpResponse:
    shown = Suite.objects.filter(
        archived=False, current__isnull=False, name__gt=storable(request.GET.get("after", ""))
    )
    found = list(shown.select_related("current").order_by("name")[: PAGE + 1])
    activity = {
        suite: (count, latest)
        for suite, count, latest in Run.objects.filter(suite_version__head__in=found[:PAGE])
        .values_list("suite_version__head")
        .annotate(Count("pk"), Max("pk"))
    }
    runs = Run.objects.in_bulk([latest for _, latest in activity.values()])
    rows = []
    for suite in found[:PAGE]:
        count, latest = activity.get(suite.pk, (0, None))
        run = runs.get(latest)
        rate = run and Rate.of(run.counts, run.total)
        rows.append({"suite": suite, "runs": count, "latest": run, "rate": rate})
    after = found[PAGE - 1].name if len(found) > PAGE else None
    return render(request, "suites/list.html", {"rows": rows, "after": after})


urlpatterns = [path("suites/", suites, name="suites")]
