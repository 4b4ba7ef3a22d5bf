"""The parts of a case and of its output, as the text that a grader is shown."""

import re
from collections.abc import Callable, Collection, Iterable
from typing import Any

import orjson

from judges.core import expected
from judges.core.attempt import Attempt
from judges.core.conversation import Turn, call_in_words, content_text, turns
from judges.core.llm.prompts import fenced
from judges.core.nested import value_at
from judges.core.recorded import in_words

COLUMN = "metadata."
NO_CALLS = "No tool was called."

_IN_WORDS = {
    "expected_output": "expected answer",
    "output_sql": "query",
    "output_rows": "recorded rows",
    "contexts": "passages",
    "tool_calls": "tool calls",
}


def part(attempt: Attempt, name: str) -> str:
    """The text of one of PARTS, or of `metadata.COLUMN`. It is empty if there is none."""
    if name.startswith(COLUMN):
        return _text(value_at(attempt.metadata, name.removeprefix(COLUMN)))
    return PARTS[name](attempt)


def first_lacking(attempt: Attempt, names: Iterable[str]) -> str:
    """What to call the first of these parts that was not recorded; empty if all were."""
    for name in names:
        recorded = name in attempt.answer.details or name not in ("tool_calls", "messages")
        if not (recorded and part(attempt, name).strip()):
            return _IN_WORDS.get(name, name)
    return ""


def is_empty(attempt: Attempt, shown: Collection[str]) -> bool:
    """Whether a grader that is shown these parts would have no output to grade.

    Passages or a cost do not make up for a blank text that is shown beside them.
    """
    details = set(shown)
    if "context" in shown:
        details.add("contexts")
    if "actual_output" in shown:
        details &= {"output_sql", "tool_calls", "messages"}
    return not attempt.output.strip() and details.isdisjoint(attempt.answer.details)


def numbered(passages: Iterable[str]) -> list[tuple[str, str]]:
    """Sections for `fenced`, counted from 1."""
    return [(f'passage number="{number}"', text) for number, text in enumerate(passages, 1)]


def conversation(attempt: Attempt) -> list[Turn]:
    """The output's messages, with the input and the reply added if they leave those out."""
    said = turns(attempt.answer.messages)
    if all(turn.role != "user" for turn in said):
        start = next((n for n, turn in enumerate(said) if turn.role != "system"), len(said))
        said.insert(start, Turn("user", attempt.input))
    if (calls := attempt.answer.tool_calls) and not any(turn.calls for turn in said):
        said.insert(len(said) - (said[-1].role == "assistant"), Turn("assistant", "", calls))
    reply = attempt.output.strip()
    if reply and not any(turn.role != "user" and reply in turn.text for turn in said):
        said.append(Turn("assistant", attempt.output))
    return said


def transcript(said: Iterable[Turn]) -> str:
    """Each turn, call and result between tags of its own, so that none can forge another."""
    sections = []
    for turn in said:
        if turn.text or not turn.calls:
            role = re.sub(r"\W", "", turn.role)
            sections.append((f'turn role="{role}"', turn.text))
        sections += _call_sections(turn.calls)
    return fenced(sections)


def named_values(values: dict[str, Any]) -> str:
    """A line for each. A text of several lines is quoted, so that it cannot add a value."""
    texts = ((name, _text(value)) for name, value in values.items())
    return "\n".join(f"{_one_line(name)}: {_one_line(text)}" for name, text in texts if text)


def _one_line(text: str) -> str:
    return orjson.dumps(text).decode() if "\n" in text or "\r" in text else text


def _call_sections(calls: list[dict[str, Any]]) -> list[tuple[str, str]]:
    sections = []
    for call in calls:
        sections.append(("call", call_in_words(call)))
        if "result" in call:
            sections.append(("result", content_text(call["result"])))
    return sections


def _text(value: Any, unit: str = "") -> str:
    if value is None:
        return ""
    return (value if isinstance(value, str) else orjson.dumps(value).decode()) + unit


def _passages(attempt: Attempt) -> str:
    return fenced(numbered(attempt.answer.contexts))


PARTS: dict[str, Callable[[Attempt], str]] = {
    "input": lambda a: a.input,
    "actual_output": lambda a: a.output,
    "expected_output": lambda a: expected.display(a.expected),
    "context": lambda a: _passages(a) or a.context,
    "contexts": _passages,
    "output_sql": lambda a: a.query if a.target else a.answer.output_sql,
    "output_rows": lambda a: in_words(rows) if (rows := a.answer.output_rows) else "",
    "tool_calls": lambda a: fenced(_call_sections(a.answer.tool_calls)) or NO_CALLS,
    "messages": lambda a: transcript(conversation(a)),
    "cost": lambda a: _text(a.answer.cost, " US dollars"),
    "tokens": lambda a: _text(a.answer.tokens),
    "latency": lambda a: _text(a.answer.latency, " seconds"),
    "metadata": lambda a: named_values(a.metadata),
}
