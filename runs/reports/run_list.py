"""A run as a line of a list."""

from collections.abc import Mapping, Sequence
from typing import Any

from judges.core.llm.scripted import shown
from judges.core.text import printable
from runs.reports.rates import Rate, percent
from runs.results.models import Run

# What `entry` reads besides the run.
RELATED = ("suite_version__head", "solver_version", "author")
WIDEST_CELL = 48


def entry(run: Run) -> dict[str, Any]:
    rate = Rate.of(run.counts, run.total)
    return {
        "id": run.pk,
        "name": run.name,
        "state": str(run.state),
        "open": run.open,
        "archived": run.archived,
        "total": run.total,
        "pending": run.pending,
        "answered": run.answered,
        "counts": run.counts,
        "pass_rate": rate.value,
        "pass_rate_max": rate.most,
        "errors": run.errors if run.can_retry else 0,
        "awaiting_review": run.awaiting,
        "suite": run.suite_version.head.name,
        "suite_version": run.suite_version.number,
        "model": shown(run.solver_model) or None,
        "person": run.author and run.author.username,
        "tags": run.tags,
        "created": run.created.isoformat(),
    }


def table(entries: Sequence[Mapping[str, Any]]) -> str:
    """Entries in columns, for a terminal."""
    rows = [["RUN", "NAME", "SUITE", "STATE", "PASS RATE", "RESULTS", "STARTED (UTC)", "TAGS"]]
    rows += [[printable(cell) for cell in _cells(each)] for each in entries]
    widths = [min(max(map(len, column)), WIDEST_CELL) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _cells(run: Mapping[str, Any]) -> list[str]:
    least, most = percent(run["pass_rate"]), percent(run["pass_rate_max"])
    rate = least if least == most else f"{least} to {most}"
    return [
        str(run["id"]),
        run["name"],
        run["suite"],
        run["state"] + ", archived" * run["archived"],
        rate if run["counts"]["pass"] + run["counts"]["fail"] else "-",
        f"{run['total']:,}",
        run["created"][:16].replace("T", " "),
        " ".join(f"{key}={value}" for key, value in run["tags"].items()),
    ]
