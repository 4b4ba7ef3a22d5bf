"""A run, as a script sees it."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from evalsite.python.session import with_django

if TYPE_CHECKING:
    import pandas


class EvalRun:
    """Its figures are read afresh each time, so they follow reviews made in the dashboard."""

    def __init__(self, id: int, solver: Callable[..., Any] | None = None) -> None:
        self.id = id
        self._solver = solver

    @with_django
    def __repr__(self) -> str:
        from evalsite.python import backend

        return backend.in_words(self.id)

    @property
    @with_django
    def summary(self) -> dict[str, Any]:
        """As `evalsite report --json` prints it."""
        from evalsite.python import backend

        return backend.summary(self.id)

    @property
    def pass_rate(self) -> float:
        return float(self.summary["pass_rate"])

    @property
    def judges(self) -> dict[str, dict[str, Any]]:
        """Each judge's mean and counts."""
        return dict(self.summary["judges"])

    @property
    @with_django
    def results(self) -> list[dict[str, Any]]:
        """One record for each result, as `evalsite export` writes them."""
        from evalsite.python import backend

        return backend.results(self.id)

    @property
    @with_django
    def url(self) -> str:
        from evalsite.python import backend

        return backend.url(self.id)

    def to_dataframe(self) -> "pandas.DataFrame":
        """One row for each result, with columns such as `judges.NAME.score`. Needs pandas."""
        import pandas

        return pandas.DataFrame(map(_flat, self.results))

    @with_django
    def resume(self, budget: float | None = None, retry_errors: bool = False) -> None:
        """Score what is left. `budget` is a new total. Raises `Unfinished` if the run pauses."""
        from evalsite.python import backend

        backend.resume(self.id, self._solver, budget, retry_errors)
        if reason := backend.why_unfinished(self.id):
            raise Unfinished(reason, self)


class Unfinished(Exception):
    """`run` holds what was scored, and can be resumed once the cause is mended."""

    def __init__(self, reason: str, run: EvalRun) -> None:
        super().__init__(f"Run {run.id} stopped early. {reason}")
        self.run = run


def _flat(record: dict[str, Any]) -> dict[str, Any]:
    row = {key: value for key, value in record.items() if key not in ("metadata", "judges")}
    row |= {f"metadata.{key}": value for key, value in record["metadata"].items()}
    for name, said in record["judges"].items():
        row |= {f"judges.{name}.{key}": value for key, value in said.items()}
    return row
