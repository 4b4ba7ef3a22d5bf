"""Open runs, which take outputs as they arrive. An output may bring its own case."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from secrets import token_hex
from typing import Any, NamedTuple

from django.db import transaction

from judges.core.errors import BadInput
from judges.core.outcome import Fault
from runs.execution import live_cases
from runs.execution.dispatch import send_after_commit
from runs.execution.launch import Options, Source, launch
from runs.results.create import Entry, add_results
from runs.results.models import Run, State
from runs.results.tally import recount
from runs.results.writing import writing
from runs.solvers.output import Output
from runs.suites import bulk, limits
from runs.suites.binding import Binding
from runs.suites.cases import Draft, case_from, case_key
from runs.suites.columns import match_columns
from runs.suites.readers.values import as_text

_ASKED = ("input", "expected", "context", "database")


class Clash(BadInput):
    """What was sent is well formed, but at odds with what the run already holds."""


class Arrival(NamedTuple):
    """An output, with the case that it brings, if it does."""

    key: str
    output: str
    case: Draft | None


class Taken(NamedTuple):
    """The result that holds an output. It is not `new` if the output was sent before."""

    key: str
    result: int
    new: bool


@transaction.atomic
def start(suite: str, binding: Binding, name: str, options: Options) -> Run:
    """An open run with no results yet. The suite is made if there is none of this name."""
    version = live_cases.starting_version(suite, binding, options.author)
    source = Source(name or version.head.name, outputs={})
    [run] = launch(version, [source], replace(options, cases=[], trials=1, open=True))
    live_cases.adopt(run)
    return run


def read_arrivals(records: Iterable[Mapping[str, Any]], sql: bool) -> list[Arrival]:
    """Records are named as a suite's are. One with no id is a new case, and is given one."""
    arrivals = []
    layouts: dict[tuple[str, ...], dict[str, str]] = {}
    for number, record in enumerate(records, 1):
        try:
            if (layout := layouts.get(columns := tuple(record))) is None:
                layout = layouts[columns] = match_columns(record, {}, sql=sql)
            arrivals.append(_arrival(record, layout, sql))
        except BadInput as error:
            raise BadInput(f"outputs, row {number}: {error}") from None
    return arrivals


@writing()
def append(run: Run, arrivals: Sequence[Arrival]) -> list[Taken]:
    """Store all of the outputs, to be scored at once, or none. A case takes one output."""
    _lock(run)
    keys = {arrival.key for arrival in arrivals}
    held = _held(run, keys)
    outputs = {key: output for key, (_, output) in held.items()}
    asked = {
        key: Draft(key, **dict(zip(_ASKED, fields, strict=True)))
        for key, *fields in _cases(run, keys, *_ASKED)
    }
    known = set(asked)
    fresh: dict[str, Arrival] = {}
    for arrival in arrivals:
        _check_case(arrival, asked)
        if arrival.key not in outputs:
            fresh[arrival.key], outputs[arrival.key] = arrival, arrival.output
        elif outputs[arrival.key] != arrival.output:
            raise Clash(f"Run {run.pk} already has another output for case {arrival.key!r}.")
    results = {key: pk for key, (pk, _) in held.items()} | _store(run, fresh, known)
    return [Taken(a.key, results[a.key], fresh.pop(a.key, None) is not None) for a in arrivals]


@writing()
def close(run: Run, *, only_answered: bool = False) -> None:
    """Take no more outputs; the run is done once all are scored. Closing again changes nothing.

    As with a file of outputs, the suite's cases that got none are inconclusive, so that an
    application does not gain by crashing. `only_answered` leaves them out instead.
    """
    _lock(run)
    if not run.open:
        return
    if not only_answered:
        answered = set(run.results.values_list("key", flat=True))
        absent = Output("", Fault.NO_OUTPUT, "The run was closed with no output for this case.")
        cases = run.suite_version.ordered_cases().values_list("pk", "key")
        add_results(run, [Entry(pk, absent) for pk, key in cases if key not in answered])
    Run.objects.filter(pk=run.pk).update(open=False)
    recount(run.pk, [])
    send_after_commit()
    run.refresh_from_db()


def _arrival(record: Mapping[str, Any], layout: Mapping[str, str], sql: bool) -> Arrival:
    fields = {name: record[column] for name, column in layout.items()}
    if fields.get("output") is None:
        raise BadInput("there is no output.")
    key, output = case_key(fields.get("id")), as_text(fields["output"])
    if "input" in fields:
        case = case_from(record, sql=sql)
        case.key, case.output = key or token_hex(8), None
        return Arrival(case.key, output, case)
    if not key:
        raise BadInput("it needs the id of one of the suite's cases, or an input of its own.")
    return Arrival(key, output, None)


def _lock(run: Run) -> None:
    """Bring the run up to date, and keep others from changing it in this transaction."""
    locked = Run.objects.select_related("suite_version").select_for_update(of=["self"])
    try:
        run.refresh_from_db(from_queryset=locked)
    except Run.DoesNotExist:
        raise Clash(f"Run {run.pk} has been deleted.") from None


def _held(run: Run, keys: set[str]) -> dict[str, tuple[int, str]]:
    held = run.results.filter(key__in=bulk.among(keys), answer__fault="")
    return {key: (pk, text) for key, pk, text in held.values_list("key", "pk", "answer__text")}


def _cases(run: Run, keys: Iterable[str], *columns: str) -> Iterable[tuple[Any, ...]]:
    return run.suite_version.cases.filter(key__in=bulk.among(keys)).values_list("key", *columns)


def _check_case(arrival: Arrival, asked: dict[str, Draft]) -> None:
    """An output is never judged against another question or answer than it was sent with."""
    if arrival.case is None:
        if arrival.key not in asked:
            raise BadInput(
                f"The suite has no case with the id {arrival.key[:200]!r}. "
                "To add it, send its input with the output."
            )
        return
    known = asked.setdefault(arrival.key, arrival.case)
    for field in _ASKED:
        if (sent := getattr(arrival.case, field)) and sent != getattr(known, field):
            raise Clash(f"There is already a case {arrival.key!r}, with another {field}.")


def _store(run: Run, fresh: dict[str, Arrival], known: set[str]) -> dict[str, int]:
    if not fresh:
        return {}
    if not run.open or run.state == State.CANCELLED:
        why = "cancelled" if run.open else "closed"
        raise Clash(f"Run {run.pk} is {why}, so it takes no more outputs.")
    if run.total + len(fresh) > limits.ROWS:
        raise Clash(f"A run takes at most {limits.ROWS:,} outputs. Close it and open another.")
    if new := [each.case for key, each in fresh.items() if each.case and key not in known]:
        live_cases.add(run, new)
    cases = dict(_cases(run, fresh, "pk"))
    entries = [Entry(cases[key], Output(each.output)) for key, each in fresh.items()]
    results = add_results(run, entries)
    send_after_commit()
    return dict(zip(fresh, results, strict=True))
