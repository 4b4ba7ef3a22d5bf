"""Spider's predictions beside evaldata, as whole commands that start from an empty home."""

import json
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle
from pathlib import Path

from benchmarks import peers
from benchmarks.harness import Figure, Timing, command, installed, middle, setting

ROUNDS = 3
FIRST_WORD = re.compile(r"^\w+", re.MULTILINE)


def measure() -> Iterator[Figure]:
    """The public data has three systems, so four respelled copies of them make up the seven."""
    spider = Path(setting("EVALSITE_TEST_DATA")).resolve() / "spider"
    systems = sorted(spider.glob("predictions/*.txt"))
    yield from _beside_evaldata("three systems", spider, systems, {"sql-observed": 3, "sql": 1.6})
    with tempfile.TemporaryDirectory() as folder:
        copies = [_respelled(*each, Path(folder)) for each in zip(range(1, 5), cycle(systems))]
        name = "three and four respelled copies"
        yield from _beside_evaldata(name, spider, systems + copies, {"sql-observed": 4, "sql": 2})
    yield from _beside_evaldata("one system", spider, systems[:1], {"sql-observed": None})


def _beside_evaldata(
    name: str, spider: Path, files: Sequence[Path], targets: Mapping[str, float | None]
) -> Iterator[Figure]:
    # The tools take turns, so that a slow minute costs each the same.
    rounds = [
        (_evaldata(spider, files), *(_ours(spider, files, judge) for judge in targets))
        for _ in range(ROUNDS)
    ]
    theirs, *ours = map(middle, zip(*rounds, strict=True))
    for (judge, target), timing in zip(targets.items(), ours, strict=True):
        scored = sum(run["total"] for run in json.loads(timing.output)["runs"])
        assert scored == int(theirs.output), "the two tools scored different cases"
        note = f"{timing.seconds:.2f} s ({timing.cpu:.2f} CPU); evaldata {theirs.seconds:.2f} s"
        ratio = theirs.seconds / timing.seconds
        yield Figure(f"Spider, {name}, {judge}", ratio, "x", target, at_least=True, note=note)


def _respelled(number: int, system: Path, folder: Path) -> Path:
    """A copy with more spaces in each query, so that no verdict on the original is reused."""
    copy = folder / f"{system.stem}-{number}.txt"
    copy.write_text(FIRST_WORD.sub(r"\g<0>" + " " * number, system.read_text()))
    return copy


def _ours(spider: Path, files: Sequence[Path], judge: str) -> Timing:
    outputs = [f"--outputs={file}" for file in files]
    with installed() as installation:
        suite = [spider / "dev.json", "--database", spider / "database"]
        return command(installation, "run", *suite, *outputs, "--judge", judge, "--json")


def _evaldata(spider: Path, files: Sequence[Path]) -> Timing:
    with installed() as scratch:
        return peers.run("evaldata", scratch.folder, spider, *files)
