"""NQ301: four systems' answers, each with a person's verdict and a recorded grader's reply."""

import csv
import json
import random
import re
from collections import Counter

from runs.reports.statistics.ppi import Stratum

SYSTEMS = ("davinci-zero-shot", "davinci-few-shot", "fid-kd", "dpr")
VERDICTS = ("fail", "inconclusive", "pass")


def _lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def judged(data, system):
    """For each answer, the grader's verdict and whether people accept it."""
    folder = data / "nq301"
    questions = {case["id"]: case["input"] for case in _lines(folder / "cases.jsonl")}
    replies = {
        (r["input"], r["output"]): r["reply"] for r in _lines(folder / "gpt-4-replies.jsonl")
    }
    with (folder / "labels" / f"{system}.csv").open() as file:
        accepted = {row["id"]: row["verdict"] == "pass" for row in csv.DictReader(file)}
    pairs = []
    for answer in _lines(folder / "outputs" / f"{system}.jsonl"):
        word = re.match(r"\w*", replies[questions[answer["id"]], answer["output"]])[0].lower()
        verdict = {"yes": "pass", "no": "fail"}.get(word, "inconclusive")
        pairs.append((verdict, accepted[answer["id"]]))
    return pairs


def audits(population, labels, rounds, seed=0):
    """The strata of many simple random samples from (verdict, accepted) pairs."""
    chance = random.Random(seed)
    sizes = Counter(verdict for verdict, _ in population)
    for _ in range(rounds):
        seen = Counter(chance.sample(population, labels))
        yield [Stratum(sizes[v], seen[v, True] + seen[v, False], seen[v, True]) for v in VERDICTS]
