"""What the Python API does once Django has started."""

import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from evalsite.address import dashboard_url
from evalsite.commands.prefer import described
from evalsite.commands.shared.reporting import in_words as run_in_words
from evalsite.commands.shared.reporting import write_export
from evalsite.python.session import interrupted
from evalsite.waiting import Waiter
from judges.core.expected import display
from judges.core.llm.prompts import evidence_text
from runs.execution import preferences
from runs.execution.estimate import estimate, estimate_started
from runs.execution.launch import launch
from runs.execution.request import RunRequest
from runs.reports import gate
from runs.reports.causes import cause_lines, tag_lines
from runs.reports.compare.baselines import base_for
from runs.reports.compare.grid import comparison_path, grid_among
from runs.reports.formats import export
from runs.reports.preferences.figures import Figures, with_adjusted
from runs.reports.preferences.pairs import judged_pairs
from runs.reports.summary import summarize
from runs.results.causes import diagnoses
from runs.results.lookup import run_named
from runs.results.models import Judgement, Preference, Result, Run, State
from runs.review import golds, labels
from runs.suites import bulk
from runs.suites.readers import read_table, table_of


def evaluate(request: RunRequest, function: Callable[..., Any] | None, say_cost: bool) -> list[int]:
    """Launch the runs, score them in this process, and return their ids."""
    waiter = Waiter(interrupted.get(), function)
    runs = waiter.start(lambda: launch(request))
    if say_cost:
        # Only the worker that `wait` starts can score them, so nothing has been called yet.
        print(estimate_started(runs).text, file=sys.stderr)
    waiter.wait()
    return [run.pk for run in runs]


def cost(request: RunRequest) -> dict[str, Any]:
    return estimate(request).as_json()


def grid(pk: int) -> dict[str, Any] | None:
    return grid_among([Run.objects.get(pk=pk)], dashboard_url)


def comparison_url(numbers: list[int]) -> str:
    return dashboard_url(comparison_path([Run(pk=pk) for pk in numbers]))


def resume(
    pk: int, function: Callable[..., Any] | None, budget: float | None, retry_errors: bool
) -> None:
    run = Run.with_preferences.get(pk=pk)
    Waiter(interrupted.get(), function).resume(run, budget, retry_errors)


def prefer(base: str, other: str, request: RunRequest) -> int:
    """Start a preference, judge it in this process, and return its id."""
    others, waiter = [run_named(other)], Waiter(interrupted.get())
    chosen = base_for(base, others)[0]
    [run] = waiter.start(lambda: [preferences.prefer(chosen, others, request)[0].run])
    waiter.wait()
    return run.pk


def preference(pk: int) -> dict[str, Any]:
    return with_adjusted([described(Run.with_preferences.get(pk=pk))])[0]


def preference_pairs(pk: int) -> list[dict[str, Any]]:
    figures = Figures(Preference.objects.get(pk=pk))
    batches = bulk.batches(range(figures.run.total))
    return [pair.as_json() for places in batches for pair in judged_pairs(figures, places)]


def label(pk: int, given: Any) -> str:
    table = read_table(given) if isinstance(given, str | Path) else table_of(given, "labels")
    return labels.import_labels(Run.objects.get(pk=pk), table).sentence


def make_golds(pk: int, only_missing: bool, text: bool) -> dict[str, Any]:
    return golds.save(Run.objects.get(pk=pk), None, only_missing=only_missing, text=text).as_json()


def why_unfinished(pk: int) -> str:
    run = Run.with_preferences.get(pk=pk)
    return "" if run.state == State.DONE else run.reason or "It was cancelled."


def summary(pk: int) -> dict[str, Any]:
    return summarize(Run.objects.get(pk=pk))


def results(pk: int) -> list[dict[str, Any]]:
    return list(export.records([Run.objects.get(pk=pk)]))


def write(runs: list[str], file: str | Path) -> None:
    write_export(list(map(run_named, runs)), file)


def url(pk: int) -> str:
    return dashboard_url(Run.objects.get(pk=pk).get_absolute_url())


def in_words(pk: int) -> str:
    return run_in_words(Run.objects.get(pk=pk))


def shortfall(pk: int, fail_under: float, shown: int) -> str:
    """Nothing if the run passes this gate; else why not, and the first cases that did not pass."""
    run = Run.objects.get(pk=pk)
    checked = gate.check(run, fail_under)
    if not checked.status:
        return ""
    open_cases = run.results.exclude(verdict="pass").order_by("position")[:shown]
    return "\n\n".join([run_in_words(run, checked.reasons), *map(_account, open_cases)])


def _account(result: Result) -> str:
    lines = [
        f"Case {result.key}: {result.verdict}",
        f"input: {result.case.input}",
        f"expected: {display(result.case.expected)}",
        f"output: {result.answer.text if result.answer else ''}",
    ]
    if diagnosed := diagnoses([result]).get(result.pk):
        lines += cause_lines(diagnosed, result.verdict)
    lines += tag_lines(result.tags)
    for judgement in Judgement.objects.filter(result=result).exclude(verdict="pass"):
        steps = judgement.trail.outcome.trail
        lines += [f"{step.step}: {step.verdict}. {step.explanation}" for step in steps]
        if decision := judgement.decision:
            lines.append(f"review: {decision.verdict}. {decision.reason}")
        rows_only = (replace(step, explanation="", causes=()) for step in steps)
        lines.append(evidence_text(rows_only).strip())
    return "\n".join(lines).rstrip().replace("\n", "\n  ")
