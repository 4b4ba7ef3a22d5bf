"""Cases that each need one call to a grader, beside Inspect and beside the endpoint's limit."""

import json
from collections.abc import Iterator

from benchmarks import peers
from benchmarks.harness import Figure, Timing, command, endpoint, installed, middle, text_cases

DELAY = 0.2
IN_FLIGHT = 64
FEW, MANY = 2_000, 20_000
ROUNDS = 3


def measure() -> Iterator[Figure]:
    with endpoint(DELAY) as env:
        rounds = [(_ours(FEW, env), _inspect(FEW, env)) for _ in range(ROUNDS)]
        ours, theirs = map(middle, zip(*rounds, strict=True))
        note = f"{ours.seconds:.1f} s; Inspect {theirs.seconds:.1f} s"
        ratio = theirs.seconds / ours.seconds
        yield Figure(f"{FEW:,} judged cases", ratio, "x", 4, at_least=True, note=note)

        ours = _ours(MANY, env)
        share = 100 * MANY * DELAY / IN_FLIGHT / ours.seconds
        note = f"{ours.seconds:.1f} s"
        work = f"{MANY:,} judged cases, share of the endpoint's limit"
        yield Figure(work, share, "%", 85, at_least=True, note=note)


def _ours(count: int, env: dict[str, str]) -> Timing:
    with installed() as installation:
        cases = installation.write("cases.jsonl", text_cases(count))
        options = ["--judge=correctness", "--grader=openai/gpt-4o-mini", "--json"]
        timing = command(installation, "run", cases, *options, "--concurrency", IN_FLIGHT, **env)
    assert json.loads(timing.output)["runs"][0]["counts"]["pass"] == count
    return timing


def _inspect(count: int, env: dict[str, str]) -> Timing:
    with installed() as scratch:
        cases = scratch.write("cases.jsonl", text_cases(count))
        timing = peers.run("inspect", scratch.folder, cases, IN_FLIGHT, env=env)
    assert int(timing.output) == count
    return timing
