"""Traces that are sent to an open run, each of which becomes one of its results.

Spans come in any order, in any number of requests and to any web process, and none says that it
is the last. So they wait in the database, and a worker takes a trace once it has been quiet.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any

from django.db import transaction
from django.db.models import F
from django.db.models.functions import Now

from judges.core.errors import BadInput
from judges.core.output import Output
from judges.core.text import storable
from runs.execution import open_runs
from runs.execution.models import Span, Trace, TraceCounts
from runs.execution.open_runs import SentOutput
from runs.results.models import Run, State
from runs.results.writing import writing
from runs.suites import bulk, limits
from runs.suites.cases import case_from
from runs.suites.models import SuiteVersion
from runs.suites.other_tools import malformed_refused
from runs.suites.other_tools.steps import Step
from runs.suites.other_tools.traces import TRACE_ID, is_whole, record_of
from runs.suites.questions import CasesByQuestion, question_hashes
from runs.suites.readers.values import as_text, case_key

# OpenTelemetry's SDKs send a batch every five seconds.
QUIET = timedelta(seconds=7)
# How long a trace that lacks a span, its question or its answer waits for it.
PATIENCE = timedelta(minutes=10)
TRACES_AT_ONCE = 100

_COUNTS = ("waiting", "taken", "no_question", "refused", "late_spans", "last_refusal")
_NO_ANSWER = "The trace holds no answer."


def receive(run: Run, steps: Iterable[Step]) -> None:
    """Store all of these steps, or none. One that the run already has changes nothing."""
    sent: defaultdict[str, dict[str, str]] = defaultdict(dict)
    with malformed_refused():
        for step in steps:
            sent[step.trace][step.id] = json.dumps(asdict(step))
    with writing():
        open_runs.lock(run)
        open_runs.check_takes_outputs(run)
        _store(run, sent)


def take_due() -> None:
    """Make results of the traces that have been quiet for long enough. Workers call this often."""
    due = Trace.objects.filter(due__lte=Now()).exclude(run__state=State.CANCELLED)
    while due.exists():
        with writing():
            # Asked again, as another worker may have taken them while this waited for the lock.
            traces = next(_in_batches(due.order_by("due", "pk")[:TRACES_AT_ONCE]), [])
            for run in Run.objects.filter(pk__in={trace.run_id for trace in traces}):
                open_runs.lock(run)
                _take(run, [trace for trace in traces if trace.run_id == run.pk], may_wait=True)


@writing()
def close(run: Run, *, only_answered: bool = False) -> None:
    """Close an open run, after taking its waiting traces as they are."""
    open_runs.lock(run)
    for traces in _in_batches(Trace.objects.filter(run=run, due__isnull=False).order_by("pk")):
        _take(run, traces, may_wait=False)
    open_runs.close(run, only_answered=only_answered)


def counts(run: Run) -> dict[str, Any] | None:
    """What became of the run's traces, if it was sent any."""
    found = getattr(run, "trace_counts", None)
    return {name: getattr(found, name) for name in _COUNTS} if found else None


def _store(run: Run, sent: dict[str, dict[str, str]]) -> None:
    keys = bulk.among(sent)
    traces = {trace.key: trace for trace in Trace.objects.filter(run=run, key__in=keys)}
    held = set(Span.objects.filter(run=run, trace__in=keys).values_list("trace", "key"))
    held |= {(key, span) for key, trace in traces.items() for span in trace.seen}
    waiting = {key for key in sent if key not in traces or traces[key].due}
    new = Trace.objects.bulk_create(Trace(run=run, key=key) for key in sent if key not in traces)
    traces |= {trace.key: trace for trace in new}
    rows, sizes, late = [], [], 0
    for key, trace in traces.items():
        fresh = {span: step for span, step in sent[key].items() if (key, span) not in held}
        if fresh and key in waiting:
            trace.size += sum(map(len, fresh.values()))
            sizes.append((trace.size, trace.pk))
            if trace.size <= limits.TRACE_BYTES:
                rows += [(run.pk, key, span, step) for span, step in fresh.items()]
        elif fresh:
            late += len(fresh)
            Trace.objects.filter(pk=trace.pk).update(seen=[*trace.seen, *fresh])
    bulk.insert(Span, ("run_id", "trace", "key", "step"), rows)
    bulk.update(Trace, ("size",), sizes)
    grown = Trace.objects.filter(pk__in=bulk.among(pk for _, pk in sizes))
    grown.update(due=Now() + QUIET, is_overdue=False)
    if sent:
        _count(run, {"waiting": len(new), "late_spans": late})


