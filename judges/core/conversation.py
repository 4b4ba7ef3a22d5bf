"""What a conversation in OpenAI's or Anthropic's form asks, answers and calls."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import orjson

from judges.core.errors import BadInput

Message = dict[str, Any]

# Where a tool call may keep its arguments.
ARGUMENTS = (
    "arguments", "input", "args", "input_parameters", "inputParameters", "parameters", "params",
    "kwargs", "tool_input",
)  # fmt: skip

_ROLES = {
    **{role: role for role in ("system", "developer", "user", "assistant", "tool", "function")},
    **dict.fromkeys(("human", "customer"), "user"),
    **dict.fromkeys(("ai", "model", "gpt", "bot", "chatbot", "agent"), "assistant"),
    **dict.fromkeys(("ipython", "observation"), "tool"),
}
_ROLE = re.compile(r"\W*+(?:messagerole\.)?(\w++)\W*+")
_RESULTS = ("result", "output")
_RESULT_ROLES = ("tool", "function")
_TEXT_BLOCKS = ("text", "input_text", "output_text", "refusal")
_REASONING_BLOCKS = ("thinking", "redacted_thinking", "reasoning")


@dataclass(frozen=True, slots=True)
class Turn:
    """What one party said and called. Each call is as `tool_call` gives it."""

    role: str
    text: str
    calls: list[dict[str, Any]] = field(default_factory=list)


def role_named(name: Any) -> str | None:
    """OpenAI's name for a role, however it is spelled; None if it is not known."""
    found = _ROLE.fullmatch(str(name).lower())
    return _ROLES.get(found[1]) if found else None


def with_usual_roles(messages: list[Message]) -> list[Message]:
    """The messages under OpenAI's roles. Raises BadInput for one that would go unread."""
    for number, message in enumerate(messages, 1):
        if not role_named(message["role"]):
            raise BadInput(
                f"message {number} has the role {message['role'][:40]!r}. A role is system, user, "
                'assistant or tool; who spoke may go under "name".'
            )
        if "parts" in message and "content" not in message:
            raise BadInput(f"message {number} is in neither OpenAI's form nor Anthropic's.")
    return [message | {"role": role_named(message["role"])} for message in messages]


def turns(messages: list[Message]) -> list[Turn]:
    """The conversation in order, with each tool's result on the call that it answers.

    A result answers the latest turn's first open call with its id, as logs reuse ids or have
    none. One that answers no call is a turn of the role `tool`. Nothing in a message is refused.
    """
    read: list[Turn] = []
    open_calls: dict[str, list[dict[str, Any]]] = {}
    for message in messages:
        calls = []
        for given in reversed(list(_calls(message))):
            try:
                call = tool_call(given)
            except BadInput:
                call = {"name": "unnamed", "arguments": given}
            calls.append(call)
            call_id = given.get("id") if isinstance(given, dict) else None
            open_calls.setdefault(str(call_id or ""), []).append(call)
        results = list(_results(message))
        for call_id, result in results:
            if waiting := open_calls.get(str(call_id or "")) or open_calls.get(""):
                waiting.pop()["result"] = result
            else:
                read.append(Turn("tool", content_text(result)))
        if message["role"] not in _RESULT_ROLES:
            text = content_text(message.get("content") or message.get("refusal"))
            if text or calls or not results:
                read.append(Turn(message["role"], text, calls[::-1]))
    return read


def content_text(content: Any) -> str:
    """A message's content or a tool's result as text. A picture or file is named in brackets."""
    if content is None or isinstance(content, str):
        return content or ""
    if isinstance(content, list) and content and all(map(_is_block, content)):
        return "\n".join(filter(None, map(_block_text, with_citations_joined(content))))
    return orjson.dumps(content).decode()


def with_citations_joined(blocks: list[Any]) -> list[Any]:
    """Anthropic starts a new block of text on each side of a citation, even within a sentence."""
    joined: list[Any] = []
    for block in blocks:
        pair = [*joined[-1:], block]
        are_texts = all(isinstance(b, dict) and isinstance(b.get("text"), str) for b in pair)
        if joined and are_texts and any(each.get("citations") for each in pair):
            joined[-1] = block | {"text": joined[-1]["text"] + block["text"]}
        else:
            joined.append(block)
    return joined


def asking(messages: list[Message]) -> list[Message]:
    """The turns up to the user's last, without those that only call a tool or give its result."""
    asked = messages[: _reply_start(messages)]
    return [turn for turn in asked if turn["role"] != "tool" and _says_something(turn)]


def last_reply(messages: list[Message]) -> tuple[str | None, list[dict[str, Any]]]:
    """The text of the assistant's last turn, if it has had one, and its calls in every turn."""
    replies = [turn for turn in turns(messages) if turn.role == "assistant"]
    return replies[-1].text if replies else None, [call for turn in replies for call in turn.calls]


