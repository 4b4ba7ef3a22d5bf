"""The one writer of verdicts. Each function leaves result rows and run counts in step."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from django.db.models import F, Q, QuerySet

from judges.core.outcome import Outcome
from judges.core.policy import LENIENT_FLAGS, settled
from judges.core.stored import dump_outcome
from judges.core.text import storable
from runs.results import tally
from runs.results.models import Decision, Judgement, Result, Run, RunJudge, Trail
from runs.results.policy import comparing_steps
from runs.results.removal import drop_unused_trails
from runs.results.rulings import Judged, VerdictValues, combine, machine_ruling, reviewed
from runs.results.subjects import on_rows
from runs.results.tagged import tags_of
from runs.results.writing import writing
from runs.suites import bulk


class NewJudgement(NamedTuple):
    """One judge's outcome for one result.

    `trail` is the stored trail that it reuses. `work_key` offers a new one for reuse, and `data`
    is the outcome as JSON if the caller has it. `live` says that the case's database is a server.
    """

    result: int
    judge: RunJudge
    subject: str
    outcome: Outcome
    work_key: str = ""
    trail: int | None = None
    data: str = ""
    live: bool = False


@writing()
def record(scored: Sequence[NewJudgement], *, complete: bool = True) -> None:
    """Store verdicts and apply any decisions on them. Unless `complete`, more are to come."""
    scored = sorted(
        _under_policy(_with_rows(scored)), key=lambda each: (each.result, each.judge.pk)
    )
    decisions = _decisions(each.subject for each in scored)
    judged = _judged({each.result for each in scored})
    rows = []
    for each, trail in zip(scored, _trails(scored), strict=True):
        ruling, columns = _verdict_columns(each.outcome, decisions.get(each.subject), trail)
        judged[each.result].append(Judged(each.judge.pk, each.judge.required, ruling))
        rows.append((*columns, each.result, each.judge.pk, each.subject))
    bulk.insert(Judgement, (*_VERDICT_COLUMNS, "result_id", "judge_id", "subject"), rows)
    if complete:
        _update_results(judged, judged)


@writing()
def apply_decisions(decisions: Sequence[Decision]) -> None:
    """Make these unsaved decisions the standing ones on their subjects, in every run."""
    latest = {decision.subject: decision for decision in decisions}
    Decision.objects.bulk_create(
        latest.values(),
        update_conflicts=True,
        unique_fields=["subject"],
        update_fields=["verdict", "score", "reason", "author", "made", "run", "run_name"],
    )
    _apply(latest, latest)


@writing()
def withdraw(subjects: Collection[str]) -> None:
    """Drop the standing decisions on these subjects; the machine's verdicts hold again."""
    Decision.objects.filter(subject__in=bulk.among(subjects)).delete()
    _apply(subjects, {})


@writing()
def apply_tags(subjects: Iterable[str]) -> None:
    """Show the tags that these subjects now have, on every result that has one of them."""
    for batch in bulk.batches(subjects):
        found = Judgement.objects.filter(subject__in=bulk.among(batch))
        _update_scored(set(found.values_list("result", flat=True)))


@writing()
def apply_policy(run: Run, positions: range) -> None:
    """Bring these results' stored verdicts under the run's policy. People's decisions stand."""
    comparing = {judge.pk: comparing_steps(judge.spec) for judge in run.judges.all()}
    lenient = Q(*(Q(flags__contains=f",{flag},") for flag in LENIENT_FLAGS), _connector=Q.OR)
    stretch = run.results.filter(position__gte=positions.start, position__lt=positions.stop)
    stored = Judgement.objects.filter(lenient, result__in=stretch.values("pk"))
    changed = []
    for each in stored.select_related("trail", "decision"):
        if steps := comparing[each.judge_id]:
            outcome = settled(each.trail.outcome, run.policy, steps)
            changed += [(each, outcome)] if outcome is not each.trail.outcome else []
    if not changed:
        return
    # A trail may be shared with other runs, so each verdict gets a new one.
    trails = bulk.insert(Trail, ("work_key", "data"), (("", dump_outcome(o)) for _, o in changed))
    rows = [
        (*_verdict_columns(outcome, each.decision, trail)[1], each.pk)
        for (each, outcome), trail in zip(changed, trails, strict=True)
    ]
    bulk.update(Judgement, _VERDICT_COLUMNS, rows)
    drop_unused_trails(each.trail_id for each, _ in changed)
    _update_scored({each.result_id for each, _ in changed})


@writing()
def reopen_errors(run: Run) -> int:
    """Unscore the verdicts with a retryable fault, and return how many results had one."""
    broken = run.results.filter(retryable=True)
    if run.solver_version_id:
        broken.exclude(answer__fault="").update(answer=None)
    return reopen(run, Judgement.objects.filter(result__in=broken, retryable=True))


@writing()
def reopen(run: Run, verdicts: QuerySet[Judgement]) -> int:
    """Delete these verdicts of a run, and return how many results are thus to be scored again."""
    found = list(verdicts.values_list("result", "result__position", "trail"))
    verdicts.delete()
    drop_unused_trails([trail for *_, trail in found])
    unscored = VerdictValues("", "", None, "", "", None, "", "", 0, False)
    results = run.results.filter(pk__in=bulk.among(result for result, *_ in found))
    count = results.update(judge=None, tags=None, **unscored._asdict())
    tally.recount(run.pk, [position for _, position, _ in found])
    return count


