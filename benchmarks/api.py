"""The HTTP API as a program calls it, over loopback, on `evalsite serve` with its one worker."""

import statistics
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any

import httpx

from benchmarks.harness import Figure, installed, text_cases
from tests.support.installation import Installation

BULK = 20_000
APPENDS = 300
SENDERS = 4


def measure(team: bool = False) -> Iterator[Figure]:
    cases = list(text_cases(BULK))
    with installed(team) as installation, served_api(installation) as api:
        yield from _bulk(api, cases)
        yield from _live(api, cases)


@contextmanager
def served_api(
    installation: Installation, env: dict[str, str] | None = None
) -> Iterator[httpx.Client]:
    """An admin's client for the API of a server that runs until the block ends."""
    with installation.serve(env=env) as server:
        headers = {"Authorization": f"Bearer {installation.json('token')['token']}"}
        with httpx.Client(base_url=f"{server.url}/api/v1/", headers=headers, timeout=300) as api:
            yield api


def _bulk(api: httpx.Client, cases: list[dict[str, object]]) -> Iterator[Figure]:
    outputs = [{"id": case["id"], "output": case["output"]} for case in cases]
    api.get("me")
    start = time.perf_counter()
    post(api, "suites", name="bulk", cases=cases)
    yield Figure(f"API: store {BULK:,} cases", time.perf_counter() - start, "s")
    start = time.perf_counter()
    run = post(api, "runs", suite="bulk", outputs=outputs, judges=["exact"])["id"]
    yield Figure(f"API: start a run of {BULK:,} outputs", time.perf_counter() - start, "s")
    settle(api, run)
    yield Figure("API: the same, until all are scored", time.perf_counter() - start, "s")
    for what, path in {
        "a run's summary": f"runs/{run}",
        "the last page of results, with trails": f"runs/{run}/results?after={BULK - 60}",
        "a page of 500 results": f"runs/{run}/results?limit=500",
    }.items():
        milliseconds = _median(partial(_get, api, path), 21)
        target = None if "limit" in path else 100
        yield Figure(f"API: {what}", milliseconds, "ms", target, note="median of 21")


def _live(api: httpx.Client, cases: list[dict[str, object]]) -> Iterator[Figure]:
    run = post(api, "runs", suite="traffic", open=True, judges=["exact"], cache=False)["id"]
    waiting = iter(cases)

    def append(count: int) -> None:
        post(api, f"runs/{run}/outputs", outputs=[next(waiting) for _ in range(count)])

    def judged() -> None:
        append(1)
        settle(api, run, 0.01)

    start = time.perf_counter()
    append(BULK // 2)
    yield Figure(f"API: append {BULK // 2:,} outputs at once", time.perf_counter() - start, "s")
    settle(api, run)
    yield Figure("API: one live output, until its verdict", _median(judged, 21), "ms")
    yield Figure("API: append one output", _median(partial(append, 1), APPENDS), "ms", 100)
    settle(api, run)
    start = time.perf_counter()
    with ThreadPoolExecutor(SENDERS) as senders:
        list(senders.map(append, [1] * APPENDS))
    settle(api, run, 0.01)
    rate = APPENDS / (time.perf_counter() - start)
    yield Figure(f"API: single outputs appended and judged, {SENDERS} senders", rate, "/s")


def _get(api: httpx.Client, path: str) -> Any:
    return api.get(path).raise_for_status().json()


def post(api: httpx.Client, path: str, **body: Any) -> Any:
    return api.post(path, json=body).raise_for_status().json()


def settle(api: httpx.Client, run: int, pause: float = 0.1) -> None:
    while _get(api, f"runs?id={run}")["items"][0]["pending"]:
        time.sleep(pause)


def _median(work: Callable[[], object], times: int) -> float:
    seconds = []
    for _ in range(times):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds) * 1000
