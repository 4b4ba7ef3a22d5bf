"""What templates/outputs/ shows of an output: its text, its conversation and its passages."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import orjson
from django.utils.safestring import SafeString

from judges.core.conversation import Turn, content_text, turns
from judges.core.outcome import Claim, ComparedCall, Outcome, PassageRelevance, StatedNumber
from judges.core.output import Output
from runs.suites.models import Case
from runs.web import highlight, markdown
from runs.web.markdown import Mark

# A page opens with the last of a conversation's entries that fit both of these. Asking for the
# earlier ones gets EARLIER times as much.
ENTRIES = 40
CHARACTERS = 30_000
EARLIER = 6
# Characters of a folded text that come with the page. The rest is fetched when it is opened.
FOLDED = 1_500
PASSAGES = 100
PARTS = ("passage", "turn", "arguments", "result")


@dataclass(frozen=True, slots=True)
class Text:
    """A text as HTML. `source` is the text as written, where `html` is its rendered Markdown."""

    html: SafeString
    source: SafeString | None = None

    @classmethod
    def of(cls, text: str, marks: Sequence[Mark] = ()) -> "Text":
        written, html = markdown.as_written(text, marks), markdown.rendered(text, marks)
        return cls(written) if html is None else cls(html, written)


def is_brief(text: str) -> bool:
    """In an answer of three words or fewer an asterisk can decide a match, so it must be seen."""
    return len(text.split(maxsplit=3)) <= 3


def differs(call: ComparedCall) -> bool:
    return call["status"] not in ("same", "allowed")


class Findings:
    """What the judges' steps found in an output, to be shown where each thing is.

    `differing_calls` are those of the first step that found any.
    """

    def __init__(self, steps: Iterable[Outcome] = ()) -> None:
        self.marks: list[Mark] = []
        self.supported: defaultdict[int, set[int]] = defaultdict(set)
        self.relevance: dict[int, PassageRelevance] = {}
        self.calls: dict[int, str] = {}
        self.differing_calls: list[ComparedCall] = []
        for step in steps:
            self._read_claims(step.evidence.get("claims", ()))
            self._read_numbers(step.evidence.get("numbers", ()))
            self.relevance |= {each["passage"]: each for each in step.evidence.get("passages", ())}
            self._read_calls([*filter(differs, step.evidence.get("tool_calls", ()))])

    def _read_calls(self, differing: list[ComparedCall]) -> None:
        self.differing_calls = self.differing_calls or differing
        for call in differing:
            if "number" in call:
                self.calls.setdefault(call["number"], call["status"])

    def _read_claims(self, claims: Iterable[Claim]) -> None:
        for number, claim in enumerate(claims, 1):
            if claim["passage"]:
                self.supported[claim["passage"]].add(number)
            if not claim["source"] and "start" in claim:
                hint = f"Nothing supports claim {number}: {claim['claim'][:300]}"
                self.marks.append(Mark(claim["start"], claim["end"], "unsupported", hint))

    def _read_numbers(self, numbers: Iterable[StatedNumber]) -> None:
        labels = {"contradicted": "not in the result", "unsure": "unchecked"}
        self.marks += (
            Mark(number["start"], number["end"], labels[number["status"]], number["note"])
            for number in numbers
            if number["status"] in labels
        )


@dataclass(frozen=True, slots=True)
class Entry:
    """One text or one tool call of a conversation. `number` counts turns or calls, from 1.

    A text that `is_output` is shown apart, so here it only keeps its place.
    """

    role: str
    number: int
    text: str = ""
    call: dict[str, Any] | None = None
    status: str = ""
    is_output: bool = False

    @property
    def shown(self) -> Text:
        return Text.of(self.text)

    @property
    def is_folded(self) -> bool:
        """Instructions are long, and the same from case to case."""
        return self.role in ("system", "developer", "tool") and len(self.text) > highlight.LINE

    @property
    def size(self) -> int:
        return FOLDED // 2 if self.call or self.is_folded else len(self.text)


@dataclass(frozen=True, slots=True)
class Conversation:
    """What leads up to an output's text. `question` is the input, unless a turn holds it."""

    question: str = ""
    entries: list[Entry] = field(default_factory=list)

    @classmethod
    def of(cls, case: Case, output: Output, findings: Findings | None = None) -> "Conversation":
        asked = turns(case.messages) if len(case.messages or ()) > 1 else []
        own = turns(output.messages)
        last = next((turn for turn in reversed(own) if turn.role == "assistant"), None)
        reply = last if last and output.text and last.text == output.text else None
        # An application may log only its own steps, without the chat that it was given.
        if sum(t.role == "user" for t in own) < sum(t.role == "user" for t in asked):
            texts = {turn.text for turn in own}
            own = [turn for turn in asked if turn.text not in texts] + own
        is_asked = asked or any(turn.text.strip() == case.input.strip() for turn in own)
        question = "" if is_asked else case.input
        if own and own[-1] == Turn("assistant", output.text):
            own.pop()
        if len(own) == 1 and own[0].text.strip() == case.input.strip() and not own[0].calls:
            question, own = case.input, []
        return cls(question, _entries(own, reply, output.tool_calls, findings or Findings()))

    @property
    def turns(self) -> int:
        return len(self.entries) - self.calls

    @property
    def calls(self) -> int:
        return sum(entry.call is not None for entry in self.entries)

    def before(self, end: int | None = None) -> tuple[int, list[Entry]]:
        """The place of the first entry to show, and the entries from there up to `end`."""
        times = 1 if end is None else EARLIER
        start = end = len(self.entries) if end is None else min(end, len(self.entries))
        room = CHARACTERS * times
        while start and end - start < ENTRIES * times and room > 0:
            start -= 1
            room -= self.entries[start].size
        return start, self.entries[start:end]


