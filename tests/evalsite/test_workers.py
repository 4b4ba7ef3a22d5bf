"""`evalsite worker` as real processes. On a team, each has a home of its own."""

import json
import signal

import psutil

from tests.support.installation import survivors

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


def test_a_busy_command_takes_on_a_second_worker_and_scores_each_case_once(installation):
    installation.command = installation.patched("crew", BUSY_SHARE=-1, BUSY_SECONDS=0)
    cases = ({"input": f"Is it {n}?", "expected": "a", "output": "ab"[n % 2]} for n in range(4000))
    done = installation.run(
        "run", installation.write("cases.jsonl", cases), "--judge", "exact", "--json",
        env={"EVALSITE_LOG_LEVEL": "info"},
    )  # fmt: skip
    assert json.loads(done.stdout)["runs"][0]["counts"] == {
        "pass": 2000,
        "fail": 2000,
        "inconclusive": 0,
    }
    assert "Worker 2 has stopped" in done.stderr
