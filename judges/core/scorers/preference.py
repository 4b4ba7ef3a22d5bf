"""A judge that chooses between two outputs, and is asked in both orders."""

import re
from collections import Counter
from dataclasses import replace
from enum import StrEnum
from typing import Any, ClassVar, Literal

from pydantic import Field

from judges.core import expected
from judges.core.attempt import Attempt
from judges.core.fields import LongText
from judges.core.judge import NEEDS_TWO_RUNS, Services, all_finished
from judges.core.llm import parts
from judges.core.llm.prompts import DATA_WARNING, fenced, object_schema
from judges.core.llm.reading import Unreadable, read_object, text_of
from judges.core.llm.scales import plain
from judges.core.outcome import Basis, Call, Fault, Outcome, Verdict, faulted
from judges.core.output import Output
from judges.core.scorers.graded import Messages, ModelJudge

Shown = Literal["input", "expected_output", "context", "contexts", "tool_calls", "messages"]

# Flags, which a run's tally counts.
IDENTICAL, LONGER_WON, SHORTER_WON = "identical", "longer-won", "shorter-won"

_MEASURES = ("cost", "tokens", "latency")
_INSTRUCTIONS = (
    f"You compare two outputs of AI systems for the same input, A and B. {DATA_WARNING}",
    "Judge by the criteria alone. Neither the order of the outputs nor their length is a merit.",
    'Reply with one JSON object and nothing else: {"reason": "...", "winner": "..."}. Give your '
    'reason first, in a few sentences at most. The winner is "A" or "B", or "tie" if neither is '
    "better.",
)


class Preferred(StrEnum):
    """How an output fares against its rival."""

    WIN = "win"
    LOSS = "loss"
    TIE = "tie"
    INCONSISTENT = "inconsistent"

    @classmethod
    def of(cls, gain: int) -> "Preferred":
        return cls.WIN if gain > 0 else cls.LOSS if gain < 0 else cls.TIE

    @property
    def gain(self) -> int:
        return (self is Preferred.WIN) - (self is Preferred.LOSS)

    @property
    def opposite(self) -> "Preferred":
        return Preferred.of(-self.gain) if self.gain else self

    @property
    def verdict(self) -> Verdict:
        """How it is stored among a run's results."""
        return {1: Verdict.PASS, -1: Verdict.FAIL, 0: Verdict.INCONCLUSIVE}[self.gain]


def content_of(output: Output) -> object:
    """What makes two outputs the same to a reader: all but their cost, tokens and latency."""
    return output.text, {k: v for k, v in output.details.items() if k not in _MEASURES}


def compare_lengths(output: Output, rival: Output) -> int:
    """1 if the output's text has more characters than its rival's, -1 if fewer, and else 0."""
    ours, theirs = len(output.text.strip()), len(rival.text.strip())
    return (ours > theirs) - (ours < theirs)


