"""Importing long conversations and traces, and how time and memory grow with their number."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.harness import Figure, Timing, command, installed
from tests.support.traces import agent, export

FEW, MANY = 10_000, 100_000
TURNS = 30


def measure() -> Iterator[Figure]:
    few, many = dict(_timings(FEW)), dict(_timings(MANY))
    for work, timing in many.items():
        both = ((FEW, few[work]), (MANY, timing))
        note = "; ".join(f"{n:,} in {t.cpu:.1f} s CPU, {t.megabytes:.0f} MB" for n, t in both)
        most = 1.1 * MANY / FEW
        yield Figure(f"{work}: growth", timing.cpu / few[work].cpu, "x", most, note=note)


def _timings(count: int) -> Iterator[tuple[str, Timing]]:
    with installed() as installation:
        installation.run("link")  # Creates the tables.
        chats = _written(installation.folder / "chats.jsonl", map(_chat, range(1, count + 1)))
        yield "Import conversations", command(installation, "import", chats)
        options = ("--outputs", chats, "--judge", "not-empty")
        yield "Score them as outputs", command(installation, "run", "chats", *options)
        lines = (export(*agent(number)) for number in range(1, count + 1))
        traces = _written(installation.folder / "traces.jsonl", lines)
        yield "Import traces", command(installation, "import", traces)


def _chat(number: int) -> dict[str, Any]:
    turns = [
        {"role": ("user", "assistant")[turn % 2], "content": f"{number}.{turn} " + "word " * 20}
        for turn in range(TURNS)
    ]
    return {"id": number, "messages": turns}


def _written(path: Path, records: Iterator[dict[str, Any]]) -> Path:
    with path.open("w") as file:
        file.writelines(f"{json.dumps(record)}\n" for record in records)
    return path
