"""A run, as a script sees it."""

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from evalsite.scripting import session

if TYPE_CHECKING:
    import pandas


class EvalRun:
    """Its figures are read afresh each time, so they follow reviews made in the dashboard."""

    def __init__(self, id: int, solver: Callable[..., Any] | None = None) -> None:
        self.id = id
        self._solver = solver

    def __repr__(self) -> str:
        return str(session.call("in_words", self.id))

    @property
    def summary(self) -> dict[str, Any]:
        """As `evalsite report --json` prints it."""
        return dict(session.call("summary", self.id))

    @property
    def pass_rate(self) -> float:
        return float(self.summary["pass_rate"])

    @property
    def judges(self) -> dict[str, dict[str, Any]]:
        """Each judge's mean and counts."""
        return dict(self.summary["judges"])

    @property
    def results(self) -> list[dict[str, Any]]:
        """One record for each result, as `evalsite export` writes them."""
        return list(session.call("results", self.id))

    @property
    def url(self) -> str:
        return str(session.call("url", self.id))

    def to_dataframe(self) -> "pandas.DataFrame":
        """One row for each result, with columns such as `judges.NAME.score`. Needs pandas."""
        import pandas

        return pandas.DataFrame(map(_flat, self.results))

    def resume(self, budget: float | None = None, retry_errors: bool = False) -> None:
        """Score what is left. `budget` is a new total. Raises `Unfinished` if the run pauses."""
        interrupted = threading.Event()
        try:
            reason = session.call(
                "finish", self.id, self._solver, budget, retry_errors, interrupted
            )
        finally:
            interrupted.set()
        if reason:
            raise Unfinished(f"Run {self.id} stopped early. {reason}", self)


class Unfinished(Exception):
    """`run` holds what was scored, and can be resumed once the cause is mended."""

    def __init__(self, message: str, run: EvalRun) -> None:
        super().__init__(message)
        self.run = run


def _flat(record: dict[str, Any]) -> dict[str, Any]:
    row = {key: value for key, value in record.items() if key not in ("metadata", "judges")}
    row |= {f"metadata.{key}": value for key, value in record["metadata"].items()}
    for name, said in record["judges"].items():
        row |= {f"judges.{name}.{key}": value for key, value in said.items()}
    return row
