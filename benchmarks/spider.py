"""Spider's predictions beside evaldata, as whole commands that start from an empty home."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks import peers
from benchmarks.harness import Figure, Timing, command, installed, middle, setting

ROUNDS = 5
TARGETS = {"sql-observed": 2, "sql": 1}


def measure() -> Iterator[Figure]:
    spider = Path(setting("EVALSITE_TEST_DATA")).resolve() / "spider"
    systems = sorted(spider.glob("predictions/*.txt"))
    for files in (systems, systems[:1]):
        name = files[0].stem if len(files) == 1 else f"{len(files)} systems at once"
        # The tools take turns, so that a slow minute costs each the same.
        rounds = [
            (_evaldata(spider, files), *(_ours(spider, files, judge) for judge in TARGETS))
            for _ in range(ROUNDS)
        ]
        theirs, *ours = map(middle, zip(*rounds, strict=True))
        for (judge, target), timing in zip(TARGETS.items(), ours, strict=True):
            scored = sum(run["total"] for run in json.loads(timing.output)["runs"])
            assert scored == int(theirs.output), "the two tools scored different cases"
            note = f"{timing.seconds:.2f} s ({timing.cpu:.2f} CPU); evaldata {theirs.seconds:.2f} s"
            ratio = theirs.seconds / timing.seconds
            yield Figure(f"Spider, {name}, {judge}", ratio, "x", target, at_least=True, note=note)


def _ours(spider: Path, files: Sequence[Path], judge: str) -> Timing:
    outputs = [f"--outputs={file}" for file in files]
    with installed() as installation:
        suite = [spider / "dev.json", "--database", spider / "database"]
        return command(installation, "run", *suite, *outputs, "--judge", judge, "--json")


def _evaldata(spider: Path, files: Sequence[Path]) -> Timing:
    with installed() as scratch:
        return peers.run("evaldata", scratch.folder, spider, *files)
