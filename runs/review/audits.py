"""Drawing a random sample of a run, and reading the labels that people gave it.

A label is a pass or a fail given in the blind queue or imported from a file. A decision made
with the machine's verdict in view leans towards that verdict, so it is not one.
"""

import random
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from datetime import datetime
from itertools import islice
from typing import Any, NamedTuple

from django.db.models import F, Q, QuerySet

from judges.core import expected
from judges.core.errors import BadInput
from judges.core.outcome import Verdict
from runs.accounts.models import User
from runs.results.models import Judgement, Result, Run, State
from runs.results.writing import writing
from runs.review import history
from runs.review.models import Action, Audit, Entry, Label, Origin
from runs.suites import bulk

MOST_CASES = 10_000
_RECENT_ENTRIES = 1000
WORKSHEET = dict.fromkeys(
    ("id", "trial", "input", "context", "expected", "output", "verdict", "reason"), str
)


class Drawn(NamedTuple):
    """One result of a sample. `inherited` says that its label is older than the audit."""

    result: int
    machine_verdict: str
    label: str | None
    inherited: bool
    subjects: tuple[str, ...]


def current(run: Run) -> Audit | None:
    return Audit.objects.filter(run=run).order_by("-pk").first()


@writing()
def draw(run: Run, size: int, seed: int | None = None, author: User | None = None) -> Audit:
    """The first `size` results of the shuffle that the seed gives; at most the whole run.

    With the current audit's seed, or none, that audit is resized, but never so as to drop a label.
    """
    run.refresh_from_db()
    _check(run, size, seed)
    audit = current(run)
    if audit is None or seed not in (None, audit.seed):
        audit = Audit(run=run, seed=seed or 0, author=author, results=[])
    else:
        size = max(size, _through_last_new_label(sample(audit)))
    positions = list(islice(_shuffled(run.total, audit.seed), size))
    drawn = run.results.filter(position__in=bulk.among(positions))
    found = dict(drawn.values_list("position", "pk"))
    audit.results = [found[position] for position in positions]
    audit.save()
    Run.objects.filter(pk=run.pk).update(revision=F("revision") + 1)
    run.refresh_from_db()
    return audit


def sample(audit: Audit) -> list[Drawn]:
    """The audit's results as drawn, each with its label if it has one."""
    return list(each_drawn(audit))


def each_drawn(audit: Audit, skip: Container[int] = ()) -> Iterator[Drawn]:
    for batch in bulk.batches(pk for pk in audit.results if pk not in skip):
        machine = dict(
            Result.objects.filter(pk__in=bulk.among(batch)).values_list("pk", "machine_verdict")
        )
        subjects = _required_subjects(batch)
        labels = _labels([subject for each in subjects.values() for subject in each])
        for pk in batch:
            given = [labels.get(subject) for subject in subjects[pk]] if machine.get(pk) else []
            inherited = all(label[1] < audit.created for label in given if label)
            label = _case_label([label and label[0] for label in given])
            yield Drawn(pk, machine.get(pk, ""), label, inherited, tuple(subjects[pk]))


def sample_states(runs: QuerySet[Run]) -> dict[int, object]:
    """For each of these runs with an audit, a value that changes whenever its `sample` could.

    Ordinary decisions leave it as it is, so what is worked out from an audit outlasts them.
    """
    found = Audit.objects.filter(run__in=runs).select_related("run").order_by("pk")
    found = found.only("results", "run__state", "run__finished", "run__tally", "run__revision")
    if not (latest := {audit.run_id: audit for audit in found}):
        return {}
    # Only recent entries are counted. Whenever `start` moves on, that too changes the value.
    start = history.latest() // _RECENT_ENTRIES * _RECENT_ENTRIES
    relabelling = Q(source__in=[each for each in Origin if each.gives_labels]) | Q(
        action=Action.UNDO
    )
    labels = (start, Entry.objects.filter(relabelling, pk__gte=start).count())
    return {
        pk: (audit.pk, audit.size, labels, _verdicts_state(audit.run))
        for pk, audit in latest.items()
    }


def _verdicts_state(run: Run) -> object:
    return (run.finished, run.machine_counts) if run.state == State.DONE else run.revision


