"""An output: its text and, optionally, what the application did to write it."""

import ast
import json
import math
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import orjson

from judges.core.conversation import (
    Message,
    awaits_reply,
    expected_call,
    last_reply,
    role_named,
    tool_call,
    with_usual_roles,
)
from judges.core.errors import BadInput
from judges.core.recorded import Recorded, in_words, is_frame, recorded_from
from judges.core.text import storable

# Each detail of an output, with its other names.
DETAILS: dict[str, tuple[str, ...]] = {
    "output_sql": (),
    "output_rows": (),
    "contexts": ("retrieved_contexts", "retrieval_context"),
    "tool_calls": ("tools_called",),
    "messages": (),
    "cost": (),
    "tokens": (),
    "latency": (),
}
DETAIL_NAMED = {name: field for field, others in DETAILS.items() for name in (field, *others)}
_TOKENS = re.compile(r"_?tokens?(?:_?count)?$")
_TOKEN_SIDES = ("input", "prompt", "output", "completion")
_MESSAGE_PARTS = frozenset({"content", "tool_calls", "function_call", "refusal"})
# NumPy prints a list with no commas, or inside array(...). Strings are matched to pass over them.
# A list that was copied from a web page has no-break spaces.
_NUMPY = re.compile(
    r"""(?P<item> '(?:[^'\\]|\\.)*+'? | "(?:[^"\\]|\\.)*+"? | [\]}] ) (?P<gap> \s++(?=['"\[{]) )?
    | array(?=\() | ,\s*+dtype=[\w'<]{1,20}(?=\)) | \xa0""",
    re.VERBOSE,
)


@dataclass(frozen=True, slots=True, init=False)
class Output:
    """`details` holds the fields of DETAILS that are not empty, as JSON values.

    `cost` is in US dollars and `latency` in seconds. If they are not given, the text is the last
    reply in `messages` and the tool calls are all of those in it. A conversation in place of the
    text is taken as `messages`. Raises BadInput for a field of the wrong form.
    """

    text: str
    details: dict[str, Any]

    def __init__(self, output: Any = None, **details: Any) -> None:
        if unknown := details.keys() - DETAIL_NAMED.keys():
            fields = ", ".join(DETAILS)
            raise BadInput(f"An output has no field {min(unknown)!r}. It has output, {fields}.")
        if is_frame(output):
            output, details = None, {"output_rows": output} | details
        found = {}
        try:
            for name, value in details.items():
                if (read := _read(DETAIL_NAMED[name], value)) is not None:
                    found[DETAIL_NAMED[name]] = read
        except _OtherKind as error:
            raise BadInput(str(error)) from None
        if not (output is None or isinstance(output, str)):
            output = orjson.dumps(_plain(output)).decode()
        text, found = _completed(output and storable(output), found)
        object.__setattr__(self, "text", text or "")
        object.__setattr__(self, "details", found)

    @classmethod
    def stored(cls, text: str, details: dict[str, Any] | None = None) -> Self:
        """An output from values that have already been checked."""
        output = object.__new__(cls)
        object.__setattr__(output, "text", text)
        object.__setattr__(output, "details", details or {})
        return output

    @classmethod
    def found(cls, text: str | None, candidates: Mapping[str, Any]) -> Self | None:
        """The output of a record, if it has one. `candidates` are its values by field of DETAILS.

        A record may use such a name for something else, as in a `cost` of "high". That is left out.
        """
        details = {}
        for field, value in candidates.items():
            with suppress(_OtherKind):
                if (read := _read(field, value)) is not None:
                    details[field] = read
        text, details = _completed(text, details)
        if text is None and _plain(candidates.get("tool_calls")) in ([], "[]"):
            text = ""  # An agent that rightly calls nothing has still answered.
        return None if text is None else cls.stored(text, details)

    def __hash__(self) -> int:
        return hash(self.text)

    def __str__(self) -> str:
        return self.text

    @property
    def identity(self) -> object:
        """What stands for it in a hash. An output that is only text is known by that text."""
        return [self.text, self.details] if self.details else self.text

    @property
    def output_sql(self) -> str:
        return str(self.details.get("output_sql", ""))

    @property
    def output_rows(self) -> Recorded | None:
        """The result of its query, if that was recorded."""
        return self.details.get("output_rows")

    @property
    def query_text(self) -> str:
        """The text in which to look for its SQL. An output that is only rows has none."""
        only_rows = self.output_rows is not None and self.text == in_words(self.output_rows)
        return self.output_sql or ("" if only_rows else self.text)

    @property
    def contexts(self) -> list[str]:
        return list(self.details.get("contexts", ()))

    @property
    def tool_calls(self) -> list[dict[str, Any]]:
        """Each has a `name`, `arguments` and, if it is known, a `result`."""
        return list(self.details.get("tool_calls", ()))

    @property
    def messages(self) -> list[Message]:
        return list(self.details.get("messages", ()))

    @property
    def cost(self) -> float | None:
        return self.details.get("cost")

    @property
    def tokens(self) -> float | dict[str, Any] | None:
        """A count, or counts by the application's own names."""
        return self.details.get("tokens")

    @property
    def total_tokens(self) -> float | None:
        """The count, or else the total, or input and output together, under their usual names."""
        if not isinstance(counts := self.tokens, dict):
            return counts
        named = {_TOKENS.sub("", name.lower()): _amount(count) for name, count in counts.items()}
        if named.get("total") is not None:
            return named["total"]
        known = [count for side in _TOKEN_SIDES if (count := named.get(side)) is not None]
        return sum(known) if known else None

    @property
    def latency(self) -> float | None:
        return self.details.get("latency")


