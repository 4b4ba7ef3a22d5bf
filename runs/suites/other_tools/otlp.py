"""OpenTelemetry's spans and log records as steps.

Messages are read from each generation of the GenAI conventions (whole attributes, numbered
attributes, and events), from OpenInference's, and from those of the libraries named below.
"""

import base64
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from judges.core.digest import digest
from runs.suites import limits
from runs.suites.other_tools.messages import are_parts, decoded, first_of, snake_case, written
from runs.suites.other_tools.payloads import is_cut_short, with_system
from runs.suites.other_tools.steps import CUT_SHORT, FAILED, Kind, Step, amount, seconds

# An application names a trace's case, or gives its columns, in attributes that start with this.
OWN_PREFIX = "evalsite."

_KIND_KEYS = (
    "openinference.span.kind", "gen_ai.operation.name", "traceloop.span.kind", "llm.request.type",
    "langfuse.observation.type",
)  # fmt: skip
_KINDS = {
    **dict.fromkeys(("llm", "chat", "completion", "text_completion"), Kind.MODEL),
    **dict.fromkeys(("generate_content", "generation"), Kind.MODEL),
    **dict.fromkeys(("tool", "execute_tool"), Kind.TOOL),
    **dict.fromkeys(("retriever", "retrieval", "retrieve"), Kind.RETRIEVER),
    **dict.fromkeys(("reranker", "rerank"), Kind.RERANKER),
    **dict.fromkeys(("embedding", "embeddings", "guardrail", "evaluator"), Kind.ASIDE),
}
# After GenAI's and OpenInference's come those of Pydantic AI, OpenLLMetry, Langfuse, Vercel's AI
# SDK and Google's ADK.
_MODEL_INPUTS = ("gen_ai.input.messages", "llm.input_messages", "gen_ai.prompt")
_MODEL_OUTPUTS = ("gen_ai.output.messages", "llm.output_messages", "gen_ai.completion")
_INPUTS = (
    "gen_ai.tool.call.arguments", "gen_ai.retrieval.query.text", "input.value", "tool_arguments",
    "traceloop.entity.input", "langfuse.observation.input", "langfuse.trace.input",
    "ai.toolCall.args", "ai.prompt.messages", "ai.prompt", "gcp.vertex.agent.tool_call_args",
    "gcp.vertex.agent.llm_request",
)  # fmt: skip
_OUTPUTS = (
    "gen_ai.tool.call.result", "gen_ai.retrieval.documents", "retrieval.documents",
    "reranker.output_documents", "output.value", "final_result", "tool_response",
    "traceloop.entity.output", "langfuse.observation.output", "langfuse.trace.output",
    "ai.toolCall.result", "ai.response.text", "ai.response.object", "ai.response.toolCalls",
    "gcp.vertex.agent.tool_response", "gcp.vertex.agent.llm_response",
)  # fmt: skip
_TOOL_NAMES = ("gen_ai.tool.name", "tool.name", "traceloop.entity.name", "ai.toolCall.name")
_TOKENS = (
    ("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt"),
    ("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion"),
)
_TOTAL_TOKENS = ("gen_ai.usage.total_tokens", "llm.token_count.total", "llm.usage.total_tokens")
_FINISHES = (
    "gen_ai.response.finish_reasons", "gen_ai.completion.0.finish_reason", "llm.finish_reason",
    "ai.response.finishReason",
)  # fmt: skip
_METADATA = {
    "model": ("gen_ai.response.model", "gen_ai.request.model", "llm.model_name"),
    "session": ("session.id", "gen_ai.conversation.id"),
    "user": ("user.id",),
    "service": ("service.name",),
}
_OWN_FIELDS = {"case_id": "id"}
_NUMBERED = re.compile(r"(.+?)\.([0-9]{1,6}\..+)")
# OpenInference puts each item of a list inside a key that names its type.
_ITEM_TYPE = re.compile(r"(?<=[0-9])\.(?:message_content|message|tool_call|document)(?=\.)")
_MESSAGE_EVENT = re.compile(r"gen_ai\.(?:choice|\w+\.message)")
_MESSAGES_START = re.compile(r'\[?\s*\{\s*"(?:role|parts|messages|choices)"\s*:')
_CUT_OFF = (
    "The trace holds only part of the reply. Raise the tracer's limit on an attribute's length."
)
_HEX = re.compile(r"(?:0x)?([0-9a-f]{16}|[0-9a-f]{32})", re.IGNORECASE)
_KNOWS_IF_REMOTE, _IS_REMOTE = 0x100, 0x200
_SERVES = (2, 5, "SPAN_KIND_SERVER", "SPAN_KIND_CONSUMER")
_ERROR = (2, "STATUS_CODE_ERROR", "ERROR")


