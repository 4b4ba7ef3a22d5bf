"""Open runs, which take outputs as they arrive. An output may bring its own case.

New cases go into a version that belongs to one run and only grows, so no other run's cases change.
On a suite of fixed cases, the run moves to a copy when the first new case arrives, and the suite's
current version stays as it was. On a suite of traffic, each open run starts the next version.
"""

from collections.abc import Iterable, Mapping, Sequence
from secrets import token_hex
from typing import Any, NamedTuple

from django.db.models import F, Max, OuterRef, Subquery

from judges.core.errors import BadInput
from judges.core.outcome import Fault
from judges.core.output import Output
from judges.core.text import storable
from runs.execution.dispatch import send_after_commit
from runs.results.create import NewResult, add_results
from runs.results.models import Run, State
from runs.results.models.result import stored_output
from runs.results.tally import recount
from runs.results.writing import writing
from runs.solvers.answer import NewAnswer
from runs.suites import bulk, limits
from runs.suites.binding import Binding
from runs.suites.cases import Draft, case_from, input_of, output_of
from runs.suites.columns import match_columns
from runs.suites.models import GROWING, Correction, Suite, SuiteVersion
from runs.suites.readers.values import case_key
from runs.suites.store import drafts_of, rebind, staged

_ASKED = ("input", "expected", "context", "database")


class Clash(BadInput):
    """What was sent is well formed, but at odds with what the run already holds."""


class SentOutput(NamedTuple):
    """An output, with any case that it brings, whose `checked` fields must be the stored case's.

    With an `error`, it stands for the application's failure to give one.
    """

    key: str
    output: Output
    case: Draft | None
    checked: Sequence[str] = ()
    error: str = ""


class StoredOutput(NamedTuple):
    """The result that holds an output. It is not `new` if the output was sent before."""

    key: str
    result: int
    new: bool


def starting_version(name: str, binding: Binding, author: Any) -> SuiteVersion:
    """Where an open run on the suite of this name starts. Pass the run to `adopt_version`."""
    name = storable(name).strip()
    if not 0 < len(name) <= limits.NAME_CHARACTERS:
        raise BadInput(
            f"An open run needs a suite's name, of {limits.NAME_CHARACTERS} characters at most."
        )
    suite, _ = Suite.objects.select_for_update().get_or_create(name=name)
    suite.refuse_if_archived()
    if suite.current and not suite.current.is_growing:
        return rebind(suite.current, binding, author)
    if suite.current:
        binding = binding.over(Binding.of(suite.current))
    suite.current, suite.original = _empty_version(suite, binding, author), None
    suite.save()
    return suite.current


def adopt_version(run: Run) -> None:
    """If the run's version was made for it, let it grow that version."""
    if run.suite_version.digest == GROWING:
        run.suite_version.digest = _growing_digest(run)
        run.suite_version.save(update_fields=["digest"])


def read_sent(records: Iterable[Mapping[str, Any]], sql: bool) -> list[SentOutput]:
    """Records are named as a suite's are. One with no id is a new case, and is given one."""
    batch = []
    layouts: dict[tuple[str, ...], dict[str, str]] = {}
    for number, record in enumerate(records, 1):
        try:
            if (layout := layouts.get(columns := tuple(record))) is None:
                layout = layouts[columns] = match_columns(record, {}, sql=sql)
            batch.append(_sent_output(record, layout, sql))
        except BadInput as error:
            raise BadInput(f"outputs, row {number}: {error}") from None
    return batch


@writing()
def append(run: Run, batch: Sequence[SentOutput]) -> list[StoredOutput]:
    """Store all of the outputs, to be scored at once, or none. A case takes one output."""
    lock(run)
    keys = {sent.key for sent in batch}
    held = _held(run, keys)
    outputs = {key: output for key, (_, output) in held.items()}
    asked = {
        key: Draft(key, **dict(zip(_ASKED, fields, strict=True)))
        for key, *fields in _cases(run, keys, *_ASKED)
    }
    known = set(asked)
    fresh: dict[str, SentOutput] = {}
    corrected = Correction.objects.filter(
        suite=run.suite_version.head_id, case__version=F("suite__original")
    )
    old_golds = dict(
        corrected.filter(key__in=bulk.among(known)).values_list("key", "case__expected")
    )
    for sent in batch:
        # The application's copy of a case lacks what was corrected in the dashboard.
        if sent.case and sent.key in old_golds and sent.case.expected == old_golds[sent.key]:
            sent.case.expected = asked[sent.key].expected
        _check_case(sent, asked)
        if sent.key not in outputs:
            fresh[sent.key], outputs[sent.key] = sent, sent.output
        elif outputs[sent.key] != sent.output:
            raise Clash(f"Run {run.pk} already has another output for case {sent.key!r}.")
    results = {key: pk for key, (pk, _) in held.items()} | _store(run, fresh, known)
    return [StoredOutput(a.key, results[a.key], fresh.pop(a.key, None) is not None) for a in batch]


@writing()
def close(run: Run, *, only_answered: bool = False) -> None:
    """Take no more outputs; the run is done once all are scored. Closing again changes nothing.

    As with a file of outputs, the suite's cases that got none are inconclusive, so that an
    application does not gain by crashing. `only_answered` leaves them out instead. Pages and
    the API come here through `traces.close`.
    """
    lock(run)
    if not run.open:
        return
    if not only_answered:
        answered = set(run.results.values_list("key", flat=True))
        absent = NewAnswer.failed(
            Fault.NO_OUTPUT, "The run was closed with no output for this case."
        )
        cases = run.suite_version.ordered_cases().values_list("pk", "key")
        add_results(run, [NewResult(pk, absent) for pk, key in cases if key not in answered])
    Run.objects.filter(pk=run.pk).update(open=False, only_answered=only_answered)
    recount(run.pk, [])
    send_after_commit()
    run.refresh_from_db()