_VERDICT_COLUMNS = (
    *VerdictValues._fields, "decision_id", "machine_attention", "trail_id",
    "fault", "category", "explanation", "reused_replies",
)  # fmt: skip


def _decisions(subjects: Iterable[str]) -> dict[str, Decision]:
    standing = Decision.objects.filter(subject__in=bulk.among(subjects))
    return {each.subject: each for each in standing}


def _with_rows(scored: Sequence[NewJudgement]) -> Iterator[NewJudgement]:
    """The verdicts, with the rows that a live database returned made part of their subjects.

    A decision on an error was made without any rows, and survives the retry in its own run.
    """
    live = [each.subject for each in scored if each.live]
    on_errors = _decisions(live) if live else {}
    for each in scored:
        decision = on_errors.get(each.subject)
        if each.live and not (decision and decision.run_id == each.judge.run_id):
            yield each._replace(subject=on_rows(each.subject, each.outcome))
        else:
            yield each


def _under_policy(scored: Iterable[NewJudgement]) -> Iterator[NewJudgement]:
    """The verdicts under their runs' policies, which may have changed while they were scored."""
    policy_of = cache(lambda run: Run.objects.values_list("policy", flat=True).get(pk=run))
    for each in scored:
        outcome = each.outcome
        if any(flag in LENIENT_FLAGS for flag in outcome.flags) and (
            steps := comparing_steps(each.judge.spec)
        ):
            outcome = settled(outcome, policy_of(each.judge.run_id), steps)
        if outcome is each.outcome:
            yield each
        else:
            yield each._replace(outcome=outcome, work_key="", trail=None, data="")


def _trails(scored: Sequence[NewJudgement]) -> list[int]:
    """A trail for each verdict. One whose run was deleted meanwhile is stored again."""
    reused = bulk.among(each.trail for each in scored if each.trail)
    kept = set(Trail.objects.filter(pk__in=reused).values_list("pk", flat=True))
    rows = [(s.work_key, s.data or dump_outcome(s.outcome)) for s in scored if s.trail not in kept]
    new = iter(bulk.insert(Trail, ("work_key", "data"), rows))
    return [each.trail if each.trail and each.trail in kept else next(new) for each in scored]


def _verdict_columns(
    outcome: Outcome, decision: Decision | None, trail: int
) -> tuple[VerdictValues, tuple[Any, ...]]:
    """A judge's verdict after review, and the values of `_VERDICT_COLUMNS`."""
    machine = machine_ruling(outcome)
    ruling = reviewed(machine, decision) if decision else machine
    return ruling, (
        *ruling,
        decision and decision.pk,
        machine.attention,
        trail,
        str(outcome.fault or ""),
        storable(outcome.category)[:200] if outcome.category else "",
        storable(outcome.explanation),
        sum(step.call.cached for step in outcome.trail if step.call) or None,
    )


def _apply(subjects: Iterable[str], decisions: Mapping[str, Decision]) -> None:
    """Give every verdict on these subjects its stored decision from among these, or none."""
    results = set()
    for batch in bulk.batches(subjects):
        rows = []
        for pk, result, subject, attention, *columns in Judgement.objects.filter(
            subject__in=bulk.among(batch)
        ).values_list("pk", "result", "subject", "machine_attention", *VerdictValues._fields):
            stored = VerdictValues(*columns)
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
        bulk.update(Judgement, (*VerdictValues._fields, "decision_id"), rows)
    _update_scored(results)


def _update_scored(results: set[int]) -> None:
    # A result whose errors are being retried is settled when its last verdict returns.
    _update_results(_judged(results, ~Q(result__verdict="")), results)


def _judged(results: Iterable[int], *conditions: Q) -> defaultdict[int, list[Judged]]:
    """The verdicts that are stored for these results."""
    stored = Judgement.objects.filter(*conditions, result__in=bulk.among(results))
    judged = defaultdict(list)
    for result, judge, required, *columns in stored.values_list(
        "result", "judge", "judge__required", *VerdictValues._fields
    ):
        judged[result].append(Judged(judge, required, VerdictValues(*columns)))
    return judged


def _update_results(judged: Mapping[int, list[Judged]], recounted: Iterable[int]) -> None:
    """Derive results' rows from all of their judges' verdicts, then recount the `recounted`."""
    combined = ((result, *combine(sorted(verdicts))) for result, verdicts in judged.items())
    tags = tags_of(judged)
    rows = ((*ruling, judge, tags.get(result), result) for result, judge, ruling in combined)
    bulk.update(Result, (*VerdictValues._fields, "judge_id", "tags"), rows)
    changed = Result.objects.filter(pk__in=bulk.among(recounted))
    touched: defaultdict[int, list[int]] = defaultdict(list)
    block_start = F("position") / tally.BLOCK * tally.BLOCK
    for run, position in changed.values_list("run", block_start).distinct():
        touched[run].append(position)
    for run, positions in touched.items():
        tally.recount(run, positions)