def conversation_in(value: Any) -> list[Message]:
    """The messages that a record's value holds; none if it holds something else."""
    with suppress(_OtherKind):
        return list(_read("messages", value) or ())
    return []


def printed_value(text: str) -> Any:
    """The value that Python or NumPy prints as this text; None if there is none."""
    literal = _NUMPY.sub(lambda part: (part["item"] or "") + "," * bool(part["gap"]), text.strip())
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return ast.literal_eval(literal)
    return None


def _completed(text: str | None, details: dict[str, Any]) -> tuple[str | None, dict[str, Any]]:
    """The text and details, with what one of them implies about the others."""
    if text and (conversation := _conversation_as(text)):
        text = last_reply(conversation)[0]
        details = {"messages": conversation} | details
    if "messages" in details:
        reply, calls = last_reply(details["messages"])
        has_query = details.keys() & {"output_sql", "output_rows"}
        if text is None and not (has_query and awaits_reply(details["messages"])):
            text = reply
        details = ({"tool_calls": calls} if calls else {}) | details
    if "output_rows" in details and not (text and text.strip()):
        return details.pop("output_sql", None) or in_words(details["output_rows"]), details
    if text is None and "output_sql" in details:
        return details.pop("output_sql"), details
    return ("" if text is None and "tool_calls" in details else text), details


def _conversation_as(text: str) -> list[Message]:
    """The messages, if the text is a list of them, an object that holds only that, or one reply."""
    value: Any = _unpacked(text) if "assistant" in text and "role" in text else None
    if isinstance(value, dict):
        value = value["messages"] if value.keys() == {"messages"} else [value]
    is_chat = isinstance(value, list) and all(
        isinstance(turn, dict)
        and isinstance(turn.get("role"), str)
        and turn.keys() & _MESSAGE_PARTS
        and (role_named(turn["role"]) or turn.get("tool_calls"))
        for turn in value
    )
    messages = with_usual_roles(value) if is_chat else []
    return messages if any(turn["role"] == "assistant" for turn in messages) else []


class _OtherKind(BadInput):
    """The value is not even of the field's type."""


