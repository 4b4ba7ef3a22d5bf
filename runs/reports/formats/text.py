"""What `report` and `compare` print, the same from a command and through the API."""

from collections.abc import Sequence
from typing import Any

from django.db.models import QuerySet

from judges.core.text import counted, printable
from runs.reports.compare import findings
from runs.reports.compare.comparison import Comparison
from runs.reports.compare.grid import grid_of
from runs.reports.compare.leaderboard import LeaderboardRow, runs_of
from runs.reports.compare.setups import difference_lines, setup_differences
from runs.reports.gate import Gate
from runs.reports.rates import Rate, span
from runs.reports.summary import run_rate, summarize, summary_lines
from runs.results.models import Judgement, Result, Run, State


def gate_json(gate: Gate, url: str, to_resume: str, to_retry: str) -> dict[str, Any]:
    """A checked run as the API gives it and a command prints it."""
    run = gate.run
    remarks = [*_troubles(run, to_resume, to_retry), *gate.reasons]
    text = "\n  ".join([f"Run {run.pk}: {run.name}", *summary_lines(run), *remarks, url])
    return gate.as_json() | {"summary": summarize(run), "text": text, "remarks": remarks}


def _troubles(run: Run, to_resume: str, to_retry: str) -> list[str]:
    """What keeps a run from being whole, with the reader's way to mend it."""
    lines = []
    if run.open:
        lines.append("The run is open, so more outputs may arrive.")
    if run.state == State.PAUSED:
        lines += [f"Paused: {run.reason}", f"To go on: {to_resume}"]
    if run.errors:
        errors, obstacle = counted(run.errors, "error"), run.retry_obstacle()
        lines.append(
            f"{errors}. {obstacle}" if obstacle else f"{errors} can be tried again: {to_retry}"
        )
        if cause := _first_fault(run.results.filter(retryable=True), retryable=True):
            lines.append(f"The first: {cause}")
    elif not Rate.of(run.counts, run.total).decided and (cause := _first_fault(run.results.all())):
        lines.append(f"The first fault: {cause}")
    return lines


def _first_fault(results: QuerySet[Result], **conditions: bool) -> str:
    """As one plain line: it may quote a provider, and it goes to a terminal."""
    faults = Judgement.objects.filter(result__in=results, **conditions).exclude(fault="")
    judgement = faults.order_by("result").first()
    text = judgement.explanation[:300] if judgement else ""
    return printable(" ".join(text.split()))


def comparison_json(
    comparisons: Sequence[Comparison], board: Sequence[LeaderboardRow], by: str | None
) -> dict[str, Any]:
    value: dict[str, Any] = {
        "comparisons": [findings.described(each, by) for each in comparisons],
        "differed": [each.as_json() for each in setup_differences(runs_of(comparisons))],
    }
    if board:
        value["leaderboard"] = [entry.as_json() for entry in board]
    if grid := grid_of(board):
        value["grid"] = grid.as_json()
    return value


def comparison_text(
    comparisons: Sequence[Comparison], board: Sequence[LeaderboardRow], by: str | None
) -> str:
    blocks = [_words(each, by) for each in comparisons]
    if differed := difference_lines(runs_of(comparisons)):
        blocks.append(
            "\n  ".join(["What differed:", *(printable(d.expandtabs(4)) for d in differed)])
        )
    if board:
        blocks.append(_leaderboard(board))
    if grid := grid_of(board):
        blocks.append(grid.text)
    return "\n\n".join(blocks)


def _words(comparison: Comparison, field: str | None) -> str:
    runs = [comparison.base, comparison.other]
    lines = [
        f"{name}: {run_rate(run).sentence}"
        for name, run in zip(findings.names(runs), runs, strict=True)
    ]
    lines += findings.details(comparison)
    if field:
        lines.append(f"By {field}:")
        lines += [
            f"  {part.value or '(none)'}: {findings.change(part.difference)}, "
            f"over {part.difference.size:,}"
            for part in comparison.by(field)
        ]
    return "\n  ".join([findings.sentence(comparison), *lines])


def _leaderboard(board: Sequence[LeaderboardRow]) -> str:
    width = max(len(entry.name) for entry in board)
    lines = [
        f"{each.place:>3}  {each.name:{width}}  {each.rate.sentence}"
        + (f", 95% interval {span(each.rate.interval)}" if each.rate.decided else "")
        + f". {each.standing.value}."
        for each in board
    ]
    return "\n".join(["By pass rate:", *lines])
