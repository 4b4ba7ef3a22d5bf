"""Asking a model to write a judge's criteria from people's labels, and reading its reply."""

from collections.abc import Sequence
from typing import NamedTuple

from judges.core.attempt import Attempt
from judges.core.llm import parts
from judges.core.llm.prompts import DATA_WARNING, fenced, object_schema, shortened
from judges.core.llm.reading import Unreadable, read_object
from judges.core.outcome import Call
from judges.core.text import storable

MOST_STEPS = 8
# Characters: of one text of a case, and of all the cases in a prompt.
LONGEST_TEXT, LONGEST_MATERIAL = 2_000, 60_000

# Without a limit, a small model repeats its last step until it is cut short.
REPLY_SCHEMA = object_schema(
    criteria="string", steps={"type": "array", "items": {"type": "string"}, "maxItems": MOST_STEPS}
)
_DRAFT = (
    "People have passed and failed an application's outputs, and some gave their reasons. Work out "
    "the standard that they apply, and write it as criteria for a grader."
)
_IMPROVE = (
    "A grader judges an application's outputs by the current criteria, and it disagrees with "
    "people on some of these cases. The people are right. Rewrite the criteria so that it would "
    "agree with them, and keep what it already gets right."
)
_FORM = (
    "The grader will see one new case at a time, and none of these. So say in general terms what "
    "passes and what fails: quote no case, and name no particular question or answer. Add up to "
    f"{MOST_STEPS} short steps for it to work through.\n\n{DATA_WARNING}\n\n"
    'Reply with JSON only: {"criteria": "...", "steps": ["..."]}'
)


class Standard(NamedTuple):
    """The fields of a criteria judge that a model writes."""

    criteria: str
    steps: list[str]


class Example(NamedTuple):
    """A case with a person's verdict and reason, and what the current criteria made of it."""

    attempt: Attempt
    verdict: str
    reason: str
    grader_said: str = ""


def shown_parts(attempts: Sequence[Attempt]) -> list[str]:
    """What a judge of these cases has to be shown."""
    details = {name for attempt in attempts for name in attempt.answer.details}
    shown = ["input", "actual_output", "expected_output"]
    if any(parts.part(attempt, "context") for attempt in attempts):
        shown.append("context")
    shown += ["output_sql"] if "output_sql" in details else []
    return shown + [name for name in ("messages", "tool_calls") if name in details][:1]


def messages(
    examples: Sequence[Example], shown: Sequence[str], current: Standard | None = None
) -> list[dict[str, str]]:
    """The prompt that drafts criteria, or improves the `current`, with the examples that fit."""
    sections, room = [], LONGEST_MATERIAL
    if current:
        sections.append(("current_criteria", "\n- ".join([current.criteria, *current.steps])))
    for number, example in enumerate(examples, 1):
        texts = [(name, parts.part(example.attempt, name)) for name in shown]
        texts += [("grader_said", example.grader_said), ("person_said", example.verdict)]
        texts += [("persons_reason", example.reason)]
        case = fenced([(name, shortened(text, LONGEST_TEXT)) for name, text in texts if text])
        if (room := room - len(case)) < 0:
            break
        sections.append((f"case_{number}", case))
    return [
        {"role": "system", "content": f"{_IMPROVE if current else _DRAFT} {_FORM}"},
        {"role": "user", "content": fenced(sections)},
    ]


def read_standard(call: Call) -> Standard:
    """Raises Unreadable."""
    fields = read_object(call, "criteria")
    criteria, steps = fields["criteria"], fields.get("steps") or []
    if not (isinstance(criteria, str) and criteria.strip()):
        raise Unreadable("its criteria are not text")
    if not (isinstance(steps, list) and all(isinstance(step, str) for step in steps)):
        raise Unreadable("its steps are not a list of texts")
    lines = filter(None, (" ".join(storable(step).split()) for step in steps))
    return Standard(storable(criteria).strip(), list(dict.fromkeys(lines))[:MOST_STEPS])


def is_readable(call: Call) -> bool:
    try:
        read_standard(call)
    except Unreadable:
        return False
    return True
