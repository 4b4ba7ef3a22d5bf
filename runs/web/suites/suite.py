"""The list of suites, and the Suite page: which model wins, and is the suite sound?"""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from django.contrib import messages
from django.db.models import Count, Max
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.html import format_html
from django.utils.timezone import localtime
from django.views.decorators.http import require_POST, require_safe

from judges.core.expected import alternatives
from judges.core.llm.prices import money
from judges.core.text import storable
from runs.accounts.models import Role
from runs.accounts.roles import requires
from runs.reports.compare import suspects
from runs.reports.compare.cases import case_page
from runs.reports.compare.findings import scored_unlike
from runs.reports.compare.leaderboard import (
    MOST_RUNS,
    LeaderboardRow,
    leaderboard,
)
from runs.reports.compare.suite_runs import SuiteRuns, suite_runs
from runs.reports.rates import Rate
from runs.reports.summary import run_rate
from runs.results.index.masks import union
from runs.results.lookup import pin
from runs.results.models import Run, State
from runs.suites.models import Suite, SuiteVersion
from runs.web import highlight
from runs.web.charts import Point, Scale, rate_plot
from runs.web.parameters import whole_number
from runs.web.suites import policy

SUITES_A_PAGE = 50
MOST_VERSIONS = 20
SUSPECTS_SHOWN = 8
SUSPECTS_A_PAGE = 100
OPENING = 160


@require_safe
def index(request: HttpRequest) -> HttpResponse:
    shown = Suite.objects.filter(
        archived=False, current__isnull=False, name__gt=storable(request.GET.get("after", ""))
    )
    found = list(shown.select_related("current").order_by("name")[: SUITES_A_PAGE + 1])
    activity = {
        suite: (count, latest)
        for suite, count, latest in Run.objects.listed()
        .filter(suite_version__head__in=found[:SUITES_A_PAGE])
        .values_list("suite_version__head")
        .annotate(Count("pk"), Max("pk"))
    }
    runs = Run.objects.prefetch_related("judges").in_bulk([pk for _, pk in activity.values()])
    rows = []
    for suite in found[:SUITES_A_PAGE]:
        count, latest = activity.get(suite.pk, (0, None))
        run = runs.get(latest)
        rate = run and Rate.of(run.counts, run.total, run.unlabelled)
        rows.append({"suite": suite, "runs": count, "latest": run, "rate": rate})
    after = found[SUITES_A_PAGE - 1].name if len(found) > SUITES_A_PAGE else None
    return render(request, "suites/list.html", {"rows": rows, "after": after})


@require_safe
def suite_page(request: HttpRequest, pk: int) -> HttpResponse:
    suite, frame = _suite(pk)
    runs = _runs(request, suite)
    board = leaderboard(runs.shown, frame, runs.baseline, rank_samples=False)
    newest = max((run.suite_version.number for run in runs.history), default=0)
    names = list(dict.fromkeys(run.name for run in (*runs.history, *runs.trend, *runs.shown)))
    priced = [entry for entry in board if entry.rank and entry.usage.cost is not None]
    context = {
        "suite": suite,
        "runs": runs,
        "baseline": runs.baseline,
        "board": board,
        "scale": Scale.of_rates(entry.rate for entry in board if entry.rate.decided),
        "notes": _notes([entry.run for entry in board if entry.rank], frame),
        "trend": _trend(runs.trend[::-1], names),
        "cost": _cost(priced, names),
        "unpriced": [entry.name for entry in board if entry.rank and entry.usage.cost is None],
        "unranked": [entry.name for entry in board if not entry.rank],
        "health": suspects.health([r for r in runs.history if r.suite_version.number == newest]),
        "lenient": frame.is_sql and policy.panel(suite),
        "health_version": newest,
        "versions": suite.versions.select_related("author").order_by("-number")[:MOST_VERSIONS],
        **_suspects(board, frame, 0, SUSPECTS_SHOWN),
    }
    return render(request, "suites/suite.html", context)


@require_safe
def suspects_page(request: HttpRequest, pk: int) -> HttpResponse:
    suite, frame = _suite(pk)
    board = leaderboard(_runs(request, suite).shown, frame, rank_samples=False)
    start = whole_number("start", request.GET.get("start", "0"))
    context = {"suite": suite, **_suspects(board, frame, start)}
    return render(request, "suites/suspects.html", context)