def _in_batches(traces: Iterable[Trace]) -> Iterator[list[Trace]]:
    return bulk.light_batches(traces, lambda trace: trace.size)


def _take(run: Run, traces: Sequence[Trace], *, may_wait: bool) -> None:
    spans = Span.objects.filter(run=run, trace__in=bulk.among(trace.key for trace in traces))
    steps = defaultdict(list)
    for key, step in spans.order_by("pk").values_list("trace", "step"):
        steps[key].append(Step(**json.loads(step)))
    batch: dict[str, SentOutput] = {}
    ends: Counter[str] = Counter()
    done, refusal = [], ""
    for trace in traces:
        try:
            record = _record(trace, steps[trace.key])
            has_ended = record.keys() & {"output", "error"} and is_whole(steps[trace.key])
            if may_wait and not (has_ended or trace.is_overdue):
                Trace.objects.filter(pk=trace.pk).update(due=Now() + PATIENCE, is_overdue=True)
                continue
            if record["input"]:
                sent = _sent(run, record, batch)
                batch[sent.key] = sent
            else:
                ends["no_question"] += 1
        except BadInput as error:
            ends["refused"], refusal = ends["refused"] + 1, f"Trace {trace.key}: {error}"
        done.append(trace)
    try:
        with transaction.atomic():
            ends["taken"] += len(open_runs.append(run, list(batch.values())))
    except BadInput as error:
        ends["refused"], refusal = ends["refused"] + len(batch), str(error)
    seen = [(bulk.as_json([step.id for step in steps[t.key]]), None, t.pk) for t in done]
    bulk.update(Trace, ("seen", "due"), seen)
    spans.filter(trace__in=bulk.among(trace.key for trace in done)).delete()
    _count(run, {"waiting": -len(done), **ends}, refusal)


def _record(trace: Trace, steps: list[Step]) -> dict[str, Any]:
    if trace.size > limits.TRACE_BYTES:
        raise BadInput(f"its messages come to more than {limits.megabytes(limits.TRACE_BYTES)}.")
    with malformed_refused():
        return record_of(steps)


def _sent(run: Run, record: dict[str, Any], batch: dict[str, SentOutput]) -> SentOutput:
    """The trace's output, for the case that it names or that asks its question, or else its own."""
    version, key = run.suite_version, case_key(record["id"])
    keys = [key]
    if key == record[TRACE_ID] and (current := version.head.current) and not current.is_growing:
        keys[:0] = _cases_by_question(version, run.created).asking(question_hashes(record["input"]))
    answered = set(run.results.filter(key__in=bulk.among(keys)).values_list("key", flat=True))
    if not (free := [each for each in keys if each not in answered and each not in batch]):
        raise BadInput(f"the run already has an output for case {key!r}.")
    with malformed_refused():
        case = case_from(record | {"id": free[0]}, sql=version.is_sql)
    error = "" if case.output is not None else as_text(record.get("error")) or _NO_ANSWER
    output = Output.stored(case.output or "", case.output_details)
    case.output = case.output_details = None
    return SentOutput(case.key, output, case, error=error)


@lru_cache(maxsize=4)
def _cases_by_question(version: SuiteVersion, started: datetime) -> CasesByQuestion:
    """A run's version keeps the suite's cases as it grows. `started` tells runs apart."""
    return CasesByQuestion(version)


def _count(run: Run, changes: dict[str, int], refusal: str = "") -> None:
    TraceCounts.objects.get_or_create(run=run)
    TraceCounts.objects.filter(run=run).update(
        **{name: F(name) + change for name, change in changes.items()},
        last_refusal=storable(refusal)[:1000] or F("last_refusal"),
    )
