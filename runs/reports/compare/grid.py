"""Runs as a table of models by prompts, with each one's pass rate, cost and latency."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import prefetch_related_objects

from judges.core.llm.prices import money
from runs.reports.compare.leaderboard import LeaderboardRow, Standing, leaderboard
from runs.reports.compare.setups import SOLVER_AND_PROMPT
from runs.reports.rates import span
from runs.results.lookup import runs_to_report
from runs.results.models import Run


@dataclass(frozen=True, slots=True)
class Grid:
    """`rows` has for each model a cell for each of the `prompts`; None where no run has both."""

    prompts: list[str]
    rows: list[tuple[str, list[LeaderboardRow | None]]]

    @property
    def cells(self) -> list[tuple[str, str, LeaderboardRow]]:
        return [
            (model, prompt, cell)
            for model, cells in self.rows
            for prompt, cell in zip(self.prompts, cells, strict=True)
            if cell
        ]

    @property
    def has_both_sides(self) -> bool:
        return len(self.prompts) > 1 and len(self.rows) > 1

    @property
    def text(self) -> str:
        """The table for a terminal, in which each cell takes three lines, and the standings."""
        lines = [["", *self.prompts]]
        for model, cells in self.rows:
            lines += map(list, zip([model, "", ""], *map(cell_lines, cells), strict=True))
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        table = ("   ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
        standings = [
            f"{standing.value}: {', '.join(named)}."
            for standing in Standing
            if (named := [cell.name for *_, cell in self.cells if cell.standing is standing])
        ]
        return "\n".join([*table, *standings])

    def as_json(self) -> dict[str, Any]:
        return {
            "models": [model for model, _ in self.rows],
            "prompts": self.prompts,
            "cells": [
                {"model": model, "prompt": prompt, **cell.as_json()}
                for model, prompt, cell in self.cells
            ],
        }


def cell_lines(cell: LeaderboardRow | None) -> list[str]:
    """Its pass rate, that rate's interval, and its cost and latency."""
    if cell is None:
        return ["no run", "", ""]
    rate, used = cell.rate, cell.usage
    interval = f"95% interval {span(rate.interval)}" if rate.decided else ""
    cost = "cost unknown" if used.cost is None else f"{money(used.cost_per_thousand)} per 1,000"
    latency = "latency unknown" if used.seconds is None else f"{used.seconds:.2f} s each"
    return [rate.sentence, interval, f"{cost}, {latency}"]


def grid_of(board: Sequence[LeaderboardRow]) -> Grid | None:
    """The table of the runs that a model wrote, in the order in which they were started.

    None unless there are several, and no two of them have the same model and prompt.
    """
    solved = sorted((row for row in board if row.run.prompt), key=lambda row: row.run.pk)
    prefetch_related_objects([row.run for row in solved], *SOLVER_AND_PROMPT)
    cells = {(_model(row.run), row.run.prompt_name): row for row in solved}
    if len(cells) < max(len(solved), 2):
        return None
    models, prompts = (list(dict.fromkeys(side)) for side in zip(*cells, strict=True))
    return Grid(prompts, [(m, [cells.get((m, p)) for p in prompts]) for m in models])


def started_together(run: Run) -> list[Run]:
    """The runs that one request started, this one among them, in its order."""
    return list(runs_to_report().filter(allowance=run.allowance_id).order_by("pk"))


def grid_among(runs: Sequence[Run], absolute: Callable[[str], str]) -> dict[str, Any] | None:
    """The grid that these runs were started in, if any, as the API and the commands give it.

    `absolute` makes a URL of a path.
    """
    solved = next((run for run in runs if run.prompt), None)
    if not solved or len(together := started_together(solved)) < 2:
        return None
    if not (grid := grid_of(leaderboard(together, solved.suite_version))):
        return None
    url = absolute(comparison_path(together))
    return grid.as_json() | {"url": url, "text": f"{grid.text}\nCompare them: {url}"}


def comparison_path(runs: Sequence[Run]) -> str:
    return "/compare/?" + "&".join(f"run={run.pk}" for run in runs)


def _model(run: Run) -> str:
    """A stored solver goes by its own name, as two may have one model."""
    assert run.solver_version
    return run.solver_version.head.name
