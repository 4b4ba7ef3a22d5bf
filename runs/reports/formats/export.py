"""Runs' results as records and files: each verdict before and after review, with its reasons."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import orjson
from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast

from judges.core.outcome import NO_JUDGE, UNLABELLED, Verdict
from judges.core.output import DETAILS
from judges.core.stored import load_outcome
from runs.results.causes import diagnosis, explains
from runs.results.models import Judgement, Result, Run
from runs.results.models.tag import split_tags
from runs.suites import bulk, writers

COLUMNS: dict[str, type] = {
    "run": int,
    "run_name": str,
    "id": str,
    "trial": int,
    "input": str,
    "expected": str,
    "output": str,
    "verdict": str,
    "machine_verdict": str,
    "basis": str,
    "score": float,
    "flags": str,
    "explanation": str,
    "causes": str,
    "repair": str,
    "tags": str,
    "proposed_tags": str,
    "override_reason": str,
    "override_by": str,
    "database": str,
    "context": str,
    "metadata": str,
    "judges": str,
    "counterexample": str,
    **dict.fromkeys(DETAILS, str),
    "cost": float,
    "latency": float,
}

_NO_DETAILS = dict.fromkeys(DETAILS)
_RESULT = (
    "pk", "judge", "key", "trial", "case__input", "expected_json", "answer__text", "answer__fault",
    "verdict", "machine_verdict", "basis", "score", "flags", "case__database", "case__context",
    "metadata_json", "answer__details", "cause", "pattern", "tags",
)  # fmt: skip
_JUDGEMENT = (
    "result", "judge", "verdict", "machine_verdict", "basis", "score", "machine_score", "category",
    "flags", "cause", "pattern",
    "explanation", "trail__data", "decision__verdict", "decision__reason",
    "decision__author__username", "decision__made", "decision__run", "decision__run_name",
)  # fmt: skip


def write(runs: Sequence[Run], path: str | Path) -> None:
    """Write the runs' results in the format that the file's name asks for."""
    writers.save(stream(records(runs), writers.format_of(path)), path)


def stream(
    results: Iterable[dict[str, Any]], format: str, *, of_one_judge: bool = False
) -> Iterator[bytes]:
    columns = COLUMNS | {"judge": str, "case_verdict": str} if of_one_judge else COLUMNS
    return writers.stream(results, columns, format, may_cut=True)


def records(runs: Iterable[Run]) -> Iterator[dict[str, Any]]:
    """One record for each result, in order. One that is not scored yet has null verdicts."""
    for run in runs:
        yield from records_of(run, run.results.all())


def records_of(run: Run, results: QuerySet[Result], judge: str = "") -> Iterator[dict[str, Any]]:
    """The records of some of a run's results. No cursor stays open between batches.

    With a `judge`, each record's verdict and reasons are that judge's and not the case's.
    """
    names = dict(run.judges.values_list("pk", "name"))
    chosen = list(results.order_by("position").values_list("pk", flat=True))
    for batch in bulk.batches(chosen):
        judged = defaultdict(list)
        judgements = Judgement.objects.filter(result__in=batch).order_by("result_id", "judge_id")
        for judgement in judgements.values_list(*_JUDGEMENT, named=True):
            judged[judgement.result].append(judgement)
        # orjson reads these several times faster than Django's own converter.
        rows = Result.objects.filter(pk__in=batch).annotate(
            expected_json=Cast("case__expected", TextField()),
            metadata_json=Cast("case__metadata", TextField()),
        )
        for result in rows.order_by("position").values_list(*_RESULT, named=True):
            yield _record(run, result, judged[result.pk], names, judge)


def _record(
    run: Run, result: Any, judgements: list[Any], names: dict[int, str], judge: str
) -> dict[str, Any]:
    judges = {}
    shown: dict[str, Any] = {}
    diagnosed: dict[str, Any] = {}
    counterexample, ruling = None, result
    for judgement in judgements:
        outcome = orjson.loads(judgement.trail__data)
        steps = outcome.get("trail") or [outcome]
        judges[names[judgement.judge]] = said = _judge(run, judgement, steps, names)
        counterexample = counterexample or _counterexample(steps)
        if names[judgement.judge] == judge:
            shown, ruling = said, judgement
        elif not judge and judgement.judge == result.judge:
            shown = said
        if not diagnosed and explains(judgement, result):
            diagnosed = said
    if judge:
        diagnosed = {} if ruling.verdict == Verdict.PASS else shown
    override = shown.get("override") or {}
    tags, proposed = split_tags(result.tags)
    flags, machine = [flag for flag in ruling.flags.split(",") if flag], ruling.machine_verdict
    if NO_JUDGE in judges:
        del judges[NO_JUDGE]
        machine = ""
        if override:
            shown = {}
        elif not result.answer__fault:
            flags.append(UNLABELLED)
    return {
        "run": run.pk,
        "run_name": run.name,
        "id": result.key,
        "trial": result.trial,
        "input": result.case__input,
        "expected": orjson.loads(result.expected_json or "null"),
        "output": None if result.answer__fault else result.answer__text,
        "verdict": ruling.verdict or None,
        "machine_verdict": machine or None,
        "basis": ruling.basis or None,
        "score": ruling.score,
        "flags": flags,
        "explanation": shown.get("explanation", ""),
        "causes": diagnosed.get("causes", []),
        "repair": diagnosed.get("repair"),
        "tags": tags,
        "proposed_tags": proposed,
        "override_reason": override.get("reason", ""),
        "override_by": override.get("by") or "",
        "database": result.case__database,
        "context": result.case__context,
        "metadata": orjson.loads(result.metadata_json),
        "judges": judges,
        "counterexample": counterexample,
        **_NO_DETAILS,
        **orjson.loads(result.answer__details or "{}"),
        **({"judge": judge, "case_verdict": result.verdict or None} if judge else {}),
    }


def _judge(run: Run, judgement: Any, steps: list[Any], names: dict[int, str]) -> dict[str, Any]:
    said = {
        "verdict": judgement.verdict,
        "machine_verdict": judgement.machine_verdict,
        "basis": judgement.basis or None,
        "score": judgement.score,
        "explanation": judgement.explanation,
        "trail": [
            {
                "step": step.get("step") or names[judgement.judge],
                "verdict": step["verdict"],
                "explanation": step["explanation"],
                **({"scanned": scan} if (scan := step.get("evidence", {}).get("scanned")) else {}),
            }
            for step in steps
        ],
    }
    if judgement.cause and (found := diagnosis(load_outcome(judgement.trail__data))):
        said["causes"] = [{"kind": str(each.kind), "text": each.text} for each in found.causes]
        said["repair"] = found.repair
    if judgement.category:
        said["category"] = judgement.category
    if judgement.decision__verdict:
        said["machine_score"] = judgement.machine_score
        carried = judgement.decision__run != run.pk
        said["override"] = {
            "verdict": judgement.decision__verdict,
            "reason": judgement.decision__reason,
            "by": judgement.decision__author__username,
            "at": judgement.decision__made.isoformat(timespec="seconds"),
            "carried_from": judgement.decision__run_name if carried else None,
        }
    return said


def _counterexample(steps: list[Any]) -> dict[str, list[dict[str, Any]]] | None:
    for step in steps:
        if found := step.get("evidence", {}).get("counterexample"):
            return {
                name: [dict(zip(table["columns"], row, strict=True)) for row in table["rows"]]
                for name, table in found["tables"].items()
            }
    return None
