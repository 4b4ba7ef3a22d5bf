"""Second review. A second opinion changes no verdict; one that differs waits for an admin."""

from django.db.models import QuerySet

from judges.core.errors import BadInput
from judges.core.outcome import Verdict
from runs.accounts.models import User
from runs.results.models import Result
from runs.results.writing import writing
from runs.review.models import Action, Opinion, Source, Standing
from runs.review.submission import Form, Submission, clean_reason
from runs.review.targets import speaker, targets_of

DECIDED = (Verdict.PASS.value, Verdict.FAIL.value)


def unchecked(reviewer: User) -> QuerySet[Standing]:
    """The decisions that this person could give a second opinion on."""
    return (
        Standing.objects.filter(entry__verdict__in=DECIDED, entry__opinion=None)
        .exclude(entry__author=reviewer)
        .exclude(entry__source=Source.DISPUTE)
    )


def disputed() -> QuerySet[Standing]:
    """The decisions that a second person disagreed with. Any later decision settles one."""
    return Standing.objects.filter(entry__in=Opinion.objects.filter(agreed=False).values("first"))


@writing()
def give(result: Result, verdict: str, author: User, *, reason: str = "", form: Form) -> None:
    if verdict not in DECIDED:
        raise BadInput("A second opinion is pass or fail.")
    reason = clean_reason(reason)
    submission = Submission(author, form, [result.pk, Action.SECOND, verdict, reason])
    if submission.stored():
        return
    target = speaker(targets_of([result.pk])[result.pk])
    submission.check_fresh([target])
    Opinion.objects.filter(first__standing__subject=target.subject, second__author=author).delete()
    standing = unchecked(author).select_related("entry").filter(subject=target.subject).first()
    if standing is None:
        raise BadInput("Not saved: this case no longer needs your second opinion.")
    first = standing.entry
    second = submission.entry(Action.SECOND, target, verdict=verdict, reason=reason, previous=first)
    second.save()
    Opinion.objects.create(first=first, second=second, agreed=verdict == first.verdict)


@writing()
def retract(result: Result, author: User, *, form: Form) -> None:
    """Take back one's own second opinion."""
    submission = Submission(author, form, [result.pk, Action.RETRACT])
    if submission.stored():
        return
    target = speaker(targets_of([result.pk])[result.pk])
    own = Opinion.objects.filter(first__standing__subject=target.subject, second__author=author)
    if not own.delete()[0]:
        raise BadInput("There is no second opinion of yours to undo.")
    submission.entry(Action.RETRACT, target).save()
