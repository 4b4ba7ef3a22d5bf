"""Storing checked decisions and undoings, and keeping track of which decision stands."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from judges.core.outcome import NO_JUDGE, Verdict
from runs.results import record
from runs.results.models import Decision, Judgement
from runs.results.writing import writing
from runs.review import history, opinions, whole_cases
from runs.review.models import Action, Entry, Implication, Label, Origin, Standing
from runs.review.submission import Submission
from runs.review.targets import Target, deciding, named
from runs.suites import bulk


class Change(NamedTuple):
    """A person's verdict in place of one judge's.

    If they passed or failed the whole case, `implied` has its other required judges' verdicts, and
    the first of its changes is marked `whole`.
    """

    target: Target
    verdict: Verdict
    score: float | None = None
    reason: str = ""
    implied: Sequence[Target] = ()
    whole: bool = False


def changes_to(
    case: Sequence[Target], verdict: Verdict, judge: str, *, blind: bool
) -> list[Change]:
    """The changes to judges' verdicts that give this one to `judge`, or else to the whole case."""
    whole = verdict in opinions.DECIDED
    if judge:
        targets = named(case, judge)
        return [Change(target, verdict, whole=whole and len(case) == 1) for target in targets]
    first, *others = overridden = deciding(case, verdict, blind=blind)
    rest = [each for each in case if each.required and each not in overridden]
    change = Change(first, verdict, implied=rest if whole else [], whole=whole)
    return [change, *(Change(each, verdict) for each in others)]


@writing()
def store_decisions(changes: Iterable[Change], submission: Submission) -> list[Entry]:
    """Store changes, and return the entries that they add to the history.

    A label on someone else's decision or on a settlement is stored as a second opinion.
    """
    by_subject = {change.target.subject: change for change in changes}
    copies = _copies(change.target for change in by_subject.values())
    by_subject |= _on_each_copy(by_subject, copies)
    implied = [target.subject for change in by_subject.values() for target in change.implied]
    before = history.standing([*by_subject, *implied])
    by_subject = _revised(by_subject.values(), before) | by_subject
    source = submission.form.source
    labels = history.imported(by_subject) if source is Origin.FILE else {}
    entries = Entry.objects.bulk_create(
        entry
        for subject, change in by_subject.items()
        for entry in [_entry(change, before.get(subject), submission)]
        if not _repeats(entry, labels.get(subject, {}).values(), submission)
    )
    decisions = [entry for entry in entries if entry.action == Action.DECIDE]
    _stand(decisions)
    whole_cases.add(
        {
            (change.target.result, entry.subject): [entry.pk]
            for entry in decisions
            if (change := by_subject[entry.subject]).whole
        }
    )
    Implication.objects.bulk_create(
        Implication(subject=subject, judge=NO_JUDGE, entry=entry)
        for entry in decisions
        if by_subject[entry.subject].whole
        for subject in copies.get(entry.subject, ())
        if subject != entry.subject
    )
    blind = (entry for entry in entries if source.gives_labels or _saw_no_verdict(entry))
    Label.objects.bulk_create(Label(subject=entry.subject, entry=entry) for entry in blind)
    if source.gives_labels:
        opinions.add([each for each in entries if each.action == Action.SECOND], submission.author)
    return entries


@writing()
def take_back(undone: Mapping[Entry, Target], submission: Submission) -> list[Entry]:
    """Undo standing decisions and opinions. Whatever each of them replaced holds again."""
    copies = _copies(undone.values())
    held = history.standing(copies)
    undone = {
        held[subject]: target._replace(subject=subject)
        for entry, target in undone.items()
        for subject in copies.get(entry.subject, ())
        if subject in held and held[subject].token == entry.token
    } | dict(undone)
    decisions = [entry for entry in undone if entry.action == Action.DECIDE]
    restored = Entry.objects.in_bulk(filter(None, (entry.previous_id for entry in decisions)))
    entries = [
        _undoing(target, restored.get(entry.previous_id), submission)
        if entry.action == Action.DECIDE
        else submission.entry(Action.RETRACT, target)
        for entry, target in undone.items()
    ]
    _stand(list(restored.values()))
    if withdrawn := [entry.subject for entry in decisions if not entry.previous_id]:
        Standing.objects.filter(subject__in=bulk.among(withdrawn)).delete()
        record.withdraw(withdrawn)
    Label.objects.filter(entry__in=bulk.among(entry.pk for entry in undone)).delete()
    opinions.take_back(list(undone))
    return Entry.objects.bulk_create(entries)


