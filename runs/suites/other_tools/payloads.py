"""The question or the answer inside what an application or a model took or returned."""

import re
from typing import Any

from judges.core.conversation import Message, last_reply
from judges.core.llm.errors import CUT_SHORT
from runs.suites import limits
from runs.suites.other_tools.messages import (
    are_parts,
    chat_messages,
    decoded,
    first_of,
    linked,
    written,
)

# Where an object keeps its question or its answer, the likeliest first.
QUESTION_KEYS = (
    "messages", "contents", "new_message", "question", "query", "user_input", "input", "prompt",
    "message", "user_message", "user_query", "user_question", "user_prompt", "user_msg",
    "query_str", "input_text", "text", "content", "task", "inputs", "request", "body", "kwargs",
    "args",
)  # fmt: skip
ANSWER_KEYS = (
    "answer", "final_answer", "final_output", "messages", "choices", "candidates", "generations",
    "message", "output", "response", "result", "completion", "reply", "generation", "output_text",
    "text", "content", "raw", "outputs", "update",
)  # fmt: skip
_SYSTEM_KEYS = ("system", "system_instruction", "system_prompt", "instructions")
_ALTERNATIVES = ("choices", "candidates", "generations")
_CUT_SHORT = {*CUT_SHORT, "max_tokens", "max_output_tokens", "safety", "content-filter", "error"}
_UNFINISHED = ("incomplete", "failed", "cancelled", "in_progress", "queued")
# Anthropic's count of input leaves out what was written to its cache or read from there.
_TOKEN_COUNTS = (
    "prompt_tokens", "completion_tokens", "input_tokens", "output_tokens",
    "cache_creation_input_tokens", "cache_read_input_tokens",
)  # fmt: skip
# What a tracer writes for a Python object that it cannot encode.
_OBJECT = re.compile(r"[A-Z]\w+\(\w+=|<[\w.]+ object\b")


def turns_in(value: Any, role: str, depth: int = 0) -> list[Message]:
    """The turns in an input (for the `role` "user") or an output ("assistant"); none if unknown."""
    opened = decoded(value)
    if turns := chat_messages(opened):
        return turns
    if are_parts(opened):
        return chat_messages({"role": role, "content": opened})
    # Below the top, a text that looks like JSON is what the user or the model wrote.
    value = value if depth and isinstance(value, str) else opened
    if isinstance(value, str | int | float):
        text = written(value)
        return [{"role": role, "content": text}] if text.strip() and not _OBJECT.match(text) else []
    if depth > limits.NESTING:
        return []
    if isinstance(value, list):
        return turns_in(value[0], role, depth + 1) if len(value) == 1 else []
    for key in (
        (QUESTION_KEYS if role == "user" else ANSWER_KEYS) if isinstance(value, dict) else ()
    ):
        inner = value.get(key)
        inner = inner[:1] if key in _ALTERNATIVES and isinstance(inner, list) else inner
        turns = turns_in(inner, role, depth + 1) if inner is not None else []
        if role == "assistant" and any(turn["role"] == role for turn in after_question(turns)):
            return turns
        if role == "user" and question_of(turns):
            history = chat_messages(first_of(value, "chat_history", "history"))
            return with_system(first_of(value, *_SYSTEM_KEYS), history + turns)
    return []


def with_system(system: Any, turns: list[Message]) -> list[Message]:
    """The turns, after a system prompt that was given apart from them."""
    if not system or any(turn.get("role") == "system" for turn in turns):
        return turns
    given = decoded(system)
    content = given if are_parts(given) else system
    return chat_messages({"role": "system", "content": content}) + turns


def question_of(turns: list[Message]) -> str:
    """The text of the user's last turn."""
    return next((turn["content"] for turn in reversed(turns) if turn["role"] == "user"), "").strip()


def after_question(turns: list[Message]) -> list[Message]:
    """The turns that follow the user's last."""
    last = max((place for place, turn in enumerate(turns, 1) if turn["role"] == "user"), default=0)
    return turns[last:]


def spoken(turns: list[Message]) -> list[Message]:
    """The turns up to the user's last, without tools' calls and results."""
    asked = turns[: len(turns) - len(after_question(turns))]
    return [
        {"role": turn["role"], "content": turn["content"]}
        for turn in asked
        if turn["role"] != "tool" and turn["content"]
    ]


def as_input(turns: list[Message]) -> Any:
    """A case's input from the turns that ask: a text, or messages if there are earlier turns."""
    return asked if len(asked := spoken(turns)) > 1 else question_of(turns)


def is_cut_short(reason: Any) -> bool:
    """Whether this reason for the end of a model's reply says that it had not finished."""
    return written(reason).lower() in _CUT_SHORT


def is_unfinished(response: Any) -> bool:
    """Whether this is a model's response that failed or was cut short."""
    if not isinstance(response, dict):
        return False
    choices = first_of(response, "choices", "candidates")
    holder = choices[0] if isinstance(choices, list) and choices else response
    if response.get("object") == "response" and response.get("status") in _UNFINISHED:
        return True
    return isinstance(holder, dict) and is_cut_short(
        first_of(holder, "finish_reason", "stop_reason", "finishReason")
    )


def is_response(value: Any) -> bool:
    """Whether this is a whole response of OpenAI's or Anthropic's API."""
    if not isinstance(value, dict):
        return False
    choices = value.get("choices")
    if isinstance(choices, list) and choices and isinstance(choices[0], dict):
        return isinstance(choices[0].get("message"), dict) or "finish_reason" in choices[0]
    is_anthropic = value.get("type") == "message" and value.get("role") == "assistant"
    return is_anthropic or (value.get("object") == "response" and "output" in value)


def reply_fields(value: Any) -> dict[str, Any] | None:
    """The output's fields in a provider's response; None if the value is something else.

    A response that failed or was cut short has no output, so that it is not taken for a wrong one.
    """
    if isinstance(value, dict) and value.keys() >= {"status_code", "body"}:
        # A line of OpenAI's batch output holds the whole HTTP response.
        if value["status_code"] != 200:
            return {"output": None}
        value = value["body"]
    if not is_response(value):
        return None
    if is_unfinished(value):
        return {"output": None}
    text, calls = last_reply(linked(turns_in(value, "assistant")))
    fields = {"output": text or ("" if calls else None), **({"tool_calls": calls} if calls else {})}
    return fields | tokens_field(value)


def tokens_field(response: dict[str, Any]) -> dict[str, int]:
    """An output's `tokens`, if the response says how many it used."""
    usage = response.get("usage")
    counts = {k: n for k, n in usage.items() if type(n) is int} if isinstance(usage, dict) else {}
    total = counts.get("total_tokens") or sum(counts.get(name, 0) for name in _TOKEN_COUNTS)
    return {"tokens": total} if total > 0 else {}