def awaits_reply(messages: list[Message]) -> bool:
    """Whether the assistant has had no turn since the user's last."""
    return all(turn["role"] != "assistant" for turn in messages[_reply_start(messages) :])


def call_in_words(call: dict[str, Any]) -> str:
    """As in `weather(city="Oslo")`."""
    if "arguments" not in call:
        return f"{call['name']}(…)"
    if not isinstance(arguments := call["arguments"], dict):
        return f"{call['name']}({orjson.dumps(arguments).decode()})"
    listed = (f"{name}={orjson.dumps(value).decode()}" for name, value in arguments.items())
    return f"{call['name']}({', '.join(listed)})"


def tool_call(call: Any) -> dict[str, Any]:
    """A call as its `name`, `arguments` and any `result`. Raises BadInput if it has no name."""
    call = call_fields(call)
    if not isinstance(name := call.get("name"), str) or not name.strip():
        raise BadInput("a tool call has no name.")
    arguments = _first(call, *ARGUMENTS)
    if isinstance(arguments, str):
        # OpenAI sends them as text, which a model may have left malformed.
        with suppress(orjson.JSONDecodeError):
            arguments = orjson.loads(arguments or "{}")
    read = {"name": name, "arguments": {} if arguments is None else arguments}
    return read if (result := _first(call, *_RESULTS)) is None else read | {"result": result}


def call_fields(call: Any) -> dict[str, Any]:
    """A call's fields side by side. OpenAI puts some under the call's type."""
    if not isinstance(call, dict):
        return {"name": call}
    key = next((key for key in ("function", "custom") if isinstance(call.get(key), dict)), None)
    return {name: call[name] for name in call if name != key} | (call[key] if key else {})


def expected_call(given: Any) -> dict[str, Any]:
    """A call that should be made. If no `arguments` are stated it has none, and any will do."""
    call, fields = tool_call(given), call_fields(given)
    if _first(fields, *ARGUMENTS) is not None:
        return {"name": call["name"], "arguments": call["arguments"]}
    for key, value in fields.items():
        if value and isinstance(value, dict) and key not in _RESULTS:
            raise BadInput(
                f'the expected call to {call["name"]} has {key!r} but no "arguments", so any '
                "arguments would pass."
            )
    return {"name": call["name"]}


def in_openai_form(read: list[Turn]) -> list[Message]:
    """The turns as messages that any provider takes, each call followed by its result."""
    messages: list[Message] = []
    numbers = count(1)
    for turn in read:
        message: Message = {"role": turn.role, "content": turn.text}
        messages.append(message)
        for call in turn.calls:
            call_id, arguments = f"call_{next(numbers)}", call["arguments"]
            text = arguments if isinstance(arguments, str) else orjson.dumps(arguments).decode()
            function = {"name": call["name"], "arguments": text}
            listed = message.setdefault("tool_calls", [])
            listed.append({"id": call_id, "type": "function", "function": function})
            if "result" in call:
                result = content_text(call["result"])
                messages.append({"role": "tool", "tool_call_id": call_id, "content": result})
    return messages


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


def _calls(message: Message) -> Iterator[Any]:
    if isinstance(listed := message.get("tool_calls"), list):
        yield from listed
    if message.get("function_call"):
        yield message["function_call"]
    yield from _blocks_ending(message, "tool_use")


def _results(message: Message) -> Iterator[tuple[Any, Any]]:
    """The id of each call that the message answers, with the result."""
    blocks = _blocks_ending(message, "tool_result")
    yield from ((block.get("tool_use_id"), block.get("content")) for block in blocks)
    if message["role"] in _RESULT_ROLES and not blocks:
        yield message.get("tool_call_id"), message.get("content")


def _blocks_ending(message: Message, kind: str) -> list[dict[str, Any]]:
    """Anthropic's own tools have types such as `server_tool_use` and `web_search_tool_result`."""
    content = message.get("content")
    parts = content if isinstance(content, list) else []
    return [p for p in parts if isinstance(p, dict) and str(p.get("type")).endswith(kind)]


def _is_block(part: Any) -> bool:
    kind = part.get("type") if isinstance(part, dict) else None
    return isinstance(kind, str) and (
        kind in _TEXT_BLOCKS + _REASONING_BLOCKS
        or kind.endswith(("tool_use", "tool_result"))
        or _attachment(kind) is not None
    )


def _attachment(kind: str) -> str | None:
    name = kind.removeprefix("input_").removesuffix("_url")
    return name if name in ("image", "audio", "video", "file", "document") else None


def _block_text(block: dict[str, Any]) -> str:
    if block["type"] in _TEXT_BLOCKS:
        return str(block.get("text") or block.get("refusal") or "")
    return f"[{name}]" if (name := _attachment(block["type"])) else ""
