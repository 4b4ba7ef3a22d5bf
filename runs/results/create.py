"""Making a run and its unscored results."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from django.db import transaction

from judges.core.digest import digest
from judges.core.outcome import Call
from judges.core.output import Output
from judges.core.text import storable
from judges.library.models import JudgeVersion
from runs.results.models import Allowance, Answer, Result, Run, RunJudge
from runs.solvers.answer import NewAnswer
from runs.suites import bulk
from runs.suites.models import Case, SuiteVersion


class NewResult(NamedTuple):
    """A result to be. `answer` is a new answer, a stored answer's id, or None for the solver."""

    case: int
    answer: NewAnswer | int | None = None
    trial: int = 1


class JudgeUse(NamedTuple):
    """A judge as a new run is to use it."""

    name: str
    spec: dict[str, Any]
    version: JudgeVersion | None = None
    required: bool = True


@transaction.atomic
def create_run(
    name: str, suite_version: SuiteVersion, uses: Sequence[JudgeUse], **fields: Any
) -> Run:
    """A run with no results yet. `fields` are its other columns."""
    if "allowance" not in fields:
        fields["allowance"] = Allowance.objects.create()
    run = Run.objects.create(name=storable(name)[:200], suite_version=suite_version, **fields)
    RunJudge.objects.bulk_create(
        RunJudge(run=run, digest=digest(use.spec), **use._asdict()) for use in uses
    )
    return run


@transaction.atomic
def add_results(run: Run, entries: Iterable[NewResult]) -> list[int]:
    """Append unscored results to a run, and return their ids."""
    stored = Run.with_preferences.select_for_update().values_list("total", "in_order")
    run.total, run.in_order = stored.get(pk=run.pk)
    ids: list[int] = []
    for batch in bulk.light_batches(entries, _length):
        found = Case.objects.filter(pk__in=bulk.among(e.case for e in batch))
        cases = {row[0]: row[1:] for row in found.values_list("pk", "key", "position")}
        run.in_order &= all(
            cases[entry.case][1] == position // run.trials
            for position, entry in enumerate(batch, run.total)
        )
        new = iter(store_answers(e.answer for e in batch if isinstance(e.answer, NewAnswer)))
        answers = [next(new) if isinstance(e.answer, NewAnswer) else e.answer for e in batch]
        rows = [
            (run.pk, position, entry.case, cases[entry.case][0], entry.trial, answer)
            for position, (entry, answer) in enumerate(zip(batch, answers, strict=True), run.total)
        ]
        ids += bulk.insert(
            Result, ("run_id", "position", "case_id", "key", "trial", "answer_id"), rows
        )
        run.total += len(batch)
    run.save(update_fields=["total", "in_order"])
    return ids


def _length(entry: NewResult) -> int:
    return len(entry.answer.output.text) if isinstance(entry.answer, NewAnswer) else 0


def store_answers(answers: Iterable[NewAnswer]) -> list[int]:
    """The application's own cost, time and tokens are kept in place of those measured here."""
    rows = (
        (
            storable(output.text),
            bulk.as_json(output.details) if output.details else None,
            str(fault or ""),
            storable(error),
            output.details.get("cost", cost),
            output.details.get("latency", seconds),
            _tokens(output, call),
            call and bulk.as_json(call),
        )
        for output, fault, error, cost, seconds, call in answers
    )
    columns = ("text", "details", "fault", "error", "cost", "seconds", "tokens", "call")
    return bulk.insert(Answer, columns, rows)


def _tokens(output: Output, call: Call | None) -> float | None:
    if (own := output.total_tokens) is not None or not call or call.input_tokens is None:
        return own
    return call.input_tokens + (call.output_tokens or 0)
