"""What a conversation in OpenAI's or Anthropic's form asks, answers and calls."""

from contextlib import suppress
from typing import Any

import orjson

from judges.core.errors import BadInput

Message = dict[str, Any]


def asking(messages: list[Message]) -> list[Message]:
    """The turns up to the user's last, without those that only call a tool or give its result."""
    turns = messages[: _reply_start(messages)]
    return [turn for turn in turns if turn["role"] != "tool" and _says_something(turn)]


def last_reply(messages: list[Message]) -> tuple[str | None, list[dict[str, Any]]]:
    """The assistant's last text and all its tool calls since the user's last turn."""
    turns = messages[_reply_start(messages) :]
    results = {str(t.get("tool_call_id")): t.get("content") for t in turns if t["role"] == "tool"}
    results |= {
        str(block.get("tool_use_id")): block.get("content")
        for turn in turns
        for block in _blocks(turn, "tool_result")
    }
    replies = [turn for turn in turns if turn["role"] == "assistant"]
    calls = []
    for turn in replies:
        listed = turn.get("tool_calls")
        for call in [*(listed if isinstance(listed, list) else ()), *_blocks(turn, "tool_use")]:
            calls.append(tool_call(call))
            if isinstance(call, dict) and call.get("id") and str(call["id"]) in results:
                calls[-1]["result"] = results[str(call["id"])]
    return _text(replies[-1]) if replies else None, calls


def tool_call(call: Any) -> dict[str, Any]:
    """A call as its `name`, `arguments` and any `result`. Raises BadInput if it has no name."""
    if not isinstance(call, dict):
        call = {"name": call}
    if isinstance(function := call.get("function"), dict):
        call = call | function
    if not isinstance(name := call.get("name"), str) or not name.strip():
        raise BadInput("a tool call has no name.")
    arguments = _first(call, "arguments", "input", "args", "input_parameters")
    if isinstance(arguments, str):
        # OpenAI sends them as text, which a model may have left malformed.
        with suppress(orjson.JSONDecodeError):
            arguments = orjson.loads(arguments or "{}")
    read = {"name": name, "arguments": {} if arguments is None else arguments}
    return (
        read if (result := _first(call, "result", "output")) is None else read | {"result": result}
    )


def _first(mapping: dict[str, Any], *keys: str) -> Any:
    return next((mapping[key] for key in keys if mapping.get(key) is not None), None)


def _reply_start(messages: list[Message]) -> int:
    """Anthropic gives a tool's result in a user's turn, which asks nothing."""
    asks = (t["role"] == "user" and not _blocks(t, "tool_result") for t in messages)
    return max((place for place, is_asking in enumerate(asks, 1) if is_asking), default=0)


def _blocks(turn: Message, kind: str) -> list[dict[str, Any]]:
    content = turn.get("content")
    parts = content if isinstance(content, list) else []
    return [part for part in parts if isinstance(part, dict) and part.get("type") == kind]


def _text(turn: Message) -> str:
    if isinstance(content := turn.get("content") or turn.get("refusal"), str):
        return content
    blocks = _blocks(turn, "text") + _blocks(turn, "output_text")
    return "\n".join(str(block.get("text", "")) for block in blocks)


def _says_something(turn: Message) -> bool:
    is_about_tools = turn.get("tool_calls") or _blocks(turn, "tool_use")
    return bool(_text(turn) or not (is_about_tools or _blocks(turn, "tool_result")))
