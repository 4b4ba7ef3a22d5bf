"""Finding, sorting, renaming, retagging, archiving and deleting runs, through each interface."""

import json
from datetime import UTC, datetime
from io import StringIO

import pytest
from django.core.management.base import CommandError
from django.db import connection
from django.test.utils import CaptureQueriesContext

from judges.core.errors import BadInput
from runs.execution import control
from runs.reports.compare.baselines import baseline_for
from runs.reports.compare.suite_runs import suite_runs
from runs.results.editing import change_runs
from runs.results.lookup import pin, run_named
from runs.results.models import Run, State
from runs.solvers import catalog
from runs.web import paging
from tests.support.commands import call_command
from tests.support.runs import make_run, make_suite


@pytest.fixture
def runs(editor):
    solver = catalog.resolve("openai/small")
    made = {
        "Alpha": make_run("pf", name="Alpha", tags={"team": "data", "2024": "q1"}, author=editor),
        "beta": make_run("pp", name="beta", tags={"team": "database"}, solver_version=solver),
        "gamma": make_run(
            "ff", name="gamma", tags={"model": "big", "a__b": "50% off"}, suite=make_suite(2, "faq")
        ),
    }
    Run.objects.filter(name="Alpha").update(created=datetime(2026, 3, 1, 23, 59, tzinfo=UTC))
    return made


def listed(client, **query):
    return [run.name for run, *_ in client.get("/", query).context["rows"]]


def printed(*arguments):
    call_command("runs", *arguments, stdout=(out := StringIO()), stderr=StringIO())
    return out.getvalue()


def test_every_interface_finds_the_same_runs(runs, client_of, viewer, api):
    page = client_of(viewer)
    for query, names in [
        ({"q": "team=data"}, "Alpha"),
        ({"q": "TEAM data"}, "beta Alpha"),
        ({"q": "a__b=50% off"}, "gamma"),
        ({"q": "5%f"}, ""),
        ({"q": "small"}, "beta"),
        ({"q": f"#{runs['gamma'].pk}"}, "gamma"),
        ({"tag": "team"}, "beta Alpha"),
        ({"tag": "2024=q1"}, "Alpha"),
        ({"tag": "team=data", "suite": "faq"}, ""),
        ({"suite": "faq"}, "gamma"),
        ({"model": "openai/small"}, "beta"),
        ({"model": "big"}, "gamma"),
        ({"person": "editor"}, "Alpha"),
        ({"since": "2026-03-01", "until": "2026-03-01"}, "Alpha"),
        ({"since": "2026-03-02"}, "gamma beta"),
        ({"sort": "name"}, "Alpha beta gamma"),
        ({"sort": "pass_rate"}, "gamma Alpha beta"),
        ({"sort": "suite"}, "gamma beta Alpha"),
    ]:
        options = [value if name == "q" else f"--{name}={value}" for name, value in query.items()]
        by_command = json.loads(printed(*options, "--json"))["runs"]
        assert by_command == [
            each | {"url": own["url"]}
            for each, own in zip(api.get("runs", **query)["items"], by_command, strict=True)
        ]
        assert listed(page, **query) == [each["name"] for each in by_command] == names.split(), (
            query
        )


def test_a_condition_that_cannot_be_read_is_refused(runs, client_of, viewer, api):
    page = client_of(viewer).get("/?since=yesterday")
    assert (page.status_code, "since: Input should be" in page.text) == (400, True)
    assert "sort" in api.get("runs", 400, sort="size")["error"]
    with pytest.raises(CommandError, match="until"):
        printed("--until=1/2/26")


def test_the_command_prints_a_table_with_no_control_character(runs):
    Run.objects.filter(name="beta").update(name="be\x1b[2J\nta")
    lines = printed("--sort=pass_rate", "--reverse", "--limit=2").splitlines()
    assert [line.split()[1] for line in lines] == ["NAME", "be", "Alpha"]
    assert "100.0%" in lines[1] and lines[1].isprintable()


