"""Keys and passwords, in use and echoed back, appear in no page, export, log or stored row."""

import logging

import pytest
from django.apps import apps

from judges.core.llm.host import Route
from judges.core.llm.secrets import Secrets
from judges.library.models import Endpoint
from runs.accounts import tokens
from runs.execution import jobs
from runs.execution.launch import launch
from runs.execution.request import OutputSource, RunRequest
from runs.solvers import catalog
from runs.suites.models import Database
from runs.suites.store import store_cases
from tests.support.endpoint import KEY, Reply
from tests.support.launching import GRADER, JUDGE
from tests.support.pages import tour
from tests.support.sql import FOUR_ROWS, postgres_database

APP_KEY = "app-bearer-0123456789abcdef"
PASSWORD = "hunter2"


def echo(request):
    """As a careless server would: with the key in its reply, or in its error."""
    if request.path == "/app":
        return Reply(body=f'{{"output": "SELECT name FROM t -- {request.key}"}}'.encode())
    if request.body["model"] == "refusing":
        return Reply(f"The key {request.key} is wrong.", status=401)
    if request.body["model"] == "solver":
        return f"SELECT name FROM t -- {request.key}"
    return f'{{"reason": "Asked with {request.key}.", "score": 1}}'


def test_no_secret_is_shown_exported_logged_or_stored(
    worker, provider, client_of, admin, monkeypatch, caplog, capfd
):
    # The templates log each variable that they lack.
    caplog.set_level(logging.INFO, "django.template")
    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv("APP_BEARER", APP_KEY)
    provider.script = echo
    app = {"kind": "http", "url": f"{provider.origin}/app", "key_variable": "APP_BEARER"}
    solvers = [
        catalog.save("app", app),
        *map(catalog.resolve, ["openai/solver", "openai/refusing"]),
    ]
    endpoint = Endpoint.objects.create(name="refusing", model="openai/refusing")
    ping = jobs.submit_ping(endpoint.name)
    with postgres_database(FOUR_ROWS) as shop:
        server, _, name = shop.target.database.rpartition("/")
        cases = [
            {"input": "Who?", "expected": "SELECT t.name FROM t", "database": database}
            for database in (name, f"{name}_gone")
        ]
        version = store_cases("shop", cases, database=server)
        sources = [OutputSource(name=solver.head.name, solver=solver) for solver in solvers]
        shop.execute(f"CREATE DATABASE {name}_gone")
        try:
            runs = launch(RunRequest(version, sources, judges=["sql", JUDGE], grader=GRADER))
        finally:
            shop.execute(f"DROP DATABASE {name}_gone WITH (FORCE)")
        worker.drain()

    assert {request.key for request in provider.requests} == {KEY, APP_KEY}
    assert [run.results.filter(verdict="pass").count() for run in runs] == [1, 1, 0]
    client, (_, token) = client_of(admin), tokens.create(admin, "ci")
    more = [*runs, *runs[1].results.all()]
    addresses = [*(x.get_absolute_url() for x in more), f"/endpoints/{endpoint.pk}/test/{ping.pk}/"]
    pages = tour(client, *runs[:2]) | {address: client.get(address) for address in addresses}
    shown = {address: page.text for address, page in pages.items()}
    assert "[hidden]" in shown[runs[2].get_absolute_url()]
    exports = [f"/runs/{run.pk}/export.{form}" for run in runs for form in ("json", "csv")]
    for address in (*exports, f"/suites/versions/{version.pk}/export.yaml"):
        shown[address] = client.get(address).getvalue().decode()
    headers = {"Authorization": f"Bearer {token}"}
    for address in ("suites", "runs", *(f"runs/{run.pk}/results" for run in runs)):
        shown[address] = str(client.get(f"/api/v1/{address}", headers=headers).json()["items"])
    Database.objects.update(password="")
    shown |= {str(model): str(list(model.objects.values())) for model in apps.get_models()}
    shown["log"] = caplog.text + "".join(capfd.readouterr())
    for secret in (KEY, APP_KEY, PASSWORD, token):
        assert [place for place, text in shown.items() if secret in text] == [], secret


@pytest.mark.parametrize(
    ("key", "shown"),
    [("Qm7xT2vLp9", False), ("9f86d081884c", False), ("token-abc123", True), ("12345678", True)],
)
def test_a_reply_keeps_a_short_key_only_if_it_could_be_a_word(monkeypatch, key, shown):
    monkeypatch.setenv("LOCAL_API_KEY", key)
    assert (key in Secrets(Route("")).hidden_in_reply(f"It is {key}.")) == shown
