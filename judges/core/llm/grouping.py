"""Asking a model to sort failures into named groups, and reading its reply."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress

from pydantic import BaseModel

from judges.core.llm.errors import CUT_SHORT
from judges.core.llm.prompts import DATA_WARNING, fenced, object_schema
from judges.core.llm.reading import MAX_OBJECTS, MAX_REPLY
from judges.core.outcome import Call

TASK = (
    "An application's outputs failed an evaluation. Sort the failures into a few groups by what "
    "went wrong, so that its developers know what to fix. Go by each failure's rationale, and not "
    "by the topic of its question. Use a known tag wherever one fits. Otherwise name the group "
    "in two to four plain words, such as: invents a fact. Put a failure in one group at most, and "
    "leave out any that you cannot place.\n\n"
    f"{DATA_WARNING}\n\n"
    'Reply with JSON only: {"groups": [{"tag": "a name", "failures": [1, 4]}]}'
)
_GROUP = object_schema(tag="string", failures={"type": "array", "items": {"type": "integer"}})
REPLY_SCHEMA = object_schema(groups={"type": "array", "items": _GROUP})
_START = re.compile(r'\{\s*"groups"')


class Group(BaseModel):
    """`failures` are places in the prompt, from 1."""

    tag: str
    failures: list[int]


class _Reply(BaseModel):
    groups: list[Group]


def messages(
    failures: Sequence[list[tuple[str, str]]], known: Sequence[str]
) -> list[dict[str, str]]:
    """The prompt. Each failure is a list of named texts."""
    sections = [(f"failure_{n}", fenced(parts)) for n, parts in enumerate(failures, 1)]
    material = fenced([("known_tags", "\n".join(known)), *sections])
    return [{"role": "system", "content": TASK}, {"role": "user", "content": material}]


def read_groups(call: Call) -> list[Group] | None:
    """The groups in the reply's last JSON object of the right shape. None if there is none."""
    reply = call.reply or ""
    if call.finish_reason in CUT_SHORT or len(reply) > MAX_REPLY:
        return None
    for start in reversed(list(_START.finditer(reply))[-MAX_OBJECTS:]):
        with suppress(ValueError, RecursionError):
            found, _ = json.JSONDecoder(strict=False).raw_decode(reply, start.start())
            return _Reply.model_validate(found).groups
    return None
