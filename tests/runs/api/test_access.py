import re
import subprocess
import sys

import pytest
from django.test import Client

from runs.accounts.models import Role, Token
from tests.support.commands import call_command
from tests.support.runs import make_run


def test_a_token_that_is_not_ascii_is_only_unknown(db):
    assert Client(HTTP_AUTHORIZATION="Bearer evs_é").get("/api/v1/me").status_code == 401


def test_a_token_follows_its_person(api, editor):
    body = {"cases": [{"input": "?"}]}
    api.post("suites", body, 201)
    editor.role = Role.VIEWER
    editor.save()
    assert api.get("me")["role"] == "viewer"
    assert api.refusal("suites", body, 403) == "This needs the editor role."
    type(editor).objects.update(is_active=False)
    assert "Bearer TOKEN" in api.get("me", 401)["error"]


def test_a_token_is_shown_once_and_only_its_owner_revokes_it(client_of, viewer, admin):
    browser = client_of(viewer)
    shown = browser.post("/tokens/", {"name": "<b>CI</b>"}, follow=True)
    [secret] = re.findall(r"evs_[\w-]+", shown.text)
    assert "no-store" in shown["Cache-Control"]
    later = browser.get("/tokens/").text
    assert secret not in later + str(Token.objects.values().get())
    assert "&lt;b&gt;CI" in later

    program = Client(HTTP_AUTHORIZATION=f"Bearer {secret}")
    assert program.get("/api/v1/me").json()["name"] == "viewer"
    assert program.get("/tokens/").status_code == 302
    revoke = f"/tokens/{Token.objects.get(used__isnull=False).pk}/revoke/"
    assert client_of(admin).post(revoke).status_code == 404
    browser.post(revoke)
    assert program.get("/api/v1/me").status_code == 401


def test_the_command_makes_lists_and_revokes_tokens(
    transactional_db, editor, capsys, already_prepared
):
    call_command("token", "editor", "--name", "nightly")
    program = Client(HTTP_AUTHORIZATION=f"Bearer {capsys.readouterr().out.strip()}")
    assert program.get("/api/v1/me").json()["role"] == "editor"
    call_command("token", "editor", "--list")
    number, *_, name = capsys.readouterr().out.split()
    assert name == "nightly"
    call_command("token", "editor", "--revoke", number)
    assert program.get("/api/v1/me").status_code == 401


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("", "The body is required."),
        ("{", "not valid JSON"),
        ("[1]", "one JSON object"),
        (b"\xff", "not UTF-8"),
        ('{"suite": "a", "suite": "b"}', "'suite' appears twice"),
        ("[" * 100_000, "nested more than 50"),
        ('{"cases": [{"input": "?", "x": ' + "[" * 60 + "]" * 60 + "}]}", "nested more than 50"),
        ({"suit": "a"}, "suit is not a field"),
        ({"cases": [{"input": "?"}, 3, 4]}, "cases.1: Input should be a valid dictionary."),
        ({"suite": "no\0such"}, "no suite named"),
        ({"suite": "\ud800"}, "suite"),
        ({"\ud800": 1}, "unicode"),
        ({"suite": "a", "solver": "m", "outputs": []}, "not both"),
        ({"cases": [{"input": "?", "output": ""}], "judges": ["exakt"]}, "Did you mean 'exact'"),
        ({"cases": [{"input": "?", "output": ""}], "trials": 10**30}, "Trials must be"),
        ({"cases": [{"input": "?", "output": ""}], "budget": float("nan")}, "A budget must be"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_bad_input_is_refused_with_its_cause_and_stores_nothing(api, body, cause):
    assert cause in api.refusal("runs", body)
    assert api.get("suites")["items"] == api.get("runs")["items"] == []


def test_every_refusal_is_json(api, settings):
    run = make_run("p")
    assert "nothing at" in api.get("nowhere", 404)["error"]
    assert "nothing at" in api.get("", 404)["error"]
    assert api.get(f"runs/{10**30}", 404)["error"].startswith("There is no run")
    assert "takes GET" in api.refusal("me", "", 405)
    assert "limit" in api.get("runs", 400, limit=501)["error"]
    assert "'verdit' is not" in api.get(f"runs/{run.pk}/results", 400, verdit="fail")["error"]
    assert "'fail-under' is not" in api.get("gate", 400, run=1, **{"fail-under": 1})["error"]
    chunked = api.client.generic("POST", "/api/v1/runs", headers={"Transfer-Encoding": "chunked"})
    assert "Content-Length" in api.checked(chunked, 411)["error"]
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 1_000_000
    assert "1 MB" in api.refusal("runs", {"suite": "x" * 1_000_000}, 413)


def test_the_reference_lists_every_operation(api, client_of, viewer):
    browser = client_of(viewer)
    page = browser.get("/api/docs").text
    document = browser.get("/api/v1/openapi.json").json()
    assert document == api.get("openapi.json")
    assert all(f">{path.removeprefix('/api/v1')}<" in page for path in document["paths"])
    assert "items[].judges.NAME.trail[].step" in page
    assert "settings.sources[].solver" in page
    assert Client().get("/api/v1/openapi.json").status_code == 401


def test_neither_commands_nor_the_pages_load_ninja():
    script = (
        "import sys, django; django.setup(); from django.urls import reverse; reverse('tokens');"
        "from evalsite.commands import access, run; sys.exit('ninja' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
