"""Deciding, undoing and noting. A decision holds in every run that has the same subject.

With no `judge`, each of these is about the case as a whole. Each returns the lines that it added
to the history, and raises `BadInput`, or `Conflict` for a stale form, having stored nothing.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain

from judges.core.errors import BadInput
from judges.core.outcome import Verdict
from runs.accounts.models import User
from runs.results.models import Result
from runs.results.writing import writing
from runs.review import history, opinions, standing
from runs.review.models import Action, Entry, Origin
from runs.review.standing import Change, changes_to
from runs.review.submission import FormState, Submission, clean_reason
from runs.review.targets import Target, named, noted_on, targets_of

DIRECT = FormState()
SCORE_RANGE = "A score is a number from 0 to 1."


class OthersWork(BadInput):
    """A bulk action would undo or replace these decisions, which other people made."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        names = ", ".join(sorted({entry.who for entry in entries}))
        super().__init__(
            f"This takes away {history.decisions_in(entries)} by {names}, in every run."
        )


class Settled(BadInput):
    """Someone who is not an admin tried to undo or replace a settlement."""


def override(
    result: Result,
    verdict: str,
    author: User | None,
    *,
    judge: str = "",
    score: float | None = None,
    reason: str = "",
    form: FormState = DIRECT,
) -> list[Entry]:
    """Give a result this verdict, here and wherever its case, judge and output recur."""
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
    form: FormState = DIRECT,
) -> list[Entry]:
    said, reason = _checked(verdict, score), clean_reason(reason)
    submission = Submission(author, form, [results, said, judge, score, reason])
    if stored := submission.stored():
        return stored
    found, blind = targets_of(results), form.source.gives_labels
    changes = [
        change._replace(score=score, reason=reason)
        for pk in results
        for change in changes_to(found[pk], said, judge, blind=blind)
    ]
    concerned = [target for pk in results for target in named(found[pk], judge)]
    # A label replaces nobody else's decision, so it cannot be out of date.
    replaced = []
    if not blind:
        submission.check_fresh(concerned, said)
        if decided := [each.subject for each in _overruled(changes, found) if each.decision]:
            replaced = list(history.standing(decided).values())
    _refuse_settled(replaced, author)
    if form.source is Origin.PAGE:
        changes = _on_a_disagreement(changes, concerned, submission)
        if any(entry.settles for entry in replaced):
            submission.form = replace(form, source=Origin.DISPUTE)
    if form.source.shows_the_verdict:
        _refuse_reversals(changes)
    if form.ask_first:
        _refuse_others(replaced, author)
    entries = standing.store_decisions(changes, submission)
    if submission.form.source is Origin.DISPUTE:
        opinions.settle((target.subject for target in concerned), entries[0])
    return entries


def undo(
    result: Result, author: User | None, *, judge: str = "", form: FormState = DIRECT
) -> list[Entry]:
    """Take back the latest decision, everywhere. The one before it stands again, if any."""
    return undo_many([result.pk], author, judge=judge, form=form)


@writing()
def undo_many(
    results: Sequence[int], author: User | None, *, judge: str = "", form: FormState = DIRECT
) -> list[Entry]:
    submission = Submission(author, form, [results, Action.UNDO, judge])
    if stored := submission.stored():
        return stored
    found = targets_of(results)
    cases = [named(found[pk], judge) for pk in results]
    subjects = [target.subject for target in chain(*cases)]
    latest = history.standing(subjects)
    if form.sitting:
        given = [each.second for each in opinions.about(subjects)]
        said = sorted([*latest.values(), *given], key=lambda entry: entry.pk)
        latest = {entry.subject: entry for entry in said if entry.sitting == form.sitting}
    undone = {entry: target for case in cases for entry, target in _said_last(case, latest)}
    # What a sitting said and still holds is its own to take back, whatever else has happened.
    if not (form.sitting and undone):
        submission.check_fresh(chain(*cases))
    if not undone:
        raise BadInput("There is no decision to undo.")
    _refuse_settled(undone, author)
    if form.ask_first:
        _refuse_others(undone, author)
    return standing.take_back(undone, submission)


@writing()
def note(
    result: Result, text: str, author: User | None, *, judge: str = "", form: FormState = DIRECT
) -> list[Entry]:
    """Add a remark that changes no verdict."""
    if not (text := clean_reason(text)):
        raise BadInput("The note is empty.")
    submission = Submission(author, form, [result.pk, Action.NOTE, judge, text])
    if stored := submission.stored():
        return stored
    target = noted_on(targets_of([result.pk])[result.pk], judge)
    return Entry.objects.bulk_create([submission.entry(Action.NOTE, target, reason=text)])


def _checked(verdict: str, score: float | None) -> Verdict:
    if verdict not in list(Verdict):
        raise BadInput("A verdict is pass, fail or inconclusive.")
    if score is not None and verdict == Verdict.INCONCLUSIVE:
        raise BadInput("An undecided verdict has no score.")
    if score is not None and not 0 <= score <= 1:
        raise BadInput(SCORE_RANGE)
    return Verdict(verdict)


def _on_a_disagreement(
    changes: list[Change], concerned: Sequence[Target], submission: Submission
) -> list[Change]:
    """Apply the rules for a case on which two people disagree, whose history is in view.

    Agreeing with the second person needs no reason. An admin who is neither of the two settles it.
    """
    author = submission.author
    disputed = opinions.disagreements_on([each.subject for each in concerned if each.decision])
    parties = [entry for each in disputed for entry in (each.first, each.second)]
    if parties and author and author.can_admin and not any(e.is_by(author) for e in parties):
        submission.form = replace(submission.form, source=Origin.DISPUTE)
    agreed = {each.second.verdict: f"Agreed with {each.second.who}." for each in disputed}
    return [each._replace(reason=each.reason or agreed.get(each.verdict, "")) for each in changes]


def _refuse_reversals(changes: Iterable[Change]) -> None:
    for change in changes:
        target = change.target
        if not change.reason and target.verdict not in (change.verdict, Verdict.INCONCLUSIVE):
            raise BadInput(
                f"Give a reason: this reverses the {target.verdict} on case {target.key}."
            )


def _overruled(changes: Iterable[Change], found: Mapping[int, list[Target]]) -> Iterator[Target]:
    """The verdicts that change and, where that ends a case's pass, those that it rested on."""
    for target, verdict, *_ in changes:
        yield target
        if target.required and target.case_verdict == Verdict.PASS != verdict:
            yield from (each for each in found[target.result] if each.required)


def _refuse_settled(decisions: Iterable[Entry], author: User | None) -> None:
    for entry in decisions:
        if entry.settles and author and not author.can_admin:
            raise Settled(f"{entry.who} settled case {entry.key}, so only an admin can change it.")


def _refuse_others(decisions: Iterable[Entry], author: User | None) -> None:
    if others := [entry for entry in decisions if not entry.is_by(author)]:
        raise OthersWork(others)


def _said_last(case: Sequence[Target], latest: dict[str, Entry]) -> list[tuple[Entry, Target]]:
    """The newest of a case's entries, and those that were submitted with it."""
    said = [(latest[target.subject], target) for target in case if target.subject in latest]
    said.sort(key=lambda pair: pair[0].pk)
    return [(entry, target) for entry, target in said if entry.token == said[-1][0].token]
