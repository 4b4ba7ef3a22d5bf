"""What the Python API does once Django has started."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from django.db import transaction

from evalsite.address import dashboard_url
from evalsite.choices import judge_named, outputs_source
from evalsite.reporting import in_words as run_in_words
from evalsite.scripting.session import interrupted
from evalsite.waiting import Waiter
from judges.core.errors import BadInput
from judges.core.expected import display
from judges.core.llm.prompts import evidence_text
from runs.execution.launch import Options, Source, launch
from runs.execution.sources import named, solver_source
from runs.reports import export, gate
from runs.reports.summary import summarize
from runs.results.models import Judgement, Result, Run, State
from runs.solvers import catalog
from runs.suites.models import SuiteVersion
from runs.suites.outputs import match_outputs
from runs.suites.readers import table_of
from runs.suites.sampling import choose
from runs.suites.store import open_suite, store_cases


@dataclass(frozen=True, slots=True)
class Request:
    cases: Any
    solver: str | Callable[..., Any] | None
    outputs: Any
    judges: Sequence[Any]
    advisory: Sequence[Any]
    name: str
    suite: str
    places: dict[str, Any]
    sampling: tuple[int | None, int | None, int | None]
    options: dict[str, Any]


def evaluate(request: Request, function: Callable[..., Any] | None) -> int:
    """Launch a run, score it in this process, and return its id."""
    waiter = Waiter(interrupted.get(), function)
    with transaction.atomic():
        version = _suite(request)
        options = Options(
            judges=[judge_named(choice) for choice in request.judges],
            advisory=[judge_named(choice) for choice in request.advisory],
            cases=choose(version, *request.sampling),
            **request.options,
        )
        runs = launch(version, named(_sources(request, version), request.name, version), options)
        waiter.adopt(runs)
    waiter.wait()
    return runs[0].pk


def resume(
    pk: int, function: Callable[..., Any] | None, budget: float | None, retry_errors: bool
) -> None:
    Waiter(interrupted.get(), function).resume(Run.objects.get(pk=pk), budget, retry_errors)


def why_unfinished(pk: int) -> str:
    run = Run.objects.get(pk=pk)
    return "" if run.state == State.DONE else run.reason or "It was cancelled."


def summary(pk: int) -> dict[str, Any]:
    return summarize(Run.objects.get(pk=pk))


def results(pk: int) -> list[dict[str, Any]]:
    return list(export.records([Run.objects.get(pk=pk)]))


def url(pk: int) -> str:
    return dashboard_url(Run.objects.get(pk=pk).get_absolute_url())


def in_words(pk: int) -> str:
    return run_in_words(Run.objects.get(pk=pk))


def shortfall(pk: int, fail_under: float, shown: int) -> str:
    """Nothing if the run passes this gate; else why not, and the first cases that did not pass."""
    run = Run.objects.get(pk=pk)
    checked = gate.check(run, fail_under)
    if not checked.status:
        return ""
    open_cases = run.results.exclude(verdict="pass").order_by("position")[:shown]
    return "\n\n".join([run_in_words(run, checked.reasons), *map(_account, open_cases)])


def _account(result: Result) -> str:
    lines = [
        f"Case {result.key}: {result.verdict}",
        f"input: {result.case.input}",
        f"expected: {display(result.case.expected)}",
        f"output: {result.answer.text if result.answer else ''}",
    ]
    for judgement in Judgement.objects.filter(result=result).exclude(verdict="pass"):
        steps = judgement.trail.outcome.trail
        lines += [f"{step.step}: {step.verdict}. {step.explanation}" for step in steps]
        if decision := judgement.decision:
            lines.append(f"review: {decision.verdict}. {decision.reason}")
        lines.append(evidence_text(replace(step, explanation="") for step in steps).strip())
    return "\n".join(lines).rstrip().replace("\n", "\n  ")


def _suite(request: Request) -> SuiteVersion:
    cases: Any = request.cases
    if isinstance(cases, str | Path):
        return open_suite(cases, name=request.suite, **request.places)
    if hasattr(cases, "notna"):
        cases = cases.astype(object).where(cases.notna(), None).to_dict("records")
    return store_cases(
        request.suite, [cases] if isinstance(cases, Mapping) else cases, **request.places
    )


def _sources(request: Request, version: SuiteVersion) -> list[Source]:
    solver, outputs = request.solver, request.outputs
    if solver is not None and outputs is not None:
        raise BadInput("Give `solver` or `outputs`, not both.")
    if callable(solver):
        name = getattr(solver, "__name__", type(solver).__name__)
        return [Source(name, solver=catalog.save(f"{name}()", {"kind": "function", "name": name}))]
    if solver is not None:
        return [solver_source(solver)]
    if outputs is None:
        return []
    if isinstance(outputs, str | Path):
        return [outputs_source(outputs, version)]
    if isinstance(outputs, Mapping):
        rows = [{"id": key, "output": output} for key, output in outputs.items()]
    else:
        rows = [{"output": output} for output in outputs]
    return [Source("outputs", match_outputs(table_of(rows, "outputs"), version))]
