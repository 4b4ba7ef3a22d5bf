"""Commands with --server, over a real socket, beside the same commands run on the server."""

import json
import socket
import sqlite3
from contextlib import closing

import pytest

from evalsite.remote import client
from runs.execution import control
from runs.execution.models import Worker
from runs.results.lookup import pin
from runs.results.models import Run
from runs.suites.models import Database, Suite
from tests.support.cars import GOLD, OUTPUTS
from tests.support.recorded import VERDICTS, write_benchmark
from tests.support.runs import make_run, make_suite


def test_a_run_is_uploaded_awaited_and_gated(evalsite, tmp_path):
    options = "--judge exact --tag sha=1 --fail-under 90% --junit j.xml --export all.jsonl"
    status, out, err = evalsite(f"run c.csv --outputs good.txt --outputs bad.txt {options} --json")
    runs = json.loads(out)["runs"]
    assert (status, [(run["name"], run["pass_rate"]) for run in runs]) == (
        1,
        [("good", 1), ("bad", 0)],
    )
    assert "Gate failed" in err
    assert json.loads(evalsite("report good --json", server=None)[1]) == runs[0]
    assert (tmp_path / "j.xml").read_text().count("<failure") == 13
    assert len((tmp_path / "all.jsonl").read_text().splitlines()) == 24

    # An edited file is the same suite, and a baseline is never the run that is being gated.
    pin(Suite.objects.get().pk, Run.objects.get(name="good"))
    cases = tmp_path / "c.csv"
    cases.write_text(cases.read_text().replace("q11", "changed"))
    for baseline in ("pinned", "good"):
        line = f"run c.csv --outputs bad.txt --judge exact --name good --baseline {baseline}"
        status, out, _ = evalsite(line)
        assert (status, "significantly worse" in out) == (1, True)


def test_a_baseline_is_settled_before_scoring_and_a_failed_job_stays_failed(evalsite):
    def run(options):
        return evalsite(f"run c.csv --judge exact --name main --outputs {options}")

    assert run("good.txt --limit 5")[0] == 0
    status, _, err = run("bad.txt --baseline main")
    assert (status, "has only 5 of these 12 cases" in err, Run.objects.count()) == (2, True, 1)
    assert run("good.txt")[0] == run("good.txt --limit 5")[0] == 0
    assert evalsite(f"report {Run.objects.get(total=12).pk} --baseline main")[0] == 2
    for _ in range(2):
        status, out, _ = run("bad.txt --baseline main")
        assert (status, "12 of 12 cases paired" in out) == (1, True)
    assert evalsite("report main --baseline main")[0] == 1
    assert "is better by 100.0 points" in evalsite("compare main main")[1]


def test_reports_and_comparisons_are_the_same_as_on_the_server(evalsite, tmp_path):
    suite = make_suite([{"metadata": {"topic": "ab"[n % 2]}} for n in range(12)])
    for name, verdicts in {"a": "p" * 12, "b": "f" * 8 + "ppii", "c": "pf" * 6}.items():
        make_run(verdicts, name=name, suite=suite)
    files = "--junit r.xml --markdown r.md --export r.csv"

    def outcome(line, **where):
        said = evalsite(line, **where)
        written = {path.name: path.read_bytes() for path in tmp_path.glob("r.*")}
        for name in written:
            (tmp_path / name).unlink()
        return *said, written

    for line, status in {
        f"report b --baseline a {files}": 1,
        "report b --fail-under 0.3 --json": 3,
        "report a --fail-under 1": 0,
        "report nothing": 2,
        "compare a b c --by topic": 0,
        "compare a b --cluster topic --json": 0,
        "compare a b --markdown": 0,
    }.items():
        remote = outcome(line)
        assert remote == outcome(line, server=None)
        assert remote[0] == status


def test_only_the_databases_of_a_folder_are_sent(evalsite, tmp_path):
    evalsite.meanwhile = lambda: control.pause(Run.objects.get(), "The key is wrong.")
    for name in ("x", "y"):
        (tmp_path / "all" / name).mkdir(parents=True)
        with closing(sqlite3.connect(tmp_path / "all" / name / f"{name}.sqlite")) as database:
            database.execute("CREATE TABLE t (n)")
    (tmp_path / "all" / "notes.txt").write_text("Private.")
    (tmp_path / "q.csv").write_text("input,gold,output,db_id\n?,SELECT 1,SELECT 1,x\n")
    status, out, _ = evalsite("run q.csv --database all")
    assert sorted(Database.objects.get().files) == ["x/x.sqlite", "y/y.sqlite"]
    assert (status, "Paused: The key is wrong." in out) == (4, True)