@require_POST
@requires(Role.EDITOR)
def set_baseline(request: HttpRequest, pk: int) -> HttpResponse:
    """Pin the run in `baseline`. Without one, unpin: only the run in `unpin`, if that is given."""
    suite, _ = _suite(pk)
    finished = Run.objects.listed().filter(suite_version__head=suite, state=State.DONE)
    pinned = finished.filter(baseline=True).first()
    if chosen := request.POST.get("baseline"):
        run = get_object_or_404(finished, pk=whole_number("baseline", chosen))
        pin(suite.pk, run)
        instead = f", in place of {pinned.name} #{pinned.pk}" if pinned and pinned != run else ""
        messages.success(request, f"{run.name} is now the baseline{instead}.")
    elif pinned and request.POST.get("unpin", str(pinned.pk)) != str(pinned.pk):
        messages.error(request, f"Someone pinned {pinned.name} meanwhile, so it stays pinned.")
    else:
        pin(suite.pk, None)
        messages.success(request, "No run is pinned.")
    return redirect(reverse("suite", args=[suite.pk], query=request.GET))


def _runs(request: HttpRequest, suite: Suite) -> SuiteRuns:
    most = None if request.GET.get("runs") == "all" else MOST_RUNS
    return suite_runs(suite, request.GET.get("judges", ""), most)


def _suite(pk: int) -> tuple[Suite, SuiteVersion]:
    suite = get_object_or_404(Suite.objects.select_related("current"), pk=pk, current__isnull=False)
    assert suite.current
    return suite, suite.current


def _notes(runs: Sequence[Run], frame: SuiteVersion) -> list[str]:
    notes = []
    if any(
        run.suite_version_id != frame.pk or run.total != frame.size * run.trials for run in runs
    ):
        notes.append(
            "These runs did not all take the same cases. Each rate is over the run's own, and "
            "each is tested against the leader on the cases that both decided."
        )
    if any(scored_unlike(runs[0], run) for run in runs[1:]):
        notes.append("These runs differ in their judge versions, graders, policies or databases.")
    return notes


def _trend(runs: Sequence[Run], names: list[str]) -> dict[str, Any] | None:
    """Runs are evenly spaced, since those launched together would hide each other."""
    if len(runs) < 2:
        return None
    points = [
        Point(n, f"{localtime(run.created):%Y-%m-%d %H:%M}", run_rate(run), run)
        for n, run in enumerate(runs)
    ]
    one_day = runs[-1].created - runs[0].created < timedelta(days=1)
    labels = [f"#{run.pk}" if one_day else f"{localtime(run.created):%d %b}" for run in runs]
    across = Scale(tuple(sorted({round(n * (len(runs) - 1) / 4) for n in range(5)})))
    return rate_plot(points, names, across, lambda n: labels[int(n)], joined=True)


def _cost(board: Sequence[LeaderboardRow], names: list[str]) -> dict[str, Any] | None:
    points = [
        Point(cost, money(cost), entry.rate, entry.run)
        for entry in board
        if (cost := entry.usage.cost_per_thousand) is not None
    ]
    if not points:
        return None
    return rate_plot(points, names, Scale.over([0, *(point.x for point in points)]), "${:g}".format)


def _suspects(
    board: Sequence[LeaderboardRow], frame: SuiteVersion, start: int, shown: int | None = None
) -> dict[str, Any]:
    failed = suspects.failures(board, frame)
    size = min(SUSPECTS_A_PAGE, suspects.OUTPUTS_A_PAGE // max(len(board), 1) or 1)
    page = case_page(union(failed.values()), start, size)
    found = suspects.suspects(failed, frame, page.places)[:shown]
    cases = {c.position: c for c in frame.cases.filter(position__in=[s.place for s in found])}
    rows = [
        {
            "suspect": suspect,
            "case": cases[suspect.place],
            "expected": [
                _opening(text, frame.is_sql) for text in alternatives(cases[suspect.place].expected)
            ],
            "output": _opening(suspect.output, frame.is_sql),
        }
        for suspect in found
    ]
    scripted = any(run.scripted_outputs for run in failed)
    return {"page": page, "suspects": rows, "sql": frame.is_sql, "any_scripted": scripted}


def _opening(text: str, sql: bool) -> str:
    cut = len(" ".join(text.split())) > OPENING
    return format_html("{}{}", highlight.line(text, sql, OPENING), "…" if cut else "")
