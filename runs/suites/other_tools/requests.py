"""Requests to OpenAI's and Anthropic's APIs, their responses and their batches, as records."""

from collections.abc import Set
from typing import Any

from judges.core.conversation import last_reply
from runs.suites.columns import headers_of
from runs.suites.other_tools.messages import chat_messages, decoded, linked, needs_converting
from runs.suites.other_tools.payloads import (
    as_input,
    is_response,
    is_unfinished,
    tokens_field,
    turns_in,
    with_system,
)

Record = dict[str, Any]

_REQUESTS = ("body", "params", "request")
_HOLDERS = {"messages", "conversations", "choices", "result", "object", "role", *_REQUESTS}
_ITEMS = ("message", "function_call", "reasoning")


def may_hold_a_call(names: Set[str]) -> bool:
    return not names.isdisjoint(_HOLDERS)


def has_input(names: Set[str]) -> bool:
    return "input" in names


def has_lists(record: Record) -> bool:
    return isinstance(record.get("input"), list) or isinstance(record.get("output"), list)


def is_call(record: Record) -> bool:
    """Whether the record is a request, a response or a batch's line, and so no table of its own."""
    return is_response(record) or _request_key(record) is not None or _is_batch_result(record)


def from_call(record: Record) -> Record:
    """The record with its conversation under `messages`. Any other record is left as it is."""
    if _is_batch_result(record):
        return {"custom_id": record["custom_id"], "output": record["result"].get("message")}
    if is_response(record) and not record.keys() & {"messages", "input"}:
        keys = {name: record[name] for name in ("custom_id", "case_id") if name in record}
        return keys | {"output": record}
    if key := _request_key(record):
        record = _out_of_request(record, key)
    if "messages" not in record and "input" not in record and "conversations" in record:
        turns = linked(chat_messages(decoded(record["conversations"])))
        rest = {name: value for name, value in record.items() if name != "conversations"}
        return {"messages": turns} | rest if turns else record
    if "messages" in record:
        return _with_conversation(record)
    return from_items(record) if "input" in record else record


def _is_batch_result(record: Record) -> bool:
    result = record.get("result")
    return "custom_id" in record and isinstance(result, dict) and "type" in result


def _request_key(record: Record) -> str | None:
    """The field that holds a whole request, in a record that has no question of its own."""
    for key in _REQUESTS:
        request = record.get(key)
        if isinstance(request, dict) and record.keys().isdisjoint(headers_of("input")):
            is_responses = request.keys() >= {"model", "input"}
            if "messages" not in record and ("messages" in request or is_responses):
                return key
    return None


def _out_of_request(record: Record, key: str) -> Record:
    request = record[key]
    rest = {name: value for name, value in record.items() if name not in (key, "method", "url")}
    if "custom_id" in rest:
        rest["id"] = rest.pop("custom_id")
    turns = request.get("messages") or turns_in(request.get("input"), "user", depth=1)
    system = request.get("system") or request.get("instructions")
    return {"messages": turns, "system": system, "model": request.get("model")} | rest


def _with_conversation(record: Record) -> Record:
    """The conversation in a form that an output takes, from its system prompt to its response."""
    messages = decoded(record["messages"])
    if needs_converting(messages):
        messages = linked(chat_messages(messages)) or messages
    if not isinstance(messages, list) or needs_converting(messages):
        return record
    record = record | {"messages": messages}
    if record.keys().isdisjoint(headers_of("input")) and "system" in record:
        record["messages"] = messages = with_system(record.pop("system"), messages)
    if is_response(record):
        record["response"] = {
            "choices": record.pop("choices", None),
            "usage": record.pop("usage", None),
        }
    key = next((name for name in ("response", "completion") if is_response(record.get(name))), None)
    if key and "output" not in record and not is_unfinished(response := record.pop(key)):
        replied = linked(turns_in(response, "assistant"))
        record["messages"] = messages + replied
        if replied and (tokens := tokens_field(response)):
            return tokens | record | {"output": last_reply(replied)[0]}
    return record


def from_items(record: Record) -> Record:
    """OpenAI's Responses form, and a chat under `input` that called tools before its `output`."""
    given, output = record.get("input"), record.get("output")
    items = output if isinstance(output, list) and chat_messages(output) else []
    is_items = any(isinstance(item, dict) and item.get("type") in _ITEMS for item in items)
    if not (is_items or isinstance(given, list)):
        return record
    asked = turns_in(given, "user", depth=1)
    if not (is_items or any(turn["role"] == "tool" for turn in asked)):
        return record
    if isinstance(given, list) and not all(isinstance(t, dict) and "role" in t for t in given):
        record = record | {"input": as_input(asked)}
    if is_items and is_unfinished(record):
        return record | {"output": None}
    if not (is_items or isinstance(output, str)):
        return record
    replied = chat_messages(output) if is_items else [{"role": "assistant", "content": output}]
    found = {"output": last_reply(replied)[0] or "", "messages": linked(asked + replied)}
    return tokens_field(record) | record | found
