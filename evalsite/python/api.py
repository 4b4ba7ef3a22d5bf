"""What a script or a notebook calls: `evaluate`, `assert_eval` and the run that they return."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evalsite.python.session import with_django

if TYPE_CHECKING:
    import pandas

    from evalsite.python.preferences import EvalPreference
    from runs.execution.request import RunRequest

Cases = str | Path | Iterable[Mapping[str, Any]]
Outputs = str | Path | Sequence[Any] | Mapping[Any, Any]
CASES_SHOWN = 5


class EvalRun:
    """A stored run. Its figures are read afresh each time, so they follow later reviews."""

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

    def export(self, file: str | Path) -> None:
        """Write its results, or with a name that ends in .html, its report."""
        export([self], file)

    def to_dataframe(self) -> "pandas.DataFrame":
        """One row for each result, with columns such as `judges.NAME.score`. Needs pandas."""
        import pandas

        return pandas.DataFrame(map(_flat, self.results))

    @with_django
    def label(self, labels: Cases) -> str:
        """Import people's verdicts as `evalsite label` does, and return what it would say.

        `labels` is a file, or records of `id`, `verdict` and `reason`.
        """
        from evalsite.python import backend

        return backend.label(self.id, labels)

    @with_django
    def make_golds(self, *, only_missing: bool = False, text: bool = False) -> dict[str, Any]:
        """Make golds of the outputs that people passed, as `evalsite golds` does."""
        from evalsite.python import backend

        return backend.make_golds(self.id, only_missing, text)

    @with_django
    def resume(self, budget: float | None = None, retry_errors: bool = False) -> None:
        """Score what is left. `budget` is a new total. Raises `Unfinished` if the run pauses."""
        from evalsite.python import backend

        backend.resume(self.id, self._solver, budget, retry_errors)
        raise_if_unfinished(self)


class EvalGrid(list[EvalRun]):
    """Runs that were started together. It prints as their table of models by prompts."""

    def __repr__(self) -> str:
        return str(table["text"]) if (table := self.table) else super().__repr__()

    @property
    @with_django
    def table(self) -> dict[str, Any] | None:
        """As `grid` in `evalsite run --json`. None for a single run."""
        from evalsite.python import backend

        return backend.grid(self[0].id)

    @property
    @with_django
    def url(self) -> str:
        """Their comparison in the dashboard."""
        from evalsite.python import backend

        return backend.comparison_url([run.id for run in self])


class Unfinished(Exception):
    """`run` holds what was scored, and can be resumed once the cause is mended."""

    def __init__(self, reason: str, run: "EvalRun | EvalPreference") -> None:
        super().__init__(f"Run {run.id} stopped early. {reason}")
        self.run = run


def raise_if_unfinished(run: "EvalRun | EvalPreference") -> None:
    from evalsite.python import backend

    if reason := backend.why_unfinished(run.id):
        raise Unfinished(reason, run)


def reference_to(run: EvalRun | int | str) -> str:
    """A run's number or name, as a command takes it."""
    return str(run.id if isinstance(run, EvalRun) else run)


def _flat(record: dict[str, Any]) -> dict[str, Any]:
    row = {key: value for key, value in record.items() if key not in ("metadata", "judges")}
    row |= {f"metadata.{key}": value for key, value in record["metadata"].items()}
    for name, said in record["judges"].items():
        row |= {f"judges.{name}.{key}": value for key, value in said.items()}
    return row


@with_django
def evaluate(
    cases: Cases,
    solver: str | Callable[..., Any] | None = None,
    judges: Any = (),
    *,
    outputs: Outputs | None = None,
    prompt: str | Path | Mapping[str, Any] | None = None,
    parameters: Mapping[str, Any] | None = None,
    advisory: Any = (),
    grader: str = "",
    grader_parameters: Mapping[str, Any] | None = None,
    database: str | Path | None = None,
    schema: str | Path | None = None,
    dbt: str | Path | None = None,
    dialect: str = "",
    expected_rows: str | Path | Mapping[Any, Any] | None = None,
    columns: Mapping[str, str | int | None] | None = None,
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
    accept: str | Sequence[str] = (),
    reject: str | Sequence[str] = (),
    ask: str | Sequence[str] = (),
) -> EvalRun:
    """Score the cases in this process, store the run for the dashboard, and return it.

    `cases` is a file, a stored suite's name, a list of dicts or a data frame. Outputs come from
    `solver` (a model, a stored solver's name or a function of the question), from `outputs` (a
    file, a list in the cases' order or a dict by id), or else from the cases' `output` column.
    `expected_rows` is a folder of recorded results, or a dict of data frames or files by id.
    A model's `prompt` is a file, a stored prompt's name, a template or a dict of a file's fields.
    A judge is a library name, a YAML file, a dict or a `Judge`. The rest are as in `evalsite run`.

    Raises `BadInput` before storing anything, and `Unfinished` if the run has to pause.
    """
    from runs.execution.request import OutputSource

    in_memory = not isinstance(outputs, str | Path | None)
    request = _request(
        cases,
        [OutputSource(outputs, solver, name="outputs" if in_memory else "")],
        prompts=() if prompt is None else [prompt],
        parameters=parameters,
        grader_parameters=grader_parameters,
        suite=suite,
        columns=columns,
        database=database,
        schema=schema,
        dbt=dbt,
        dialect=dialect,
        expected_rows=expected_rows,
        limit=limit,
        sample=sample,
        seed=seed,
        trials=trials,
        name=name,
        tags=tags,
        judges=judges,
        advisory=advisory,
        grader=grader,
        concurrency=concurrency,
        budget=budget,
        cache=cache,
        accept=accept,
        reject=reject,
        ask=ask,
    )
    return _evaluate(request)[0]


