"""What a script or a notebook calls to learn which of two runs' outputs is better."""

from collections.abc import Mapping
from typing import Any

from evalsite.python.api import EvalRun, raise_if_unfinished, reference_to
from evalsite.python.session import with_django


class EvalPreference:
    """A stored preference. Its figures are read afresh each time, so they follow later votes."""

    def __init__(self, id: int) -> None:
        self.id = id

    def __repr__(self) -> str:
        return str(self._described()["text"])

    @property
    def summary(self) -> dict[str, Any]:
        """As `evalsite prefer --json` prints it."""
        return {name: value for name, value in self._described().items() if name != "text"}

    @property
    def url(self) -> str:
        return str(self._described()["url"])

    @property
    @with_django
    def pairs(self) -> list[dict[str, Any]]:
        """One record for each case: the two outputs, the choice and the grader's two replies."""
        from evalsite.python import backend

        return backend.preference_pairs(self.id)

    @with_django
    def resume(self, budget: float | None = None, retry_errors: bool = False) -> None:
        """Ask what is left. `budget` is a new total. Raises `Unfinished` if it pauses."""
        from evalsite.python import backend

        backend.resume(self.id, None, budget, retry_errors)
        raise_if_unfinished(self)

    @with_django
    def _described(self) -> dict[str, Any]:
        from evalsite.python import backend

        return backend.preference(self.id)


@with_django
def prefer(
    base: EvalRun | int | str,
    other: EvalRun | int | str,
    judge: Any = None,
    *,
    grader: str = "",
    grader_parameters: Mapping[str, Any] | None = None,
    concurrency: int | None = None,
    budget: float | None = None,
    cache: bool = True,
) -> EvalPreference:
    """Ask, case by case and in both orders, whether the other run's output is the better.

    A run is one that `evaluate` returned, or a number or name. The judge is a library name, a YAML
    file or a dict. Raises `BadInput` before storing anything, and `Unfinished` if it has to pause.
    """
    from evalsite.python import backend
    from runs.execution.request import RunRequest

    request = RunRequest(
        judges=[judge] if judge else [],
        grader=grader,
        grader_parameters=grader_parameters or {},
        concurrency=concurrency,
        budget=budget,
        cache=cache,
    )
    preference = EvalPreference(backend.prefer(reference_to(base), reference_to(other), request))
    raise_if_unfinished(preference)
    return preference
