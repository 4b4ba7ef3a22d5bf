"""Langfuse's traces and observations, from its downloads, its API and its storage exports."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from runs.suites.other_tools.messages import chat_messages, decoded, first_of, written
from runs.suites.other_tools.otlp import kind_of, tool_of
from runs.suites.other_tools.payloads import is_unfinished
from runs.suites.other_tools.steps import CUT_SHORT, FAILED, Kind, Step, amount, seconds
from runs.suites.other_tools.traces import record_of
from runs.suites.readers.values import is_blank

_KINDS = {
    "GENERATION": Kind.MODEL,
    "TOOL": Kind.TOOL,
    "RETRIEVER": Kind.RETRIEVER,
    **dict.fromkeys(("EMBEDDING", "GUARDRAIL", "EVALUATOR"), Kind.ASIDE),
}
_OF_A_TRACE = {"htmlpath", "bookmarked", "observations", "release"}
_COMMON_IN_A_TRACE = {*_OF_A_TRACE, "projectid", "public", "sessionid", "userid", "tags", "name"}
# A trace's other fields become metadata.
_READ_OR_INTERNAL = {
    "id", "input", "output", "observations", "scores", "metadata", "latency", "totalcost",
    "htmlpath", "bookmarked", "public", "projectid", "createdat", "updatedat", "corrections",
    "externalid", "comments",
}  # fmt: skip
_OF_THE_TRACER = ("attributes", "resourceAttributes", "scope")
_TOP = "trace"


def squeezed(name: object) -> str:
    """A field is `traceId` in JSON, `trace_id` in storage, and `traceid` as a header of CSV."""
    return str(name).lower().replace("_", "").replace(" ", "")


def is_trace(fields: Iterable[str]) -> bool:
    """Whether a record with these fields is a trace, or a download of one with its observations."""
    names = set(map(squeezed, fields))
    if names >= {"trace", "observations"} and "input" not in names:
        return True
    has_content = bool(names & {"input", "observations"})
    is_case = bool(names & {"expected", "expectedoutput"})
    is_marked = bool(names & _OF_A_TRACE) and len(names & _COMMON_IN_A_TRACE) > 1
    return names >= {"id", "timestamp"} and has_content and is_marked and not is_case


def are_observations(record: Mapping[str, Any]) -> bool:
    """Whether this is an observation, or a list of them with no trace."""
    listed = record.get("observations")
    is_list = isinstance(listed, list) and listed and not is_trace(record)
    first = record["observations"][0] if is_list else record
    wanted = {"id", "traceid", "type", "starttime"}
    return isinstance(first, dict) and wanted <= set(map(squeezed, first))


def steps_in(record: Mapping[str, Any]) -> Iterator[Step]:
    yield from map(_top_step, record.get("traces") or ())
    yield from map(_step, record.get("observations") or [record])


def trace_record(record: Mapping[str, Any]) -> dict[str, Any]:
    """One trace, with any observations that it holds, as a record with a suite's columns."""
    given = record["trace"] if isinstance(record.get("trace"), dict) else record
    trace, top = _fields(given), _top_step(given)
    listed = decoded(record.get("observations") or trace.get("observations"))
    # The API's list of traces gives only the ids of their observations.
    steps = [_step(each) for each in listed or () if isinstance(each, dict)]
    known = {step.id for step in steps}
    for step in steps:
        step.parent = step.parent if step.parent in known else _TOP
    if not any(step.kind == Kind.MODEL for step in steps):
        # With no model's messages to go by, an object of unknown form is itself the text.
        top.asked = top.asked or _whole(trace.get("input"), "user")
        top.replied = top.replied or _whole(trace.get("output"), "assistant")
    found = record_of([top, *steps])
    if "output" in found:
        totals = {"cost": amount(trace.get("totalcost")), "latency": amount(trace.get("latency"))}
        return found | {
            name: total for name, total in totals.items() if total and name not in found
        }
    return found


