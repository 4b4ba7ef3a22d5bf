"""Starting runs. Pages, the API, commands and scripts all come through here."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from django.conf import settings
from django.core.exceptions import PermissionDenied
from django.core.files.uploadedfile import UploadedFile

from judges.core.digest import digest
from judges.core.errors import BadInput
from judges.core.judge import NEEDS_TWO_RUNS
from judges.core.llm.identity import identity
from judges.core.llm.scripted import is_scripted, shown
from judges.core.outcome import NO_JUDGE, Fault
from judges.core.output import Output
from judges.library import catalog
from judges.library.definitions import is_preference, models_named
from judges.library.endpoints import checked_model, route
from judges.library.files import judge_named
from judges.library.models import Judge
from runs.accounts.models import User
from runs.execution import open_runs, prompting, table_statistics, warehouses
from runs.execution.dispatch import enqueue
from runs.execution.providers import record_endpoint_parameters
from runs.execution.request import OutputSource, RunRequest
from runs.results.create import JudgeUse, NewResult, add_results, create_run
from runs.results.models import Allowance, Run
from runs.results.models.run import DEFAULT_CONCURRENCY
from runs.results.policy import follows_policy
from runs.results.tally import recount
from runs.solvers import catalog as solvers
from runs.solvers.answer import NewAnswer
from runs.solvers.models import SolverVersion
from runs.suites import bulk
from runs.suites.binding import Binding, schema_or_dbt
from runs.suites.corrections import match_corrected
from runs.suites.databases.opening import atomic_after_opening, check_databases
from runs.suites.models import Case, SuiteVersion
from runs.suites.outputs import Outputs, match_outputs, read_outputs
from runs.suites.policy import store_choices
from runs.suites.readers import file_stem, table_of
from runs.suites.result_files import is_folder
from runs.suites.sampling import choose
from runs.suites.store import find_or_import_suite, rebind
from runs.suites.targets import SqlTargets
from runs.suites.uploads import on_disk


class PlannedRun(NamedTuple):
    """`fields` are the run's columns that say what writes its outputs."""

    name: str
    source: OutputSource
    fields: dict[str, Any]


class Plan(NamedTuple):
    """A request with each of its names looked up."""

    version: SuiteVersion
    judges: list[JudgeUse]
    grader: str
    runs: list[PlannedRun]


def plan(request: RunRequest) -> Plan:
    """Call it in a transaction: it stores the cases, judges, solvers and prompts that are new."""
    version = _suite(request)
    version.head.refuse_if_archived()
    if any(is_folder(source.outputs) for source in request.sources):
        version = rebind(version, Binding().for_sql(), request.author)
    judges = judge_uses(request.judges or [version.default_judge], request.advisory, request.author)
    grader = grader_for(request.grader or "", request.author)
    runs = []
    sources = request.run_sources or [OutputSource()]
    chosen = [_solver(source, request.author) for source in sources]
    askings = prompting.for_runs(request, sources, chosen, version)
    for source, solver, asking in zip(sources, chosen, askings, strict=True):
        name = _name(source, version) + asking.name_ending
        name = f"{request.name} {name}".lstrip() if sources[1:] else request.name or name
        model = solver.spec.get("model", "") if solver else ""
        fields = {
            "solver_version": solver,
            "source": "" if solver else name[:200],
            "scripted_outputs": source.scripted or is_scripted(route(model).model),
            "trials": request.trials,
        }
        runs.append(PlannedRun(name, source, fields | asking.fields))
    return Plan(version, judges, grader, runs)


@atomic_after_opening
def launch(request: RunRequest) -> list[Run]:
    """Store the cases and start a run for each source. The runs share concurrency and budget."""
    version, judges, grader, planned = plan(request)
    cases = [] if request.open else choose(version, request.limit, request.sample, request.seed)
    shared = shared_fields(request, grader, judges, version, None if request.open else cases)
    runs = []
    for name, source, fields in planned:
        run = create_run(name, version, judges, open=request.open, **fields, **shared)
        record_endpoint_parameters(run)
        is_solved = run.solver_version is not None
        answers = [None] * len(cases) if is_solved else _outputs(source, request, run, cases)
        trials = range(1, request.trials + 1)
        pairs = zip(cases, answers, strict=True)
        add_results(run, (NewResult(case, answer, n) for case, answer in pairs for n in trials))
        if request.open:
            open_runs.adopt_version(run)
            recount(run.pk, [])
        enqueue(run)
        runs.append(run)
    table_statistics.refresh()
    return runs


