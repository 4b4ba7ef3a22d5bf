"""The Status page, the health check and `evalsite doctor`."""

import io
import json
from datetime import timedelta

import pytest
from django.core.files.storage import default_storage
from django.db import OperationalError
from django.test import Client
from django.utils import timezone

from evalsite.commands import doctor
from judges.library.catalog import install_builtins
from judges.library.models import Endpoint
from runs.execution import presence
from runs.execution.models import Worker
from runs.suites.databases.catalog import database_at
from runs.suites.databases.files import stored_name
from runs.suites.store import store_cases
from tests.support.commands import call_command
from tests.support.launching import start


@pytest.fixture
def ask_doctor(db, monkeypatch):
    install_builtins()
    monkeypatch.setattr(doctor, "prepare", lambda: None)

    def ask():
        out, status = io.StringIO(), 0
        try:
            call_command("doctor", "--json", stdout=out)
        except SystemExit as stop:
            status = stop.code
        found = json.loads(out.getvalue())
        assert status == (0 if found["healthy"] else 1)
        return found

    return ask


def test_a_run_whose_worker_falls_silent_is_a_problem(ask_doctor, client_of, viewer):
    assert ask_doctor()["healthy"]
    start(3, judges=["exact"])
    presence.register(private=False)
    found = ask_doctor()
    assert (found["healthy"], found["queue"][0]["detail"]) == (True, "3 of 3 to score")

    Worker.objects.update(host="elsewhere", seen=timezone.now() - timedelta(seconds=7))
    found = ask_doctor()
    assert (found["healthy"], found["workers"][0]["detail"]) == (False, "Gone")
    assert "No worker is alive" in found["queue"][0]["trouble"]
    assert "No worker is alive" in client_of(viewer).get("/status/").text


def test_endpoints_and_databases_are_tried_and_only_admins_see_where_they_are(
    ask_doctor, client_of, admin, viewer, provider, closed_port, tmp_path, monkeypatch
):
    Endpoint.objects.create(name="a", model="openai/a", base_url=provider.url)
    Endpoint.objects.create(name="b", model="openai/b", base_url=f"http://127.0.0.1:{closed_port}")
    Endpoint.objects.create(name="c", model="openai/c", key_variable="ONLY_HERE")
    worker = presence.register(private=False)
    monkeypatch.setenv("ONLY_HERE", "set after the worker started")
    (tmp_path / "lost.sql").write_text("CREATE TABLE lost (n INTEGER);")
    lost = database_at(tmp_path / "lost.sql", copy=True)
    store_cases("uses it", [{"input": "?", "expected": "SELECT 1"}], database=lost)
    default_storage.delete(stored_name(lost.files["lost.sql"]))
    database_at(f"postgresql://me:hush-hush@127.0.0.1:{closed_port}/unused")

    found = ask_doctor()
    assert [each["state"] for each in found["endpoints"]] == ["ok", "problem", "problem"]
    assert found["endpoints"][2]["trouble"] == f"ONLY_HERE is not set on worker {worker}."
    assert [each["state"] for each in found["databases"]] == ["problem", "warning"]
    assert provider.count == 0
    for_admin, for_viewer = (client_of(user).get("/status/").text for user in (admin, viewer))
    assert "hush" not in for_admin + json.dumps(found)
    assert f":{closed_port}" in for_admin
    assert not any(text in for_viewer for text in ("127.0.0.1", "ONLY_HERE", "evalsite-test-"))


def test_health_needs_no_sign_in_and_fails_only_without_the_database(db, monkeypatch):
    assert Client().get("/health/").json()["status"] == "degraded"
    presence.register(private=False)
    assert Client().get("/health/").json()["status"] == "ok"
    monkeypatch.setattr(presence, "live_workers", failing("connection refused"))
    response = Client().get("/health/")
    assert (response.status_code, response.json()["status"]) == (503, "down")


def test_a_page_names_a_full_disk(client_of, viewer, monkeypatch):
    client = client_of(viewer)
    client.raise_request_exception = False
    monkeypatch.setattr(presence, "live_workers", failing(OSError(28, "No space left on device")))
    for headers in ({}, {"HX-Request": "true"}):
        response = client.get("/status/", headers=headers)
        assert (response.status_code, "The disk is full" in response.text) == (503, True)


def test_doctor_still_answers_when_the_servers_are_away(installation, closed_port):
    away = {
        "EVALSITE_DATABASE_URL": f"postgresql://me:hush-hush@127.0.0.1:{closed_port}/evalsite",
        "EVALSITE_BROKER_URL": f"redis://:hush-hush@127.0.0.1:{closed_port}/0",
    }
    said = installation.run("doctor", env=away, status=1)
    assert all(part in said.stdout for part in (*away, "2 problems"))
    assert "hush" not in said.stdout + said.stderr


def failing(error):
    def fail():
        raise OperationalError(error) if isinstance(error, str) else error

    return fail