class Preference(ModelJudge):
    """A model says which of two runs' outputs is better. It is asked in both orders.

    The outcome's category is a `Preferred`, for the attempt's output against its `rival`. So is
    that of each step in its trail: first with the rival shown first, and then the output.
    """

    reply_schema = object_schema(
        reason="string", winner={"type": "string", "enum": ["A", "B", "tie"]}
    )
    # There is no pass to swap with a fail, so this is not a field of this kind.
    negate: ClassVar[bool] = False  # type: ignore[misc]

    kind: str = "preference"
    criteria: LongText = Field(pattern=r"\S", description="What makes one output the better.")
    show: tuple[Shown, ...] = Field(
        ("input", "expected_output", "context", "contexts", "tool_calls", "messages"),
        description="What the grader sees beside the two outputs, wherever they have it.",
    )

    @property
    def shown(self) -> tuple[str, ...]:
        return (*self.show, "actual_output")

    def most_calls(self) -> Counter[str]:
        return Counter({self.model: 2})

    def without_asking(self, attempt: Attempt) -> Outcome | None:
        return None

    async def assess(self, attempt: Attempt, services: Services) -> Outcome:
        output, rival = attempt.answer, attempt.rival
        if rival is None:
            return faulted(Fault.BROKEN_JUDGE, f"This judge {NEEDS_TWO_RUNS}")
        if content_of(output) == content_of(rival):
            return _outcome(Preferred.TIE, "The outputs are identical.", flags=(IDENTICAL,))
        reversed_order = replace(attempt, output=rival.text, answer=rival, rival=output)
        ask = super().assess
        second, first = await all_finished(ask(reversed_order, services), ask(attempt, services))
        if second.category:
            chosen = Preferred(second.category).opposite
            second = _outcome(chosen, second.explanation, call=second.call, flags=second.flags)
        steps = (second, first)
        if failed := [step for step in steps if not step.category]:
            # If one order can never be answered, asking the other again is of no use.
            worst = min(failed, key=lambda step: bool(step.fault and step.fault.retryable))
            return replace(worst, call=None, trail=steps, reusable=False)
        if first.category != second.category:
            said = "The grader's choice changed with the order."
            return _outcome(Preferred.INCONSISTENT, said, trail=steps)
        chosen = Preferred(str(first.category))
        flags = {1: (LONGER_WON,), -1: (SHORTER_WON,), 0: ()}
        by_length = flags[chosen.gain * compare_lengths(output, rival)]
        return _outcome(chosen, first.explanation, trail=steps, flags=by_length)

    def messages(self, attempt: Attempt, schema: str = "") -> Messages:
        """The prompt with the attempt's output as A and its rival as B."""
        answers = expected.accepted(attempt.expected) or [expected.display(attempt.expected)]
        case = [("context", attempt.context), ("input", attempt.input)]
        case += (("expected_output", answer) for answer in answers)
        sections: list[tuple[str, str]] = [
            (name, text) for name, text in case if name in self.show and text
        ]
        for letter, output in (("a", attempt.answer), ("b", attempt.rival or Output())):
            own = self._sections(replace(attempt, output=output.text, answer=output))
            sections += ((f"{name}_{letter}", text) for name, text in own)
        role, *rules = _INSTRUCTIONS
        instructions = [role, f"Criteria:\n{self.criteria.strip()}", *rules]
        return [
            {"role": "system", "content": "\n\n".join(instructions)},
            {"role": "user", "content": f"Which output is better?\n\n{fenced(sections)}"},
        ]

    def ruling(self, call: Call, attempt: Attempt) -> Outcome:
        fields = read_object(call, "winner")
        winner = re.sub(r"^output[ _]|\.$", "", plain(text_of(fields, "winner")))
        if (gain := {"a": 1, "b": -1, "tie": 0}.get(winner)) is None:
            raise Unreadable('its "winner" is not A, B or tie')
        return _outcome(Preferred.of(gain), text_of(fields, "reason"))

    def _sections(self, attempt: Attempt) -> list[tuple[str, str]]:
        """One output, after what led to it, but without its system prompt."""
        output, sections = attempt.answer, []
        if "contexts" in self.show and output.contexts:
            sections.append(("passages", parts.part(attempt, "contexts")))
        said = [turn for turn in parts.conversation(attempt) if turn.role != "system"]
        if "messages" in self.show and sum(turn.role == "user" for turn in said) > 1:
            sections.append(("conversation", parts.transcript(said)))
        elif "tool_calls" in self.show and output.tool_calls:
            sections.append(("tool_calls", parts.part(attempt, "tool_calls")))
        if output.output_sql:
            sections.append(("query", output.output_sql))
        return [*sections, ("output", output.text)]


def _outcome(chosen: Preferred, explanation: str, **details: Any) -> Outcome:
    """Never reused as a verdict, since what stands for stored work knows nothing of the rival."""
    basis = Basis.JUDGED if chosen.gain else None
    return Outcome(
        chosen.verdict, explanation, basis, category=chosen.value, reusable=False, **details
    )