def check_takes_outputs(run: Run) -> None:
    if not run.open or run.state == State.CANCELLED:
        why = "cancelled" if run.open else "closed"
        raise Clash(f"Run {run.pk} is {why}, so it takes no more outputs.")


def _sent_output(record: Mapping[str, Any], layout: Mapping[str, str], sql: bool) -> SentOutput:
    fields = {name: record[column] for name, column in layout.items()}
    if (output := output_of(fields)) is None:
        raise BadInput("there is no output.")
    key = case_key(fields.get("id"))
    if "input" in fields or input_of(fields):
        case = case_from(record, sql=sql)
        case.key, case.output, case.output_details = key or token_hex(8), None, None
        # In a conversation, the application may have put its own prompt around the question.
        checked = _ASKED if "input" in fields else _ASKED[1:]
        return SentOutput(case.key, output, case, checked)
    if not key:
        raise BadInput("it needs the id of one of the suite's cases, or an input of its own.")
    return SentOutput(key, output, None)


def lock(run: Run) -> None:
    """Bring the run up to date, and keep others from changing it in this transaction."""
    locked = Run.with_preferences.select_related("suite_version").select_for_update(of=["self"])
    try:
        run.refresh_from_db(from_queryset=locked)
    except Run.DoesNotExist:
        raise Clash(f"Run {run.pk} has been deleted.") from None


def _held(run: Run, keys: set[str]) -> dict[str, tuple[int, Output]]:
    """Closing gives each case that lacks an output a stand-in, which nobody sent."""
    held = run.results.filter(key__in=bulk.among(keys))
    held = held if run.open else held.filter(answer__fault="")
    rows = held.values_list("key", "pk", "answer__text", "answer__details")
    return {key: (pk, stored_output(text, details)) for key, pk, text, details in rows}


def _cases(run: Run, keys: Iterable[str], *columns: str) -> Iterable[tuple[Any, ...]]:
    return run.suite_version.cases.filter(key__in=bulk.among(keys)).values_list("key", *columns)


def _check_case(sent: SentOutput, asked: dict[str, Draft]) -> None:
    """An output is never judged against another question or answer than it was sent with."""
    if sent.case is None:
        if sent.key not in asked:
            raise BadInput(
                f"The suite has no case with the id {sent.key[:200]!r}. "
                "To add it, send its input with the output."
            )
        return
    known = asked.setdefault(sent.key, sent.case)
    for field in sent.checked:
        if (value := getattr(sent.case, field)) and value != getattr(known, field):
            raise Clash(f"There is already a case {sent.key!r}, with another {field}.")


def _store(run: Run, fresh: dict[str, SentOutput], known: set[str]) -> dict[str, int]:
    if not fresh:
        return {}
    check_takes_outputs(run)
    if run.total + len(fresh) > limits.ROWS:
        raise Clash(f"A run takes at most {limits.ROWS:,} outputs. Close it and open another.")
    if new := [each.case for key, each in fresh.items() if each.case and key not in known]:
        _add_cases(run, new)
    cases = dict(_cases(run, fresh, "pk"))
    entries = [NewResult(cases[key], _answer(each)) for key, each in fresh.items()]
    results = add_results(run, entries)
    send_after_commit()
    return dict(zip(fresh, results, strict=True))


def _answer(sent: SentOutput) -> NewAnswer:
    return NewAnswer.failed(Fault.NO_OUTPUT, sent.error) if sent.error else NewAnswer(sent.output)


def _add_cases(run: Run, drafts: Sequence[Draft]) -> None:
    """Give the run's version these new cases. The caller holds the run's lock."""
    if run.suite_version.digest != _growing_digest(run):
        _move_to_a_copy(run)
    version = run.suite_version
    with staged(drafts) as cases:
        cases.insert(version)
    added = version.cases.filter(key__in=bulk.among(draft.key for draft in drafts))
    added.update(position=F("position") + version.size)
    version.size += cases.size
    fields = dict.fromkeys(version.metadata_fields) | cases.metadata_fields
    version.metadata_fields = list(fields)[: limits.COLUMNS]
    version.save(update_fields=["size", "metadata_fields"])


def _growing_digest(run: Run) -> str:
    return f"{GROWING}{run.pk}"


def _empty_version(suite: Suite, binding: Binding, author: Any) -> SuiteVersion:
    return suite.versions.create(
        number=(suite.versions.aggregate(last=Max("number"))["last"] or 0) + 1,
        digest=GROWING,
        author=author,
        database=binding.database,
        schema=binding.schema,
        dialect=binding.dialect,
        is_sql=binding.is_sql,
    )


def _move_to_a_copy(run: Run) -> None:
    old = run.suite_version
    suite = Suite.objects.select_for_update().get(pk=old.head_id)
    copy = _empty_version(suite, Binding.of(old), run.author)
    with staged(drafts_of(old)) as cases:
        cases.insert(copy)
    copy.digest = _growing_digest(run)
    copy.size, copy.has_outputs = old.size, old.has_outputs
    copy.metadata_fields = old.metadata_fields
    copy.save()
    run.results.update(case=Subquery(copy.cases.filter(key=OuterRef("key")).values("pk")))
    run.suite_version = copy
    run.save(update_fields=["suite_version"])
