"""A run's verdicts and scores in order, as short text columns of its blocks.

Comparing runs needs every result's verdict, and review changes some every second. Read from the
blocks, 100,000 of them are two hundred short rows.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import orjson
from django.db import connection

from runs.results.models import Block, Run

COLUMNS = ("verdicts", "machine_verdicts", "scores")
UNSCORED = "-"

_ROWS = """
    SELECT r.position, r.verdict, r.machine_verdict, j.judge_id, j.score
    FROM results_result r JOIN results_judgement j ON j.result_id = r.id
    WHERE r.run_id = %s AND r.position >= %s AND r.position < %s
"""


def block_columns(run_id: int, start: int, size: int) -> dict[str, Any]:
    """The `COLUMNS` of a block, from its results as they now stand. Each has its full size."""
    with connection.cursor() as cursor:
        cursor.execute(_ROWS, [run_id, start, start + size])
        rows = cursor.fetchall()
    reviewed, machine = [UNSCORED] * size, [UNSCORED] * size
    scored = {judge: [None] * size for judge in {row[3] for row in rows}}
    for position, verdict, machine_verdict, judge, score in rows:
        scored[judge][position - start] = score
        if verdict:
            reviewed[position - start], machine[position - start] = verdict[0], machine_verdict[0]
    return {
        "verdicts": "".join(reviewed),
        "machine_verdicts": "".join(machine),
        "scores": orjson.dumps(scored, option=orjson.OPT_NON_STR_KEYS).decode(),
    }


def letters(run: Run, *, machine: bool = False) -> str:
    """For each result, its verdict's first letter or `UNSCORED`."""
    found = ""
    for number, part in _read(run, "machine_verdicts" if machine else "verdicts"):
        found = found.ljust(number * len(part), UNSCORED) + part
    return found.ljust(run.total, UNSCORED)[: run.total]


def scores(run: Run) -> dict[int, list[float | None]]:
    """By the id of each of the run's judges, its score for each result after review."""
    found: dict[int, list[float | None]] = defaultdict(lambda: [None] * run.total)
    for number, text in _read(run, "scores"):
        for judge, part in orjson.loads(text).items():
            start = number * len(part)
            if start < run.total:
                found[int(judge)][start : start + len(part)] = part[: run.total - start]
    return found


def _read(run: Run, column: str) -> Iterable[tuple[int, str]]:
    return Block.objects.filter(run=run).order_by("number").values_list("number", column)
