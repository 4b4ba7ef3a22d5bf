"""Made-up cases, outputs and trails, of the sizes and variety that real runs have."""

import random
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate
from typing import Any

from judges.core.outcome import (
    Basis,
    Call,
    Cause,
    CauseKind,
    Fault,
    Outcome,
    abstain,
    decide,
    faulted,
)
from judges.core.output import Output
from judges.core.policy import LENIENT_FLAGS
from judges.core.scorers.preference import Preferred

# One case in this many is long, has a rare flag, or has a rare value of `topic`.
LONG = 500
RARE = 5_000
RARE_FLAG = "clock"
RARE_TOPIC = "recalls"
TOPICS = ("billing", "delivery", "returns", "accounts", "stock", "pricing", "privacy", "tax")

_chance = random.Random(0)
WORDS = [
    "".join(_chance.choices("eeettaaooiinnsshrdlcumwfgypb", k=2 + min(rank // 8, rank % 8 + 2)))
    for rank in range(20_000)
]
# Zipf's law, as in any language.
_weights = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))
_PROSE = " ".join(_chance.choices(WORDS, cum_weights=_weights, k=400_000))


def prose(chance: random.Random, usual: int) -> str:
    """Text of about this many characters: mostly within half and double of it."""
    start = int(chance.random() * (len(_PROSE) - 100_000))
    return _PROSE[start : start + 2 + int(usual * chance.lognormvariate(0, 0.4))].strip()


def query(chance: random.Random) -> str:
    a, b, c, one, other = chance.choices(WORDS[100:400], k=5)
    joined = f" JOIN {other} AS u ON u.{one}_id = t.id" if chance.random() < 0.6 else ""
    grouped = f" GROUP BY t.{a} ORDER BY 2 DESC LIMIT 5" if chance.random() < 0.4 else ""
    where = f"t.{c} > {chance.randrange(1000)}"
    return f"SELECT t.{a}, SUM(t.{b}) FROM {one} AS t{joined} WHERE {where}{grouped}"


def cases(name: str, count: int, sql: bool) -> Iterator[dict[str, Any]]:
    chance = random.Random(name)
    for number in range(count):
        yield {
            "id": f"case-{number}",
            "input": f"{prose(chance, 3_000 if number % LONG == 7 else 90)} ({number})?",
            "expected": query(chance) if sql else prose(chance, 50),
            "topic": RARE_TOPIC if number % RARE == 11 else chance.choice(TOPICS),
            "difficulty": chance.choice(("easy", "easy", "medium", "hard")),
            "customer": f"customer-{chance.randrange(200)}",
        }


def output(chance: random.Random, sql: bool, turns: int = 0) -> Output:
    if turns:
        roles = ("user", "assistant") * (turns // 2)
        return Output(messages=[{"role": role, "content": prose(chance, 200)} for role in roles])
    if chance.random() < 1 / LONG:
        return Output.stored(prose(chance, 20_000))
    return Output.stored(query(chance) if sql else prose(chance, 300))


def outcome(chance: random.Random, sql: bool, right: bool, material: str) -> Outcome:
    """What the default cascade might say of an output that is right, or is not."""
    steps = _sql_steps(chance, right, material) if sql else _text_steps(chance, right, material)
    if chance.random() < 1 / RARE:
        steps[-1] = replace(steps[-1], flags=(RARE_FLAG,))
    flags = tuple(flag for step in steps for flag in step.flags)
    return replace(steps[-1], flags=flags, trail=tuple(steps))


def graded(chance: random.Random, right: bool, material: str, step: str) -> Outcome:
    reason, luck = prose(chance, 160), chance.random()
    score = chance.choice((0.6, 0.8, 0.9, 1.0, 1.0) if right else (0.0, 0.0, 0.1, 0.2, 0.4))
    messages = [{"role": "system", "content": _PROSE[:1100]}, {"role": "user", "content": material}]
    call = Call("openai/grader", messages, reason, "stop", {}, 450, 45, 0.0004, 0.9)
    if luck < 0.002:
        return faulted(Fault.OUTAGE, "The grader did not answer.", step=step)
    if luck < 0.06:
        return abstain(reason, step=step, call=call)
    flags = ("near-threshold",) if luck < 0.1 else ()
    return decide(right, Basis.JUDGED, reason, score=score, step=step, call=call, flags=flags)


def preferred(chance: random.Random, material: str) -> Outcome:
    """A grader's choice between two outputs, asked in both orders."""
    [chosen] = chance.choices(list(Preferred), weights=(9, 7, 3, 1))
    order = graded(chance, True, material, "")
    order = Outcome(chosen.verdict, order.explanation, category=chosen.value, call=order.call)
    basis = Basis.JUDGED if chosen.gain else None
    return replace(order, basis=basis, call=None, trail=(order, order))


def _text_steps(chance: random.Random, right: bool, material: str) -> list[Outcome]:
    if right and chance.random() < 0.5:
        return [decide(True, Basis.OBSERVED, "The output matches.", step="same-answer")]
    unmatched = abstain("The output does not match.", step="same-answer")
    return [unmatched, graded(chance, right, material, "correctness")]


def _sql_steps(chance: random.Random, right: bool, material: str) -> list[Outcome]:
    luck = chance.random()
    if right and luck < 0.4:
        return [decide(True, Basis.PROVEN, "The queries are equivalent.", step="sql-prove")]
    unproven = abstain("No proof: no rule relates the two queries.", step="sql-prove")
    gold = _grid(chance)
    evidence = {"rows": {"expected": gold, "actual": gold if right else _grid(chance)}}
    said = f"The results {'match' if right else 'differ'}: {gold['count']} rows."
    ran = decide(right, Basis.OBSERVED, said, step="sql-execute", evidence=evidence)
    if not right:
        ran = replace(ran, causes=(_cause(chance),), repair=query(chance))
    if not right and luck < 0.1:
        flags = (chance.choice(LENIENT_FLAGS),)
        return [unproven, abstain(said, step="sql-execute", evidence=evidence, flags=flags)]
    if luck < 0.85:
        return [unproven, ran]
    doubted = replace(ran, flags=("fragile",), doubted=True)
    return [unproven, doubted, graded(chance, right, material, "sql-answers")]


def _cause(chance: random.Random) -> Cause:
    """A few patterns are common, and most occur once."""
    ours, theirs = chance.choices(WORDS, cum_weights=_weights, k=2)
    text = f"Shows `{ours}` where the gold has `{theirs}`."
    return Cause(chance.choice(list(CauseKind)), text, f"`{ours}` for `{theirs}`")


def _grid(chance: random.Random) -> dict[str, Any]:
    count = chance.choice((1, 1, 1, 3, 5, 20))
    rows = [[word, len(word) * 10.5] for word in chance.choices(WORDS, k=count)]
    return {"columns": ["name", "total"], "rows": rows, "count": count}
