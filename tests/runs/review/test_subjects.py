"""A decision holds for as long as what the person saw does."""

from importlib import import_module

import pytest
from django.apps import apps

from judges.core.outcome import Basis, Fault, abstain, decide, faulted
from judges.library import catalog
from judges.library.files import read_judge_file
from runs.execution.launch import launch
from runs.execution.request import RunRequest
from runs.results import record
from runs.results.subjects import on_rows
from runs.review import overrides
from runs.suites.databases.catalog import database_at
from runs.suites.store import store_cases
from tests.support.launching import start
from tests.support.review import history_of, result_of, verdicts
from tests.support.runs import make_run
from tests.support.sql import postgres_database

PETS = "CREATE TABLE pets (name TEXT, legs INT); INSERT INTO pets VALUES ('Miso', 4), ('Rex', 4);"
CASE = {
    "input": "Which have legs?",
    "expected": "SELECT name FROM pets WHERE legs > 0",
    "output": "SELECT name FROM pets WHERE legs = 4",
}


@pytest.fixture
def live(worker):
    with postgres_database(PETS) as database:
        version = store_cases("Pets", [CASE], database=database_at(database.target.database))
        database.scored = lambda: worker.work(launch(RunRequest(version, name="run"))[0])
        yield database


def test_a_decision_ends_when_a_live_database_returns_other_rows(live, reviewer):
    first = live.scored()
    overrides.override(result_of(first), "pass", reviewer)
    # This moves a row to the end of the table, and changes no result.
    live.execute("UPDATE pets SET legs = 4 WHERE name = 'Miso'")
    assert result_of(live.scored()).basis == "human"

    live.execute("INSERT INTO pets VALUES ('Pip', 2)")
    changed = result_of(live.scored())
    assert (changed.verdict, changed.basis) == ("fail", "observed")
    assert "1 row missing" in changed.judgements.get().explanation
    assert verdicts(first) == "p"


def test_a_decision_on_a_live_databases_error_survives_the_retry_only(reviewer):
    error = faulted(Fault.NO_DATABASE, "The server is away.")
    runs = [make_run([error], outputs=["SELECT 1"]) for _ in range(2)]
    subject = result_of(runs[0]).judgements.get().subject
    overrides.override(result_of(runs[0]), "fail", reviewer)
    rows = {"actual": {"columns": ["n"], "rows": [[1]], "count": 1}}
    passed = decide(True, Basis.OBSERVED, "It matches.", evidence={"rows": rows})
    for run in runs:
        record.reopen(run, result_of(run).judgements.all())
        result, judge = result_of(run).pk, run.judges.get()
        record.record([record.NewJudgement(result, judge, subject, passed, live=True)])
    assert [verdicts(run) for run in runs] == ["f", "p"]


def test_a_decision_stored_without_its_rows_is_given_them(live, reviewer, monkeypatch):
    with monkeypatch.context() as before:
        before.setattr(record, "on_rows", lambda subject, outcome: subject)
        overrides.override(result_of(live.scored()), "pass", reviewer)
    import_module("runs.review.migrations.0002_live_rows").add_rows(apps, None)
    same = result_of(live.scored())
    assert (same.basis, len(history_of(same))) == ("human", 1)
    live.execute("INSERT INTO pets VALUES ('Pip', 2)")
    assert verdicts(live.scored()) == "f"


def test_long_results_are_known_by_their_sizes_and_differences():
    def subject(first_rows, **differences):
        long = {"columns": ["n"], "rows": [[n] for n in first_rows], "count": 50}
        evidence = {"expected": long, "actual": long}
        for name, n in differences.items():
            evidence[name] = {"columns": ["n"], "rows": [[n]], "count": 1}
        return on_rows("subject", abstain("", evidence={"rows": evidence}))

    assert subject(range(20)) == subject(range(30, 50))
    assert len({subject(range(20), **each) for each in ({}, {"missing": 1}, {"missing": 2})}) == 3


@pytest.fixture
def judged_by(worker, tmp_path):
    """Scores one case, which every judge here fails, with a judge's file."""

    def scored(file, content):
        path = tmp_path / file
        path.parent.mkdir(exist_ok=True)
        path.write_text(content)
        return worker.work(start(1, judges=[read_judge_file(path)], grader=""))

    return scored


def test_two_files_of_one_name_are_two_judges(judged_by, reviewer):
    first = judged_by("a/judge.yaml", "kind: exact")
    overrides.override(result_of(first), "pass", reviewer)
    other = judged_by("b/judge.yaml", "kind: contains\nvalue: please")
    assert (verdicts(other), other.judges.get().name) == ("f", "judge")
    assert other.judges.get().version.head.name == "judge (2)"

    assert verdicts(judged_by("copy/judge.yaml", "kind: exact")) == "p"
    assert verdicts(judged_by("copy/judge.yaml", "kind: contains\nvalue: thanks")) == "f"
    assert verdicts(judged_by("a/judge.yaml", "kind: contains\nvalue: edited")) == "p"
    catalog.save({"name": "judge", "kind": "contains", "value": "by an admin"})
    assert verdicts(judged_by("a/judge.yaml", "kind: contains\nvalue: again")) == "p"


def test_a_file_named_like_a_built_in_judge_is_another_judge(judged_by, worker, reviewer):
    overrides.override(result_of(worker.work(start(1, judges=["exact"]))), "pass", reviewer)
    assert verdicts(judged_by("a/exact.yaml", "kind: contains\nvalue: please")) == "f"


def test_a_judge_with_a_name_keeps_its_decisions_in_any_file(judged_by, worker, reviewer):
    overrides.override(
        result_of(judged_by("a/v1.yaml", "name: tone\nkind: exact")), "pass", reviewer
    )
    assert verdicts(judged_by("b/v2.yaml", "name: tone\nkind: contains\nvalue: please")) == "p"
    catalog.save({"name": "tone", "kind": "contains", "value": "by an admin"})
    assert verdicts(worker.work(start(1, judges=["tone"]))) == "p"
