"""What the Compare page shows for any number of runs but two: ranks, and a case-by-run grid."""

from collections.abc import Sequence
from typing import Any

from django.db.models.functions import Left
from django.http import QueryDict

from judges.core.errors import BadInput
from runs.reports.breakdown import field_of, fields
from runs.reports.cases import rate_of, results_at, window
from runs.reports.compare import compare
from runs.reports.findings import mismatches
from runs.reports.leaderboard import Entry, leaderboard
from runs.reports.masks import Mask, union
from runs.reports.rates import Rate
from runs.reports.suspects import failed_by_all
from runs.reports.trials import is_flaky
from runs.results.models import Result, Run
from runs.suites.models import SuiteVersion, question_of
from runs.web.charts import Scale
from runs.web.parameters import whole_number

PAGE = 50
CELLS_A_PAGE = 250
MOST_RIVALS = 20
# The review queue for each tab. Where runs disagree, it holds the failures.
QUEUES = {
    "disagree": "verdict=fail&paired=any&was=pass",
    "all-fail": "verdict=fail&paired=yes&was=fail",
    "undecided": "verdict=inconclusive",
    "all": "queue=selection",
}


def context(query: QueryDict, runs: list[Run]) -> dict[str, Any]:
    base, frame = runs[0], runs[0].suite_version
    cluster = field_of(base, query.get("cluster", "")) if query.get("cluster") else None
    comparisons = [compare(base, other) for other in runs[1:]]
    board = leaderboard(runs, frame, base, cluster)
    selections = _selections(board, frame)
    show = query.get("show") or next((name for name in selections if selections[name]), "all")
    if show not in selections:
        raise BadInput(f"show must be one of {', '.join(selections)}.")
    size = min(PAGE, CELLS_A_PAGE // len(runs))
    page = window(selections[show], whole_number("start", query.get("start", "0")), size)
    return {
        "baseline": base,
        "suite": frame.head,
        "board": board,
        "scale": Scale.of_rates(entry.rate for entry in board),
        "notes": list(dict.fromkeys(note for each in comparisons for note in mismatches(each))),
        "fields": fields(base),
        "show": show,
        "tabs": [
            (name, mask.bit_count())
            for name, mask in selections.items()
            if mask or name in (show, "all")
        ],
        "page": page,
        "rows": _rows(board, frame, page.places),
        "queue": show in QUEUES and "".join(f"run={run.pk}&" for run in runs) + QUEUES[show],
        "rivals": [] if comparisons else _rivals(base),
    }


def _rivals(run: Run) -> list[tuple[Run, Rate]]:
    """The latest other runs of its suite."""
    others = Run.objects.filter(suite_version__head=run.suite_version.head_id).exclude(pk=run.pk)
    return [
        (each, Rate.of(each.counts, each.total)) for each in others.order_by("-pk")[:MOST_RIVALS]
    ]


def _selections(board: Sequence[Entry], frame: SuiteVersion) -> dict[str, Mask]:
    sheets = [entry.sheet for entry in board]
    passing = [sheet.where(lambda trials: trials.passed) for sheet in sheets]
    failing = [sheet.where(lambda trials: trials.failed) for sheet in sheets]
    return {
        "disagree": union(passing) & union(failing) if len(sheets) > 1 else 0,
        "flaky": union(sheet.where(is_flaky) for sheet in sheets),
        "all-fail": failed_by_all(board, frame),
        "undecided": union(sheet.where(lambda trials: trials.undecided) for sheet in sheets),
        "all": union(sheet.cases for sheet in sheets),
    }


def _rows(board: Sequence[Entry], frame: SuiteVersion, places: list[int]) -> list[dict[str, Any]]:
    runs = [entry.run for entry in board]
    results = Result.objects.values_list("pk", "run_id", "position", "verdict", named=True)
    trials = results_at(runs, frame, places, results)
    cases = frame.ordered_cases().filter(position__in=places)
    return [
        {
            "key": key,
            "input": question_of(*asked)[:200],
            "cells": [_cell(trials[place, run.pk]) for run in runs],
        }
        for place, key, *asked in cases.values_list(
            "position", "key", Left("input", 200), "messages"
        )
    ]


def _cell(trials: Sequence[Any]) -> dict[str, Any] | None:
    if not trials:
        return None
    rate = rate_of(trials)
    shown = next((trial for trial in trials if trial.verdict != "pass"), trials[0])
    return {"result": shown.pk, "rate": rate, "verdict": rate.verdict if shown.verdict else ""}
