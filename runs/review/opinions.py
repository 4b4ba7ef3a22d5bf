"""Second opinions: verdicts given blind on someone else's decision, which they never replace.

They come from second review, audits and label files. One that differs is a disagreement until an
admin settles it or the verdict becomes what the second person said.
"""

from collections.abc import Collection, Iterable, Sequence

from django.db.models import Exists, OuterRef, QuerySet

from judges.core.errors import BadInput
from judges.core.outcome import Verdict
from runs.accounts.models import User
from runs.results.models import Judgement, Result
from runs.results.writing import writing
from runs.review.models import Action, Entry, Opinion, Origin, Standing
from runs.review.submission import FormState, Submission, clean_reason
from runs.review.targets import shown_verdict, targets_of
from runs.suites import bulk

DECIDED = (Verdict.PASS.value, Verdict.FAIL.value)


def current() -> QuerySet[Opinion]:
    """The opinions that their authors have not changed."""
    return Opinion.objects.filter(replaced_by=None)


def about(subjects: Iterable[str]) -> QuerySet[Opinion]:
    return current().filter(second__subject__in=bulk.among(subjects)).select_related("second")


def disagreements(opinions: QuerySet[Opinion]) -> QuerySet[Opinion]:
    """Those of these opinions that wait for an admin, on a case that some run still has."""
    verdicts = Judgement.objects.filter(subject=OuterRef("second__subject"))
    differing = verdicts.exclude(verdict=OuterRef("second__verdict"))
    return opinions.filter(Exists(differing), agreed=False, settled_by=None)


def disagreements_on(subjects: Collection[str]) -> list[Opinion]:
    """Nearly always asked about none, and then not worth the time that a query takes to build."""
    return list(disagreements(about(subjects)).select_related("first")) if subjects else []


def unchecked(reviewer: User) -> QuerySet[Standing]:
    """The decisions that this person could give a second opinion on."""
    return _open_to(reviewer).filter(entry__opinions=None)


@writing()
def give(result: Result, verdict: str, author: User, *, reason: str = "", form: FormState) -> None:
    """Store an opinion from second review, in place of any that its author gave there before."""
    if verdict not in DECIDED:
        raise BadInput("A second opinion is pass or fail.")
    reason = clean_reason(reason)
    submission = Submission(author, form, [result.pk, Action.SECOND, verdict, reason])
    if submission.stored():
        return
    target = shown_verdict(targets_of([result.pk])[result.pk])
    submission.check_fresh([target])
    standing = _open_to(author).select_related("entry").filter(subject=target.subject).first()
    if standing is None:
        raise BadInput("Not saved: this case no longer needs your second opinion.")
    first = standing.entry
    second = submission.entry(Action.SECOND, target, verdict=verdict, reason=reason, previous=first)
    second.save()
    add([second], author)


def add(seconds: Sequence[Entry], author: User | None) -> None:
    """Make these stored entries their author's opinions on the decisions that they name."""
    by_subject = {entry.subject: entry for entry in seconds}
    earlier = [each for each in about(by_subject) if each.second.is_by(author)]
    for opinion in earlier:
        opinion.replaced_by = by_subject[opinion.second.subject]
    Opinion.objects.bulk_update(earlier, ["replaced_by"], bulk.BATCH)
    Opinion.objects.bulk_create(
        Opinion(first=entry.previous, second=entry, agreed=entry.verdict == entry.previous.verdict)
        for entry in seconds
        if entry.previous
    )


def settle(subjects: Iterable[str], settlement: Entry) -> None:
    about(subjects).filter(agreed=False, settled_by=None).update(settled_by=settlement)


def take_back(undone: Sequence[Entry]) -> None:
    """Remove the opinions among these entries, and reopen the disagreements that they settled."""
    if seconds := [entry for entry in undone if entry.action == Action.SECOND]:
        Opinion.objects.filter(second__in=seconds).delete()
        Opinion.objects.filter(replaced_by__in=seconds).update(replaced_by=None)
    if settlements := [entry for entry in undone if entry.source == Origin.DISPUTE]:
        Opinion.objects.filter(settled_by__in=settlements).update(settled_by=None)


def _open_to(reviewer: User) -> QuerySet[Standing]:
    return (
        Standing.objects.filter(entry__verdict__in=DECIDED)
        .exclude(entry__author=reviewer)
        .exclude(entry__source=Origin.DISPUTE)
    )
