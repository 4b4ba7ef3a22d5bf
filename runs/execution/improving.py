"""Runs that ask another run's model again with an edited prompt, and change nothing else.

A tryout takes some of that run's failures and passes. A full run takes the whole suite version.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from django.db.models import QuerySet

from judges.core.errors import BadInput
from judges.core.llm.parameters import merged
from judges.core.outcome import Verdict
from judges.library.endpoints import check_may_set
from runs.accounts.models import User
from runs.execution import table_statistics
from runs.execution.dispatch import enqueue
from runs.execution.estimate import Estimate, estimate_runs
from runs.execution.launch import shared_fields
from runs.execution.providers import record_endpoint_parameters
from runs.execution.request import RunRequest
from runs.execution.variables import check_variables
from runs.results.create import JudgeUse, NewResult, add_results, create_run
from runs.results.index.filters import ResultFilter
from runs.results.index.search import matching
from runs.results.models import Run
from runs.solvers import prompts
from runs.solvers.prompt import PromptSolver
from runs.solvers.prompts import PromptUse
from runs.solvers.template import PromptSpec
from runs.suites import bulk
from runs.suites.databases.opening import atomic_after_opening
from runs.suites.sampling import choose

MOST_CASES = 500
# Cases are drawn from this many of a run's first results of each verdict.
DRAWN_FROM = 10_000


class TryoutCases(NamedTuple):
    """Primary keys of cases that failed in a run, and of cases that passed in every trial."""

    failed: list[int]
    passed: list[int]

    @property
    def size(self) -> int:
        return len(self.failed) + len(self.passed)


def obstacle(run: Run) -> str:
    """Why the run's prompt cannot be improved, if it cannot."""
    if run.tryout_of:
        return f"Run {run.pk} is itself a tryout. Improve the prompt of run {run.tryout_of}."
    if not (run.prompt and run.solver_version):
        return f"No model wrote the outputs of {run.name} here, so it has no prompt to improve."
    if run.suite_version.head.archived or run.solver_version.head.archived:
        return f"The suite or the solver of {run.name} is archived."
    if not all(judge.can_be_built for judge in run.judges.all()):
        return "Only the run's script has its judge, so no other prompt can be judged alike."
    return ""


def tryouts_of(run: Run) -> QuerySet[Run]:
    """Its tryouts of prompts, oldest first. Those that judge its own outputs again are not."""
    return run.tryouts.filter(outputs_of=None)


def choose_cases(run: Run, only: ResultFilter, failed: int, passed: int) -> TryoutCases:
    """Up to so many of the failures that the filter finds, and so many of the passes.

    They are drawn at random, but the same ones each time, so that two tryouts can be compared.
    """

    def drawn(wanted: ResultFilter) -> list[int]:
        results = matching(run, wanted).order_by("position")[:DRAWN_FROM]
        cases = set(results.values_list("case", flat=True))
        if wanted.verdict == Verdict.PASS and run.trials > 1:
            flaky = run.results.filter(case__in=bulk.among(cases)).exclude(verdict=Verdict.PASS)
            cases -= set(flaky.values_list("case", flat=True))
        # By each case's own number, so that a verdict which changes moves no other case.
        return sorted(cases, key=lambda case: hash((run.pk, case)))

    failures = drawn(replace(only, verdict=Verdict.FAIL.value))[:failed]
    return TryoutCases(failures, drawn(ResultFilter(verdict=Verdict.PASS.value))[:passed])


def estimate_again(run: Run, prompt: PromptSpec, cases: int) -> Estimate:
    fields = _fields(run, PromptUse(prompt))
    again = Run(suite_version=run.suite_version, grader=run.grader, **fields)
    return estimate_runs([again], cases, [judge.spec for judge in run.judges.all()])


def check_prompt(run: Run, prompt: PromptSpec, author: User) -> None:
    if reason := obstacle(run):
        raise BadInput(reason)
    check_variables(prompt, run.suite_version)
    check_may_set(_parameters(run, prompt), author, kept=run.parameters)


@atomic_after_opening
def try_out(
    run: Run, prompt: PromptSpec, cases: TryoutCases, author: User, budget: float | None
) -> Run:
    """Start a tryout. The prompt is stored with it alone."""
    check_prompt(run, prompt, author)
    if not cases.size:
        raise BadInput("Choose at least one case to try the prompt on.")
    among = bulk.among(cases.failed + cases.passed)
    chosen = run.suite_version.ordered_cases().filter(pk__in=among)
    name = f"Tryout {tryouts_of(run).count() + 1} of {run.name}"
    keys = list(chosen.values_list("pk", flat=True))
    return _start(run, name, PromptUse(prompt), keys, author, budget, tryout_of=run.pk)


@atomic_after_opening
def run_in_full(
    run: Run, name: str, seen: int, prompt: PromptSpec, author: User, budget: float | None
) -> Run:
    """Save the prompt as the latest version of this name, and run it on every case.

    `seen` is as in `prompts.save`.
    """
    check_prompt(run, prompt, author)
    assert run.solver_version
    use = PromptUse(prompt, prompts.save(name, prompt, author, seen))
    name = f"{run.solver_version.head.name} ({use.version})"
    return _start(run, name, use, choose(run.suite_version), author, budget)


def _start(
    run: Run,
    name: str,
    use: PromptUse,
    cases: Sequence[int],
    author: User,
    budget: float | None,
    **fields: Any,
) -> Run:
    request = RunRequest(
        tags=run.tags,
        concurrency=run.allowance.concurrency,
        budget=budget,
        cache=run.use_cache,
        author=author,
    )
    judges = [JudgeUse(j.name, j.spec, j.version, j.required) for j in run.judges.all()]
    shared = shared_fields(request, run.grader, judges, run.suite_version, cases)
    again = create_run(name, run.suite_version, judges, **shared | _fields(run, use) | fields)
    record_endpoint_parameters(again)
    trials = range(1, run.trials + 1)
    add_results(again, (NewResult(case, None, trial) for case in cases for trial in trials))
    enqueue(again)
    table_statistics.refresh()
    return again


def _fields(run: Run, use: PromptUse) -> dict[str, Any]:
    kept = ("solver_version", "scripted_outputs", "trials", "grader_parameters")
    return {name: getattr(run, name) for name in kept} | {
        "prompt": use.spec.model_dump(mode="json"),
        "prompt_version": use.version,
        "parameters": _parameters(run, use.spec),
    }


def _parameters(run: Run, prompt: PromptSpec) -> dict[str, Any]:
    """The run's own, but for those that the edit of its prompt has added, changed or removed."""
    assert run.prompt_use and run.solver_version
    old, new = run.prompt_use.spec.parameters, prompt.parameters
    kept = {name: value for name, value in run.parameters.items() if name in new or name not in old}
    edited = {name: value for name, value in new.items() if old.get(name, ...) != value}
    solver = PromptSolver.model_validate(run.solver_version.spec)
    return merged(solver.own_parameters, kept, edited)