@with_django
def evaluate_grid(
    cases: Cases, solvers: str | Sequence[str], prompts: Any = (), **options: Any
) -> EvalGrid:
    """One run for each model and prompt, model by model. They share one budget and concurrency.

    The `options` are `evaluate`'s, such as `judges` and `parameters`. What it could cost is
    printed on standard error before any model is called.
    """
    return EvalGrid(_evaluate(_grid_request(cases, solvers, prompts, options), say_cost=True))


@with_django
def estimate(
    cases: Cases, solvers: str | Sequence[str] = (), prompts: Any = (), **options: Any
) -> dict[str, Any]:
    """What `evaluate_grid` could cost, as `evalsite run --estimate --json` prints it.

    Nothing is stored or called. With no solver, it is the cost of judging ready-made outputs.
    """
    from evalsite.python import backend

    if solvers:
        return backend.cost(_grid_request(cases, solvers, prompts, options))
    return backend.cost(_request(cases, [], prompts=prompts, **options))


def _grid_request(
    cases: Cases, solvers: Any, prompts: Any, options: dict[str, Any]
) -> "RunRequest":
    from judges.core.errors import BadInput
    from runs.execution.request import OutputSource

    if not (names := _listed(solvers)) or not all(name and isinstance(name, str) for name in names):
        raise BadInput("A grid's solvers are the names of models, endpoints or stored solvers.")
    sources = [OutputSource(solver=name) for name in dict.fromkeys(names)]
    return _request(cases, sources, prompts=prompts, **options)


def _request(cases: Cases, sources: list[Any], **given: Any) -> "RunRequest":
    from runs.execution.request import RunRequest

    options = {name: value for name, value in given.items() if value is not None}
    for name in options.keys() & {"prompts", "judges", "advisory", "accept", "reject", "ask"}:
        options[name] = _listed(options[name])
    columns, tags = options.pop("columns", {}), options.pop("tags", {})
    return RunRequest(
        # A launch may read them twice, and a script's generator must not run under the write lock.
        list(cases) if isinstance(cases, Iterator) else cases,
        sources,
        columns={field: "" if at is None else str(at) for field, at in columns.items()},
        tags={str(key): str(value) for key, value in tags.items()},
        **options,
    )


def _evaluate(request: "RunRequest", *, say_cost: bool = False) -> list[EvalRun]:
    from evalsite.python import backend

    function = solver if callable(solver := request.sources[0].solver) else None
    runs = [EvalRun(pk, function) for pk in backend.evaluate(request, function, say_cost)]
    for run in runs:
        raise_if_unfinished(run)
    return runs


@with_django
def export(runs: Sequence[EvalRun | int | str], file: str | Path) -> None:
    """Write the results of runs, which may be given by number or name, as `evalsite export` does.

    A name that ends in .html gets a report, which compares any other runs with the first.
    """
    from evalsite.python import backend

    backend.write(list(map(reference_to, _listed(runs))), file)


def _listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple | set) else [given]


@with_django
def list_runs(**conditions: Any) -> list[EvalRun]:
    """Stored runs, newest first. The conditions and `sort` are those of the API's list of runs."""
    from runs.results.index.runs import RunFilter

    wanted = RunFilter.of(conditions | {"tag": _listed(conditions.get("tag", []))})
    return [EvalRun(run.pk) for run in wanted.ordered().only("pk")]


def assert_eval(cases: Any, *args: Any, fail_under: float = 1.0, **options: Any) -> EvalRun:
    """Evaluate one case or many, or take a finished run, and fail below this pass rate.

    The other arguments are `evaluate`'s. An inconclusive case does not pass. The failure shows
    each step's rationale and the rows that differ.
    """
    __tracebackhide__ = True
    run = cases if isinstance(cases, EvalRun) else evaluate(cases, *args, **options)
    if shortfall := _shortfall(run, fail_under):
        raise AssertionError(shortfall)
    return run


@with_django
def _shortfall(run: EvalRun, fail_under: float) -> str:
    from evalsite.python import backend

    return backend.shortfall(run.id, fail_under, CASES_SHOWN)