def test_sorted_pages_hold_each_run_once_and_cost_the_same(
    runs, client_of, viewer, api, monkeypatch
):
    monkeypatch.setattr(paging, "SIZE", 2)
    client = client_of(viewer)
    first = client.get("/?sort=-pass_rate").context
    second = client.get(f"/{first['page'].next}").context
    assert [row[0].name for row in first["rows"] + second["rows"]] == ["beta", "Alpha", "gamma"]
    assert first["count"] == 3
    by_name = api.everything("runs", sort="-name", limit=2)
    assert [each["name"] for each in by_name] == ["gamma", "beta", "Alpha"]
    with CaptureQueriesContext(connection) as queries:
        client.get("/")
    assert len(queries) < 20


def test_the_form_changes_only_what_was_edited(runs, client_of, editor):
    client, numbers = client_of(editor), [runs["Alpha"].pk, runs["beta"].pk]
    change_runs(numbers, tags={"old": "1", "kept": "1"})
    shown = client.get("/runs/edit/", {"run": numbers, "list": "tag=old"}).context
    assert shown["form"].initial["name"] == ""
    change_runs(numbers, tags={"kept": "2"})
    form = shown["form"].initial | shown["hidden"] | {"tags": "kept=1\r\n\r\nnew = a, b"}
    assert client.post("/runs/edit/", form).url == "/?tag=old"
    beta = Run.objects.get(name="beta")
    assert beta.tags == {"team": "database", "kept": "2", "new": "a, b"}
    assert "should be written KEY=VALUE" in client.post("/runs/edit/", form | {"tags": "new"}).text


def test_a_change_is_made_to_all_or_none(runs, api):
    numbers = [run.pk for run in runs.values()]
    pin(runs["beta"].suite_version.head_id, runs["beta"])

    def patch(path, **body):
        return api.client.patch(f"/api/v1/{path}", body, "application/json")

    refused = patch("runs", runs=numbers, name="x", archived=True)
    assert "pinned baseline" in refused.json()["error"]
    assert "no run 9999" in patch("runs", runs=[*numbers, 9999], name="x").json()["error"]
    assert patch("runs", runs=numbers, name=" ").status_code == 400
    assert patch("runs", runs=numbers, tags={"imported": "x"}).status_code == 400
    assert not Run.objects.filter(name="x").exists()

    changed = patch(f"runs/{numbers[0]}", name="main", tags={"team": None}, archived=True).json()
    assert (changed["name"], changed["tags"], changed["archived"]) == ("main", {"2024": "q1"}, True)
    assert len(api.get("runs")["items"]) == 2
    assert len(api.get("runs", id=numbers)["items"]) == 3
    gone = api.post("runs/delete", {"runs": [*numbers[:2], 9999]})
    assert (gone, Run.objects.count()) == ({"deleted": 2}, 1)


def test_an_archived_run_is_out_of_sight_but_keeps_its_number(client_of, editor):
    old, bad, new = (
        make_run(said, name=n) for said, n in [("pp", "main"), ("ii", "main"), ("pf", "pr")]
    )
    client = client_of(editor)
    assert client.get("/review/").context["queue"].size() == 2
    assert client.post("/runs/archive/", {"run": bad.pk}).url == bad.get_absolute_url()
    assert (listed(client), listed(client, archived="yes")) == (["pr", "main"], ["main"])
    assert client.get("/review/").context["queue"].size() == 0
    assert suite_runs(old.suite_version.head).history == [new, old]
    assert (run_named("main"), run_named(str(bad.pk))) == (old, bad)
    change_runs([old.pk], archived=True)
    with pytest.raises(BadInput, match="archived"):
        baseline_for("main", [new])
    assert baseline_for(str(old.pk), [new]) == old

    Run.objects.filter(pk=old.pk).update(state=State.CANCELLED)
    control.resume(old)
    assert not old.archived


def test_deleting_all_that_match_spares_a_run_that_started_since(runs, client_of, editor):
    client = client_of(editor)
    asked = client.get("/runs/delete/", {"all": 1, "list": "tag=team", "run": runs["gamma"].pk})
    assert "Delete 2 runs" in asked.text
    make_run("pp", name="late", tags={"team": "data"})
    assert client.post("/runs/delete/", asked.context["hidden"]).url == "/?tag=team"
    assert listed(client) == ["late", "gamma"]
