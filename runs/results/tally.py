"""A run's counts, always recounted from its rows.

A change recounts only the blocks of results that it touched, so it costs the same in a run of
any size. `Run.tally` is the sum of the blocks; a key whose count is zero is absent:

    counts, machine_counts   {verdict: n}, after and before review
    bases, flags             {name: n}, after review
    overturned_refusals      {flag: n}, missed or needless refusals whose fail a person overturned
    steps                    {step: {machine verdict: n}}
    attention                {"1": n, ...}, by `Attention`
    errors                   results with a retryable fault
    causes                   {kind: n}, failures by their first cause
    tags, proposed           {name: n}, results that do not pass, by people's tags and a model's
    explained                failures with a cause or a tag
    reused_replies           graders' replies that came from the cache
    solver                   {calls, priced, cost, seconds, with_tokens, tokens}
    judges                   {name: {counts, machine_counts, scored, sum, bins: {"0" to "9": n},
                              categories: {name: n}}}
"""

from collections.abc import Iterable
from typing import Any

import orjson
from django.db import connection
from django.db.models import F
from django.utils import timezone

from judges.core.outcome import Verdict
from judges.core.refusals import MISSED_REFUSAL, NEEDLESS_REFUSAL
from runs.results.causes import block_patterns, sum_patterns
from runs.results.index import verdicts
from runs.results.models import Block, Run, RunJudge, State
from runs.results.models.run import run_stopped
from runs.results.models.tag import split_tags

BLOCK = 512
BINS = 10

Tally = dict[str, Any]

_RESULTS = """
    SELECT r.verdict, r.machine_verdict, r.basis, r.step, r.flags, r.attention, r.retryable,
           r.cause, r.tags, COUNT(*), COUNT(a.seconds), COUNT(a.cost), SUM(a.cost),
           SUM(a.seconds), COUNT(a.tokens), SUM(a.tokens)
    FROM results_result r LEFT JOIN results_answer a ON a.id = r.answer_id
    WHERE r.run_id = %s AND r.position >= %s AND r.position < %s AND r.machine_verdict <> ''
    GROUP BY 1, 2, 3, 4, 5, 6, 7, 8, 9
"""
_SOLVER = ("calls", "priced", "cost", "seconds", "with_tokens", "tokens")
_JUDGEMENTS = """
    SELECT j.judge_id, j.verdict, j.machine_verdict, j.score, j.category, COUNT(*),
           SUM(j.reused_replies)
    FROM results_result r JOIN results_judgement j ON j.result_id = r.id
    WHERE r.run_id = %s AND r.position >= %s AND r.position < %s
    GROUP BY 1, 2, 3, 4, 5
"""


def bin_of(score: float) -> int:
    """Which of the `BINS` equal parts of 0 to 1 the score is in."""
    return min(int(score * BINS), BINS - 1)


def recount(run_id: int, positions: Iterable[int]) -> None:
    """Bring a run's tally and state up to date after the results at these positions changed."""
    names = dict(RunJudge.objects.filter(run=run_id).values_list("pk", "name"))
    blocks = [
        Block(
            run_id=run_id,
            number=number,
            tally=_count(run_id, number, names),
            **verdicts.block_columns(run_id, number * BLOCK, BLOCK),
        )
        for number in {position // BLOCK for position in positions}
    ]
    for each in blocks:
        if "causes" in each.tally:
            each.patterns = block_patterns(run_id, each.number * BLOCK, BLOCK)
    sum_patterns(run_id, {each.number: each.patterns for each in blocks})
    Block.objects.bulk_create(
        blocks,
        update_conflicts=True,
        unique_fields=["run", "number"],
        update_fields=["tally", "patterns", *verdicts.COLUMNS],
    )
    tally: Tally = {}
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT CAST(tally AS TEXT) FROM results_block WHERE run_id = %s ORDER BY number",
            [run_id],
        )
        for (block,) in cursor.fetchall():
            _merge(tally, orjson.loads(block))
    run = Run.with_preferences.filter(pk=run_id)
    run.update(tally=tally, revision=F("revision") + 1)
    scored = sum(tally.get("counts", {}).values())
    complete = run.filter(state__in=[State.RUNNING, State.PAUSED], open=False, total=scored)
    if complete.update(state=State.DONE, reason="", finished=timezone.now()):
        run_stopped.send(Run, number=run_id)


def _count(run_id: int, number: int, names: dict[int, str]) -> Tally:
    tally: Tally = {}
    stretch = [run_id, number * BLOCK, (number + 1) * BLOCK]
    with connection.cursor() as cursor:
        cursor.execute(_RESULTS, stretch)
        for row in cursor.fetchall():
            _count_results(tally, row)
        cursor.execute(_JUDGEMENTS, stretch)
        for judge, *row, reused in cursor.fetchall():
            _add(tally, reused, "reused_replies")
            _count_judgements(tally.setdefault("judges", {}).setdefault(names[judge], {}), row)
    return tally


def _count_results(tally: Tally, row: Any) -> None:
    verdict, machine, basis, step, flags, attention, retryable, cause, tags, count, *solver = row
    _add(tally, count, "counts", verdict)
    _add(tally, count, "machine_counts", machine)
    _add(tally, count, "bases", basis)
    _add(tally, count, "steps", step, machine)
    _add(tally, count, "attention", str(attention or ""))
    _add(tally, count if retryable else 0, "errors")
    for flag in flags.split(","):
        _add(tally, count, "flags", flag)
        if flag in (MISSED_REFUSAL, NEEDLESS_REFUSAL) and verdict not in (machine, Verdict.FAIL):
            _add(tally, count, "overturned_refusals", flag)
    if verdict == Verdict.FAIL and (cause or tags):
        _add(tally, count, "explained")
        _add(tally, count, "causes", cause)
    if tags and verdict != Verdict.PASS:
        for part, names in zip(("tags", "proposed"), split_tags(tags), strict=True):
            for name in names:
                _add(tally, count, part, name)
    for name, amount in zip(_SOLVER, solver, strict=True):
        _add(tally, amount, "solver", name)


def _count_judgements(tally: Tally, row: Any) -> None:
    verdict, machine, score, category, count = row
    _add(tally, count, "counts", verdict)
    _add(tally, count, "machine_counts", machine)
    _add(tally, count, "categories", category)
    if score is not None:
        _add(tally, count, "scored")
        _add(tally, count * score, "sum")
        _add(tally, count, "bins", str(bin_of(score)))


def _add(tally: Tally, amount: float | None, *path: str) -> None:
    if not amount or not all(path):
        return
    for key in path[:-1]:
        tally = tally.setdefault(key, {})
    tally[path[-1]] = tally.get(path[-1], 0) + amount


def _merge(total: Tally, part: Tally) -> None:
    for key, value in part.items():
        if isinstance(value, dict):
            _merge(total.setdefault(key, {}), value)
        else:
            total[key] = total.get(key, 0) + value
