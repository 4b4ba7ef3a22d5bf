"""What the speed benchmarks share: fresh installations, timed processes and a row of results."""

import os
import random
import string
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from tests.support.installation import Installation


class Figure(NamedTuple):
    """One measurement. It meets a `target` by being no more than it, or no less if `at_least`."""

    work: str
    value: float
    unit: str
    target: float | None = None
    at_least: bool = False
    note: str = ""

    @property
    def missed(self) -> bool:
        if self.target is None:
            return False
        return self.value < self.target if self.at_least else self.value > self.target

    def __str__(self) -> str:
        value = f"{self.value:,.{0 if self.value >= 20 else 2}f} {self.unit}"
        sign = "≥" if self.at_least else "≤"
        target = "" if self.target is None else f"{sign} {self.target:g} {self.unit}"
        note = f"{'MISSED ' * self.missed}{self.note}"
        return f"{self.work:<62}{value:>11}  {target:<12}{note}".rstrip()


class Timing(NamedTuple):
    """`cpu` includes the children that it waited for; `megabytes` is the largest one's peak."""

    seconds: float
    cpu: float
    megabytes: float
    output: str


class Unavailable(Exception):
    """A benchmark lacks the data or the server that this names."""


def setting(name: str) -> str:
    if not (value := os.environ.get(name)):
        raise Unavailable(f"{name} is not set")
    return value


@contextmanager
def installed(team: bool = False) -> Iterator[Installation]:
    """An empty home, on SQLite or else on the PostgreSQL and Redis that the tests use."""
    if team:
        setting("EVALSITE_TEST_POSTGRES")
        setting("EVALSITE_TEST_REDIS")
    with tempfile.TemporaryDirectory() as folder, Installation(Path(folder), team) as made:
        made.env.pop("PYTHONDONTWRITEBYTECODE", None)
        yield made


def timed(command: Sequence[object], folder: Path, env: Mapping[str, str]) -> Timing:
    """A whole process, from its start to its exit."""
    words = [str(word) for word in command]
    with tempfile.NamedTemporaryFile("r") as report:
        done = subprocess.run(
            [sys.executable, "-IS", Path(__file__).with_name("stopwatch.py"), report.name, *words],
            cwd=folder,
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        if done.returncode:
            raise SystemExit(f"{' '.join(words)} failed:\n{done.stderr}")
        seconds, cpu, megabytes = map(float, report.read().split())
    return Timing(seconds, cpu, megabytes, done.stdout)


def command(installation: Installation, *arguments: object, **env: str) -> Timing:
    """One `evalsite` command, timed."""
    return timed([installation.command, *arguments], installation.folder, installation.env | env)


def middle(timings: Sequence[Timing]) -> Timing:
    return sorted(timings)[len(timings) // 2]


@contextmanager
def endpoint(delay: float) -> Iterator[dict[str, str]]:
    """A grader on loopback, in a process of its own. Gives the variables that reach it."""
    with subprocess.Popen(
        [sys.executable, "-m", "tests.support.endpoint", "--delay", str(delay)],
        cwd=Path(__file__).parents[1],
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        assert process.stdout
        try:
            yield {"OPENAI_BASE_URL": process.stdout.readline().strip(), "OPENAI_API_KEY": "none"}
        finally:
            process.terminate()


def prose(seed: int = 1) -> Callable[[int], str]:
    """Makes text of so many made-up words."""
    chance = random.Random(seed)
    letters = string.ascii_lowercase + "é"
    words = ["".join(chance.choices(letters, k=chance.randint(2, 9))) for _ in range(5_000)]
    return lambda length: " ".join(chance.choices(words, k=length))


def text_cases(count: int) -> Iterator[dict[str, object]]:
    """About 450 bytes each, with two fields of metadata. Three outputs in four are exact."""
    text = prose()
    topics = text(20).split()
    for number in range(count):
        answer = text(12)
        yield {
            "id": f"case-{number}",
            "input": f'{text(20)}, "{text(2)}"?',
            "expected": answer,
            "output": answer if number % 4 else f"{text(10)}\n{text(10)}",
            "topic": topics[number * 7 % len(topics)],
            "level": number % 5,
        }
