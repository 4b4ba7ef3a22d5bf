"""The cases that both a judge and a person have decided.

A judge's cases include those that it decided as a step of a cascade. A case with the same output
in several runs counts once, with the judge's latest verdict.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from django.db.models import F, QuerySet

from judges.core.digest import digest
from judges.library import definitions
from judges.library.models import Judge, JudgeVersion
from runs.results.models import Judgement, RunJudge
from runs.review import audits
from runs.review.models import Audit
from runs.review.opinions import DECIDED

Spec = dict[str, Any]


class Labelled(NamedTuple):
    """A judge's verdict and score beside the person's verdict."""

    pk: int
    result: int
    seat: int
    subject: str
    step: str
    machine: str
    basis: str
    score: float | None
    human: str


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
    """A run's use of the judge, or of a cascade in which it is the step of this name."""

    step: str
    run: int
    total: int
    grader: str
    scripted: bool


def gradings(version: JudgeVersion) -> list[Grading]:
    """One for each grader that it ran with, the most labelled first."""
    seats = _seats([version])
    rows = _rows(seats)
    random, taught = _random(rows, seats), _examples(seats, version.spec)
    by_the_runs_grader = any(not part.get("model") for part in graded_parts(version.spec))
    found: dict[tuple[str, bool], dict[str, Labelled]] = defaultdict(dict)
    for case in _own(rows, seats):
        seat = seats[case.seat]
        grader = (seat.grader, seat.scripted) if by_the_runs_grader else ("", False)
        found[grader][case.subject] = case
    listed = []
    for grader, cases in found.items():
        kept = [case for case in cases.values() if case.pk not in taught]
        drawn = [case for case in kept if case.subject in random]
        picked = [case for case in kept if case.subject not in random]
        listed.append(Grading(*grader, drawn, picked, len(cases) - len(kept)))
    return sorted(listed, key=lambda grading: -grading.size)


def unseen_by(spec: Spec, judge: Judge) -> list[Labelled]:
    """The labelled cases of all the judge's versions, but for the examples in this spec."""
    seats = _seats(list(judge.versions.all()))
    taught = _examples(seats, spec)
    latest = {case.subject: case for case in _own(_rows(seats), seats)}
    return [case for case in latest.values() if case.pk not in taught]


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
        "pk", "version", "run", "run__total", "run__grader", "run__scripted_grader"
    )
    return {pk: _Seat(steps[version], *rest) for pk, version, *rest in rows}


def _steps(spec: Spec) -> Iterator[Spec]:
    """The judges whose verdict becomes this one's unchanged."""
    if spec["kind"] != "cascade":
        yield spec
    elif not spec.get("negate"):
        for member in definitions.members(spec):
            yield from _steps(member)


def _decided(seats: dict[int, _Seat]) -> QuerySet[Judgement]:
    # Adding nothing makes the planner start from the few decisions, not from all the verdicts.
    return Judgement.objects.alias(seat=F("judge") + 0).filter(decision__gt=0, seat__in=seats)


def _rows(seats: dict[int, _Seat]) -> list[Labelled]:
    rows = _decided(seats).values_list(
        "pk", "result", "judge", "subject", "step", "machine_verdict", "machine_basis",
        "machine_score", "verdict",
    )  # fmt: skip
    return sorted(map(Labelled._make, rows))


def _own(rows: Sequence[Labelled], seats: dict[int, _Seat]) -> Iterator[Labelled]:
    return (row for row in rows if row.human in DECIDED and seats[row.seat].step in ("", row.step))


def _examples(seats: dict[int, _Seat], spec: Spec) -> set[int]:
    """The verdicts on a case and output that the judge is shown as a graded example."""
    inputs = defaultdict(set)
    for part in graded_parts(spec):
        for example in part.get("examples", []):
            inputs[example["actual_output"]].add((example.get("input") or "").strip())
    alike = _decided(seats).filter(result__answer__text__in=list(inputs))
    rows = alike.values_list("pk", "result__answer__text", "result__case__input")
    return {pk for pk, output, asked in rows if inputs[output] & {"", asked.strip()}}


def _random(rows: Sequence[Labelled], seats: dict[int, _Seat]) -> set[str]:
    """The subjects that nobody chose to label.

    With several required judges, failing a case labels only one of them, and which one depends
    on their verdicts. So an audit of such a run is not a random sample for any one judge.
    """
    labelled = Counter(row.seat for row in rows)
    subjects = {row.subject for row in rows if labelled[row.seat] == seats[row.seat].total}
    drawn = Audit.objects.filter(run__in={seats[seat].run for seat in labelled}).order_by("pk")
    for audit in {audit.run_id: audit for audit in drawn}.values():
        counted = audits.counted(audits.sample(audit))
        subjects.update(each.subjects[0] for each in counted if len(each.subjects) == 1)
    return subjects
