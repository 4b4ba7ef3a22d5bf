"""Storing a run with made-up outputs and verdicts, as a worker would have."""

import random
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from django.db.models import QuerySet

from benchmarks.scale import material
from judges.core.outcome import NO_JUDGE, abstain
from judges.library import catalog
from runs.execution import table_statistics
from runs.results.create import JudgeUse, NewResult, add_results, create_run
from runs.results.models import Run, RunJudge
from runs.results.record import NewJudgement, record
from runs.results.subjects import subject_of
from runs.results.writing import writing
from runs.solvers.answer import NewAnswer
from runs.suites import bulk
from runs.suites.models import Case, SuiteVersion

GRADER = "openai/grader"


class Plan(NamedTuple):
    """A suite and its runs. With `turns`, each output is a conversation of so many."""

    name: str
    cases: int
    sql: bool
    runs: int
    advisory: str = ""
    judge: str = ""
    turns: int = 0


def scored_run(
    plan: Plan,
    version: SuiteVersion,
    number: int,
    only: QuerySet[Case] | None = None,
    **fields: Any,
) -> Run:
    """A finished run, on `only` these cases or on all. A later number passes more of them."""
    names = filter(None, [plan.judge or ("sql" if plan.sql else "answer"), plan.advisory])
    uses = [
        JudgeUse(judge.name, judge.spec, judge.version, judge.name != plan.advisory)
        for judge in map(catalog.resolve, names)
    ]
    run = create_run(f"model-{number}", version, uses, grader=GRADER, open=True, **fields)
    judges, chance = list(run.judges.all()), random.Random(f"{plan.name} {number}")
    cases = version.ordered_cases() if only is None else only
    for batch in bulk.batches(list(cases.values_list("pk", "digest", "input")), 5_000):
        with writing():
            _score(plan, run, judges, batch, chance, skill=0.65 + 0.01 * number)
        # As a worker does after each heartbeat.
        table_statistics.refresh(most=1)
    Run.objects.filter(pk=run.pk).update(open=False, state="done", finished=run.created)
    return run


def _score(
    plan: Plan,
    run: Run,
    judges: Sequence[RunJudge],
    cases: Sequence[tuple[int, str, str]],
    chance: random.Random,
    skill: float,
) -> None:
    outputs = [material.output(chance, plan.sql, plan.turns) for _ in cases]
    entries = [
        NewResult(case[0], NewAnswer(output, cost=len(output.text) / 1e6, seconds=chance.random()))
        for case, output in zip(cases, outputs, strict=True)
    ]
    scored = []
    for result, (_, digest, asked), output in zip(
        add_results(run, entries), cases, outputs, strict=True
    ):
        # Models find the same cases hard.
        right = 0.8 * int(digest[:4], 16) / 2**16 + 0.2 * chance.random() < skill
        for judge in judges:
            if judge.name == NO_JUDGE:
                step = abstain("This is for a person to label.", step=NO_JUDGE)
                outcome = replace(step, trail=(step,))
            elif judge.required:
                outcome = material.outcome(chance, plan.sql, right, asked + output.text)
            else:
                outcome = material.graded(chance, right, asked + output.text, judge.name)
            subject = subject_of(digest, "", judge.name, output)
            scored.append(NewJudgement(result, judge, subject, outcome, subject[::-1]))
    record(scored)
