"""Filling an installation through the product's own writers."""

import random
from collections.abc import Sequence
from typing import NamedTuple

from django.db import connection

from benchmarks.scale import material
from benchmarks.scale.scene import session
from benchmarks.scale.traffic import REVIEWERS
from judges.core.output import Output
from judges.library import catalog
from runs.accounts import tokens
from runs.accounts.links import first_admin
from runs.accounts.models import Role, User
from runs.execution import table_statistics
from runs.results.create import JudgeUse, NewResult, add_results, create_run
from runs.results.models import Result, Run, RunJudge
from runs.results.record import NewJudgement, record
from runs.results.subjects import subject_of
from runs.results.writing import writing
from runs.review import audits, opinions, overrides
from runs.review.models import Origin
from runs.review.submission import FormState
from runs.solvers.answer import NewAnswer
from runs.suites import bulk, editing
from runs.suites.models import SuiteVersion
from runs.suites.store import store_cases

DECIDED_A_RUN = 200
AUDITED = 200


class Plan(NamedTuple):
    name: str
    cases: int
    sql: bool
    runs: int
    advisory: str = ""


MILLION = (
    Plan("sql-small", 10_000, sql=True, runs=15),
    Plan("text-small", 10_000, sql=False, runs=15, advisory="helpfulness"),
    Plan("sql-large", 100_000, sql=True, runs=4),
    Plan("text-large", 100_000, sql=False, runs=3),
)


def million() -> None:
    build(MILLION)


def two_runs(cases: int) -> None:
    build([Plan("sql-small", cases, sql=True, runs=2)])


def many_runs(count: int, cases: int) -> tuple[str, str]:
    """One suite's runs, most of them named after a commit. Gives an admin's cookie and token."""
    plan, teams = Plan("sql-small", cases, sql=True, runs=count), ("data", "web", "search")
    version = store_cases(plan.name, material.cases(plan.name, cases, True), dialect="duckdb")
    people = [User.objects.create_user(f"person-{n}", role=Role.EDITOR) for n in range(5)]
    for number in range(count):
        Run.objects.filter(pk=_run(plan, version, number % 30).pk).update(
            name=f"pr-{number}" if number % 4 else "main",
            tags={"team": teams[number % 3], "commit": f"{number * 7919:07x}"},
            author=people[number % 5],
            baseline=number == count // 2,
        )
    return session(first_admin()), tokens.create(first_admin(), "benchmark")[1]


def build(plans: Sequence[Plan]) -> None:
    people = [
        User.objects.create_user(f"reviewer-{n}", role=Role.REVIEWER) for n in range(REVIEWERS)
    ]
    for plan in plans:
        rows = material.cases(plan.name, plan.cases, plan.sql)
        version = store_cases(plan.name, rows, dialect="duckdb" if plan.sql else "")
        for number in range(plan.runs):
            if number == plan.runs - 1 and number > 1:
                # The last run follows a correction, so that it is on another version.
                version = editing.edit_case(version.head, "case-3", {"input": "Corrected?"})
            run = _run(plan, version, number)
            _review(run, people, audit=number < 2)
    if connection.vendor == "postgresql":
        # As autovacuum would have by now.
        with connection.cursor() as cursor:
            cursor.execute("VACUUM ANALYZE")


def _run(plan: Plan, version: SuiteVersion, number: int) -> Run:
    names = filter(None, ["sql" if plan.sql else "answer", plan.advisory])
    uses = [
        JudgeUse(judge.name, judge.spec, judge.version, judge.name != plan.advisory)
        for judge in map(catalog.resolve, names)
    ]
    run = create_run(f"model-{number}", version, uses, grader="openai/grader", open=True)
    judges, chance = list(run.judges.all()), random.Random(f"{plan.name} {number}")
    cases = list(version.ordered_cases().values_list("pk", "digest", "input"))
    for batch in bulk.batches(cases, 5_000):
        with writing():
            _score(run, judges, batch, chance, skill=0.65 + 0.01 * number)
        # As a worker does after each heartbeat.
        table_statistics.refresh(most=1)
    Run.objects.filter(pk=run.pk).update(open=False, state="done", finished=run.created)
    return run


def _score(
    run: Run,
    judges: Sequence[RunJudge],
    cases: Sequence[tuple[int, str, str]],
    chance: random.Random,
    skill: float,
) -> None:
    sql = run.suite_version.is_sql
    texts = [material.output(chance, sql) for _ in cases]
    outputs = [
        NewAnswer(Output.stored(text), cost=len(text) / 1e6, seconds=chance.random())
        for text in texts
    ]
    entries = [NewResult(case[0], output) for case, output in zip(cases, outputs, strict=True)]
    scored = []
    for result, (_, digest, asked), text in zip(
        add_results(run, entries), cases, texts, strict=True
    ):
        # Models find the same cases hard.
        right = 0.8 * int(digest[:4], 16) / 2**16 + 0.2 * chance.random() < skill
        for judge in judges:
            if judge.required:
                outcome = material.outcome(chance, sql, right, asked + text)
            else:
                outcome = material.graded(chance, right, asked + text, judge.name)
            subject = subject_of(digest, "", judge.name, Output.stored(text))
            scored.append(NewJudgement(result, judge, subject, outcome, subject[::-1]))
    record(scored)


def _review(run: Run, people: Sequence[User], audit: bool) -> None:
    """Decisions on what the judges left open, some second opinions, and perhaps an audit."""
    awaiting = run.results.filter(attention__gt=0).order_by("position")
    pks = list(awaiting.values_list("pk", flat=True)[:DECIDED_A_RUN])
    author, second = people[run.pk % len(people)], people[(run.pk + 1) % len(people)]
    for verdict, part in (("pass", pks[::2]), ("fail", pks[1::2])):
        overrides.override_many(part, verdict, author, reason="Checked against the source.")
    for pk in pks[:10]:
        opinions.give(Result(pk=pk), "pass", second, form=FormState())
    if audit:
        drawn = audits.sample(audits.draw(run, AUDITED, seed=1))
        for verdict in ("pass", "fail"):
            part = [
                each.result
                for n, each in enumerate(drawn)
                if ((each.machine_verdict == "pass") != (n % 12 == 0)) == (verdict == "pass")
            ]
            overrides.override_many(part, verdict, second, form=FormState(Origin.AUDIT))
