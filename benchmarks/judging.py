"""Cases that each need one call to a grader, beside Inspect and beside the endpoint's limit."""

import json
import statistics
import time
from collections.abc import Iterator

from benchmarks import peers
from benchmarks.api import post, served_api, settle
from benchmarks.harness import Figure, Timing, command, endpoint, installed, middle, text_cases

DELAY = 0.2
IN_FLIGHT = 64
FEW, MANY = 2_000, 20_000
WARM_UP = 500
ROUNDS = 3
GRADER = "openai/gpt-4o-mini"


def measure() -> Iterator[Figure]:
    with endpoint(DELAY) as env:
        rounds = [(_ours(FEW, env), _inspect(FEW, env)) for _ in range(ROUNDS)]
        ours, theirs = map(middle, zip(*rounds, strict=True))
        note = f"{ours.seconds:.1f} s; Inspect {theirs.seconds:.1f} s"
        ratio = theirs.seconds / ours.seconds
        yield Figure(f"{FEW:,} judged cases", ratio, "x", 3, at_least=True, note=note)

        seconds = statistics.median(_on_a_running_worker(FEW, env) for _ in range(ROUNDS))
        yield _share_of_limit(FEW, "a worker running", seconds, 90)
        yield _share_of_limit(MANY, "a cold command", _ours(MANY, env).seconds, 85)


def _share_of_limit(count: int, how: str, seconds: float, target: int) -> Figure:
    share = 100 * count * DELAY / IN_FLIGHT / seconds
    work = f"{count:,} judged cases, {how}, share of the endpoint's limit"
    return Figure(work, share, "%", target, at_least=True, note=f"{seconds:.1f} s")


def _on_a_running_worker(count: int, env: dict[str, str]) -> float:
    """From the request that starts a run until it has ended, after a run that loads litellm."""
    cases = list(text_cases(count + WARM_UP))
    with installed() as installation, served_api(installation, env) as api:
        for name, some in (("warm-up", cases[count:]), ("timed", cases[:count])):
            post(api, "suites", name=name, cases=some)
            options = {"judges": ["correctness"], "grader": GRADER, "concurrency": IN_FLIGHT}
            outputs = [{"id": case["id"], "output": case["output"]} for case in some]
            start = time.perf_counter()
            run = post(api, "runs", suite=name, outputs=outputs, **options)["id"]
            settle(api, run)
            seconds = time.perf_counter() - start
        assert api.get(f"runs/{run}").json()["counts"]["pass"] == count
    return seconds


def _ours(count: int, env: dict[str, str]) -> Timing:
    with installed() as installation:
        cases = installation.write("cases.jsonl", text_cases(count))
        options = ["--judge=correctness", f"--grader={GRADER}", "--json"]
        timing = command(installation, "run", cases, *options, "--concurrency", IN_FLIGHT, **env)
    assert json.loads(timing.output)["runs"][0]["counts"]["pass"] == count
    return timing


def _inspect(count: int, env: dict[str, str]) -> Timing:
    with installed() as scratch:
        cases = scratch.write("cases.jsonl", text_cases(count))
        timing = peers.run("inspect", scratch.folder, cases, IN_FLIGHT, env=env)
    assert int(timing.output) == count
    return timing
