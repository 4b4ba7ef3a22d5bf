"""Reading a grader's reply. It must give exactly one verdict, and nothing is guessed."""

import json
import re
from dataclasses import dataclass
from typing import Any

from judges.core.llm import prose
from judges.core.llm.errors import CUT_SHORT, Finish
from judges.core.llm.scales import INVISIBLE, Boolean, Grade, Scale, plain
from judges.core.outcome import Call
from judges.core.text import storable

MAX_REPLY = 200_000
MAX_OBJECTS = 50

_VERDICT_KEYS = ("score", "verdict", "rating", "grade")
_MAYBE_VERDICT_KEYS = ("answer", "result", "category", "label", "pass", "passed", "value")
_REASON_KEYS = ("reason", "reasoning", "explanation", "rationale", "justification")
_ANSWER = re.compile(r"<answer>((?:(?!<answer>).)*?)</answer>", re.I | re.S)
_OBJECT_START = re.compile(r'\{\s*"')
_FENCE = re.compile(r"^[ \t]*```[a-z]*[ \t]*$|^```(?:json)?(?=\s*\{)|```$", re.I | re.M)
_QUOTATION = re.compile(r"^[ \t]*>.*", re.M)
_REFUSAL = re.compile(
    r"[^.\n]{0,40}\bi(?: can(?:not|['’]t)|(?: am|['’]m) (?:unable|not able) to| won['’]t) "
    r"(?:evaluate|grade|assess|judge|determine|decide|tell|rate|help|assist|comply|do)\b"
)

# Numbers stay as written and a repeated key keeps all its values, so that neither hides a fault.
_JSON = json.JSONDecoder(
    object_pairs_hook=tuple, parse_float=str, parse_int=str, parse_constant=str, strict=False
)
Pairs = tuple[tuple[str, Any], ...]


class Unreadable(Exception):
    """The message says why the reply gives no verdict."""


@dataclass(frozen=True, slots=True)
class Reading:
    grade: Grade
    reason: str


def read(call: Call, scale: Scale, output: str = "", task: str = "") -> Reading:
    """The reply's verdict and reason. Raises Unreadable.

    `output` is the graded text, which is never taken for the verdict. `task` is what was asked.
    """
    reply = _whole_reply(call)
    body, thinking = _without_thinking(reply, output)
    reader = _Reader(scale, output, task)
    grades = [_on_scale(value, scale) for value in reader.values(body)]
    if not grades:
        raise Unreadable("it gives no verdict")
    if len(labels := list({grade.score: grade.label for grade in grades}.values())) > 1:
        raise Unreadable(f"it gives conflicting verdicts, {labels[0]} and {labels[1]}")
    reason = reader.reason or thinking or _ANSWER.sub("", body).strip() or body
    return Reading(grades[0], storable(reason))


def read_object(call: Call, key: str) -> dict[str, Any]:
    """The reply's one JSON object that has this key. Raises Unreadable.

    An object that the reply only quotes from the case, which is the last message, does not count.
    """
    case = call.messages[-1]["content"]
    body = _FENCE.sub("", _without_thinking(_whole_reply(call), case)[0]).strip()
    decoder = json.JSONDecoder(object_pairs_hook=_without_repeats, strict=False)
    quotable = "".join(case.split())
    found: list[dict[str, Any]] = []
    position = 0
    for _ in range(MAX_OBJECTS):
        if not (start := _OBJECT_START.search(body, position)):
            break
        try:
            fields, position = decoder.raw_decode(body, start.start())
        except (ValueError, RecursionError):
            raise Unreadable("its JSON is truncated or malformed") from None
        piece = body[start.start() : position]
        if key in fields and (piece == body or "".join(piece.split()) not in quotable):
            found.append(fields)
    else:
        raise Unreadable(f"it holds more than {MAX_OBJECTS} JSON objects")
    if not found:
        raise Unreadable(f'it has no JSON object with "{key}"')
    if any(fields != found[0] for fields in found):
        raise Unreadable("it gives conflicting verdicts")
    return found[0]


def truth_of(fields: dict[str, Any], key: str) -> bool:
    """A field of a reply that must be true or false. Raises Unreadable."""
    if not (grade := Boolean().grade(_scalar(fields.get(key)))):
        raise Unreadable(f'its "{key}" is not true or false')
    return bool(grade.score)


def text_of(fields: dict[str, Any], key: str) -> str:
    """A field of a reply that is text; empty if it is anything else."""
    return storable(value).strip() if isinstance(value := fields.get(key), str) else ""


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = {key.lower().strip(): value for key, value in pairs}
    if len(fields) < len(pairs):
        raise Unreadable("its JSON gives a field twice")
    return fields


def _whole_reply(call: Call) -> str:
    if cut := CUT_SHORT.get(call.finish_reason):
        raise Unreadable(f"it was {cut[0]}")
    if call.finish_reason == Finish.REFUSED:
        raise Unreadable("the model refused")
    if not call.reply or not call.reply.strip():
        raise Unreadable("it is empty")
    if len(call.reply) > MAX_REPLY:
        raise Unreadable(f"it is longer than {MAX_REPLY:,} characters")
    return re.sub(rf"\A(?:\s|{INVISIBLE})+", "", call.reply.replace("\r\n", "\n")).rstrip()


