"""`evaluate`: score cases from a script or a notebook."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evalsite.scripting import session
from evalsite.scripting.run import EvalRun

Cases = str | Path | Iterable[Mapping[str, Any]]
Outputs = str | Path | Sequence[str] | Mapping[Any, str]


@dataclass(frozen=True, slots=True)
class Request:
    cases: Cases
    solver: str | Callable[..., Any] | None
    outputs: Outputs | None
    judges: Sequence[Any]
    advisory: Sequence[Any]
    name: str
    suite: str
    places: dict[str, Any]
    sampling: tuple[int | None, int | None, int | None]
    options: dict[str, Any]


def evaluate(
    cases: Cases,
    solver: str | Callable[..., Any] | None = None,
    judges: Any = (),
    *,
    outputs: Outputs | None = None,
    advisory: Any = (),
    grader: str = "",
    database: str | Path | None = None,
    schema: str | Path | None = None,
    dialect: str = "",
    columns: Mapping[str, str] | None = None,
    name: str = "",
    suite: str = "",
    tags: Mapping[str, str] | None = None,
    limit: int | None = None,
    sample: int | None = None,
    seed: int | None = None,
    trials: int = 1,
    concurrency: int | None = None,
    budget: float | None = None,
    cache: bool = True,
) -> EvalRun:
    """Score the cases in this process, store the run for the dashboard, and return it.

    `cases` is a file, a stored suite's name, a list of dicts or a data frame. Outputs come from
    `solver` (a model, a stored solver's name or a function of the question), from `outputs` (a
    file, a list in the cases' order or a dict by id), or else from the cases' `output` column.
    A judge is a library name, a YAML file, a dict or a `Judge`. The rest are as in `evalsite run`.

    Raises `BadInput` before storing anything, and `Unfinished` if the run has to pause.
    """
    request = Request(
        cases,
        solver,
        outputs,
        _listed(judges),
        _listed(advisory),
        name,
        suite,
        {"database": database, "schema": schema, "dialect": dialect, "mapping": columns},
        (limit, sample, seed),
        {
            "grader": grader,
            "tags": {str(key): str(value) for key, value in (tags or {}).items()},
            "trials": trials,
            "concurrency": concurrency,
            "budget": budget,
            "use_cache": cache,
        },
    )
    run = EvalRun(session.call("start", request), solver if callable(solver) else None)
    run.resume()
    return run


def _listed(judges: Any) -> list[Any]:
    return list(judges) if isinstance(judges, list | tuple) else [judges]
