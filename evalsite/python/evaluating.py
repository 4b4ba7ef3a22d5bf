"""`evaluate`: score cases from a script or a notebook."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from evalsite.python.run import EvalRun, Unfinished
from evalsite.python.session import with_django

Cases = str | Path | Iterable[Mapping[str, Any]]
Outputs = str | Path | Sequence[str] | Mapping[Any, str]


@with_django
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
    from evalsite.python import backend
    from runs.execution.request import OutputSource, RunRequest

    in_memory = not isinstance(outputs, str | Path | None)
    request = RunRequest(
        cases,
        [OutputSource(outputs, solver, name="outputs" if in_memory else "")],
        suite=suite,
        columns=columns,
        database=database,
        schema=schema,
        dialect=dialect,
        limit=limit,
        sample=sample,
        seed=seed,
        trials=trials,
        name=name,
        tags={str(key): str(value) for key, value in (tags or {}).items()},
        judges=_listed(judges),
        advisory=_listed(advisory),
        grader=grader,
        concurrency=concurrency,
        budget=budget,
        cache=cache,
    )
    function = solver if callable(solver) else None
    run = EvalRun(backend.evaluate(request, function), function)
    if reason := backend.why_unfinished(run.id):
        raise Unfinished(reason, run)
    return run


def _listed(judges: Any) -> list[Any]:
    return list(judges) if isinstance(judges, list | tuple) else [judges]