def is_export(record: Mapping[str, Any]) -> bool:
    """Whether this is a request of OTLP, or one span as Python's SDK or Phoenix writes it."""
    context = record.get("context")
    is_span = isinstance(context, dict) and context.keys() >= {"trace_id", "span_id"}
    signals = ("resourceSpans", "resourceLogs", "resourceMetrics")
    batches = record.get("batches")
    is_tempo = isinstance(batches, list) and any(
        isinstance(each, dict) and "resource" in each for each in batches[:1]
    )
    return is_span or is_tempo or any(isinstance(_get(record, key), list) for key in signals)


def steps_in(export: Mapping[str, Any]) -> Iterator[Step]:
    if "context" in export:
        yield _span({**export, **export["context"]}, {})
    for group in _get(export, "resourceSpans", "batches") or ():
        resource = _attributes(group.get("resource") or {})
        for scope in _get(group, "scopeSpans", "instrumentationLibrarySpans") or ():
            yield from (_span(span, resource) for span in scope.get("spans") or ())
    for group in _get(export, "resourceLogs") or ():
        for scope in _get(group, "scopeLogs") or ():
            yield from filter(None, map(_log_record, _get(scope, "logRecords") or ()))


def _span(span: Mapping[str, Any], resource: dict[str, Any]) -> Step:
    attributes, events = _attributes(span), []
    for event in span.get("events") or ():
        events += _event(written(event.get("name")), _attributes(event), attributes)
    if isinstance(listed := decoded(attributes.get("events")), list):
        events += [event for event in listed if isinstance(event, dict) and "event.name" in event]
    flags, status = int(span.get("flags") or 0), span.get("status") or {}
    step = Step(
        trace=_id(_get(span, "traceId")),
        id=_id(_get(span, "spanId")),
        parent=_id(_get(span, "parentSpanId", "parentId")),
        kind=kind_of(attributes, bool(events)),
        start=_time(span, "start"),
        end=_time(span, "end"),
        has_remote_parent=(
            bool(flags & _IS_REMOTE) if flags & _KNOWS_IF_REMOTE else span.get("kind") in _SERVES
        ),
        tokens=sum(amount(first_of(attributes, *names)) for names in _TOKENS)
        or amount(first_of(attributes, *_TOTAL_TOKENS)),
        cost=amount(first_of(attributes, "llm.cost.total", "gen_ai.usage.cost", "operation.cost")),
    )
    if not (step.trace and step.id):
        raise ValueError("a span lacks its traceId or its spanId")
    if _get(status, "code", "statusCode") in _ERROR:
        step.error = written(first_of(status, "message", "description")) or FAILED
    _read(step, attributes, events, written(span.get("name")))
    known = resource | attributes
    step.fields = {name: v for name, keys in _METADATA.items() if (v := first_of(known, *keys))}
    for key, value in attributes.items():
        if key.startswith(OWN_PREFIX):
            name = key.removeprefix(OWN_PREFIX)
            step.fields[_OWN_FIELDS.get(name, name)] = value
    return step


