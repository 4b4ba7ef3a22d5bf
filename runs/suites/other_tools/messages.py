"""Messages in OpenAI's chat form, from the many forms in which other tools record them.

The forms are those of OpenAI's Responses, Anthropic, Gemini, Bedrock, LangChain, Vercel's AI SDK
and OpenTelemetry's GenAI conventions.
"""

import json
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

import orjson

from judges.core.conversation import (
    ARGUMENTS,
    Message,
    call_fields,
    role_named,
    with_citations_joined,
)
from judges.core.output import printed_value

_PLAINER_ROLES = {"developer": "system", "function": "tool"}
_CLASS = re.compile(r"(human|ai|system|tool)message(?:chunk)?")
_EVENT = re.compile(r"gen_ai\.(\w+)\.message")
_BODIES = ("content", "parts", "contents", "blocks", "text", "value", "refusal")
_BESIDE_A_BODY = {"role", "name", "id", "tool_call_id", "finish_reason", "index"}
_TEXT_PARTS = ("text", "input_text", "output_text", "refusal")
_THOUGHTS = ("thinking", "redacted_thinking", "reasoning", "reasoningContent")
_CALL_PARTS = (
    "tool_call", "tool_use", "tool-call", "server_tool_use", "function_call", "functionCall",
    "toolUse", "custom_tool_call", "mcp_call", "function",
)  # fmt: skip
_RESULT_PARTS = (
    "tool_call_response", "tool_result", "tool-result", "function_call_output", "toolResult",
    "function_response", "functionResponse", "custom_tool_call_output",
)  # fmt: skip
_CALL_LISTS = ("tool_calls", "toolCalls", "function_call")
_CALL_IDS = ("tool_call_id", "tool_use_id", "call_id", "toolCallId", "toolUseId", "id")


def decoded(value: Any) -> Any:
    """What a text holds as JSON, however often it was encoded, or as Python prints it."""
    while isinstance(value, str) and value.lstrip().startswith(("{", "[", '"')):
        try:
            value = orjson.loads(value)
        except orjson.JSONDecodeError:
            printed = printed_value(value)
            return printed if isinstance(printed, list | dict) else value
    return value


def first_of(mapping: Mapping[str, Any], *keys: str) -> Any:
    """The value of the first of these keys that is neither null nor empty text."""
    return next((mapping[key] for key in keys if mapping.get(key) not in (None, "")), None)


@lru_cache(maxsize=4096)
def snake_case(name: str) -> str:
    """The one spelling of a field that a tool writes as `traceId`, `trace_id` or `Trace ID`."""
    return "_".join(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower().split())


def written(value: Any) -> str:
    """Text as it is, nothing as empty text, and any other value as JSON."""
    if value is None or isinstance(value, str):
        return value or ""
    return getattr(value, "spelling", None) or json.dumps(value, ensure_ascii=False, default=str)


def chat_messages(value: Any) -> list[Message]:
    """A message or a list of them, in OpenAI's form; none if the value is anything else."""
    items = value if isinstance(value, list) else [value]
    flat = [_with_role(item) for item in items]
    if None in flat:
        return []
    return [turn for message in flat if message for turn in _turns(message)]


def needs_converting(messages: Any) -> bool:
    """Whether a list is in a form other than OpenAI's chat form or Anthropic's."""
    return isinstance(messages, list) and not all(
        isinstance(turn, dict)
        and turn.get("role") in ("system", "developer", "user", "assistant", "tool")
        and not ("parts" in turn or first_of(turn, "function_call", "toolCalls"))
        and turn.get("type") != "message"
        and not _has_other_parts(turn.get("content"))
        for turn in messages
    )


def are_parts(value: Any) -> bool:
    """Whether this is a list of the parts of one message."""
    known = (*_TEXT_PARTS, *_CALL_PARTS, *_RESULT_PARTS)
    kinds = [_part(item)[0] for item in value] if isinstance(value, list) else [""]
    return all(kinds) and any(kind in known for kind in kinds)


def call_in(call: Mapping[str, Any]) -> dict[str, Any]:
    """A tool call in OpenAI's form. Its id is empty if it has none."""
    named = call_fields(dict(call))
    name = first_of(named, "name", "toolName", "function") or "tool"
    arguments = written(first_of(named, *ARGUMENTS) or {})
    function = {"name": written(name), "arguments": arguments}
    return {"id": written(first_of(call, *_CALL_IDS)), "type": "function", "function": function}


def result_turn(call_id: str, result: Any, name: Any = None) -> Message:
    text = "\n".join(_texts(result)) if are_parts(result) else ""
    turn = {"role": "tool", "tool_call_id": call_id, "content": text or written(result)}
    return turn | {"name": written(name)} if name else turn


def linked(turns: list[Message]) -> list[Message]:
    """Give each call an id, and each result with no id that of the earliest call that lacks one."""
    waiting: dict[str, str] = {}
    for place, turn in enumerate(turns):
        for number, call in enumerate(turn.get("tool_calls", ())):
            call["id"] = call["id"] or f"call_{place}_{number}"
            waiting[call["id"]] = call["function"]["name"]
        if turn["role"] == "tool":
            if not turn["tool_call_id"]:
                fitting = (key for key, name in waiting.items() if turn.get("name") in (None, name))
                turn["tool_call_id"] = next(fitting, "")
            waiting.pop(turn["tool_call_id"], None)
    return turns


