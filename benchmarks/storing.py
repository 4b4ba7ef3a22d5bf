"""Reading, scoring and storing cases that need no model, and how that grows with their number."""

import json
import sys
from collections.abc import Iterator

from benchmarks.harness import Figure, Timing, command, installed, middle, text_cases, timed

FEW, MANY = 20_000, 200_000
ROUNDS = 3
SCRIPT = "import evalsite; evalsite.evaluate('cases.jsonl', judges=['exact'])"


def measure() -> Iterator[Figure]:
    script = middle([_from_python(FEW) for _ in range(ROUNDS)])
    yield Figure(f"Store {FEW:,} results, from Python", script.seconds, "s", 4)
    for team, database in ((False, "SQLite"), (True, "PostgreSQL")):
        few, many = middle([_run(FEW, team) for _ in range(ROUNDS)]), _run(MANY, team)
        note = f"{few.cpu:.1f} s CPU, {few.megabytes:.0f} MB"
        yield Figure(f"Store {FEW:,} results, {database}", few.seconds, "s", 4, note=note)
        note = f"{many.seconds:.1f} s, {many.megabytes:.0f} MB"
        growth = many.seconds / few.seconds
        yield Figure(f"Ten times the cases, {database}", growth, "x", 11, note=note)


def _run(count: int, team: bool) -> Timing:
    with installed(team) as installation:
        installation.run("link")  # Creates the tables.
        cases = installation.write("cases.jsonl", text_cases(count))
        timing = command(installation, "run", cases, "--judge", "exact", "--json")
    assert json.loads(timing.output)["runs"][0]["counts"]["pass"] == count * 3 // 4
    return timing


def _from_python(count: int) -> Timing:
    with installed() as installation:
        installation.run("link")
        installation.write("cases.jsonl", text_cases(count))
        return timed([sys.executable, "-c", SCRIPT], installation.folder, installation.env)