def _read(field: str, value: Any) -> Any:
    """The value as it is stored, or None if it is empty."""
    if field == "output_rows":
        return _rows(value)
    value = _plain(value)
    if value in (None, [], {}) or (isinstance(value, str) and not value.strip()):
        return None
    reader, wanted = _READERS[field]
    if (read := reader(value)) is None:
        raise _OtherKind(f"an output's {field} must be {wanted}.")
    return None if read == [] else read


def _plain(value: Any) -> Any:
    """The value as JSON that can be stored. NaN, which marks a gap in a data frame, is None."""

    def simplified(item: Any) -> Any:
        methods = (getattr(item, name, None) for name in ("model_dump", "tolist"))
        return method() if (method := next(filter(None, methods), None)) else str(item)

    try:
        plain = json.loads(
            storable(json.dumps(value, default=simplified, ensure_ascii=False)),
            parse_constant=lambda _: None,
            parse_int=lambda digits: int(digits) if len(digits) < 19 else digits,
        )
        orjson.dumps([[plain]])
    except (TypeError, ValueError, RecursionError) as error:
        raise BadInput(f"an output holds something that is not JSON: {error}.") from None
    return plain


def _unpacked(value: Any) -> Any:
    """What a text cell holds, if that is a list or mapping in JSON or as Python prints one."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with suppress(orjson.JSONDecodeError):
            return _plain(orjson.loads(value))
        if (printed := printed_value(value)) is not None:
            return _plain(printed)
    return value


def _rows(value: Any) -> Recorded | None:
    """An empty list is a result, with no rows."""
    value = _unpacked(value)
    if (result := recorded_from(value)) is None and str(_plain(value) or "").strip():
        raise _OtherKind("an output's output_rows must be a list of rows or a data frame.")
    return result


def expected_calls_in(value: Any) -> list[dict[str, Any]] | None:
    """A list of calls in any form that an output's may have. None if it is something else."""
    listed = _unpacked(_plain(value))
    return list(map(expected_call, listed)) if isinstance(listed, list) else None


def _passages(value: Any) -> list[str] | None:
    listed = _unpacked(value)
    if not isinstance(listed, list):
        return [value] if isinstance(value, str) else None
    return [item if isinstance(item, str) else orjson.dumps(item).decode() for item in listed]


def _tool_calls(value: Any) -> list[dict[str, Any]] | None:
    value = _unpacked(value)
    calls = [value] if isinstance(value, dict) else value
    return [tool_call(call) for call in calls] if isinstance(calls, list) else None


def _messages(value: Any) -> list[Message] | None:
    if not isinstance(turns := _unpacked(value), list):
        return None
    has_role = [isinstance(turn, dict) and isinstance(turn.get("role"), str) for turn in turns]
    if any(has_role) and not all(has_role):
        raise BadInput(f"message {has_role.index(False) + 1} has no role.")
    return with_usual_roles(turns) if all(has_role) else None


def _amount(value: Any) -> float | None:
    """A whole number is an int, so that it is the same in every format of file."""
    # 1,250 could be either of two numbers.
    if isinstance(value, str) and not re.fullmatch(r"\$?[1-9][0-9]{0,2},[0-9]{3}", value):
        value = value.strip().removeprefix("$").replace(",", ".")
    with suppress(TypeError, ValueError):
        if not isinstance(value, bool) and 0 <= (number := float(value)) < math.inf:
            return int(number) if number.is_integer() and number < 2**53 else number
    return None


def _tokens(value: Any) -> Any:
    return counts if isinstance(counts := _unpacked(value), dict) else _amount(value)


_READERS: dict[str, tuple[Callable[[Any], Any], str]] = {
    "output_sql": (lambda value: value if isinstance(value, str) else None, "text"),
    "contexts": (_passages, "a list of passages"),
    "tool_calls": (_tool_calls, "a list of calls, each with a name and arguments"),
    "messages": (_messages, "a list of messages, each with a role"),
    "cost": (_amount, "a number of US dollars, 0 or more"),
    "tokens": (_tokens, "a number, 0 or more"),
    "latency": (_amount, "a number of seconds, 0 or more"),
}