@writing()
def copy_labels(labels: Mapping[str, Entry]) -> None:
    """Have these labels stand on these other subjects too. Only the original measures a judge."""
    kept = (
        "action", "source", "before", "verdict", "score", "reason", "author_id", "author_name",
        "made", "token", "run_id", "run_name", "key", "judge",
    )  # fmt: skip
    copies = Entry.objects.bulk_create(
        Entry(subject=subject, **{name: getattr(entry, name) for name in kept})
        for subject, entry in labels.items()
    )
    _stand(copies)
    # A copy of a copy leads back to the same original.
    earlier = Implication.objects.filter(
        subject__in=bulk.among(entry.subject for entry in labels.values()), judge=NO_JUDGE
    )
    implied = [(entry.subject, entry.pk) for entry in labels.values()]
    moved = {entry.subject: subject for subject, entry in labels.items()}
    Implication.objects.bulk_create(
        Implication(subject=moved[old], judge=NO_JUDGE, entry_id=entry)
        for old, entry in [*implied, *earlier.values_list("subject", "entry")]
    )


def _copies(targets: Iterable[Target]) -> dict[str, list[str]]:
    """For the subjects that share a copied label with one of these: all that do, original first."""
    if not (subjects := [target.subject for target in targets if target.judge == NO_JUDGE]):
        return {}
    links = Implication.objects.filter(
        judge=NO_JUDGE, entry__judge=NO_JUDGE, entry__whole_case__isnull=False
    )
    originals = links.filter(subject__in=bulk.among(subjects)).values_list("entry__subject")
    found = links.filter(entry__subject__in=bulk.among([*subjects, *chain(*originals)]))
    groups: dict[str, list[str]] = {}
    for original, copy in found.order_by("pk").values_list("entry__subject", "subject"):
        group = groups.setdefault(original, [original])
        if copy not in groups:
            group.append(copy)
            groups[copy] = group
    return groups


def _on_each_copy(
    changes: Mapping[str, Change], copies: Mapping[str, Sequence[str]]
) -> dict[str, Change]:
    """The changes for each subject of a copied label. Only the first that is stored measures."""
    stored = Judgement.objects.filter(subject__in=bulk.among(copies))
    results = dict(stored.values_list("subject", "result"))
    spread = {}
    for subject in changes.keys() & copies.keys():
        change, group = changes[subject], copies[subject]
        measuring = next(each for each in group if each in results)
        for each in group:
            result = change.target.result if each == subject else results.get(each, 0)
            target = change.target._replace(subject=each, result=result)
            spread[each] = change._replace(target=target, whole=change.whole and each == measuring)
    return spread


def _saw_no_verdict(entry: Entry) -> bool:
    """Whether it was made in a run with no judge, on a case that nobody else had labelled."""
    previous = entry.previous
    return entry.judge == NO_JUDGE and (not previous or previous.author_name == entry.author_name)


def _revised(changes: Iterable[Change], before: Mapping[str, Entry]) -> dict[str, Change]:
    """Where one decision overrode several judges of a case, its reversal does so too."""
    return {
        target.subject: change._replace(target=target, implied=(), whole=False)
        for change in changes
        for target in change.implied
        if (old := before.get(target.subject)) and (own := before.get(change.target.subject))
        if old.token == own.token and old.verdict == own.verdict != change.verdict
    }


def _entry(change: Change, previous: Entry | None, submission: Submission) -> Entry:
    entry = submission.entry(
        Action.DECIDE,
        change.target,
        verdict=change.verdict.value,
        score=change.score,
        reason=change.reason,
        previous=previous,
    )
    source = submission.form.source
    if not previous:
        return entry
    own = previous.is_by(submission.author)
    if source.gives_labels and (not own or previous.settles):
        entry.action = Action.SECOND
    elif own and source is not Origin.API and previous.verdict == entry.verdict:
        # Saying the same again with no words takes none away.
        entry.reason = entry.reason or previous.reason
        entry.score = previous.score if entry.score is None else entry.score
    return entry


def _repeats(entry: Entry, labels: Iterable[Entry], submission: Submission) -> bool:
    """Whether an entry says nothing new. In a queue each is stored, as each can be undone."""
    previous, form = entry.previous, submission.form
    if form.source is Origin.FILE:
        # A new reason is worth storing only on a label that still stands.
        return any(
            label.reason == entry.reason or (label.is_by(submission.author) and label != previous)
            for label in labels
            if label.verdict == entry.verdict
        )
    if form.sitting or form.source not in (Origin.PAGE, Origin.BULK, Origin.API):
        return False
    if not previous or not previous.is_by(submission.author):
        return False
    return all(getattr(entry, f) == getattr(previous, f) for f in ("verdict", "score", "reason"))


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
    record.apply_decisions(
        [Decision(**{name: getattr(e, name) for name in shared}) for e in entries]
    )