def _log_record(record: Mapping[str, Any]) -> Step | None:
    """None unless it holds messages, and belongs to a span."""
    own, body = _attributes(record), decoded(_value(record.get("body")))
    attributes: dict[str, Any] = {}
    name = written(_get(record, "eventName") or own.get("event.name"))
    events = _event(name, own | (body if isinstance(body, dict) else {}), attributes)
    trace, parent = _id(_get(record, "traceId")), _id(_get(record, "spanId"))
    moment = _get(record, "timeUnixNano", "observedTimeUnixNano")
    key = digest(parent, written([moment, events, attributes]).encode(errors="replace").decode())
    step = Step(trace, key, parent, Kind.EVENT, start=amount(moment) / 1e9)
    _read(step, attributes, events, name)
    return step if trace and (step.asked or step.replied) else None


def _event(name: str, fields: dict[str, Any], attributes: dict[str, Any]) -> list[dict[str, Any]]:
    """The message that an event is. The fields of another GenAI event join the `attributes`."""
    if not _MESSAGE_EVENT.fullmatch(name):
        attributes.update(fields if name.startswith("gen_ai.") else ())
        return []
    if isinstance(body := decoded(fields.get("gen_ai.event.content")), dict):
        fields = body
    if name == "gen_ai.choice":
        message = decoded(fields.get("message", fields))
        message = message if isinstance(message, dict) else {"content": fields["message"]}
        fields = {"finish_reason": fields.get("finish_reason"), "message": _with_parts(message)}
    return [_with_parts(fields) | {"event.name": name}]


def _read(step: Step, attributes: dict[str, Any], events: list[dict[str, Any]], name: str) -> None:
    attributes = _numbered(attributes) | attributes
    inputs, outputs = (*_MODEL_INPUTS, *_INPUTS), (*_MODEL_OUTPUTS, *_OUTPUTS)
    if step.kind != Kind.MODEL:
        # OpenInference gives a chain only the first of its messages under a model's names.
        inputs, outputs = (*_INPUTS, *_MODEL_INPUTS), (*_OUTPUTS, *_MODEL_OUTPUTS)
    choices = [event for event in events if event["event.name"] == "gen_ai.choice"][:1]
    sent = [event for event in events if event["event.name"] != "gen_ai.choice"]
    given, returned = first_of(attributes, *inputs), first_of(attributes, *outputs)
    if step.kind == Kind.TOOL:
        given = given or (sent and sent[0].get("content"))
        returned = returned or (choices and choices[0]["message"].get("content")) or returned
        step.read(given, returned, *tool_of(attributes, name))
        return
    if _is_cut_off(returned):
        returned, step.error = None, step.error or _CUT_OFF * (step.kind == Kind.MODEL)
    step.read(sent if _is_cut_off(given) else given or sent, returned or choices)
    if step.asked:
        step.asked = with_system(attributes.get("gen_ai.system_instructions"), step.asked)
    reasons = decoded(first_of(attributes, *_FINISHES))
    ends = [end for end in (choices, decoded(returned), reasons) if isinstance(end, list) and end]
    last = [end[0].get("finish_reason") if isinstance(end[0], dict) else end[0] for end in ends]
    if step.kind in (Kind.MODEL, Kind.EVENT) and any(map(is_cut_short, [reasons, *last])):
        step.error = step.error or CUT_SHORT


def _is_cut_off(value: Any) -> bool:
    """Whether an attribute has only the start of its messages, as a limit on length leaves it."""
    return isinstance(value, str) and bool(_MESSAGES_START.match(value)) and decoded(value) == value


def tool_of(attributes: dict[str, Any], span_name: str) -> tuple[str, str]:
    """The name of the tool that a span ran, and the id of its call."""
    tool = first_of(attributes, *_TOOL_NAMES) or span_name.removeprefix("execute_tool ")
    call_id = first_of(attributes, "gen_ai.tool.call.id", "tool.id", "ai.toolCall.id")
    return written(tool), written(call_id)