def judge_uses(
    required: Sequence[Any], advisory: Sequence[Any], author: User | None
) -> list[JudgeUse]:
    """The judges of a request, as a run stores them. One that is listed twice is used once."""
    uses: dict[str, JudgeUse] = {}
    for choices, is_required in ((required, True), (advisory, False)):
        for choice in choices:
            use = judge_use(choice, author)._replace(required=is_required)
            if is_preference(use.spec):
                raise BadInput(f"The judge {use.name!r} {NEEDS_TWO_RUNS}")
            if uses.setdefault(use.name, use).spec != use.spec:
                raise BadInput(f"Two different judges are both named {use.name!r}.")
    if (none := uses.get(NO_JUDGE)) and not (none.required and len(uses) == 1):
        raise BadInput(f"The judge {catalog.NONE} means that a run has no judge, so give it alone.")
    return list(uses.values())


def judge_use(choice: Any, author: User | None) -> JudgeUse:
    allowed = _allowed_judge(choice, author) if author else judge_named(choice)
    judge = catalog.resolve(allowed, author)
    return JudgeUse(judge.name, judge.spec, judge.version)


def shared_fields(
    request: RunRequest,
    grader: str,
    judges: Sequence[JudgeUse],
    version: SuiteVersion,
    cases: Sequence[int] | None,
) -> dict[str, Any]:
    """The columns that every run of this request has alike. Refuses a database that does not open.

    `cases` is None for an open run, which may come to take any.
    """
    warehouses.check_openable(version.database, may_wait=request.author is not None)
    names = check_databases(version, cases or [])
    if cases is None and (version.database_id or version.schema_id):
        names = ["", *version.cases.values_list("database", flat=True).distinct()]
    targets = SqlTargets(version)
    policy = store_choices(version, request.choices, request.author)
    return {
        "policy": policy if any(follows_policy(use.spec) for use in judges) else {},
        "database_fingerprints": {
            name: found.fingerprint
            for name in names
            if (found := targets.of(name)) and not found.missing
        },
        **model_fields(request, grader, judges),
    }


def model_fields(request: RunRequest, grader: str, judges: Sequence[JudgeUse]) -> dict[str, Any]:
    """Those of the shared columns that need no database: the grader, the limits and the author."""
    concurrency = request.concurrency or DEFAULT_CONCURRENCY
    return {
        "allowance": Allowance.objects.create(concurrency=concurrency, budget=request.budget),
        "grader_fingerprints": grader_fingerprints(grader, [use.spec for use in judges]),
        "grader": grader,
        "grader_parameters": request.grader_parameters,
        "scripted_grader": is_scripted(route(grader).model),
        "tags": dict(request.tags),
        "use_cache": request.cache,
        "author": request.author,
    }


def grader_fingerprints(grader: str, specs: Iterable[dict[str, Any]]) -> dict[str, str]:
    """A script can be edited, and an endpoint given another model, under the same name."""
    routes = {name: route(name) for name in {grader}.union(*map(models_named, specs)) if name}
    return {
        name: identity(each) if is_scripted(each.model) else digest(each.model)
        for name, each in routes.items()
    }


def grader_for(chosen: str, author: User | None, kept: str = "") -> str:
    """The chosen grader or the installation's, in a form that any worker can use.

    Anyone may go on with the installation's, or with the one that is `kept` from a run.
    """
    if kept and chosen in (kept, shown(kept)):
        return checked_model(kept)
    return (
        checked_model(chosen, author)
        if chosen not in ("", settings.GRADER)
        else checked_model(settings.GRADER)
    )


