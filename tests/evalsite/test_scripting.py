"""The Python API, in a script of its own with no Django set-up."""

import json
import signal
import sys

import pytest

from tests.support.docs import surprises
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
columns = {"input": 0, "expected": 1, "output": 2, "context": None}
rows = evalsite.evaluate([["?", "a", "a"]], judges="exact", columns=columns)
said["numbered"] = rows.results[0]["verdict"]
said["zone"] = os.environ["TZ"]

old, new = (evalsite.evaluate(cases, outputs=[text] * 3, judges="none") for text in ("2", "0"))
said["pairs"] = evalsite.prefer(old, new, "none").summary["pairs"]
old.label([{"id": 1, "verdict": "pass"}, {"id": 3, "verdict": "pass"}])
said["agreement"] = evalsite.agreement("exact", old)["agreement"]
said["golds"] = old.make_golds()["cases"]["extended"]
print(json.dumps(said))
"""


@pytest.mark.one_setup
def test_a_script_evaluates_asserts_and_resumes(installation):
    installation.write("t.sql", "CREATE TABLE t (n INTEGER); INSERT INTO t VALUES (1), (77);")
    with Endpoint("Yes") as endpoint:
        done = installation.script("-c", SCRIPT, env=endpoint.environment | {"TZ": "Asia/Tokyo"})
    assert surprises(done.stderr) == []
    said = json.loads(done.stdout)
    assert said["frame"] == ["pass", "fail", "inconclusive"]
    assert "ZeroDivisionError" in said["error"]
    assert said["resumed"] == 1
    assert all(part in said["failure"] for part in ("sql-prove:", "sql-execute: fail", "77"))
    assert "3" in said["refused"]
    assert said["numbered"] == "pass"
    assert said["zone"] == "Asia/Tokyo"
    assert (said["pairs"], said["agreement"], said["golds"]) == (3, 0.5, 1)
    assert installation.json("report", "sums")["counts"] == said["counts"]
    assert not list(installation.home.glob("messages/*"))
    refused = installation.run("run", "cases", "--solver", "echo()", status=2)
    assert "only its script can call" in refused.stderr


AWKWARD = """
import asyncio, json, multiprocessing, sys, threading, celery.signals, evalsite
from concurrent.futures import ThreadPoolExecutor

CASES = [{"input": "a", "expected": "a"}, {"input": "b", "expected": "b"}]
tasks, said = [], {}
celery.signals.task_success.connect(lambda result, **_: tasks.append(result), weak=False)

def verdicts(solver, judge="exact"):
    return [result["verdict"] for result in evalsite.evaluate(CASES, solver, judge).results]

def echo(question):
    return question

def nested(question):
    return evalsite.evaluate([{"input": question}], echo, "exact").results[0]["output"]

async def nested_async(question):
    return nested(question)

def exits(question):
    return "a" if question == "a" else sys.exit(3)

async def exits_async(question):
    return exits(question)

async def cancelled(question):
    if question == "b":
        asyncio.current_task().cancel()
    return await asyncio.sleep(0.01, question)

class Exits(evalsite.Check):
    kind: str = "exits"

    async def assess(self, attempt, services):
        return self.met(exits(attempt.output))

first = evalsite.evaluate(CASES, echo, "exact")
said["reads"] = verdicts(lambda question, id: first.results[int(id) - 1]["output"])
for solver in (nested, nested_async, exits, exits_async, cancelled):
    said[solver.__name__] = verdicts(solver)
said["exhausted"] = verdicts(lambda question: "a" if question == "a" else next(iter(())))
said["judge_exits"] = verdicts(echo, Exits(name="exits"))

together = threading.Barrier(6, timeout=60)
with ThreadPoolExecutor(3) as threads:
    said["threads"] = [*threads.map(verdicts, [lambda q: (together.wait(), q)[1]] * 3)]
with multiprocessing.get_context("fork").Pool(2) as pool:
    said["forked"] = pool.map(verdicts, [echo, echo])
said["after"] = verdicts(echo)
said["first_task"] = next(filter(None, tasks))
print(json.dumps(said))
"""


@pytest.mark.one_setup
def test_no_solver_thread_or_fork_hangs_a_script(installation):
    done = installation.script("-c", AWKWARD)
    both, one = ["pass", "pass"], ["pass", "inconclusive"]
    assert json.loads(done.stdout) == {
        **dict.fromkeys(["reads", "nested", "nested_async", "after"], both),
        **dict.fromkeys(["exits", "exits_async", "cancelled", "exhausted", "judge_exits"], one),
        "threads": [both] * 3,
        "forked": [both] * 2,
        "first_task": {"run": 1, "results": 2},
    }, done.stderr
    assert installation.query("SELECT id FROM execution_worker") == []


@pytest.mark.one_setup
def test_ctrl_c_pauses_a_scripts_run_and_ends_the_script(installation):
    script = (
        "import asyncio, evalsite\n"
        "async def slow(question): print(flush=True); await asyncio.sleep(600)\n"
        "evalsite.evaluate([{'input': '?'}], slow, 'exact')"
    )
    process = installation.spawn([sys.executable, "-c", script])
    process.stdout.readline()
    process.send_signal(signal.SIGINT)
    assert "KeyboardInterrupt" in process.communicate(timeout=60)[1]
    assert installation.query("SELECT state FROM results_run") == [("paused",)]
