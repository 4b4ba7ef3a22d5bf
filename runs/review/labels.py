"""Reading people's verdicts from a table, and storing them. Either every row is stored or none."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from django.template.defaultfilters import pluralize

from judges.core.errors import BadInput
from judges.core.outcome import UNLABELLED, Verdict
from judges.core.text import counted
from runs.accounts.models import User
from runs.results.models import Run
from runs.results.writing import writing
from runs.review.models import Action, Entry, Origin
from runs.review.standing import Change, changes_to, store_decisions
from runs.review.submission import FormState, Submission, clean_reason
from runs.review.targets import Target, named, noted_on, targets_of
from runs.suites import bulk
from runs.suites.columns import headers_of, missing_column, rival_columns
from runs.suites.keys import ID_HEADERS, KEY_HEADERS, CaseKeys, key_cells
from runs.suites.models import SuiteVersion
from runs.suites.readers import Headers, Row, Table
from runs.suites.readers.values import as_text, column_key, is_blank

# The headers that can hold each field but the id, the preferred one first.
COLUMNS = {
    "verdict": ("verdict", "label"),
    "reason": ("reason", "note"),
    "judge": ("judge",),
    "trial": ("trial",),
}
WORDS = {
    **dict.fromkeys(("pass", "passed", "true", "yes", "y", "correct", "1", "1.0"), Verdict.PASS),
    **dict.fromkeys(("fail", "failed", "false", "no", "n", "incorrect", "0", "0.0"), Verdict.FAIL),
    # Pages say "undecided", and exports "inconclusive".
    **dict.fromkeys(("inconclusive", "undecided"), Verdict.INCONCLUSIVE),
}
Case = Sequence[Target]


class LabelRow(NamedTuple):
    """One row. With no verdict, it is a note."""

    line: int
    key: str
    verdict: Verdict | None
    reason: str
    judge: str
    trial: int | None


def _read_labels(table: Table, version: SuiteVersion, mapping: Mapping[str, str]) -> list[LabelRow]:
    """Each row as a label on one of the version's cases. `mapping` gives a field's header."""
    if unknown := mapping.keys() - {"id", *COLUMNS}:
        raise BadInput(f"{min(unknown)!r} is not a field. The fields are id, {', '.join(COLUMNS)}.")
    source = table.source
    chosen = {field: column_key(header) for field, header in mapping.items() if header}
    known = frozenset(ID_HEADERS).union(KEY_HEADERS, chosen.values(), *COLUMNS.values())
    main = (chosen["verdict"],) if "verdict" in chosen else COLUMNS["verdict"]
    rows, labels = [], []
    only_machine = "verdict" not in chosen
    for line, cells in table.expecting(Headers(known, main, by_id=True)):
        cells = {column_key(str(header)): cell for header, cell in cells.items()}
        with source.errors_at(line):
            labels.append(_label(line, _fields(cells, mapping)))
        if labels[-1].verdict is Verdict.INCONCLUSIVE and UNLABELLED in as_text(cells.get("flags")):
            # This is a row of an export that nobody has filled in.
            labels[-1] = labels[-1]._replace(verdict=None)
        only_machine = only_machine and _is_as_exported(cells)
        keys = {"id": cells[chosen["id"]]} if "id" in chosen else key_cells(cells)
        question = next((cells[name] for name in headers_of("input") if name in cells), None)
        rows.append(Row(line, keys | {"input": question}))
    if only_machine:
        raise source.refusal(
            "this is an export of results, and its verdict column holds the judges' verdicts. "
            "Choose the column that holds people's (in a command, with --column verdict=HEADER)."
        )
    if not (ids := CaseKeys(version, source).of(rows, by_position=False)):
        raise source.refusal("there is no id column, to say which case each label is for.")
    labels = [label._replace(key=key) for label, key in zip(labels, ids, strict=True)]
    lines: dict[tuple[str, str, int | None], int] = {}
    for label in labels:
        if (place := (label.key, label.judge, label.trial)) in lines:
            raise source.repeated(label.key, lines[place], label.line)
        lines[place] = label.line
    return labels


def _fields(cells: Mapping[str, Any], mapping: Mapping[str, str]) -> dict[str, str]:
    fields = {}
    for field, header in mapping.items():
        if header and column_key(header) not in cells:
            raise missing_column(header, cells)
        if header:
            fields[field] = as_text(cells[column_key(header)]).strip()
    for field in COLUMNS.keys() - mapping.keys():
        found = [header for header in COLUMNS[field] if header in cells]
        if field == "verdict" and len(found) > 1:
            raise rival_columns(field, found[1], found[0])
        if found:
            fields[field] = as_text(cells[found[0]]).strip()
    if "verdict" not in fields:
        advice = "Choose one (in a command, with --column verdict=HEADER)."
        raise missing_column("verdict", cells, advice)
    return fields


def _label(line: int, fields: Mapping[str, str]) -> LabelRow:
    word, trial = fields["verdict"], fields.get("trial", "").removesuffix(".0")
    verdict = WORDS.get(unicodedata.normalize("NFKC", word).lower().removesuffix("."))
    if word and not verdict:
        raise BadInput(f"the verdict must be pass, fail or inconclusive, not {word[:40]!r}.")
    if trial and not (trial.isdecimal() and len(trial) < 6):
        raise BadInput(f"the trial must be a whole number from 1, not {trial[:40]!r}.")
    reason, judge = clean_reason(fields.get("reason", "")), fields.get("judge", "")
    return LabelRow(line, "", verdict, reason, judge, int(trial) if trial else None)


def _is_as_exported(cells: Mapping[str, Any]) -> bool:
    """Whether this is a row of exported results whose verdict nobody has changed in the file."""
    if not cells.keys() >= {"verdict", "machine_verdict"}:
        return False
    was_reviewed = not all(is_blank(cells.get(name)) for name in ("override_by", "override_reason"))
    return was_reviewed or cells["verdict"] == cells["machine_verdict"]


class Imported(NamedTuple):
    """How many rows gave a new verdict, a new note, nothing, and what was imported before.

    `disputed` verdicts differ from someone else's decision, and did not replace it.
    """

    verdicts: int
    notes: int
    blank: int
    repeated: int
    disputed: int

    @property
    def sentence(self) -> str:
        said = f"Imported {counted(self.verdicts, 'verdict')}"
        if self.notes:
            said += f" and {counted(self.notes, 'note')}"
        if self.blank:
            said += f"; passed over {counted(self.blank, 'row')} with no verdict"
        if self.repeated:
            said += (
                f". {self.repeated:,} row{pluralize(self.repeated, ' was,s were')} already "
                "imported, and changed nothing"
            )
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
    rows = _read_labels(table, run.suite_version, columns or {})
    labels = [label for label in rows if label.verdict or label.reason]
    if not labels:
        raise table.source.refusal("no row has a verdict.")
    submission = Submission(author, FormState(Origin.FILE))
    with writing():
        placed = list(_placed(run, labels, table))
        entries = store_decisions(_changes(placed, table), submission)
        notes = _add_notes([pair for pair in placed if not pair[0].verdict], submission)
    run.refresh_from_db()
    changed = {entry.subject for entry in entries}
    verdicts = sum(
        any(target.subject in changed for target in named(case, label.judge))
        for label, case in placed
        if label.verdict
    )
    repeated = len(labels) - verdicts - notes
    disputed = {e.key for e in entries if e.action == Action.SECOND and e.verdict != e.before}
    return Imported(verdicts, notes, len(rows) - len(labels), repeated, len(disputed))


def _placed(run: Run, labels: Sequence[LabelRow], table: Table) -> Iterator[tuple[LabelRow, Case]]:
    """Each label with the verdicts of the result that it is about."""
    for batch in bulk.batches(labels):
        trials: dict[str, dict[int, int]] = defaultdict(dict)
        results = run.results.filter(key__in=[label.key for label in batch])
        for key, trial, pk in results.values_list("key", "trial", "pk"):
            trials[key][trial] = pk
        found = targets_of(pk for case in trials.values() for pk in case.values())
        for label in batch:
            with table.source.errors_at(label.line):
                cases = [found[pk] for pk in _results(label, trials[label.key], run)]
                _check_one_output(label, cases)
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


def _add_notes(placed: Sequence[tuple[LabelRow, Case]], submission: Submission) -> int:
    """Store those that are new, and count them."""
    added = []
    noted = ((label, noted_on(case, label.judge)) for label, case in placed)
    for batch in bulk.batches(noted):
        notes = Entry.objects.filter(subject__in=[t.subject for _, t in batch], action=Action.NOTE)
        known = set(notes.values_list("subject", "reason"))
        added += Entry.objects.bulk_create(
            submission.entry(Action.NOTE, target, reason=label.reason)
            for label, target in batch
            if (target.subject, label.reason) not in known
        )
    return len(added)
