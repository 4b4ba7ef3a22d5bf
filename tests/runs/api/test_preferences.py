"""Preferences through the API, and through the command with and without --server."""

import json

import pytest

from runs.results.models import Preference
from runs.review import votes
from tests.support.endpoint import Reply
from tests.support.launching import GRADER
from tests.support.preferences import likes_good, two_runs
from tests.support.runs import make_run

BASE, OTHER = ["bad", "good", "this"], ["good", "bad", "that"]


def test_the_api_asks_controls_lists_and_takes_votes(worker, provider, api):
    provider.script = likes_good
    base, other = two_runs(BASE, OTHER)
    body = {"base": "elder", "others": [other.pk], "grader": GRADER, "budget": 0}
    [made] = api.post("preferences", body, 201, key="once")["preferences"]
    assert api.post("preferences", body, 201, key="once")["preferences"] == [made]
    worker.drain()
    path = f"preferences/{made['id']}"
    assert "budget" in api.get(path)["trouble"]
    api.post(f"{path}/resume", {"lift_budget": True})
    worker.drain()
    assert "not running" in api.refusal(f"{path}/pause", {}, 409)
    assert "no case 'x'" in api.refusal(f"{path}/votes", {"votes": {"3": "win", "x": "tie"}})
    voted = api.post(f"{path}/votes", {"votes": {"3": "win"}})
    assert [voted[n] for n in ("wins", "losses", "inconsistent", "votes")] == [2, 1, 0, 1]
    assert api.post("agreement", {"judge": "better"})["runs"] == []
    measured = api.get("agreement", judge="better", run=other.pk)
    assert [measured[n] for n in ("labels", "agreement", "inconsistent")] == [1, 0, 1]
    pairs = api.everything(f"{path}/pairs", limit=2)
    assert [(p["grader"], p["choice"]) for p in pairs][1:] == [
        ("loss", "loss"),
        ("inconsistent", "win"),
    ]
    assert api.everything("preferences", base=base.pk) == [voted]
    assert [run["id"] for run in api.everything("runs")] == [other.pk, base.pk]
    api.get(f"runs/{made['id']}", 404)
    assert api.client.delete(f"/api/v1/{path}").status_code == 204
    assert not Preference.objects.exists()


@pytest.mark.one_setup
def test_the_command_prints_the_same_here_and_on_a_server(
    evalsite, provider, worker, editor, monkeypatch
):
    monkeypatch.setattr("evalsite.waiting.time.sleep", lambda _: worker.drain())
    provider.script = lambda request: "Hm." if "this" in request.prompt else likes_good(request)
    base, _ = two_runs(BASE, OTHER)
    make_run("ppp", name="third", suite=base.suite_version, outputs=["good", "good", "good"])
    line = f"prefer elder younger third --grader {GRADER} --json"
    answers = [evalsite(line), evalsite(line, server=None)]
    assert [status for status, *_ in answers] == [4, 4]
    remote, local = (json.loads(out)["preferences"] for _, out, _ in answers)
    assert remote[0].keys() == local[0].keys()
    for found in (remote, local):
        assert [[each[n] for n in ("wins", "losses", "ties", "errors")] for each in found] == [
            [1, 1, 0, 1],
            [1, 0, 1, 1],
        ]
    again = f"resume {local[0]['id']} --retry-errors"
    assert f"evalsite {again}" in answers[1][2]
    provider.script = likes_good
    status, out, _ = evalsite(again, server=None)
    assert (status, "1 won, 1 lost, 0 tied, 1 inconsistent" in out) == (0, True)
    votes.cast_by_case(Preference.objects.latest("pk"), editor, {"1": 1})
    for server in ({}, {"server": None}):
        status, out, _ = evalsite("agreement better --json", **server)
        assert (status, json.loads(out)["labels"], json.loads(out)["agreement"]) == (0, 1, 1)
    provider.script = Reply(status=401)
    status, out, _ = evalsite(f"prefer elder younger --grader {GRADER} --no-cache", server=None)
    assert (status, "It is paused" in out) == (4, True)
