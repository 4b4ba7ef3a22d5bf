"""What the Python API does once Django has started."""

import threading
from collections.abc import Callable, Mapping
from concurrent.futures import wait
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from django.db import transaction

from evalsite.address import dashboard_url
from evalsite.choices import judge_named, outputs_source
from evalsite.progress import progress_bar
from evalsite.reporting import in_words as run_in_words
from evalsite.scripting.evaluating import Request
from judges.core.errors import BadInput
from judges.core.expected import display
from judges.core.llm.prompts import evidence_text
from runs.execution import control, dispatch, presence
from runs.execution.launch import Options, Source, launch
from runs.execution.shift import work
from runs.execution.sources import named, solver_source
from runs.execution.station import Station
from runs.reports import export, gate
from runs.reports.summary import summarize
from runs.results.models import Judgement, Result, Run, State
from runs.solvers import catalog
from runs.suites.models import SuiteVersion
from runs.suites.outputs import match_outputs
from runs.suites.readers import table_of
from runs.suites.sampling import choose
from runs.suites.store import open_suite, store_cases

POLL_SECONDS = 0.2


@cache
def _station() -> Station:
    """The script's own worker, as only this process has its functions and classes."""
    station = Station(presence.enlist(private=True), private=True)
    dispatch.unqueued.add(station.worker)
    # Registered with `threading`, to run while the station's threads can still be given work.
    threading._register_atexit(station.stop)  # type: ignore[attr-defined]
    return station


def start(request: Request) -> int:
    worker = _station().worker
    with transaction.atomic():
        version = _suite(request)
        options = Options(
            judges=[judge_named(choice) for choice in request.judges],
            advisory=[judge_named(choice) for choice in request.advisory],
            cases=choose(version, *request.sampling),
            worker=worker,
            **request.options,
        )
        (run,) = launch(version, named(_sources(request, version), request.name, version), options)
    return run.pk


def finish(
    pk: int,
    solver: Callable[..., Any] | None,
    budget: float | None,
    retry_errors: bool,
    interrupted: threading.Event,
) -> str:
    """Score the run, and return why it stopped early if it did."""
    station, run = _station(), Run.objects.get(pk=pk)
    control.resume(run, budget, station.worker)
    if retry_errors:
        control.retry_errors(run, station.worker, in_script=True)
    with progress_bar([run], quiet=True) as show:
        while run.state == State.RUNNING:
            shift = station.begin(work(station, pk, solver))
            while not wait([shift], POLL_SECONDS).done:
                if interrupted.is_set():
                    control.halt(pk, "Its script was interrupted.")
                run.refresh_from_db()
                show()
            shift.result()
            run.refresh_from_db()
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
