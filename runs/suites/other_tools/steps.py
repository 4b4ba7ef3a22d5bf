"""A step of a trace, in one form for every tool that records traces."""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any

from judges.core.conversation import Message
from runs.suites.other_tools.messages import (
    call_in,
    chat_messages,
    decoded,
    first_of,
    result_turn,
    written,
)
from runs.suites.other_tools.payloads import turns_in

CUT_SHORT = "The model's reply was cut short."
FAILED = "The application reported an error."

_PASSAGE_KEYS = ("page_content", "pageContent", "content", "text", "snippet")


class Kind(StrEnum):
    MODEL = "model"
    TOOL = "tool"
    RETRIEVER = "retriever"
    RERANKER = "reranker"
    # An embedding, a guardrail or an evaluator: what it takes and gives is no question or answer.
    ASIDE = "aside"
    # A log record with messages that belong to its parent.
    EVENT = "event"
    OTHER = "other"


@dataclass(slots=True)
class Step:
    """A span or an observation. Times are in seconds, and `fields` are columns for its case.

    A tool's `asked` is the turn that calls it, and its `replied` the turn with its result.
    """

    trace: str
    id: str
    parent: str = ""
    kind: str = Kind.OTHER
    start: float = 0
    end: float = 0
    has_remote_parent: bool = False
    asked: list[Message] = field(default_factory=list)
    replied: list[Message] = field(default_factory=list)
    passages: list[str] = field(default_factory=list)
    tokens: float = 0
    cost: float = 0
    error: str = ""
    fields: dict[str, Any] = field(default_factory=dict)

    def read(self, given: Any, returned: Any, tool: str = "", call_id: Any = "") -> None:
        """Fill in the turns and passages from what it took and gave, as befits its kind."""
        if self.kind == Kind.TOOL:
            result = decoded(returned)
            wrapped = [turn for turn in chat_messages([result]) if turn["role"] == "tool"]
            turn = wrapped[0] if wrapped else result_turn(written(call_id), result)
            call_id = written(call_id) or turn.get("tool_call_id", "")
            call = call_in({"id": call_id, "name": tool, "arguments": _arguments(given)})
            self.asked = [{"role": "assistant", "content": None, "tool_calls": [call]}]
            self.replied = [result_turn(call_id, turn["content"] or self.error)]
        elif self.kind in (Kind.RETRIEVER, Kind.RERANKER):
            self.asked, self.passages = turns_in(given, "user"), passages_in(returned)
        elif self.kind != Kind.ASIDE:
            self.asked, self.replied = turns_in(given, "user"), turns_in(returned, "assistant")
            if self.kind == Kind.MODEL and not self.replied and decoded(returned):
                self.replied = [{"role": "assistant", "content": written(decoded(returned))}]


def seconds(moment: Any) -> float:
    """Seconds since 1970 from an ISO date and time, which is in UTC unless it says otherwise."""
    with suppress(ValueError):
        parsed = datetime.fromisoformat(written(moment).strip('"'))
        return parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()
    return 0


def amount(value: Any) -> float:
    """A count or a cost, which a tool may have written as text; 0 if it is none."""
    with suppress(TypeError, ValueError, OverflowError):
        return number if 0 < (number := float(value)) < 2**63 else 0
    return 0


def passages_in(value: Any) -> list[str]:
    """The texts of a list of documents; none if the value is anything else."""
    value = decoded(value)
    if isinstance(value, dict):
        value = first_of(value, "documents", "nodes", "results", "passages", "chunks", "outputs")
    texts = []
    for item in value if isinstance(value, list) else ():
        inner = first_of(item, "document", "node", "kwargs") if isinstance(item, dict) else None
        item = inner if isinstance(inner, dict) else item
        texts.append(first_of(item, *_PASSAGE_KEYS) if isinstance(item, dict) else item)
    return [text for text in texts if isinstance(text, str) and text.strip()]


def _arguments(given: Any) -> Any:
    """A decorator records a function's arguments as `args` and `kwargs`."""
    value = decoded(given)
    is_wrapped = isinstance(value, dict) and value.keys() == {"args", "kwargs"}
    return value["kwargs"] if is_wrapped and not value["args"] else value
