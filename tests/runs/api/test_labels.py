"""Measuring a judge and making golds, by the commands here and on a server."""

import json
from pathlib import Path

import pytest

from tests.support.endpoint import Reply
from tests.support.launching import GRADER


@pytest.mark.one_setup
def test_the_commands_measure_and_make_golds_here_and_on_a_server(
    evalsite, provider, worker, monkeypatch
):
    monkeypatch.setattr("evalsite.waiting.time.sleep", lambda _: worker.drain())
    assert evalsite("run c.csv --outputs bad.txt --judge none")[0] == 0
    Path("labels.csv").write_text("id,verdict\n1,pass\n2,fail\n3,fail\n4,fail\n")
    evalsite("label bad labels.csv", server=None)
    line = f"agreement politeness --run bad --grader {GRADER} --json"
    status, out, _ = evalsite(f"{line} --no-score")
    assert (status, json.loads(out)["unscored"], provider.count) == (0, 4, 0)

    provider.script = Reply(status=401)
    for server in ({}, {"server": None}):
        status, _, err = evalsite(line, **server)
        assert (status, "Scoring stopped" in err) == (4, True)
    provider.script = "false"
    remote, local = (json.loads(evalsite(line, **server)[1]) for server in ({}, {"server": None}))
    assert remote == local
    assert [local[name] for name in ("labels", "agreement", "kappa")] == [4, 0.75, 0]

    assert json.loads(evalsite("golds bad --only-missing --json")[1])["version"] == 1
    made = json.loads(evalsite("golds bad --json")[1])
    assert (made["version"], made["cases"]["extended"]) == (2, 1)
    assert "Nothing changed" in evalsite("golds bad", server=None)[1]
