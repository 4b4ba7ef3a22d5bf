"""Deciding, undoing and noting. A decision holds in every run that has the same subject.

With no `judge`, each of these is about the case as a whole. Each returns the lines that it added
to the history, and raises `BadInput`, or `Conflict` for a stale form, having stored nothing.
"""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

from judges.core.errors import BadInput
from judges.core.outcome import Verdict
from runs.accounts.models import User
from runs.results import record
from runs.results.models import Decision, Result
from runs.results.writing import writing
from runs.review import history
from runs.review.models import Action, Entry, Standing
from runs.review.submission import Form, Submission, clean_reason
from runs.review.targets import Target, deciding, named, speaker, targets_of
from runs.suites import bulk

DIRECT = Form()
SCORE_RANGE = "A score is a number from 0 to 1."


class Change(NamedTuple):
    target: Target
    verdict: Verdict
    score: float | None = None
    reason: str = ""


def override(
    result: Result,
    verdict: str,
    author: User | None,
    *,
    judge: str = "",
    score: float | None = None,
    reason: str = "",
    form: Form = DIRECT,
) -> list[Entry]:
    return override_many(
        [result.pk], verdict, author, judge=judge, score=score, reason=reason, form=form
    )


@writing()
def override_many(
    results: Sequence[int],
    verdict: str,
    author: User | None,
    *,
    judge: str = "",
    score: float | None = None,
    reason: str = "",
    form: Form = DIRECT,
) -> list[Entry]:
    said, reason = _checked(verdict, score), clean_reason(reason)
    submission = Submission(author, form, [results, said, judge, score, reason])
    if stored := submission.stored():
        return stored
    found = targets_of(results)
    blind = form.source.gives_labels
    targets = [
        target
        for pk in results
        for target in (named(found[pk], judge) if judge else deciding(found[pk], said, blind=blind))
    ]
    submission.check_fresh(targets if judge else chain(*found.values()))
    if form.source.shows_the_verdict and not reason:
        _refuse_reversals(targets, said)
    return decide([Change(target, said, score, reason) for target in targets], submission)


@writing()
def decide(changes: Iterable[Change], submission: Submission) -> list[Entry]:
    """Store changes that are already checked. One that repeats its author's own adds nothing."""
    by_subject = {change.target.subject: change for change in changes}
    before = history.standing(by_subject)
    entries = [
        entry
        for subject, change in by_subject.items()
        for entry in [_decision(change, before.get(subject), submission)]
        if submission.form.token or not _repeats(entry, before.get(subject))
    ]
    _stand(Entry.objects.bulk_create(entries))
    return entries


def undo(
    result: Result, author: User | None, *, judge: str = "", form: Form = DIRECT
) -> list[Entry]:
    """Take back the latest decision, everywhere. The one before it stands again, if any."""
    return undo_many([result.pk], author, judge=judge, form=form)


@writing()
def undo_many(
    results: Sequence[int], author: User | None, *, judge: str = "", form: Form = DIRECT
) -> list[Entry]:
    submission = Submission(author, form, [results, Action.UNDO, judge])
    if stored := submission.stored():
        return stored
    found = targets_of(results)
    cases = [named(found[pk], judge) for pk in results]
    submission.check_fresh(chain(*cases))
    standing = history.standing(target.subject for target in chain(*cases))
    undone = {t.subject: t for case in cases for t in _decided_last(case, standing, form.sitting)}
    if not undone:
        raise BadInput("There is no decision to undo.")
    earlier = Entry.objects.in_bulk(filter(None, (standing[each].previous_id for each in undone)))
    restored = {entry.subject: entry for entry in earlier.values()}
    entries = [_undoing(target, restored.get(each), submission) for each, target in undone.items()]
    _stand(list(restored.values()))
    _withdraw(list(undone.keys() - restored.keys()))
    return Entry.objects.bulk_create(entries)


@writing()
def note(
    result: Result, text: str, author: User | None, *, judge: str = "", form: Form = DIRECT
) -> list[Entry]:
    """Add a remark that changes no verdict."""
    if not (text := clean_reason(text)):
        raise BadInput("The note is empty.")
    submission = Submission(author, form, [result.pk, Action.NOTE, judge, text])
    if stored := submission.stored():
        return stored
    targets = targets_of([result.pk])[result.pk]
    target = named(targets, judge)[0] if judge else speaker(targets)
    return Entry.objects.bulk_create([submission.entry(Action.NOTE, target, reason=text)])


def _checked(verdict: str, score: float | None) -> Verdict:
    if verdict not in list(Verdict):
        raise BadInput("A verdict is pass, fail or inconclusive.")
    if score is not None and verdict == Verdict.INCONCLUSIVE:
        raise BadInput("An inconclusive verdict has no score.")
    if score is not None and not 0 <= score <= 1:
        raise BadInput(SCORE_RANGE)
    return Verdict(verdict)


def _refuse_reversals(targets: Iterable[Target], verdict: Verdict) -> None:
    for target in targets:
        if target.verdict not in (verdict, Verdict.INCONCLUSIVE):
            raise BadInput(
                f"Give a reason: this reverses the {target.verdict} on case {target.key}."
            )


def _decision(change: Change, previous: Entry | None, submission: Submission) -> Entry:
    entry = submission.entry(
        Action.DECIDE,
        change.target,
        verdict=change.verdict.value,
        score=change.score,
        reason=change.reason,
        previous=previous,
    )
    if submission.form.source.gives_labels:
        entry.label, entry.labelled = entry.verdict, entry.made
    elif previous:
        entry.label, entry.labelled = previous.label, previous.labelled
    return entry


def _repeats(entry: Entry, previous: Entry | None) -> bool:
    fields = ("author_id", "source", "verdict", "score", "reason")
    return bool(previous) and all(getattr(entry, f) == getattr(previous, f) for f in fields)


def _decided_last(
    targets: Sequence[Target], standing: dict[str, Entry], sitting: str
) -> list[Target]:
    """The verdicts that the case's latest decision set. In a sitting, only that sitting's count."""
    decided = [
        (standing[target.subject], target)
        for target in targets
        if target.subject in standing and sitting in ("", standing[target.subject].sitting)
    ]
    decided.sort(key=lambda pair: pair[0].pk)
    return [target for entry, target in decided if entry.token == decided[-1][0].token]


def _undoing(target: Target, restored: Entry | None, submission: Submission) -> Entry:
    return submission.entry(
        Action.UNDO,
        target,
        verdict=restored.verdict if restored else target.machine_verdict,
        score=restored.score if restored else target.machine_score,
        previous=restored,
    )


def _stand(entries: Sequence[Entry]) -> None:
    if not entries:
        return
    Standing.objects.bulk_create(
        [Standing(subject=entry.subject, entry=entry) for entry in entries],
        update_conflicts=True,
        unique_fields=["subject"],
        update_fields=["entry"],
    )
    shared = ("subject", "verdict", "score", "reason", "author_id", "run_id", "run_name")
    record.stand([Decision(**{name: getattr(e, name) for name in shared}) for e in entries])


def _withdraw(subjects: Sequence[str]) -> None:
    if subjects:
        Standing.objects.filter(subject__in=bulk.among(subjects)).delete()
        record.withdraw(subjects)
