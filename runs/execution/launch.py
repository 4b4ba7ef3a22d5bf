"""Starting runs. Pages, the API, commands and scripts all come through here."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from django.conf import settings
from django.db import transaction

from judges.core.errors import BadInput
from judges.core.llm.scripted import is_scripted
from judges.core.outcome import Fault
from judges.library import catalog
from judges.library.endpoints import admit, route
from judges.library.models import JudgeVersion
from runs.accounts.models import User
from runs.execution import planner
from runs.execution.dispatch import announce
from runs.results.create import Entry, Seat, add_results, create_run
from runs.results.models import Allowance, Run
from runs.results.models.run import DEFAULT_CONCURRENCY
from runs.results.tally import recount
from runs.solvers.models import SolverVersion
from runs.solvers.output import Output
from runs.suites import bulk
from runs.suites.databases.opening import check_databases
from runs.suites.models import Case, SuiteVersion

MOST_TRIALS = 100
MOST_CONCURRENCY = 1024
MOST_JUDGES = 50

JudgeChoice = str | dict[str, Any] | JudgeVersion


@dataclass(frozen=True, slots=True)
class Source:
    """One run's outputs: ready-made ones by case, a solver's, or else the suite's own."""

    name: str
    outputs: Mapping[int, str] | None = None
    solver: SolverVersion | None = None
    scripted: bool = False


@dataclass(frozen=True, slots=True)
class Options:
    """`cases` are those to run, else all. No `author` means the local command or a script.

    An `open` run takes outputs later.
    """

    judges: Sequence[JudgeChoice] = ()
    advisory: Sequence[JudgeChoice] = ()
    grader: str = ""
    cases: Sequence[int] | None = None
    tags: Mapping[str, str] = field(default_factory=dict)
    trials: int = 1
    concurrency: int | None = None
    budget: float | None = None
    use_cache: bool = True
    author: User | None = None
    open: bool = False


@transaction.atomic
def launch(version: SuiteVersion, sources: Sequence[Source], options: Options) -> list[Run]:
    """One run for each source. They share the options' concurrency and budget."""
    seats, shared = _seats(version, options), _shared_fields(options)
    cases = options.cases
    if cases is None:
        cases = list(version.cases.order_by("position").values_list("pk", flat=True))
    check_databases(version, cases)
    runs = []
    for source in sources:
        model = source.solver.spec.get("model", "") if source.solver else ""
        run = create_run(
            source.name,
            version,
            seats,
            solver_version=source.solver,
            source="" if source.solver else source.name[:200],
            scripted_outputs=source.scripted or is_scripted(route(model).model),
            trials=options.trials,
            **shared,
        )
        runs.append(_start(run, _entries(version, source, cases, options.trials)))
    planner.analyze()
    return runs


@transaction.atomic
def rescore(run: Run, options: Options, name: str = "", version: SuiteVersion | None = None) -> Run:
    """A new run on this one's answers. The solver is not called again.

    With another `version` of the suite, answers go to the cases of the same id that it still has.
    """
    version = version or run.suite_version
    cases = dict(version.cases.values_list("key", "pk"))
    answered = run.results.exclude(answer=None).order_by("position")
    entries = [
        Entry(cases[key], answer, trial)
        for key, answer, trial in answered.values_list("key", "answer", "trial")
        if key in cases
    ]
    if not entries:
        raise BadInput(f"Run {run.pk} has no answers to score again.")
    check_databases(version, list({entry.case for entry in entries}))
    again = create_run(
        name or run.name,
        version,
        _seats(version, options),
        rescored_from=run,
        solver_version=run.solver_version,
        source=run.source,
        scripted_outputs=run.scripted_outputs,
        trials=run.trials,
        **_shared_fields(options) | {"tags": {**run.tags, **options.tags}},
    )
    _start(again, entries)
    planner.analyze()
    return again


def _start(run: Run, entries: Iterable[Entry]) -> Run:
    add_results(run, entries)
    if not run.total:
        recount(run.pk, [])
    announce(run)
    return run


def _entries(
    version: SuiteVersion, source: Source, cases: Sequence[int], trials: int
) -> Iterable[Entry]:
    absent = Output("", Fault.NO_OUTPUT, f"{source.name} has no output for this case.")
    for case, text in zip(cases, _texts(version, source, cases), strict=True):
        answer = Output(text) if text is not None else None if source.solver else absent
        yield from (Entry(case, answer, trial) for trial in range(1, trials + 1))


def _texts(version: SuiteVersion, source: Source, cases: Sequence[int]) -> Iterable[str | None]:
    """Each case's ready-made output. The suite's own are read a few at a time."""
    if source.outputs is not None or source.solver:
        yield from map((source.outputs or {}).get, cases)
        return
    if cases and not version.cases.exclude(output=None).exists():
        raise BadInput(
            f"The suite {version.head.name} has no `output` column. "
            "Give a file of outputs, or a solver to write them."
        )
    for batch in bulk.batches(cases, 200):
        own = Case.objects.filter(pk__in=bulk.among(batch)).values_list("pk", "output")
        yield from map(dict(own).get, batch)


def _seats(version: SuiteVersion, options: Options) -> list[Seat]:
    required = options.judges or [version.default_judge]
    if len(required) + len(options.advisory) > MOST_JUDGES:
        raise BadInput(f"A run takes at most {MOST_JUDGES} judges.")
    seats: dict[str, Seat] = {}
    for choices, is_required in ((required, True), (options.advisory, False)):
        for choice in choices:
            judge = catalog.resolve(choice, options.author)
            seat = seats.setdefault(
                judge.name, Seat(judge.name, judge.spec, judge.version, is_required)
            )
            if seat.spec != judge.spec:
                raise BadInput(f"Two different judges are both named {judge.name!r}.")
    return list(seats.values())


def _shared_fields(options: Options) -> dict[str, Any]:
    concurrency = DEFAULT_CONCURRENCY if options.concurrency is None else options.concurrency
    if not 1 <= options.trials <= MOST_TRIALS:
        raise BadInput(f"Trials must be from 1 to {MOST_TRIALS}.")
    if not 1 <= concurrency <= MOST_CONCURRENCY:
        raise BadInput(f"Concurrency must be from 1 to {MOST_CONCURRENCY:,}.")
    if options.budget is not None and not 0 <= options.budget < float("inf"):
        raise BadInput("A budget must be a number of US dollars, 0 or more.")
    grader = grader_for(options.grader, options.author)
    return {
        "allowance": Allowance.objects.create(concurrency=concurrency, budget=options.budget),
        "grader": grader,
        "scripted_grader": is_scripted(route(grader).model),
        "tags": dict(options.tags),
        "use_cache": options.use_cache,
        "author": options.author,
        "open": options.open,
    }


def grader_for(chosen: str, author: User | None) -> str:
    """The chosen grader or the installation's, in a form that any worker can use."""
    return admit(chosen, author) if chosen not in ("", settings.GRADER) else admit(settings.GRADER)