def _has_other_parts(content: Any) -> bool:
    """Whether a message has Bedrock's parts, which have no type, or another tool's for a call."""
    return (
        isinstance(content, list)
        and any(
            kind in _CALL_PARTS + _RESULT_PARTS and not kind.endswith(("tool_use", "tool_result"))
            for kind, _ in map(_part, content)
        )
    ) or (are_parts(content) and not any("type" in part for part in content))


def _with_role(item: Any) -> dict[str, Any] | None:
    """A message out of its wrapping, with one of OpenAI's roles; None if it is no message."""
    if isinstance(item, list | tuple) and len(item) == 2 and role_named(item[0]):
        item = {"role": item[0], "content": item[1]}
    if not isinstance(item, dict):
        return None
    kind, role = written(item.get("type")), first_of(item, "role", "from")
    if kind == "constructor" and isinstance(item.get("kwargs"), dict) and item.get("id"):
        return _with_role(item["kwargs"] | {"type": written(item["id"][-1])})
    if isinstance(item.get("message"), dict) and not role:
        is_choice = item.keys() & {"finish_reason", "index", "event.name"}
        return _with_role({"role": "assistant"} | item["message"] if is_choice else item["message"])
    if not role and kind in _RESULT_PARTS + _CALL_PARTS and "content" not in item:
        return {"role": "assistant", "content": [item]}
    if not role and (kind in _THOUGHTS or kind.endswith("_call")):
        # OpenAI's own tools, such as web_search_call, have no name but their type.
        call = {"name": kind.removesuffix("_call"), "arguments": item.get("action")}
        return {} if kind in _THOUGHTS else {"role": "assistant", "tool_calls": [item | call]}
    if isinstance(item.get("data"), dict):
        item = item["data"]
    named = _CLASS.fullmatch(kind.lower()) or _EVENT.fullmatch(written(item.get("event.name")))
    role = role_named(role or (named[1] if named else kind))
    has_body = item.keys() & {*_BODIES, *_CALL_LISTS}
    # A tracer that was told to leave out the text still records the rest.
    is_message = has_body or all(key in _BESIDE_A_BODY or "." in str(key) for key in item)
    return item | {"role": _PLAINER_ROLES.get(role, role)} if role and is_message else None


def _turns(message: dict[str, Any]) -> Iterator[Message]:
    """A turn for each tool's result that the message holds, and one for its text and calls."""
    role, body = message["role"], first_of(message, *_BODIES)
    parts = [_part(part) for part in body] if isinstance(body, list) else []
    results = [part for kind, part in parts if kind in _RESULT_PARTS]
    calls = _listed_calls(message) or [call_in(part) for kind, part in parts if kind in _CALL_PARTS]
    if role == "tool" and not (results or calls):
        # Langfuse lists the tools that a model is offered as messages.
        if not (isinstance(body, dict) and body.keys() & {"function", "input_schema"}):
            call_id = written(first_of(message, *_CALL_IDS))
            yield result_turn(call_id, body, first_of(message, "name", "function"))
        return
    is_parts = isinstance(body, list) and all(kind for kind, _ in parts)
    text = "\n".join(_texts(body)) if is_parts else written(body)
    answers = [
        result_turn(
            written(first_of(part, *_CALL_IDS)),
            first_of(part, "response", "result", "content", "output"),
            first_of(part, "name", "toolName"),
        )
        for part in results
    ]
    if calls:
        yield {"role": "assistant", "content": text or None, "tool_calls": calls}
    yield from answers
    if not calls and (text or not results):
        yield {"role": role, "content": text}


def _listed_calls(message: dict[str, Any]) -> list[dict[str, Any]]:
    for holder in (message, message.get("additional_kwargs")):
        given = isinstance(holder, dict) and first_of(holder, *_CALL_LISTS)
        listed = calls if isinstance(calls := decoded(given), list) else [calls]
        if found := [call_in(call) for call in listed if isinstance(call, dict)]:
            return found
    return []


def _part(part: Any) -> tuple[str, dict[str, Any]]:
    """The kind of a message's part, which is empty if it is no part, and its fields."""
    if not isinstance(part, dict):
        return "", {}
    if kind := first_of(part, "type", "block_type"):
        return written(kind), part
    for kind in (*_CALL_PARTS, *_RESULT_PARTS, *_THOUGHTS, "inline_data", "image"):
        if isinstance(part.get(kind), dict):
            return kind, part[kind]
    is_text = {key for key in part if part[key] is not None} - {"thought_signature"} == {"text"}
    return "thinking" if part.get("thought") else "text" * is_text, part


def _texts(parts: list[Any]) -> Iterator[str]:
    """A part that is neither text nor about a tool, such as an image, is only named."""
    for kind, part in map(_part, with_citations_joined(parts)):
        if kind in _TEXT_PARTS:
            yield written(first_of(part, "text", "content", "refusal"))
        elif kind not in (*_THOUGHTS, *_CALL_PARTS, *_RESULT_PARTS):
            yield f"[{kind}]"