def unquoted(record: Mapping[str, Any]) -> dict[str, Any]:
    """Langfuse's CSV may hold every cell as JSON, which shows in the quotes around the id."""
    if not written(record.get("id")).startswith('"'):
        return dict(record)
    return {name: None if cell == "null" else decoded(cell) for name, cell in record.items()}


def _top_step(given: Mapping[str, Any]) -> Step:
    """The trace's own input, output and fields, as a step above its observations."""
    trace = _fields(given)
    others = {k: v for k, v in unquoted(given).items() if squeezed(k) not in _READ_OR_INTERNAL}
    top = Step(written(trace.get("id")), _TOP, fields=_metadata(trace) | others)
    top.read(trace.get("input"), trace.get("output"))
    return top


def _step(observation: Mapping[str, Any]) -> Step:
    fields = _fields(observation)
    given, returned = decoded(fields.get("input")), decoded(fields.get("output"))
    usage, costs = (decoded(fields.get(name)) or {} for name in ("usagedetails", "costdetails"))
    usage = usage or decoded(fields.get("usage")) or {}
    name, metadata = written(fields.get("name")), decoded(fields.get("metadata"))
    # An observation that came by OpenTelemetry keeps its span's attributes.
    attributes = decoded(metadata.get("attributes")) if isinstance(metadata, dict) else None
    attributes = attributes if isinstance(attributes, dict) else {}
    step = Step(
        trace=written(fields.get("traceid")),
        id=written(fields["id"]),
        parent=written(fields.get("parentobservationid")) or _TOP,
        kind=_kind(written(fields.get("type")).upper(), name, returned, attributes),
        start=seconds(fields.get("starttime")),
        end=seconds(fields.get("endtime")),
        tokens=amount(usage.get("total") or first_of(fields, "totalusage", "totaltokens")),
        cost=amount(costs.get("total") or first_of(fields, "totalcost", "calculatedtotalcost")),
    )
    if fields.get("level") == "ERROR":
        step.error = written(fields.get("statusmessage")) or FAILED
    elif step.kind == Kind.MODEL and is_unfinished(returned):
        step.error = CUT_SHORT
    if model := first_of(fields, "model", "providedmodelname"):
        step.fields["model"] = model
    step.read(given, returned, *tool_of(attributes, name))
    return step


def _kind(named: str, name: str, returned: Any, attributes: dict[str, Any]) -> Kind:
    """Before it had types for them, Langfuse recorded a tool or a retriever as a plain span."""
    if named == "SPAN" and isinstance(returned, dict) and returned.get("tool_call_id"):
        return Kind.TOOL
    if named == "SPAN" and "retriev" in name.lower() and isinstance(returned, list):
        return Kind.RETRIEVER
    if named == "SPAN" and (kind := kind_of(attributes)) != Kind.MODEL:
        return kind
    return _KINDS.get(named, Kind.OTHER)


def _fields(record: Mapping[str, Any]) -> dict[str, Any]:
    """CSV has an empty cell, or the word, for null."""
    filled = ((name, v) for name, v in unquoted(record).items() if not is_blank(v) and v != "null")
    return {squeezed(name): value for name, value in filled}


def _metadata(trace: dict[str, Any]) -> dict[str, Any]:
    """The trace's own metadata, and the value of each of its scores."""
    own, scores = decoded(trace.get("metadata")), decoded(trace.get("scores"))
    own = own if isinstance(own, dict) else {}
    found = {name: value for name, value in own.items() if name not in _OF_THE_TRACER}
    for score in scores if isinstance(scores, list) else ():
        if isinstance(score, dict) and "name" in score:
            found[written(score["name"])] = first_of(score, "stringValue", "value")
    return {"metadata": found}


def _whole(value: Any, role: str) -> list[dict[str, Any]]:
    value = decoded(value)
    is_empty = not (any(value.values()) if isinstance(value, dict) else value)
    has_turns = isinstance(value, dict) and "messages" in value
    is_unknown = isinstance(value, dict | list) and not (
        is_empty or has_turns or chat_messages(value)
    )
    return [{"role": role, "content": written(value)}] if is_unknown else []
