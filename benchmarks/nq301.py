"""NQ301: four systems' answers, each with a person's verdict and a recorded grader's reply."""

import csv
import json
import random
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from runs.reports.statistics.ppi import Stratum

SYSTEMS = ("davinci-zero-shot", "davinci-few-shot", "fid-kd", "dpr")
VERDICTS = ("fail", "inconclusive", "pass")

# For each answer, the grader's verdict and whether people accept it.
Population = list[tuple[str, bool]]


def _lines(path: Path) -> list[Any]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def judged(data: Path, system: str) -> Population:
    folder = data / "nq301"
    questions = {case["id"]: case["input"] for case in _lines(folder / "cases.jsonl")}
    replies = {
        (r["input"], r["output"]): r["reply"] for r in _lines(folder / "gpt-4-replies.jsonl")
    }
    with (folder / "labels" / f"{system}.csv").open() as file:
        accepted = {row["id"]: row["verdict"] == "pass" for row in csv.DictReader(file)}
    pairs = []
    for answer in _lines(folder / "outputs" / f"{system}.jsonl"):
        word = re.split(r"\W", replies[questions[answer["id"]], answer["output"]])[0].lower()
        verdict = {"yes": "pass", "no": "fail"}.get(word, "inconclusive")
        pairs.append((verdict, accepted[answer["id"]]))
    return pairs


def audits(population: Population, labels: int, rounds: int) -> Iterator[list[Stratum]]:
    """The strata of many simple random samples."""
    chance = random.Random(0)
    sizes = Counter(verdict for verdict, _ in population)
    for _ in range(rounds):
        seen = Counter(chance.sample(population, labels))
        yield [Stratum(sizes[v], seen[v, True] + seen[v, False], seen[v, True]) for v in VERDICTS]
