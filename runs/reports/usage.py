"""What a run's outputs took to write."""

from typing import NamedTuple

from runs.results.models import Run


class Usage(NamedTuple):
    """The mean US dollars and seconds for one output. None is unknown, which is never zero."""

    cost: float | None
    seconds: float | None

    @property
    def cost_per_thousand(self) -> float | None:
        return None if self.cost is None else self.cost * 1000


def usage(run: Run) -> Usage:
    solver = run.tally.get("solver", {})
    timed, priced = solver.get("calls", 0), solver.get("priced", 0)
    return Usage(
        cost=solver.get("cost", 0) / priced if priced else None,
        seconds=solver.get("seconds", 0) / timed if timed else None,
    )
