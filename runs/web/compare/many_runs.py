"""What the Compare page shows for any number of runs but two: ranks, and a case-by-run grid."""

from collections.abc import Sequence
from functools import reduce
from operator import and_
from typing import Any

from django.db.models.functions import Left
from django.http import QueryDict

from judges.core.outcome import UNLABELLED
from runs.reports.case_verdicts import MOST_SLICES, largest, summed
from runs.reports.compare.cases import rate_of, results_at
from runs.reports.compare.comparison import compare
from runs.reports.compare.findings import mismatches, related
from runs.reports.compare.grid import grid_of
from runs.reports.compare.leaderboard import LeaderboardRow, leaderboard
from runs.reports.rates import Rate
from runs.reports.summary import is_flaky
from runs.results.index.cases import Field, field_of, fields
from runs.results.index.masks import Mask, union
from runs.results.models import Attention, Result, Run
from runs.suites.models import SuiteVersion, question_of
from runs.web.charts import Scale
from runs.web.compare.causes import cause_table
from runs.web.compare.two_runs import narrowing, setups_and_progress
from runs.web.paging import selected_page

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
    by = query.get("by", "")
    within, narrowed = narrowing(query, base)
    selections = {name: mask & within for name, mask in _selections(board).items()}
    notes = list(dict.fromkeys(note for each in comparisons for note in mismatches(each)))
    if cluster:
        notes.append(related(cluster.name, len(cluster.values)))
    size = min(PAGE, max(CELLS_A_PAGE // len(runs), 1))
    show, page = selected_page(query, selections, selections, size)
    return {
        "baseline": base,
        "suite": frame.head,
        "board": board,
        "scale": Scale.of_rates(entry.rate for entry in board if entry.rate.decided),
        "notes": notes,
        "grid": grid_of(board),
        **setups_and_progress(runs),
        "causes": cause_table(runs) if comparisons else None,
        "fields": fields(base),
        "by": by,
        "slices": _slices(board, field_of(base, by)) if by else [],
        "most_slices": MOST_SLICES,
        "show": show,
        "selections": selections,
        "tabs": [
            (name, mask.bit_count())
            for name, mask in selections.items()
            if mask or name in (show, "all")
        ],
        "page": page,
        "rows": _rows(board, frame, page.places),
        "queue": show in QUEUES
        and "".join(f"run={run.pk}&" for run in runs) + QUEUES[show] + narrowed,
        "rivals": [] if comparisons else _rivals(base),
    }


def _rivals(run: Run) -> list[tuple[Run, Rate]]:
    """The pinned baseline and the latest other runs of its suite."""
    others = Run.objects.filter(suite_version__head=run.suite_version.head_id).exclude(pk=run.pk)
    return [
        (each, Rate.of(each.counts, each.total, each.unlabelled))
        for each in others.listed().order_by("-baseline", "-pk")[:MOST_RIVALS]
    ]


def _slices(board: Sequence[LeaderboardRow], field: Field) -> list[tuple[str, list[Rate]]]:
    """For each of the field's commonest values, every run's rate on the cases that have it."""
    parts = [field.split(entry.verdicts.groups) for entry in board]
    cases = union(entry.verdicts.cases for entry in board)
    return [
        (value, [summed(part[value].items()) for part in parts])
        for value, _ in largest(field.split({"all": cases}))
    ]


def _selections(board: Sequence[LeaderboardRow]) -> dict[str, Mask]:
    by_run = [entry.verdicts for entry in board]
    passing = [verdicts.where(lambda trials: trials.passed) for verdicts in by_run]
    failing = [verdicts.where(lambda trials: trials.failed) for verdicts in by_run]
    always_failing = [
        verdicts.where(lambda trials: trials.failed == trials.total) for verdicts in by_run
    ]
    return {
        "disagree": union(passing) & union(failing) if len(by_run) > 1 else 0,
        "flaky": union(verdicts.where(is_flaky) for verdicts in by_run),
        "all-fail": reduce(and_, always_failing) if len(by_run) > 1 else 0,
        "undecided": union(verdicts.where(lambda trials: trials.undecided) for verdicts in by_run),
        "all": union(verdicts.cases for verdicts in by_run),
    }


def _rows(
    board: Sequence[LeaderboardRow], frame: SuiteVersion, places: list[int]
) -> list[dict[str, Any]]:
    runs = [entry.run for entry in board]
    results = Result.objects.values_list(
        "pk", "run_id", "position", "verdict", "attention", named=True
    )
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
    unlabelled = shown.attention == Attention.UNLABELLED and not rate.decided
    verdict = UNLABELLED if unlabelled else rate.verdict if shown.verdict else ""
    return {"result": shown.pk, "rate": rate, "verdict": verdict}
