"""The cases that both a judge and a person have decided.

A judge's cases include those that it decided as a step of a cascade. A case with the same output
in several runs counts once, with the judge's latest verdict.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from django.db import connection
from django.db.models import Count, Exists, F, Max, OuterRef, Q, QuerySet

from judges.core.digest import digest
from judges.library import definitions
from judges.library.models import Judge, JudgeVersion
from runs.reports.fetch import columns, identity, remembered
from runs.results.models import Judgement, Run, RunJudge
from runs.review import audits
from runs.review.opinions import DECIDED

Spec = dict[str, Any]


class Labelled(NamedTuple):
    """A judge's verdict and score beside the person's verdict."""

    pk: int
    result: int
    subject: str
    machine: str
    basis: str
    score: float | None
    human: str


_LABELLED = (
    "pk", "result", "subject", "machine_verdict", "machine_basis", "machine_score", "verdict",
)  # fmt: skip


class Grading(NamedTuple):
    """A version's labelled cases under one grader, and how many are left out as its examples.

    `random` cases were drawn by an audit, or are from a run that people labelled whole.
    """

    grader: str
    scripted: bool
    random: list[Labelled]
    picked: list[Labelled]
    examples: int

    @property
    def id(self) -> str:
        return digest(self.grader)[:8]

    @property
    def size(self) -> int:
        return len(self.random) + len(self.picked)


class _Seat(NamedTuple):
    """A run's use of the judge, or of a cascade in which it is the `step`."""

    step: str
    name: str
    grader: str
    scripted: bool


def gradings(version: JudgeVersion) -> list[Grading]:
    """One for each grader that it ran with, the most labelled first."""
    seats = _seats([version])
    random, taught = _random(seats), _examples(seats, version.spec)
    uses_it = any(not part.get("model") for part in graded_parts(version.spec))
    by_grader: dict[tuple[str, bool], dict[int, _Seat]] = defaultdict(dict)
    for pk, seat in seats.items():
        by_grader[(seat.grader, seat.scripted) if uses_it else ("", False)][pk] = seat
    listed = []
    for grader, its_seats in by_grader.items():
        if cases := _latest(its_seats):
            kept = [case for case in cases if case.pk not in taught] if taught else cases
            drawn = [case for case in kept if case.subject in random]
            picked = [case for case in kept if case.subject not in random]
            listed.append(Grading(*grader, drawn, picked, len(cases) - len(kept)))
    return sorted(listed, key=lambda grading: -grading.size)


def unseen_by(spec: Spec, judge: Judge) -> list[Labelled]:
    """The labelled cases of all the judge's versions, but for the examples in this spec."""
    seats = _seats(list(judge.versions.all()))
    taught = _examples(seats, spec)
    return [case for case in _latest(seats) if case.pk not in taught]


def decided_verdicts() -> QuerySet[Any]:
    """The verdicts that have a decision. Filter them by `seat`, never by `judge`: as it is an
    expression, the planner starts from the few decisions and not from all of a judge's verdicts."""
    return Judgement.objects.annotate(seat=F("judge") + 0).filter(decision__gt=0)


def graded_parts(spec: Spec) -> list[Spec]:
    return [part for part in definitions.parts(spec) if part["kind"] in ("criteria", "template")]


def _seats(versions: Sequence[JudgeVersion]) -> dict[int, _Seat]:
    specs = [version.spec for version in versions]
    steps = {version.pk: "" for version in versions}
    for pk, spec in JudgeVersion.objects.filter(spec__kind="cascade").values_list("pk", "spec"):
        for step in _steps(spec):
            if step in specs:
                steps.setdefault(pk, step["name"])
    rows = RunJudge.objects.filter(version__in=steps).values_list(
        "pk", "version", "name", "run__grader", "run__scripted_grader"
    )
    return {row[0]: _Seat(steps[row[1]], *row[2:]) for row in rows}


def _steps(spec: Spec) -> Iterator[Spec]:
    """The judges whose verdict becomes this one's unchanged."""
    if spec["kind"] != "cascade":
        yield spec
    elif not spec.get("negate"):
        for member in definitions.members(spec):
            yield from _steps(member)


def _latest(seats: dict[int, _Seat]) -> list[Labelled]:
    """The newest verdict under each decision, oldest first."""
    own = Q(seat__in=[pk for pk, seat in seats.items() if not seat.step])
    for step in {seat.step for seat in seats.values()} - {""}:
        own |= Q(step=step, seat__in=[pk for pk, seat in seats.items() if seat.step == step])
    if connection.features.can_distinct_on_fields:
        found = decided_verdicts().filter(own, verdict__in=DECIDED)
        newest = found.order_by("decision_id", "-pk").distinct("decision_id")
        return sorted(map(Labelled._make, newest.values_list(*_LABELLED)))
    last = decided_verdicts().filter(own).values("decision").annotate(last=Max("pk"))
    newest = Judgement.objects.filter(pk__in=last.values("last"), verdict__in=DECIDED)
    return sorted(map(Labelled._make, zip(*columns(newest, *_LABELLED), strict=True)))


def _examples(seats: dict[int, _Seat], spec: Spec) -> set[int]:
    """The verdicts on a case and output that the judge is shown as a graded example."""
    inputs = defaultdict(set)
    for part in graded_parts(spec):
        for example in part.get("examples", []):
            inputs[example["actual_output"]].add((example.get("input") or "").strip())
    if not inputs:
        return set()
    alike = decided_verdicts().filter(seat__in=seats, result__answer__text__in=list(inputs))
    rows = alike.values_list("pk", "result__answer__text", "result__case__input")
    return {pk for pk, output, asked in rows if inputs[output] & {"", asked.strip()}}


def _random(seats: dict[int, _Seat]) -> set[str]:
    """The subjects that nobody chose to label, whichever version's run they were drawn from."""
    unlabelled = Judgement.objects.filter(judge=OuterRef("pk"), decision=None)
    complete = RunJudge.objects.filter(~Exists(unlabelled), pk__in=seats)
    counts = complete.annotate(labels=Count("judgements")).filter(labels=F("run__total"))
    whole = Judgement.objects.filter(judge__in=list(counts.values_list("pk", flat=True)))
    subjects = set(whole.values_list("subject", flat=True))
    audited = Run.objects.filter(judges__name__in={seat.name for seat in seats.values()})
    marks = audits.marks(audited)
    for run in Run.objects.filter(pk__in=marks).only("created"):
        subjects.update(remembered(("drawn", identity(run)), partial(_drawn, run), marks[run.pk]))
    return subjects


def _drawn(run: Run) -> list[str]:
    """With several required judges, failing a case labels only one of them, and which one depends
    on their verdicts. So an audit of such a run is not a random sample for any one judge."""
    drawn = audits.sample(audit) if (audit := audits.current(run)) else []
    return [each.subjects[0] for each in audits.counted(drawn) if len(each.subjects) == 1]