def _suite(request: RunRequest) -> SuiteVersion:
    if isinstance(request.cases, SuiteVersion):
        return request.cases
    name, author = request.suite, request.author
    places: Any = {part: getattr(request, part) for part in ("database", "dialect")}
    places["schema"] = schema_or_dbt(request.schema, request.dbt)
    if request.cases is not None or not request.open:
        reading = {"origin": request.origin, "mapping": request.columns, **places}
        reading["expected_rows"] = request.expected_rows
        version = find_or_import_suite(request.cases, name=name, author=author, **reading)
        name = version.head.name
    return (
        open_runs.starting_version(name, Binding.to(**places), author) if request.open else version
    )


def _allowed_judge(choice: Any, author: User) -> Any:
    """Only admins define judges. Others may send a definition that the library already has."""
    if not isinstance(choice, dict) or author.can_admin:
        return choice
    name = choice.get("name")
    if isinstance(name, str) and name.isprintable():
        head = Judge.objects.filter(name=name, archived=False).first()
        if head and head.latest.spec == catalog.spec_for(catalog.checked(choice, author)):
            return head.latest
    raise PermissionDenied(
        f"Only an admin may add or change a judge, and the library has no {str(name)[:100]!r} that "
        "is defined this way. Have an admin import it, or name one from the library."
    )


def _name(source: OutputSource, version: SuiteVersion) -> str:
    outputs, solver = source.outputs, source.solver
    if source.name or isinstance(solver, str):
        return source.name or shown(str(solver))
    if callable(solver):
        return _function_name(solver)
    if isinstance(outputs, str | Path | UploadedFile):
        return file_stem(Path(str(outputs)))
    return version.head.name


def _function_name(function: Any) -> str:
    return str(getattr(function, "__name__", type(function).__name__))


def _solver(source: OutputSource, author: User | None) -> SolverVersion | None:
    if callable(solver := source.solver):
        name = _function_name(solver)
        return solvers.save(f"{name}()", {"kind": "function", "name": name})
    return solvers.resolve(solver, author) if isinstance(solver, str) else solver


def _outputs(
    source: OutputSource, request: RunRequest, run: Run, cases: Sequence[int]
) -> Iterable[NewAnswer]:
    """Each case's ready-made output, or a stand-in that says that it has none."""
    version, given = run.suite_version, source.outputs
    if given is None:
        outputs = _own_outputs(version, cases)
    else:
        with on_disk([given] if isinstance(given, UploadedFile) else []) as paths:
            given = next(iter(paths.values()), [*given] if isinstance(given, Iterator) else given)
            from_files = partial(read_outputs, uploaded=bool(paths))
            read = partial(_read_records if request.author and not paths else from_files, given)
            found = match_corrected(version, read, with_file=_gives_cases(request, version))
        if not (version.is_sql or request.judges) and any(o.output_rows for o in found.values()):
            raise BadInput(
                f"These outputs have rows, but {version.head.name} is not a SQL suite. "
                "Give it a dialect, or choose the judge sql."
            )
        outputs = map(found.get, cases)
    absent = NewAnswer.failed(Fault.NO_OUTPUT, f"{run.name} has no output for this case.")
    return (NewAnswer(output) if output else absent for output in outputs)


def _read_records(records: Any, version: SuiteVersion) -> Outputs:
    """Match the API's output records to cases, reading each key as a column's name."""
    return match_outputs(table_of(records, "outputs"), version)


def _gives_cases(request: RunRequest, version: SuiteVersion) -> bool:
    """Whether the request brought the cases, rather than naming a stored suite."""
    if isinstance(request.cases, str):
        return request.cases != version.head.name
    return not isinstance(request.cases, SuiteVersion | None)


def _own_outputs(version: SuiteVersion, cases: Sequence[int]) -> Iterator[Output | None]:
    """The cases' `output` column, read a few at a time."""
    if cases and not version.cases.exclude(output=None).exists():
        raise BadInput(
            f"The suite {version.head.name} has no `output` column. "
            "Give a file of outputs, or a solver to write them."
        )
    for batch in bulk.batches(cases, 200):
        own = Case.objects.filter(pk__in=bulk.among(batch)).exclude(output=None)
        rows = own.values_list("pk", "output", "output_details")
        yield from map({pk: Output.stored(text or "", rest) for pk, text, rest in rows}.get, batch)
