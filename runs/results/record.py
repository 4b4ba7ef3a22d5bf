"""The one writer of verdicts. Each function leaves result rows and run counts in step."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

from judges.core.digest import digest
from judges.core.outcome import Outcome
from judges.core.stored import dump_outcome
from judges.core.text import storable
from runs.results.models import Decision, Judgement, Result, Run, RunJudge, Trail
from runs.results.removal import drop_unused_trails
from runs.results.rulings import Judged, Ruling, combine, machine_ruling, reviewed
from runs.results.tally import recount
from runs.results.writing import writing
from runs.suites import bulk


class Scored(NamedTuple):
    """One judge's outcome for one result.

    `trail` is the stored trail that it reuses. `work_key` offers a new one for reuse, and `data`
    is the outcome as JSON if the caller has it.
    """

    result: int
    judge: RunJudge
    subject: str
    outcome: Outcome
    work_key: str = ""
    trail: int | None = None
    data: str = ""


def subject_of(case_digest: str, database: str, judge_name: str, output: str) -> str:
    """What a decision is about. `database` is the fingerprint of the case's, if it has one."""
    return digest(case_digest, database, judge_name, output)


@writing()
def record(scored: Sequence[Scored]) -> None:
    """Store verdicts under any standing decisions. They must complete their results."""
    scored = sorted(scored, key=lambda each: (each.result, each.judge.pk))
    decisions = _decisions(each.subject for each in scored)
    rows = (
        _judgement(each, trail, decisions.get(each.subject))
        for each, trail in zip(scored, _trails(scored), strict=True)
    )
    bulk.insert(Judgement, _JUDGEMENT_COLUMNS, rows)
    _settle({each.result for each in scored})


@writing()
def stand(decisions: Sequence[Decision]) -> None:
    """Make these unsaved decisions the standing ones on their subjects, in every run."""
    latest = {decision.subject: decision for decision in decisions}
    Decision.objects.bulk_create(
        latest.values(),
        update_conflicts=True,
        unique_fields=["subject"],
        update_fields=["verdict", "score", "reason", "author", "made", "run", "run_name"],
    )
    _apply(latest)


@writing()
def withdraw(subjects: Collection[str]) -> None:
    """Drop the standing decisions on these subjects; the machine's verdicts hold again."""
    Decision.objects.filter(subject__in=bulk.among(subjects)).delete()
    _apply(subjects)


@writing()
def reopen_errors(run: Run) -> int:
    """Unscore the verdicts with a retryable fault, and return how many results had one."""
    broken = run.results.filter(retryable=True)
    positions = list(broken.values_list("position", flat=True))
    faults = Judgement.objects.filter(result__in=broken, retryable=True)
    trails = list(faults.values_list("trail", flat=True))
    faults.delete()
    drop_unused_trails(trails)
    if run.solver_version_id:
        broken.exclude(answer__fault="").update(answer=None)
    unscored = Ruling("", "", None, "", "", None, "", "", 0, False)
    broken.update(judge=None, **unscored._asdict())
    recount(run.pk, positions)
    return len(positions)


_JUDGEMENT_COLUMNS = (
    *Ruling._fields, "result_id", "judge_id", "subject", "decision_id", "machine_attention",
    "fault", "category", "trail_id", "explanation",
)  # fmt: skip


def _decisions(subjects: Iterable[str]) -> dict[str, Decision]:
    standing = Decision.objects.filter(subject__in=bulk.among(subjects))
    return {each.subject: each for each in standing}


def _trails(scored: Sequence[Scored]) -> list[int]:
    """A trail for each verdict. One whose run was deleted meanwhile is stored again."""
    reused = bulk.among(each.trail for each in scored if each.trail)
    kept = set(Trail.objects.filter(pk__in=reused).values_list("pk", flat=True))
    rows = [(s.work_key, s.data or dump_outcome(s.outcome)) for s in scored if s.trail not in kept]
    new = iter(bulk.insert(Trail, ("work_key", "data"), rows))
    return [each.trail if each.trail and each.trail in kept else next(new) for each in scored]


def _judgement(scored: Scored, trail: int, decision: Decision | None) -> tuple[Any, ...]:
    outcome = scored.outcome
    machine = machine_ruling(outcome)
    return (
        *(reviewed(machine, decision) if decision else machine),
        scored.result,
        scored.judge.pk,
        scored.subject,
        decision and decision.pk,
        machine.attention,
        str(outcome.fault or ""),
        storable(outcome.category or "")[:200],
        trail,
        storable(outcome.explanation),
    )


def _apply(subjects: Iterable[str]) -> None:
    """Give every verdict on these subjects its standing decision, or none."""
    results = set()
    for batch in bulk.batches(subjects):
        decisions = _decisions(batch)
        rows = []
        for pk, result, subject, attention, *columns in Judgement.objects.filter(
            subject__in=bulk.among(batch)
        ).values_list("pk", "result", "subject", "machine_attention", *Ruling._fields):
            stored = Ruling(*columns)
            ruling = stored._replace(
                verdict=stored.machine_verdict,
                basis=stored.machine_basis,
                score=stored.machine_score,
                attention=attention,
            )
            if decision := decisions.get(subject):
                ruling = reviewed(ruling, decision)
            rows.append((*ruling, decision and decision.pk, pk))
            results.add(result)
        bulk.update(Judgement, (*Ruling._fields, "decision_id"), rows)
    # A result whose errors are being retried is settled when its last verdict returns.
    waiting = Result.objects.filter(pk__in=bulk.among(results), verdict="")
    _settle(results.difference(waiting.values_list("pk", flat=True)))


def _settle(results: Collection[int]) -> None:
    """Derive these results' rows from their judges' verdicts, then recount their runs."""
    touched: dict[int, list[int]] = defaultdict(list)
    for batch in bulk.batches(sorted(results)):
        judged: dict[int, list[Judged]] = defaultdict(list)
        for result, run, position, judge, required, *columns in (
            Judgement.objects.filter(result__in=bulk.among(batch))
            .order_by("result_id", "judge_id")
            .values_list(
                "result", "result__run", "result__position", "judge", "judge__required",
                *Ruling._fields,
            )
        ):  # fmt: skip
            judged[result].append(Judged(judge, required, Ruling(*columns)))
            touched[run].append(position)
        combined = ((result, *combine(verdicts)) for result, verdicts in judged.items())
        rows = [(*ruling, judge, None, result) for result, judge, ruling in combined]
        bulk.update(Result, (*Ruling._fields, "judge_id", "worker"), rows)
    for run, positions in touched.items():
        recount(run, positions)
