"""The commands, as real processes with real workers."""

import csv
import json
import signal
import stat

import psutil
import pytest

from tests.support.endpoint import Endpoint
from tests.support.installation import eventually, survivors
from tests.support.launching import text_cases

SYSTEMS = ["dail-sql-gpt4", "dail-sql-gpt4-sc", "graphix"]
TABLE = "CREATE TABLE t (name TEXT, n INTEGER); INSERT INTO t VALUES ('a', 5), ('b', 1);"


@pytest.mark.one_setup
def test_spider_scores_equal_the_official_evaluator_on_every_case(installation, shared_data):
    spider = shared_data / "spider"
    outputs = [f"--outputs={spider}/predictions/{name}.txt" for name in SYSTEMS]
    runs = installation.json(
        "run", spider / "dev.json", "--database", spider / "database", "--judge", "spider",
        "--export", "all.jsonl", *outputs,
    )["runs"]  # fmt: skip
    assert [(run["name"], run["counts"]["pass"]) for run in runs] == [
        *zip(SYSTEMS, [809, 815, 787], strict=True)
    ]
    official = list(csv.DictReader((spider / "official-verdicts.csv").read_text().splitlines()))
    lines = (installation.folder / "all.jsonl").read_text().splitlines()
    ours = {(r["run_name"], r["id"]): r["verdict"] for r in map(json.loads, lines)}
    said = {"1": "pass", "0": "fail"}
    assert ours == {(name, row["case"]): said[row[name]] for row in official for name in SYSTEMS}


@pytest.mark.one_setup
def test_a_solver_and_a_judged_run_go_through_litellm_and_a_proof_makes_no_call(installation):
    answers = {"Big?": "SELECT NAME FROM t WHERE 3 < n", "All?": "SELECT name FROM t WHERE n > 0"}
    cases = [
        {"input": "Big?", "expected": "SELECT name FROM t WHERE n > 3", "context": "Big is 4 up."},
        {"input": "All?", "expected": "SELECT name FROM t"},
    ]

    def reply(request):
        if request.body["model"] == "grader":
            return '{"reason": "It drops rows.", "score": 0}'
        return next(sql for question, sql in answers.items() if question in request.prompt)

    with Endpoint(reply) as endpoint:
        (run,) = installation.json(
            "run", installation.write("cases.jsonl", cases),
            "--database", installation.write("t.sql", TABLE), "--solver", "openai/solver",
            "--judge", "sql-judged",
            env=endpoint.environment | {"EVALSITE_GRADER": "openai/grader"},
        )["runs"]  # fmt: skip
    assert sorted(r.body["model"] for r in endpoint.requests) == ["grader", "solver", "solver"]
    prompt = next(r.prompt for r in endpoint.requests if "Big?" in r.prompt)
    assert all(part in prompt for part in ("Big is 4 up.", "duckdb", "CREATE TABLE"))
    proven, judged = installation.results(run["id"])
    assert (proven["verdict"], proven["basis"]) == ("pass", "proven")
    assert (judged["basis"], judged["explanation"]) == ("judged", "It drops rows.")
    trail = judged["judges"]["sql-judged"]["trail"]
    assert [step["step"] for step in trail] == ["sql-prove", "sql-equivalence"]


@pytest.mark.new_home
@pytest.mark.one_setup
def test_exit_statuses_and_files_for_ci(installation):
    cases = [{"input": "?", "expected": "a", "output": output} for output in ("a", "", "b", "A.")]
    suite = installation.write("cases.jsonl", cases)
    refused = installation.run(
        "run", installation.write("bad.jsonl", '{"input": "a"}\n{'), status=2
    )
    assert "bad.jsonl, line 2" in refused.stderr
    assert "no folder" in installation.run("run", suite, "--export=no/a.csv", status=2).stderr

    (run,) = installation.json("run", suite, "--fail-under", "0.5", "--tag", "a=b")["runs"]
    assert (run["id"], run["counts"]) == (1, {"pass": 2, "fail": 1, "inconclusive": 1})
    assert installation.json("report", 1, "--fail-under", "70%", status=3) == run
    installation.run("report", 1, "--fail-under=0.8", "--junit=j.xml", "--markdown=s.md", status=1)
    assert "<failure" in (installation.folder / "j.xml").read_text()
    assert "50.0%" in (installation.folder / "s.md").read_text()
    assert "being checked" in installation.run("report", 1, "--baseline=cases", status=2).stderr
    assert (
        "not pass its gate" in installation.run("rescore", 1, "--baseline=cases", status=2).stderr
    )
    assert installation.json("rescore", 1, "--judge", "exact")["counts"]["inconclusive"] == 0
    assert stat.S_IMODE(installation.home.stat().st_mode) == 0o700


@pytest.mark.one_setup
def test_a_run_that_faults_left_undecided_ends_with_4_and_offers_no_useless_retry(installation):
    schema = {"kind": "json-schema", "name": "shape", "schema": {"$ref": "#/$defs/absent"}}
    suite = installation.write("cases.jsonl", [{"input": "?", "output": "{}"}])
    judge = installation.write("shape.yaml", json.dumps(schema))
    said = installation.run("run", suite, "--judge", judge, status=4).stdout
    assert "Nothing decided" in said and "The first fault: The schema refers" in said
    assert "retry" not in said and "0.0%" not in said


@pytest.mark.one_setup
def test_ctrl_c_pauses_the_run_ends_every_child_and_resume_pays_for_nothing_twice(installation):
    suite = installation.write("cases.jsonl", text_cases(120))
    with Endpoint(delay=0.05) as endpoint:
        env = endpoint.environment
        process = installation.start("run", suite, "--grader=openai/g", "--concurrency=4", env=env)
        eventually(lambda: endpoint.count > 20)
        children = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(signal.SIGINT)
        assert "evalsite resume 1" in process.communicate(timeout=30)[1]
        assert process.returncode == 130
        assert children
        assert not survivors(children)

        endpoint.delay = 0
        assert installation.json("resume", 1, env=env)["counts"]["pass"] == 120
        assert endpoint.count <= 120 + 4
