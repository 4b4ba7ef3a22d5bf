"""Look at the data, with a real worker and sandbox."""

import html

import pytest

from runs.execution import presence
from runs.execution.models import Job
from runs.web.runs import look
from tests.support.cars import GOLD, SCRIPT
from tests.support.sql import sqlite_file

ENDLESS = "WITH RECURSIVE c(i) AS (SELECT 1 UNION ALL SELECT 1 FROM c) SELECT count(*) FROM c"


@pytest.fixture
def ask(worker, client_of, reviewer, monkeypatch):
    """What a part of the panel says once the worker has answered. A query makes it a POST."""
    monkeypatch.setattr(look, "WAIT_SECONDS", 0)

    def answered(run, part, sql=None, user=reviewer):
        client, address = client_of(user), f"/results/{run.results.get().pk}/data/{part}"
        sent = {"sql": sql, "compare": ""}
        response = client.get(address) if sql is None else client.post(address, sent)
        if job := response.context["found"].get("waiting"):
            worker.drain()
            response = client.get(address, {"job": job.pk})
        assert not Job.objects.exists()
        return " ".join(html.unescape(response.text).split())

    return answered


@pytest.mark.one_setup
def test_tables_and_queries(worker, cars, ask, viewer):
    judge = {"name": "brief", "kind": "sql-execute", "timeout": 0.2, "max_rows": 5}
    run = worker.work(cars("wrong", judges=[judge]))
    tables = ask(run, "tables/", user=viewer)
    for shown in ("<b>cars</b>", "<b>makers</b>", "maker → makers (id)", "Other tables: dealers"):
        assert shown in tables
    assert "Saab" in tables
    for sql, said in [
        ("select model from cars group by 1;", "Matches the gold."),
        ("SELECT model FROM cars", "Not an exact match"),
        ("SELECT model FROM cars", "duplicate rows: your query has"),
        ("SELECT * FROM makers", "Does not match the gold."),
        ("SELECT colour FROM cars", "rejects your query: no such column: colour"),
        ("SELECT 1 FROM cars x 'the output'", "'the output'"),
        ("DELETE FROM cars", 'role="alert"'),
        ("SELECT 1 FROM cars, makers", "limit"),
        (ENDLESS, "Your query reached a limit"),
        ("What is this?", "That is not a SQL query."),
        (" ", "Type a query first."),
        ("x" * 50_001, "at most 50,000 characters"),
        ("SELECT count(*) + 4000 FROM cars", "4003"),
    ]:
        assert said in ask(run, "query/", sql), sql

    sqlite_file(cars.path, "INSERT INTO makers VALUES (3, 'Lada')")
    assert "has changed since this run" in ask(run, "tables/")
    cars.path.unlink()
    assert "is not at its path" in ask(run, "tables/")
    assert "is not at its path" in ask(run, "query/", GOLD)


@pytest.mark.one_setup
def test_with_only_a_schema(worker, cars, ask, tmp_path):
    (tmp_path / "cars.sql").write_text(SCRIPT.partition("INSERT")[0])
    run = cars("wrong", database=None, schema=str(tmp_path / "cars.sql"), dialect="sqlite")
    tables = ask(worker.work(run), "tables/")
    assert "only a schema" in tables
    assert "maker → makers (id)" in tables
    assert "Your query returns" in ask(run, "query/", "SELECT count(*) FROM cars")


def test_with_no_worker_nothing_is_left_waiting(worker, cars, client_of, reviewer, monkeypatch):
    monkeypatch.setattr(look, "WAIT_SECONDS", 0)
    address, client = f"/results/{cars('wrong').results.get().pk}/data/query/", client_of(reviewer)
    job = client.post(address, {"sql": GOLD}).context["found"]["waiting"]
    monkeypatch.setattr(presence, "live_workers", list)
    for response in (client.get(address, {"job": job.pk}), client.post(address, {"sql": GOLD})):
        assert "No worker is running" in response.text
    assert not Job.objects.exists()