def _entries(
    read: list[Turn], reply: Turn | None, listed: list[dict[str, Any]], findings: Findings
) -> list[Entry]:
    """`listed` are the output's calls, by which judges count. They follow turns that lack them.

    `reply` is the turn whose text is the output's.
    """
    names = [call["name"] for turn in read for call in turn.calls]
    if listed and [call["name"] for call in listed] != names[-len(listed) :]:
        read, unlisted = [*read, Turn("assistant", "", listed)], len(names)
    else:
        unlisted = len(names) - len(listed)
    entries, said, called = [], 0, 0
    for turn in read:
        if turn.text or not turn.calls:
            said += 1
            entries.append(Entry(turn.role, said, turn.text, is_output=turn is reply))
        for call in turn.calls:
            called += 1
            status = findings.calls.get(called - unlisted, "")
            entries.append(Entry(turn.role, called, call=call, status=status))
    return entries


@dataclass(frozen=True, slots=True)
class Passage:
    """`claims` are the numbers of those that it supports."""

    number: int
    text: str
    relevance: PassageRelevance | None = None
    claims: Sequence[int] = ()


def passages(output: Output, findings: Findings) -> list[Passage]:
    return [
        Passage(number, text, findings.relevance.get(number), sorted(findings.supported[number]))
        for number, text in enumerate(output.contexts[:PASSAGES], 1)
    ]


def texts(part: str, case: Case, output: Output) -> list[Any]:
    """Every one of a kind of PARTS, in the order in which pages number them."""
    if part == "passage":
        return output.contexts
    entries = Conversation.of(case, output).entries
    if part == "turn":
        return [entry.text for entry in entries if not entry.call]
    return [entry.call.get(part) for entry in entries if entry.call]


def laid_out(value: Any) -> str:
    """Arguments or a result as text, with JSON indented if that changes nothing else in it."""
    text = content_text(value)
    if len(text) <= highlight.SHOWN and text.startswith(("{", "[")):
        with suppress(orjson.JSONDecodeError, orjson.JSONEncodeError):
            indented = orjson.dumps(orjson.loads(text), option=orjson.OPT_INDENT_2).decode()
            if "".join(indented.split()) == "".join(text.split()):
                return indented
    return text
