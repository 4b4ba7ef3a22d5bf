"""Workers as real processes: `evalsite worker`, and Celery's own command."""

import json
import re
import signal
from contextlib import ExitStack

import psutil
import pytest
import redis

from tests.faults import brokers
from tests.support.endpoint import Endpoint, Reply
from tests.support.installation import COMMAND, eventually, survivors

CASES = [
    {"input": "?", "expected": "SELECT SUM(n) FROM t", "output": f"SELECT {n}"} for n in (6, 7)
]


def test_an_uploaded_database_reaches_each_worker_and_no_child_outlives_one(installation):
    suite, table = installation.write("cases.jsonl", CASES), installation.write("t.csv", "n\n5\n1")
    commands = [("run", suite, "--database", table), ("rescore", 1, "--no-cache")]
    for command, signum in zip(commands, (signal.SIGKILL, signal.SIGINT), strict=True):
        home = installation.folder / signum.name if installation.team else installation.home
        worker = installation.background("worker", env={"EVALSITE_HOME": str(home)})
        said = installation.json(*command, "--judge", "spider")
        assert said.get("runs", [said])[0]["counts"] == {"pass": 1, "fail": 1, "inconclusive": 0}
        assert [path.name for path in home.glob("databases/*/*")] == [table]
        (installation.folder / table).unlink(missing_ok=True)

        sandboxes = psutil.Process(worker.pid).children(recursive=True)
        worker.send_signal(signum)
        assert worker.wait(20) == (0 if signum == signal.SIGINT else -signal.SIGKILL)
        assert sandboxes
        assert not survivors(sandboxes)
    events = [json.loads(line)["message"] for line in worker.log.read_text().splitlines()]
    assert {"Worker 1 is gone, so its work is free", "Worker 2 has stopped"} <= set(events)


def judged(installation, count):
    """The arguments of a run whose every case costs one call."""
    cases = [{"input": f"Question {n}?", "output": "a"} for n in range(count)]
    installation.write("right.yaml", "name: right\ncriteria: The output is right.")
    return installation.write("cases.jsonl", cases), "--judge=right.yaml", "--grader=openai/grader"


def celery(installation, *args, **options):
    """Celery's own command, given Evalsite's variables and no other option."""
    command = [COMMAND.with_name("celery"), "-A", "evalsite.celery", *args]
    return installation.spawn(command, **options)


def test_three_stock_workers_each_score_part_of_a_run_and_one_is_killed(installation):
    if not installation.team:
        pytest.skip("runs on the team set-up")
    broker = brokers.Redis(installation)
    broker.start()
    installation.run("link")

    def grade(request):
        case = int(re.search(r"Question (\d+)", request.prompt)[1])
        return Reply(f'{{"reason": "By {request.key[-1]}.", "score": {int(case % 4 > 0)}}}')

    scorers = "SELECT DISTINCT explanation FROM results_judgement"
    with Endpoint(grade, delay=1) as provider, ExitStack() as stack:
        stack.callback(broker.stop)
        keys = [provider.environment | {"OPENAI_API_KEY": f"sk-worker-{n}"} for n in range(3)]
        workers = [celery(installation, "worker", env=env) for env in keys]
        eventually(lambda: len(installation.query("SELECT id FROM execution_worker")) == 3)
        command = installation.start("run", *judged(installation, 480), "--concurrency=6", "--json")
        eventually(lambda: len(installation.query(scorers)) == 3, 120)

        # Of the 15 batches, each worker holds one or two and the rest are queued.
        eventually(lambda: 3 < broker.waiting() <= 12)
        active = celery(installation, "inspect", "active", "--timeout=3").communicate()[0]
        assert "evalsite.score_batch" in active
        workers[0].kill()
        assert provider.peak <= 6
        provider.delay = 0
        (summary,) = json.loads(command.communicate(timeout=120)[0])["runs"]

        assert summary["counts"] == {"pass": 360, "fail": 120, "inconclusive": 0}
        assert installation.query("SELECT COUNT(*) FROM results_judgement") == [(480,)]
        eventually(lambda: not broker.waiting())
        workers[1].terminate()
        assert workers[1].wait(20) == 0
        assert installation.query("SELECT pid FROM execution_worker") == [(workers[2].pid,)]


def test_a_stock_worker_outlives_a_message_that_it_cannot_read(installation):
    suite = installation.write("cases.jsonl", [{"input": "?", "expected": "a", "output": "a"}])
    installation.run("link")
    queue = f"evalsite-{installation.database_name}"
    if installation.team:
        redis.Redis.from_url(installation.env["EVALSITE_BROKER_URL"]).lpush(queue, "[]", "[]")
    else:
        (installation.home / "messages").mkdir()
        for name in "ab":
            (installation.home / f"messages/{name}.{queue}.msg").write_text("[]")
    installation.python("from tests.support.launching import start; start(99, judges=['exact'])")
    worker = celery(installation, "worker")
    eventually(lambda: installation.query("SELECT state FROM results_run") == [("done",)])
    assert installation.json("run", suite)["runs"][0]["counts"]["pass"] == 1
    assert installation.query("SELECT pid FROM execution_worker") == [(worker.pid,)]


@pytest.mark.one_setup
def test_a_stock_worker_with_a_pool_of_processes_scores_a_run(installation):
    suite, table = installation.write("cases.jsonl", CASES), installation.write("t.csv", "n\n5\n1")
    installation.run("link")
    worker = celery(installation, "worker", "--pool=processes", "--concurrency=2")
    eventually(lambda: installation.query("SELECT id FROM execution_worker"))
    said = installation.json("run", suite, "--database", table, "--judge=spider")
    assert said["runs"][0]["counts"] == {"pass": 1, "fail": 1, "inconclusive": 0}
    children = psutil.Process(worker.pid).children(recursive=True)
    scorers = {pid for (pid,) in installation.query("SELECT pid FROM execution_worker")}
    assert scorers & {child.pid for child in children}
    worker.terminate()
    assert worker.wait(20) == 0
    assert not survivors(children)


@pytest.mark.one_setup
def test_a_commands_calls_go_where_its_own_variables_say(installation):
    run = ("run", *judged(installation, 4), "--no-cache")
    with Endpoint() as servers, Endpoint() as own:
        installation.background("worker", env=servers.environment)
        installation.run(*run, env=own.environment)
        assert (servers.count, own.count) == (0, 4)
        installation.run(*run)
        assert (servers.count, own.count) == (4, 4)

        own.delay = 60
        command = installation.start(*run, env=own.environment)
        eventually(lambda: own.count > 4)
        command.kill()
        eventually(lambda: installation.query("SELECT 1 FROM execution_worker") == [(1,)])
        assert "OPENAI_BASE_URL" in installation.run("resume", 3, status=2).stderr
        own.delay = 0
        assert installation.json("resume", 3, env=own.environment)["counts"]["pass"] == 4
        assert servers.count == 4