def _counted(drawn: Sequence[Drawn]) -> Sequence[Drawn]:
    """The start of a sample that is itself a random sample: nobody chose where it ends.

    It stops before the first result with no label. Older labels were given to cases that
    someone picked, so they alone do not lengthen it until the audit is complete.
    """
    gap = next((place for place, each in enumerate(drawn) if each.label is None), None)
    return drawn if gap is None else drawn[: _through_last_new_label(drawn[:gap])]


def drawn_subjects(run: Run) -> list[str]:
    """The subjects of the cases that any audit of the run drew and its labellers came to.

    A skipped case does not make the later ones less random. Labels from before a draw were on cases
    that someone picked, so the part of a sample that has only those is left out.
    """
    subjects: list[str] = []
    for audit in Audit.objects.filter(run=run):
        drawn = sample(audit)
        if not all(each.label for each in drawn):
            drawn = drawn[: _through_last_new_label(drawn)]
        subjects += (subject for each in drawn for subject in each.subjects)
    return subjects


def labels_in_order(run: Run) -> list[tuple[int, str, str | None]]:
    """(result, machine verdict, label) for the current audit, as drawn. Empty if there is none."""
    drawn = sample(audit) if (audit := current(run)) else []
    usable = len(_counted(drawn))
    return [
        (each.result, each.machine_verdict, None if each.inherited and n >= usable else each.label)
        for n, each in enumerate(drawn)
    ]


def worksheet(results: Sequence[int]) -> Iterator[dict[str, Any]]:
    """Rows to label elsewhere and import, with nothing in them that a judge said."""
    for batch in bulk.batches(results):
        found = Result.objects.select_related("case", "answer").in_bulk(batch)
        for result in (found[pk] for pk in batch):
            yield {
                "id": result.key,
                "trial": str(result.trial),
                "input": result.case.input,
                "context": result.case.context,
                "expected": expected.display(result.case.expected),
                "output": result.answer.text if result.answer else "",
                "verdict": "",
                "reason": "",
            }


def _check(run: Run, size: int, seed: int | None) -> None:
    if run.tryout_of:
        raise BadInput("A tryout's cases were chosen, so no sample of them is a random one.")
    if not 1 <= size <= MOST_CASES:
        raise BadInput(f"An audit draws from 1 to {MOST_CASES:,} cases.")
    if seed is not None and not 0 <= seed < 2**63:
        raise BadInput("A seed is a whole number from 0, of at most 18 digits.")
    if run.state != State.DONE or run.pending or not run.total:
        raise BadInput(f"{run.name} is not fully scored. An audit samples a finished run.")


def _shuffled(total: int, seed: int) -> Iterator[int]:
    """Fisher and Yates's shuffle of range(total), at the cost of only the part that is read."""
    chance = random.Random(seed)
    moved: dict[int, int] = {}
    for place in range(total):
        # Of the generator's methods, only `random` gives the same numbers in every Python.
        pick = place + int(chance.random() * (total - place))
        yield moved.get(pick, pick)
        moved[pick] = moved.get(place, place)


def _through_last_new_label(drawn: Sequence[Drawn]) -> int:
    """How many results there are up to the last one that was labelled after the draw."""
    return max((n for n, each in enumerate(drawn, 1) if not each.inherited), default=0)


def _required_subjects(results: Sequence[int]) -> dict[int, list[str]]:
    subjects = defaultdict(list)
    verdicts = Judgement.objects.filter(result__in=bulk.among(results))
    for result, subject, required in verdicts.values_list("result", "subject", "judge__required"):
        if required:
            subjects[result].append(subject)
    return subjects


def _labels(subjects: Sequence[str]) -> dict[str, tuple[str, datetime]]:
    """Each subject's latest label, and when it was given."""
    found = Label.objects.filter(subject__in=bulk.among(subjects)).order_by("entry_id")
    rows = found.values_list("subject", "entry__verdict", "entry__made")
    return {subject: (verdict, made) for subject, verdict, made in rows}


def _case_label(labels: Sequence[str | None]) -> str | None:
    if Verdict.FAIL in labels:
        return Verdict.FAIL.value
    return Verdict.PASS.value if set(labels) == {Verdict.PASS} else None
