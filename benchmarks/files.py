"""Time and peak memory of `evalsite import` and `evalsite export`, as whole processes.

python -m benchmarks.files [--cases N] [--formats csv,jsonl]
"""

import argparse
import json
import os
import random
import string
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

FORMATS = "jsonl,json,csv,tsv,yaml,xlsx,parquet"
TARGET_SECONDS = 10
TARGET_MEGABYTES = 400


def cases(count: int) -> Iterator[dict[str, Any]]:
    """About 450 bytes each, with an output, and two fields of metadata."""
    chance = random.Random(1)
    letters = string.ascii_lowercase + "é"
    words = ["".join(chance.choices(letters, k=chance.randint(2, 9))) for _ in range(5_000)]

    def text(length: int) -> str:
        return " ".join(chance.choices(words, k=length))

    for number in range(count):
        answer = text(12)
        yield {
            "id": f"case-{number}",
            "input": f'{text(20)}, "{text(2)}"?',
            "expected": answer,
            "output": answer if number % 4 else f"{text(10)}\n{text(10)}",
            "topic": chance.choice(words[:20]),
            "level": number % 5,
        }


def measure(home: Path, *arguments: str | Path) -> tuple[float, float, float]:
    """Seconds on the clock, seconds of CPU and peak megabytes of one command."""
    command = [sys.executable, "-c", "from evalsite.cli import main; main()", *map(str, arguments)]
    started = time.perf_counter()
    process = subprocess.Popen(
        command, env=os.environ | {"EVALSITE_HOME": str(home)}, stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"evalsite {arguments[0]} failed")
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, megabytes


def report(work: str, seconds: float, cpu: float, megabytes: float) -> None:
    missed = "" if seconds <= TARGET_SECONDS and megabytes <= TARGET_MEGABYTES else "  over target"
    print(f"{work:<24}{seconds:6.1f} s{cpu:6.1f} s CPU{megabytes:6.0f} MB{missed}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=100_000)
    parser.add_argument("--formats", default=FORMATS)
    options = parser.parse_args()
    print(f"{options.cases:,} cases; the target is {TARGET_SECONDS} s and {TARGET_MEGABYTES} MB")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        home, source = folder / "home", folder / "cases.jsonl"
        with source.open("w") as file:
            file.writelines(json.dumps(case) + "\n" for case in cases(options.cases))
        measure(home, "run", source, "--judge", "exact", "--json")
        for format in options.formats.split(","):
            suite, results = folder / f"suite.{format}", folder / f"results.{format}"
            report(f"export suite, {format}", *measure(home, "export", "--suite", "cases", suite))
            report(f"import suite, {format}", *measure(folder / format, "import", suite))
            report(f"export results, {format}", *measure(home, "export", "1", results))


if __name__ == "__main__":
    main()
