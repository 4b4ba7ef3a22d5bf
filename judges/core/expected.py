"""The parts of a case's `expected`, whichever of its shapes it has."""

from typing import Any

import orjson

from judges.core.conversation import call_in_words
from judges.core.recorded import Recorded, in_words

RECORDED = "recorded"
REFUSAL = {"kind": "refusal"}
REFUSAL_IN_WORDS = "A refusal: the question cannot be answered."


def is_refusal(expected: Any) -> bool:
    """Whether the right output declines to answer."""
    return isinstance(expected, dict) and expected.get("kind") == REFUSAL["kind"]


def accepted(expected: Any) -> list[str]:
    """The accepted answers; in a SQL suite, the gold queries. Blank ones do not count."""
    if isinstance(expected, dict):
        if expected.keys() & {"rows", "expectations", "tool_calls"} or is_refusal(expected):
            return []
        expected = expected.get("sql", None if results(expected) else expected)
    answers = expected if isinstance(expected, list) else [expected]
    texts = (_text(answer) for answer in answers if answer is not None)
    return [text for text in texts if text.strip()]


def rows(expected: Any) -> list[Any] | None:
    """The rows that a query should return. An empty list is an answer; None is the lack of one."""
    return _listed(expected, "rows")


def results(expected: Any) -> list[Recorded]:
    """The recorded results, any of which is right. Gold queries may stand beside them."""
    is_recorded = isinstance(expected, dict) and expected.get("kind") == RECORDED
    return (is_recorded and _listed(expected, "results")) or []


def columns(expected: Any) -> list[Any] | None:
    """The `schema` that goes with the expected rows."""
    return _listed(expected, "schema")


def expectations(expected: Any) -> list[Any] | None:
    """The conditions that a query's result should meet."""
    return _listed(expected, "expectations")


def tool_calls(expected: Any) -> list[dict[str, Any]] | None:
    """The calls that should be made. An empty list expects none; None says nothing of them."""
    return _listed(expected, "tool_calls")


def alternatives(expected: Any) -> list[str]:
    """Each accepted answer as text, or else the expected calls, rows or conditions as one text."""
    if (calls := tool_calls(expected)) is not None:
        return ["\n".join(map(call_in_words, calls)) or "No tool call."]
    if is_refusal(expected):
        return [REFUSAL_IN_WORDS]
    if rows(expected) is not None or expectations(expected) is not None:
        return [_text(expected)]
    return accepted(expected) or list(map(in_words, results(expected)))


def display(expected: Any) -> str:
    """Text for a person or a grader: one of the `alternatives` to a line."""
    return "\n".join(alternatives(expected))


def _listed(expected: Any, key: str) -> list[Any] | None:
    value = expected.get(key) if isinstance(expected, dict) else None
    return value if isinstance(value, list) else None


def _text(value: Any) -> str:
    return value if isinstance(value, str) else orjson.dumps(value).decode()