def kind_of(attributes: dict[str, Any], has_messages: bool = False) -> Kind:
    if named := first_of(attributes, *_KIND_KEYS):
        return _KINDS.get(written(named).lower(), Kind.OTHER)
    if first_of(attributes, "gen_ai.tool.name", "ai.toolCall.name"):
        return Kind.TOOL
    signs = ("gen_ai.request.model", "gen_ai.prompt.0.content", "llm.model_name", *_MODEL_INPUTS)
    return Kind.MODEL if has_messages or first_of(attributes, *signs) else Kind.OTHER


def _numbered(attributes: dict[str, Any]) -> dict[str, list[Any]]:
    """Lists that were spread over attributes such as `gen_ai.prompt.0.role`."""
    trees: dict[str, dict[str, Any]] = {}
    for key, value in attributes.items():
        if (match := _NUMBERED.fullmatch(key)) and key.count(".") < limits.NESTING:
            *path, last = _ITEM_TYPE.sub("", match[2]).split(".")
            holder = trees.setdefault(match[1], {})
            with suppress(AttributeError, TypeError):
                for name in path:
                    holder = holder.setdefault(name, {})
                holder[last] = value
    lists = {name: _with_lists(tree) for name, tree in trees.items()}
    for name in lists.keys() & {*_MODEL_INPUTS, *_MODEL_OUTPUTS}:
        role = "user" if name in _MODEL_INPUTS else "assistant"
        lists[name] = [{"role": role} | _with_parts(item) for item in lists[name]]
    return lists


def _with_lists(tree: Any) -> Any:
    if not isinstance(tree, dict):
        return tree
    if tree and all(key.isdecimal() for key in tree):
        return [_with_lists(tree[key]) for key in sorted(tree, key=int)]
    return {key: _with_lists(value) for key, value in tree.items()}


def _with_parts(message: dict[str, Any]) -> dict[str, Any]:
    """An attribute cannot hold a list of parts, so that is written as JSON."""
    parts = decoded(message.get("content"))
    return message | {"content": parts} if are_parts(parts) else message


def _attributes(holder: Mapping[str, Any]) -> dict[str, Any]:
    listed = holder.get("attributes") or ()
    if isinstance(listed, dict):
        return dict(listed)
    return {pair["key"]: _value(pair.get("value")) for pair in listed if "key" in pair}


def _value(typed: Any) -> Any:
    """The plain value of an AnyValue."""
    if not isinstance(typed, dict):
        return typed
    if (array := _get(typed, "arrayValue")) is not None:
        return [_value(item) for item in array.get("values") or ()]
    if (pairs := _get(typed, "kvlistValue")) is not None:
        return _attributes({"attributes": pairs.get("values")})
    if (whole := _get(typed, "intValue")) is not None:
        return int(whole)
    return next(iter(typed.values()), None)


def _id(given: Any) -> str:
    """In lower-case hexadecimal, from that or from base64. An id of all zeros is none."""
    text = written(given)
    if match := _HEX.fullmatch(text):
        text = match[1].lower()
    elif len(text) in (12, 24):
        with suppress(ValueError):
            text = base64.b64decode(text, "-_", validate=True).hex()
    if len(text) > limits.NAME_CHARACTERS or not text.isprintable():
        raise ValueError("a span's id is not hexadecimal or base64")
    return text if text.strip("0") else ""


def _time(span: Mapping[str, Any], which: str) -> float:
    nanoseconds = amount(_get(span, f"{which}TimeUnixNano"))
    return nanoseconds / 1e9 or seconds(span.get(f"{which}_time"))


def _get(holder: Mapping[str, Any], *keys: str) -> Any:
    """Protobuf's JSON may spell a field either as `traceId` or as `trace_id`."""
    for key in keys:
        if (value := holder.get(key, holder.get(snake_case(key)))) is not None:
            return value
    return None
