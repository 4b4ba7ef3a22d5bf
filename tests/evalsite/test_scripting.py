"""The Python API, in a script of its own with no Django set-up."""

import json
import subprocess
import sys

from tests.support.endpoint import Endpoint

SCRIPT = """
import asyncio, json, os, pandas, evalsite

cases = pandas.DataFrame({"question": ["1+1", "2+2", "1/0"], "answer": ["2", "5", "0"]})
said = {}

async def notebook():
    return evalsite.evaluate(cases, solver=lambda text, id: eval(text), judges="exact", name="sums")

run = asyncio.run(notebook())
said["counts"] = run.summary["counts"]
said["frame"] = list(run.to_dataframe()["judges.exact.verdict"])
said["error"] = run.results[2]["explanation"]

async def echo(question):
    return question

polite = evalsite.Template(name="polite", prompt="Polite? {output}", output_type="boolean")
try:
    evalsite.evaluate(cases, echo, [polite], grader="openai/g", budget=0)
except evalsite.Unfinished as stopped:
    stopped.run.resume(budget=float("inf"))
    said["resumed"] = stopped.run.judges["polite"]["mean"]

case = {"input": "?", "expected": "SELECT n FROM t", "output": "SELECT n FROM t WHERE n < 9"}
evalsite.assert_eval(case | {"output": "select N from T"}, database="t.sql")
try:
    evalsite.assert_eval(case, database="t.sql")
except AssertionError as failure:
    said["failure"] = str(failure)
try:
    evalsite.evaluate(cases, outputs=["only one"])
except evalsite.BadInput as error:
    said["refused"] = str(error)
said["zone"] = os.environ["TZ"]
print(json.dumps(said))
"""


def test_a_script_evaluates_asserts_and_resumes(installation):
    installation.write("t.sql", "CREATE TABLE t (n INTEGER); INSERT INTO t VALUES (1), (77);")
    with Endpoint("Yes") as endpoint:
        done = subprocess.run(
            [sys.executable, "-c", SCRIPT],
            cwd=installation.folder,
            env=installation.env | endpoint.environment | {"TZ": "Asia/Tokyo"},
            capture_output=True,
            text=True,
            timeout=180,
        )
    assert (done.returncode, done.stderr) == (0, "")
    said = json.loads(done.stdout)
    assert said["frame"] == ["pass", "fail", "inconclusive"]
    assert "ZeroDivisionError" in said["error"]
    assert said["resumed"] == 1
    assert all(part in said["failure"] for part in ("sql-prove:", "sql-execute: fail", "77"))
    assert "3" in said["refused"]
    assert said["zone"] == "Asia/Tokyo"
    assert installation.json("report", "sums")["counts"] == said["counts"]
    assert not list(installation.home.glob("messages/*"))
    refused = installation.run("run", "cases", "--solver", "echo()", status=2)
    assert "only its script can call" in refused.stderr
