"""People's verdicts from a table. Either every row is stored or none is."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from django.template.defaultfilters import pluralize

from judges.core.errors import BadInput
from runs.accounts.models import User
from runs.results.models import Run
from runs.results.writing import writing
from runs.review.label_files import LabelRow, read_labels
from runs.review.models import Action, Entry, Origin
from runs.review.standing import Change, changes_to, decide
from runs.review.submission import FormState, Submission
from runs.review.targets import Target, named, noted_on, targets_of
from runs.suites import bulk
from runs.suites.readers import Table

Case = Sequence[Target]


class Imported(NamedTuple):
    """How many rows held a verdict, only a note, and neither.

    `disputed` verdicts differ from someone else's decision, and did not replace it.
    """

    verdicts: int
    notes: int
    blank: int
    disputed: int

    @property
    def sentence(self) -> str:
        said = f"Imported {self.verdicts:,} verdict{pluralize(self.verdicts)}"
        if self.notes:
            said += f" and {self.notes:,} note{pluralize(self.notes)}"
        if self.blank:
            said += f"; passed over {self.blank:,} row{pluralize(self.blank)} with no verdict"
        if self.disputed:
            said += (
                f". {self.disputed:,} differ{pluralize(self.disputed, 's,')} from another "
                "person's decision, which stands until an admin settles the disagreement"
            )
        return f"{said}."


def import_labels(
    run: Run, table: Table, author: User | None = None, columns: Mapping[str, str] | None = None
) -> Imported:
    """Store a table's verdicts as decisions. Importing it again changes nothing."""
    rows = read_labels(table, run.suite_version, columns or {})
    labels = [label for label in rows if label.verdict or label.reason]
    if not labels:
        raise table.source.refusal("no row has a verdict.")
    submission = Submission(author, FormState(Origin.FILE))
    with writing():
        placed = list(_placed(run, labels, table))
        entries = decide(_changes(placed, table), submission)
        _add_notes([pair for pair in placed if not pair[0].verdict], submission)
    run.refresh_from_db()
    verdicts = sum(1 for label in labels if label.verdict)
    disputed = {e.key for e in entries if e.action == Action.SECOND and e.verdict != e.before}
    return Imported(verdicts, len(labels) - verdicts, len(rows) - len(labels), len(disputed))


def _placed(run: Run, labels: Sequence[LabelRow], table: Table) -> Iterator[tuple[LabelRow, Case]]:
    """Each label with the verdicts of the result that it is about."""
    for batch in bulk.batches(labels):
        trials: dict[str, dict[int, int]] = defaultdict(dict)
        results = run.results.filter(key__in=[label.key for label in batch])
        for key, trial, pk in results.values_list("key", "trial", "pk"):
            trials[key][trial] = pk
        found = targets_of(pk for case in trials.values() for pk in case.values())
        for label in batch:
            try:
                cases = [found[pk] for pk in _results(label, trials[label.key], run)]
                _check_one_output(label, cases)
            except BadInput as error:
                raise table.source.refusal(str(error), label.line) from None
            yield label, cases[0]


def _results(label: LabelRow, trials: dict[int, int], run: Run) -> list[int]:
    if not label.key:
        raise BadInput("the id is empty.")
    if not trials:
        raise BadInput(f"the run {run.name} has no case with the id {label.key[:200]!r}.")
    if label.trial is None:
        return list(trials.values())
    if label.trial not in trials:
        raise BadInput(f"case {label.key} has no trial {label.trial}.")
    return [trials[label.trial]]


def _check_one_output(label: LabelRow, cases: Sequence[Case]) -> None:
    if len({named(case, label.judge)[0].subject for case in cases}) > 1:
        raise BadInput(
            f"the trials of case {label.key} have different outputs. "
            "Say which one is meant in a trial column."
        )


def _changes(placed: Sequence[tuple[LabelRow, Case]], table: Table) -> Iterator[Change]:
    earlier: dict[str, LabelRow] = {}
    # A row that names a judge has the last word on that judge.
    for label, case in sorted(placed, key=lambda pair: bool(pair[0].judge)):
        if not label.verdict:
            continue
        for change in changes_to(case, label.verdict, label.judge, blind=True):
            first = earlier.get(change.target.subject, label)
            if first.verdict != label.verdict and first.judge == label.judge:
                cause = (
                    f"this has the same question and output as {table.source.unit} {first.line} "
                    f"(id {first.key!r}), but another verdict."
                )
                raise table.source.refusal(cause, label.line)
            earlier[change.target.subject] = label
            yield change._replace(reason=label.reason or table.source.name)


def _add_notes(placed: Sequence[tuple[LabelRow, Case]], submission: Submission) -> None:
    noted = ((label, noted_on(case, label.judge)) for label, case in placed)
    for batch in bulk.batches(noted):
        notes = Entry.objects.filter(subject__in=[t.subject for _, t in batch], action=Action.NOTE)
        known = set(notes.values_list("subject", "reason"))
        Entry.objects.bulk_create(
            submission.entry(Action.NOTE, target, reason=label.reason)
            for label, target in batch
            if (target.subject, label.reason) not in known
        )