def _without_thinking(reply: str, output: str) -> tuple[str, str]:
    """The reply proper, and the text of its <reasoning>.

    A block runs to its last closing tag, so quoting a closing tag inside it gains nothing.
    """
    reasoning = ""
    for tag in ("think", "thinking", "reasoning"):
        if _FENCE.sub("", reply).lstrip().startswith("{") and reply.rstrip("`\n").endswith("}"):
            break
        opening = re.search(f"<{tag}>", reply, re.I)
        closings = list(re.finditer(f"</{tag}>", reply, re.I))
        # Some servers put the opening tag in the prompt, so that the reply has only the other.
        if not opening and (not closings or f"</{tag}>" in output.lower()):
            continue
        start, inside = opening.span() if opening else (0, 0)
        outside, end = closings[-1].span() if closings else (len(reply), len(reply))
        if tag == "reasoning":
            reasoning = reply[inside:outside].strip()
        reply = f"{reply[:start]}\n{reply[max(inside, end) :]}".strip()
    return reply, reasoning


def _on_scale(value: str, scale: Scale) -> Grade:
    bare = prose.without_restated_scale(value, scale).strip("\"'. ")
    if grade := scale.grade(value) or scale.grade(bare):
        return grade
    raise Unreadable(f"'{storable(value[:60])}' is not {scale.wanted}")


class _Reader:
    """Collects every value that the reply offers as its verdict."""

    def __init__(self, scale: Scale, output: str, task: str) -> None:
        self._scale, self._output, self._task = scale, output, task.lower()
        self.reason = ""

    def values(self, body: str) -> list[str]:
        body = _FENCE.sub("", _QUOTATION.sub("", body)).strip()
        rest, values = self._from_objects(body, outside_answers=True)
        if len(tagged := list(_ANSWER.finditer(rest))) > MAX_OBJECTS:
            raise Unreadable(f"it holds more than {MAX_OBJECTS} answers")
        answers = [answer for answer in tagged if not self._is_echo(answer[0], rest)]
        for answer in answers:
            inside = _FENCE.sub("", answer[1]).strip()
            values += self._from_text(*self._from_objects(inside)) or [plain(inside)]
        return values if answers else self._from_text(_ANSWER.sub(" … ", rest), values)

    def _from_text(self, text: str, stated: list[str]) -> list[str]:
        if _is_unclosed(text):
            raise Unreadable("it was truncated")
        text = prose.without_restated_scale(plain(text), self._scale)
        output = prose.without_restated_scale(plain(self._output), self._scale) if text else ""
        if values := stated + prose.labelled_values(text, self._scale, output):
            values += prose.leading_value(text, self._scale)
        elif output.count(" ") > 1 and text.startswith(output):
            raise Unreadable("it repeats the graded output")
        elif _REFUSAL.match(text):
            raise Unreadable("the model declined to grade")
        else:
            values = prose.bare_values(text, self._scale, output, self._task)
        return values and values + prose.revised_values(text, self._scale)

    def _from_objects(self, text: str, outside_answers: bool = False) -> tuple[str, list[str]]:
        """The text around its JSON objects, and the verdicts in them."""
        pieces: list[str] = []
        values: list[str] = []
        done = position = 0
        for _ in range(MAX_OBJECTS):
            if not (start := _OBJECT_START.search(text, position)):
                return "".join([*pieces, text[done:]]), values
            position = start.end()
            if outside_answers and text[: start.start()].rstrip().lower().endswith("<answer>"):
                continue
            try:
                pairs, position = _JSON.raw_decode(text, start.start())
            except (ValueError, RecursionError):
                if _is_unclosed(text):
                    raise Unreadable("it was truncated") from None
                continue
            if not self._is_echo(text[start.start() : position], text):
                values += self._from_pairs(pairs)
            pieces += [text[done : start.start()], " … "]
            done = position
        raise Unreadable(f"it holds more than {MAX_OBJECTS} JSON objects")

    def _from_pairs(self, pairs: Pairs) -> list[str]:
        fields = [(key.lower().strip(), value) for key, value in pairs]
        reasons = (v for key, v in fields if key in _REASON_KEYS and isinstance(v, str))
        self.reason = self.reason or next(reasons, "")
        scalars = [(key, _scalar(value)) for key, value in fields if key not in _REASON_KEYS]
        readable = [(key, value) for key, value in scalars if self._scale.grade(value)]
        scores = [value for key, value in scalars if key == "score"]
        named = [value for key, value in readable if key in _VERDICT_KEYS + _MAYBE_VERDICT_KEYS]
        asked_for = [value for key, value in readable if f'"{key}"' in self._task]
        off_scale = [value for key, value in scalars if key in _VERDICT_KEYS]
        return scores + named or asked_for or off_scale

    def _is_echo(self, piece: str, whole: str) -> bool:
        """Whether the reply is only repeating this piece of the graded output."""
        return piece != whole and "".join(piece.split()) in "".join(self._output.split())


def _is_unclosed(text: str) -> bool:
    """Whether the text opens with a brace that it never closes."""
    return text.startswith("{") and not text.endswith("}") and text.count("{") > text.count("}")


def _scalar(value: Any) -> str:
    if isinstance(value, list | tuple):
        return "a group of values"
    return plain(value if isinstance(value, str) else json.dumps(value))