def test_what_cannot_work_is_refused_and_nothing_is_stored(
    evalsite, tmp_path, monkeypatch, closed_port
):
    (tmp_path / "short.txt").write_text("a\n")
    (tmp_path / "j.yaml").write_text("criteria: Kind.\nmodel: scripted:r.yaml\n")
    for options, cause in {
        "--outputs short.txt": "short.txt: it has 1 lines",
        "--outputs absent.txt": "absent.txt does not exist",
        "--outputs good.txt --baseline nothing": "No run has the number or name",
        "--grader scripted:r.yaml": "a script on this machine",
        "--judge j.yaml": "a script on this machine",
        f"--database postgresql://127.0.0.1:{closed_port}/shop": "Only an admin",
        "--database data/absent.sqlite": "does not exist",
        "--fail-under 80": "not a rate",
        "--budget nan": "A budget must be",
    }.items():
        status, _, err = evalsite(f"run c.csv {options}")
        assert (status, cause in err) == (2, True), err
    assert not Suite.objects.exists()
    servers = {
        "": "is empty",
        f"127.0.0.1:{closed_port}": "takes a URL",
        "http://127.0.0.1:99999": "A port is",
    }
    for server, cause in servers.items():
        assert cause in evalsite("report 1", server)[2]
    for token, cause in {"evs_wrong": "unknown or was revoked", "": "needs an API token"}.items():
        monkeypatch.setenv("EVALSITE_TOKEN", token)
        assert cause in evalsite("report 1")[2]


def test_a_lost_answer_is_asked_for_again_and_starts_no_second_run(evalsite, monkeypatch):
    check, lost = client.Server._check, []

    def lose_one(server, response):
        if response.request.method == "POST" and not lost:
            lost.append(response.status_code)
            raise client.httpx.ReadError("The connection was reset")
        check(server, response)

    monkeypatch.setattr(client.Server, "_check", lose_one)
    assert evalsite("run c.csv --outputs good.txt --fail-under 1")[0] == 0
    assert (lost, Run.objects.count()) == ([201], 1)


def test_a_server_that_is_down_or_does_not_score_ends_unfinished(evalsite, monkeypatch):
    monkeypatch.setattr(client, "FIRST_PATIENCE_SECONDS", 0)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        status, _, err = evalsite("report 1", f"http://127.0.0.1:{deaf.getsockname()[1]}")
    assert (status, "cannot be reached" in err) == (4, True)

    monkeypatch.setattr("evalsite.waiting.STALL_LIMIT_SECONDS", 0)
    evalsite.meanwhile = lambda: Worker.objects.all().delete()
    status, _, err = evalsite("run c.csv --outputs good.txt")
    assert (status, "No worker is alive" in err) == (4, True)


@pytest.mark.one_setup
def test_a_policy_is_sent_with_a_run_and_changed_through_the_api(evalsite, cars, api, tmp_path):
    (tmp_path / "q.csv").write_text(f"input,expected,output\nq,{GOLD},{OUTPUTS['duplicates']}\n")
    line = "run q.csv --database cars.sqlite --json --accept"
    status, _, err = evalsite(f"{line} dupes")
    assert (status, "They are duplicates, extra-columns" in err) == (2, True)
    [run] = json.loads(evalsite(f"{line} duplicates")[1])["runs"]
    assert (run["pass_rate"], run["policy"]) == (1, {"duplicates": "accept"})

    address = f"suites/{Suite.objects.get().pk}/policy"
    first = api.post(address, {"reject": ["duplicates"]})["differences"][0]
    assert (first["choice"], first["by"], first["results"]) == ("reject", "editor", 1)
    assert api.get(f"runs/{run['id']}")["counts"]["fail"] == 1
    assert "not both" in api.refusal(address, {"accept": ["tie"], "ask": ["tie"]})


@pytest.mark.one_setup
def test_folders_of_recorded_results_are_sent(evalsite, tmp_path):
    write_benchmark(tmp_path)
    line = "run cases.jsonl --expected-rows gold --outputs mine --export all.jsonl"
    _, _, err = evalsite(line)
    records = map(json.loads, (tmp_path / "all.jsonl").read_text().splitlines())
    assert {record["id"]: record["verdict"] for record in records} == VERDICTS
    assert "stray.csv" in err


def test_prompts_and_parameters_go_to_the_server(evalsite, provider, tmp_path):
    (tmp_path / "plain.txt").write_text("Answer: {question}\n")
    (tmp_path / "terse.yaml").write_text(
        "system: Be terse.\ntemplate: 'Q: {question}'\nparameters: {max_tokens: 9, top_p: 0.50}"
    )
    line = "run c.csv --limit 1 --judge exact --solver openai/m"
    status, out, _ = evalsite(
        f"{line} --prompt plain.txt --prompt terse.yaml --param seed=3 --json"
    )
    names = [run["name"] for run in json.loads(out)["runs"]]
    assert (status, names) == (0, ["openai/m (plain)", "openai/m (terse)"])
    sent = {each.prompt: each.body for each in provider.requests}
    assert sent.keys() == {"Answer: q0", "Be terse.\nQ: q0"}
    assert sent["Be terse.\nQ: q0"].items() >= {"max_tokens": 9, "top_p": 0.5, "seed": 3}.items()

    status, _, err = evalsite(f"{line} --param api_key={provider.requests[0].key}")
    assert (status, "os.environ/NAME" in err, provider.requests[0].key in err) == (2, True, False)

    (tmp_path / "own.yaml").write_text(
        f"template: '{{question}}'\nparameters: {{base_url: '{provider.url}'}}"
    )
    for given in ("--prompt own.yaml", f"--param api_base={provider.url}"):
        status, _, err = evalsite(f"{line} {given}")
        assert (status, "Only an admin may set or change api_base" in err) == (2, True)
    assert Run.objects.count() == 2
