"""How soon commands answer, and what an idle server holds."""

import time
from collections.abc import Iterator
from statistics import median

import httpx
import psutil

from benchmarks.harness import Figure, command, endpoint, installed, middle, text_cases
from judges.core.llm import processes
from tests.support.installation import Installation

ROUNDS = 5
SETTLE_SECONDS = 5
TABLE = "CREATE TABLE t (a INT); INSERT INTO t VALUES (1), (2);"
PAIR = {"input": "All of a", "expected": "SELECT a FROM t", "output": "SELECT a FROM t WHERE a > 0"}


def measure() -> Iterator[Figure]:
    firsts = []
    for _ in range(ROUNDS):
        with installed() as installation:
            firsts.append(_first_page(installation))
    yield Figure("`serve` to first page, empty home", median(firsts), "s", 2)

    with installed() as installation:
        cases = installation.write("cases.jsonl", text_cases(10_000))
        command(installation, "run", cases, "--judge", "exact")
        seconds = median(_first_page(installation) for _ in range(ROUNDS))
        yield Figure("`serve` to first page, with a run", seconds, "s", 2)
        report = middle([command(installation, "report", 1) for _ in range(ROUNDS)])
        yield Figure("`report` of 10,000 cases", report.seconds, "s", 0.6)
        yield from _idle_memory(installation)


def _first_page(installation: Installation) -> float:
    """Until the Runs page has arrived, by way of the sign-in link."""
    with httpx.Client(follow_redirects=True, trust_env=False) as client:
        started = time.perf_counter()
        with installation.serve() as server:
            client.get(server.sign_in).raise_for_status()
            return time.perf_counter() - started


def _idle_memory(installation: Installation) -> Iterator[Figure]:
    with endpoint(0) as env, installation.serve(env=env) as server:
        with httpx.Client(follow_redirects=True, trust_env=False) as client:
            client.get(server.sign_in).raise_for_status()
            client.get(f"{server.url}/runs/1/").raise_for_status()
        yield _memory("Idle memory, server and worker", server.pid)
        suite = [installation.write("sql.jsonl", [PAIR]), "--grader", "openai/gpt-4o-mini"]
        command(
            installation, "run", *suite, "--database", installation.write("t.sql", TABLE), **env
        )
        warm = _memory("The same, just after running SQL and a grader", server.pid)
        yield warm._replace(target=None)
        time.sleep(processes.IDLE_SECONDS)
        yield _memory("The same, a minute later", server.pid)


def _memory(work: str, pid: int) -> Figure:
    """Proportional set size, which counts the pages that processes share once."""
    time.sleep(SETTLE_SECONDS)
    parent = psutil.Process(pid)
    sizes = [each.memory_full_info() for each in (parent, *parent.children(recursive=True))]
    resident = sum(size.rss for size in sizes) / 1e6
    note = f"{len(sizes)} processes, whose resident sizes sum to {resident:.0f} MB"
    return Figure(work, sum(size.pss for size in sizes) / 1e6, "MB", 350, note=note)
