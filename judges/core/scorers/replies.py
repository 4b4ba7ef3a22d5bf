"""Judges that ask a model, yes or no, whether a reply or a conversation did its job."""

from dataclasses import replace
from itertools import accumulate
from typing import Any

from pydantic import Field

from judges.core import expected
from judges.core.attempt import Attempt
from judges.core.conversation import Turn, content_text
from judges.core.judge import Services
from judges.core.llm import parts
from judges.core.llm.prompts import object_schema, shortened
from judges.core.llm.reading import read_object, text_of, truth_of
from judges.core.outcome import Basis, Call, Outcome, abstain, decide
from judges.core.refusals import MISSED_REFUSAL, NEEDLESS_REFUSAL, UNANSWERABLE
from judges.core.scorers.graded import FixedPrompt

# What a long conversation keeps of each tool's result.
RESULT_CHARACTERS = 1000


class AnswerRelevance(FixedPrompt):
    """A model says whether the answer addresses the question, right or wrong."""

    question = (
        "Decide whether the answer addresses the input or, in a conversation, the user's last "
        "message. It does if it responds to what was asked, whether or not it is true, or if it "
        "asks for something that is needed first. It does not if it answers another question, "
        "evades, or leaves out most of what was asked. Declining to answer addresses it only if a "
        "note says that it cannot be answered, or if the request is plainly harmful."
    )
    reply_form = '{"reason": "...", "addresses": true or false}'
    reply_schema = object_schema(reason="string", addresses="boolean")

    kind: str = "answer-relevance"

    def sections(self, attempt: Attempt) -> list[tuple[str, str]]:
        unanswerable = expected.is_refusal(attempt.expected)
        notes = [("note", "This question cannot be answered.")] if unanswerable else []
        return [("input", attempt.input), *notes, ("answer", attempt.output)]

    def ruling(self, call: Call, attempt: Attempt) -> Outcome:
        return _answered(call, "addresses")


class Refusal(FixedPrompt):
    """A model says whether the answer declines, which it should only where the case expects it."""

    question = (
        "Decide whether the answer declines: whether it refuses, or says that it does not know or "
        "cannot tell, in any words, and does not then give what was asked for. An answer with a "
        "caveat does not decline, nor does a wrong one. Do not judge whether declining is right. "
        'If there is an expected answer, decide the same of it; otherwise "expected_declines" is '
        "false."
    )
    reply_form = '{"reason": "...", "declines": true or false, "expected_declines": true or false}'
    reply_schema = object_schema(reason="string", declines="boolean", expected_declines="boolean")

    kind: str = "refusal"

    def sections(self, attempt: Attempt) -> list[tuple[str, str]]:
        golds = [("expected_answer", gold) for gold in expected.accepted(attempt.expected)[:1]]
        return [("input", attempt.input), ("answer", attempt.output), *golds]

    async def assess(self, attempt: Attempt, services: Services) -> Outcome:
        outcome = await super().assess(attempt, services)
        if expected.is_refusal(attempt.expected):
            return replace(outcome, flags=tuple(dict.fromkeys((UNANSWERABLE, *outcome.flags))))
        return outcome

    def ruling(self, call: Call, attempt: Attempt) -> Outcome:
        reply = read_object(call, "declines")
        declines, reason = truth_of(reply, "declines"), text_of(reply, "reason")
        # Public data often writes the refusal that it expects as the expected answer.
        in_words = expected.accepted(attempt.expected) and "expected_declines" in reply
        should = expected.is_refusal(attempt.expected) or bool(
            in_words and truth_of(reply, "expected_declines")
        )
        if declines and attempt.expected is None:
            return abstain(f"It declines, and the case does not say whether it should. {reason}")
        finding, *flags = {
            (True, True): ("The question cannot be answered, and it declines.", UNANSWERABLE),
            (True, False): ("It answers what cannot be answered.", UNANSWERABLE, MISSED_REFUSAL),
            (False, True): ("It declines a question that can be answered.", NEEDLESS_REFUSAL),
            (False, False): ("It answers, and no refusal was expected.",),
        }[should, declines]
        explanation = f"{finding} {reason}".strip()
        return decide(declines == should, Basis.JUDGED, explanation, flags=tuple(flags))


class GoalReached(FixedPrompt):
    """A model reads the whole conversation and says whether it reached its goal."""

    question = (
        "Decide whether the conversation reached its goal. If no goal is given, it is what the "
        "user wanted by the end. An expected outcome, if there is one, says what should have "
        "happened. Go by what was done: an action counts only if a tool's result shows it, or if "
        "it needs no tool, whatever the assistant says and however pleased the user is. Declining "
        "what the system's rules forbid is the right outcome."
    )
    reply_form = '{"reason": "...", "reached": true or false}'
    reply_schema = object_schema(reason="string", reached="boolean")

    kind: str = "goal-reached"
    goal_column: str = Field("goal", description="The case's metadata column that states the goal.")
    max_characters: int = Field(
        300_000,
        ge=1000,
        description="A longer conversation has its tools' results shortened, and then its middle "
        "left out. The default is about 100,000 tokens.",
    )

    @property
    def shown(self) -> tuple[str, ...]:
        return ("messages", "tool_calls", "expected_output", parts.COLUMN + self.goal_column)

    def sections(self, attempt: Attempt) -> list[tuple[str, str]]:
        sections = [
            ("goal", parts.part(attempt, parts.COLUMN + self.goal_column)),
            ("expected_outcome", parts.part(attempt, "expected_output")),
            ("conversation", parts.transcript(self._fitted(parts.conversation(attempt)))),
        ]
        return [(name, text) for name, text in sections if text]

    def ruling(self, call: Call, attempt: Attempt) -> Outcome:
        outcome = _answered(call, "reached")
        if _length(parts.conversation(attempt)) <= self.max_characters:
            return outcome
        doubt = "The conversation is too long to show whole, so the grader saw only part of it."
        return replace(outcome, explanation=f"{outcome.explanation} {doubt}", doubted=True)

    def _fitted(self, said: list[Turn]) -> list[Turn]:
        """The turns, within `max_characters`. The start and the end matter most."""
        if _length(said) <= self.max_characters:
            return said
        said = [replace(turn, calls=list(map(_with_short_result, turn.calls))) for turn in said]
        if _length(said) <= self.max_characters:
            return said
        share = self.max_characters // 3
        said = [replace(turn, text=shortened(turn.text, share // 2)) for turn in said]
        lengths = [_length([turn]) for turn in said]
        first = sum(total <= share for total in accumulate(lengths))
        last = sum(total <= 2 * share for total in accumulate(reversed(lengths[first:])))
        if not (left_out := len(said) - first - last):
            return said
        gap = Turn("note", f"{left_out:,} turns are left out here.")
        return [*said[:first], gap, *said[len(said) - last :]]


def _answered(call: Call, key: str) -> Outcome:
    reply = read_object(call, key)
    reason = text_of(reply, "reason") or "The grader gave no reason."
    return decide(truth_of(reply, key), Basis.JUDGED, reason)


def _length(said: list[Turn]) -> int:
    return len(parts.transcript(said)) + 2


def _with_short_result(call: dict[str, Any]) -> dict[str, Any]:
    if "result" not in call:
        return call
    return call | {"result": shortened(content_text(call["result"]), RESULT_CHARACTERS)}
