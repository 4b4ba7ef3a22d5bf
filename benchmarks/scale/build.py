"""Filling an installation through the product's own writers."""

from collections.abc import Sequence

from django.db import connection

from benchmarks.scale import later_work, material
from benchmarks.scale.scene import session
from benchmarks.scale.scoring import Plan, scored_run
from benchmarks.scale.traffic import REVIEWERS
from runs.accounts import tokens
from runs.accounts.links import first_admin
from runs.accounts.models import Role, User
from runs.results.models import Result, Run
from runs.review import audits, opinions, overrides
from runs.review.models import Origin
from runs.review.submission import FormState
from runs.suites import editing
from runs.suites.models import SuiteVersion
from runs.suites.store import store_cases

DECIDED_A_RUN = 200
AUDITED = 200


MILLION = (
    Plan("sql-small", 10_000, sql=True, runs=15),
    Plan("text-small", 10_000, sql=False, runs=15, advisory="helpfulness"),
    Plan("sql-large", 100_000, sql=True, runs=4),
    Plan("text-large", 100_000, sql=False, runs=3),
)
LABELLED = Plan("labelled", 5_000, sql=False, runs=2, advisory="helpfulness")
CHATS = Plan("chats", 500, sql=False, runs=2, turns=200)


def million() -> None:
    build(MILLION)
    finish()


def finish() -> None:
    for plan in MILLION:
        runs = list(Run.objects.filter(suite_version__head__name=plan.name).order_by("pk"))
        later_work.as_grid(runs)
        later_work.try_prompts(runs[0], plan)
        later_work.tag_failures(runs[0])
        if plan.sql:
            later_work.choose_policy(runs[0])
        else:
            later_work.prefer_and_vote(*runs[:2])
    build([CHATS, LABELLED])
    later_work.label_whole(LABELLED)
    if connection.vendor == "postgresql":
        # As autovacuum would have by now.
        with connection.cursor() as cursor:
            cursor.execute("VACUUM ANALYZE")


def two_runs(cases: int) -> None:
    build([Plan("sql-small", cases, sql=True, runs=2)])


def many_runs(count: int, cases: int) -> tuple[str, str]:
    """One suite's runs, most of them named after a commit. Gives an admin's cookie and token."""
    plan, teams = Plan("sql-small", cases, sql=True, runs=count), ("data", "web", "search")
    version = _suite(plan)
    people = [User.objects.create_user(f"person-{n}", role=Role.EDITOR) for n in range(5)]
    for number in range(count):
        Run.objects.filter(pk=scored_run(plan, version, number % 30).pk).update(
            name=f"pr-{number}" if number % 4 else "main",
            tags={"team": teams[number % 3], "commit": f"{number * 7919:07x}"},
            author=people[number % 5],
            baseline=number == count // 2,
        )
    return session(first_admin()), tokens.create(first_admin(), "benchmark")[1]


def build(plans: Sequence[Plan]) -> None:
    people = [
        User.objects.get_or_create(username=f"reviewer-{n}", role=Role.REVIEWER)[0]
        for n in range(REVIEWERS)
    ]
    for plan in plans:
        version = _suite(plan)
        for number in range(plan.runs):
            if number == plan.runs - 1 and number > 1:
                # The last run follows a correction, so that it is on another version.
                version = editing.edit_case(version.head, "case-3", {"input": "Corrected?"})
            _review(scored_run(plan, version, number), people, audit=number < 2)


def _suite(plan: Plan) -> SuiteVersion:
    cases = material.cases(plan.name, plan.cases, plan.sql)
    return store_cases(plan.name, cases, dialect="duckdb" if plan.sql else "")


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
