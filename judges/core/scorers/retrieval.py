"""Judges of what an application retrieved, and of whether its answer keeps to that."""

import re
from dataclasses import replace
from typing import Any, NamedTuple

from pydantic import Field

from judges.core import expected
from judges.core.attempt import Attempt
from judges.core.conversation import call_in_words, content_text, turns
from judges.core.fields import Score
from judges.core.llm import parts
from judges.core.llm.prompts import object_schema
from judges.core.llm.quotes import Quotable
from judges.core.llm.reading import Unreadable, read_object, text_of, truth_of
from judges.core.llm.scales import Grade
from judges.core.outcome import (
    Basis,
    Call,
    Claim,
    Outcome,
    PassageRelevance,
    Verdict,
    abstain,
    decide,
)
from judges.core.scorers.graded import FixedPrompt, Graded
from judges.core.text import whole_number_in

# A refusal or a greeting is short. Past this, a grader's word that it claims nothing is not enough.
LONGEST_WITHOUT_CLAIMS = 500
# A pass is doubted if the claims come from less of the answer than this.
LEAST_COVERED = 0.5
NAMED_IN_EXPLANATION = 3
NO_PASSAGES = abstain("The output has no passages and the case has no context to check it against.")

_CITATION = {"anyOf": [{"type": "integer"}, {"type": "null"}]}


class Source(NamedTuple):
    """What can support a claim. `passage` is its number if it is one of the output's passages."""

    name: str
    text: str
    passage: int | None = None


def _list_of(**properties: Any) -> dict[str, Any]:
    return {"type": "array", "items": object_schema(**properties)}


class Faithfulness(FixedPrompt, Graded):
    """A model lists the answer's claims, each with the passage that supports it or none."""

    question = (
        "Check whether the answer keeps to the numbered passages. List every claim of fact that "
        "the answer makes, one fact to a claim, and none that is only in a passage. For each, copy "
        "the exact words of the answer that make it, restate it so that it stands alone, and give "
        "the number of the passage that does most to support it. Give null if the passages do not "
        "state it or plainly imply it, even if you know it to be true.\n\n"
        "Greetings, questions, offers of help, repeating what the user said, and saying that "
        "something is not known or cannot be answered are not claims. If the answer has nothing "
        'else, "makes_claims" is false and the list is empty.\n\n'
        'For example, if passage 1 is "Mars is red.", passage 2 is "Venus is hot." and the answer '
        'is "Sure! It is red and wet.", the claims are [{"quote": "It is red", "claim": "Mars is '
        'red.", "passage": 1}, {"quote": "wet", "claim": "Mars is wet.", "passage": null}].'
    )
    reply_form = (
        '{"makes_claims": true or false, '
        '"claims": [{"quote": "...", "claim": "...", "passage": a number or null}]}'
    )
    reply_schema = object_schema(
        makes_claims="boolean", claims=_list_of(quote="string", claim="string", passage=_CITATION)
    )

    kind: str = "faithfulness"
    threshold: Score = Field(1, description="The lowest share of supported claims that passes.")

    @property
    def shown(self) -> tuple[str, ...]:
        return ("input", "contexts", "actual_output")

    def without_asking(self, attempt: Attempt) -> Outcome | None:
        # With nothing to check against, only an answer that claims nothing can be decided.
        hopeless = len(attempt.output) > LONGEST_WITHOUT_CLAIMS and not _sources(attempt)
        return super().without_asking(attempt) or (NO_PASSAGES if hopeless else None)

    def sections(self, attempt: Attempt) -> list[tuple[str, str]]:
        passages = parts.numbered(source.text for source in _sources(attempt))
        passages = passages or [("passages", "There are none.")]
        return [("input", attempt.input), *passages, ("answer", attempt.output)]

    def ruling(self, call: Call, attempt: Attempt) -> Outcome:
        reply = read_object(call, "claims")
        if reply["claims"] == [] and "makes_claims" in reply:
            return _without_claims(reply, attempt)
        listed = _items(reply, "claims")
        if not (sources := _sources(attempt)):
            return NO_PASSAGES
        answer = Quotable(attempt.output)
        claims = []
        for number, item in enumerate(listed, 1):
            if not (span := answer.find(text_of(item, "quote") or text_of(item, "claim"))):
                raise Unreadable(f"claim {number} quotes words that are not in the answer")
            text = attempt.output[span[0] : span[1]]
            claim = _claim(text_of(item, "claim") or text, item, sources)
            claims.append(Claim(**claim, text=text, start=span[0], end=span[1]))
        outcome = self.scored(*_support(claims, "claims"), evidence={"claims": claims})
        if outcome.verdict is Verdict.PASS and answer.share_quoted() < LEAST_COVERED:
            doubt = "The grader took no claim from most of the answer."
            return replace(outcome, explanation=f"{outcome.explanation} {doubt}", doubted=True)
        return outcome


class ContextRecall(FixedPrompt, Graded):
    """A model looks in the passages for each fact of the expected answer."""

    question = (
        "Check whether the numbered passages hold the expected answer. List the facts in the "
        "expected answer that answer the input, each as a sentence that stands alone. A short "
        "answer is one fact. For each, give the number of the passage that does most to support "
        "it. Give null if the passages do not state it or plainly imply it, even if you know it to "
        "be true. Several expected answers are alternatives: use only the best supported one."
    )
    reply_form = '{"facts": [{"fact": "...", "passage": a number or null}]}'
    reply_schema = object_schema(facts=_list_of(fact="string", passage=_CITATION))

    kind: str = "context-recall"
    threshold: Score = Field(1, description="The lowest share of facts found that passes.")

    @property
    def shown(self) -> tuple[str, ...]:
        return ("input", "contexts", "expected_output")

    def without_asking(self, attempt: Attempt) -> Outcome | None:
        if expected.is_refusal(attempt.expected):
            return abstain("The case expects a refusal, so there is no answer to look for.")
        if not expected.accepted(attempt.expected):
            return abstain("This judge needs the case's expected answer, and it has none.")
        return None if _passages(attempt) else NO_PASSAGES

    def sections(self, attempt: Attempt) -> list[tuple[str, str]]:
        return [
            ("input", attempt.input),
            *parts.numbered(source.text for source in _passages(attempt)),
            *(("expected_answer", answer) for answer in expected.accepted(attempt.expected)),
        ]

    def ruling(self, call: Call, attempt: Attempt) -> Outcome:
        listed, sources = _items(read_object(call, "facts"), "facts"), _passages(attempt)
        facts = [_claim(text_of(item, "fact"), item, sources) for item in listed]
        if not all(fact["claim"] for fact in facts):
            raise Unreadable("one of its facts is blank")
        grade, reason = _support(facts, "facts of the expected answer")
        outcome = self.scored(grade, reason, evidence={"expected_claims": facts})
        if outcome.verdict is Verdict.PASS and _only_copies_passages(facts, attempt):
            doubt = "The grader's facts are copied from the passages, not the expected answer."
            return replace(outcome, explanation=f"{outcome.explanation} {doubt}", doubted=True)
        return outcome


class ContextRelevance(FixedPrompt, Graded):
    """A model says of each passage whether it helps to answer the question."""

    question = (
        "Decide for each numbered passage whether it is relevant: whether some of it would help "
        "to answer the input or, in a conversation, the user's last message. Being on the same "
        "subject is not enough. Judge each passage alone, and list every one exactly once, with a "
        "reason of one sentence."
    )
    reply_form = (
        '{"passages": [{"passage": its number, "reason": "...", "relevant": true or false}]}'
    )

    kind: str = "context-relevance"
    threshold: Score = Field(0.5, description="The lowest share of relevant passages that passes.")

    @property
    def shown(self) -> tuple[str, ...]:
        return ("input", "contexts")

    def without_asking(self, attempt: Attempt) -> Outcome | None:
        return None if _passages(attempt) else NO_PASSAGES

    def sections(self, attempt: Attempt) -> list[tuple[str, str]]:
        return [("input", attempt.input), *parts.numbered(s.text for s in _passages(attempt))]

    def reply_schema_for(self, attempt: Attempt) -> dict[str, Any]:
        """A small model stops after the first passage unless the length is fixed."""
        ratings = _list_of(passage="integer", reason="string", relevant="boolean")
        count = len(_passages(attempt))
        return object_schema(passages=ratings | {"minItems": count, "maxItems": count})

    def ruling(self, call: Call, attempt: Attempt) -> Outcome:
        count = len(_passages(attempt))
        rated = [
            PassageRelevance(
                passage=_cited(item, count) or 0,
                relevant=truth_of(item, "relevant"),
                reason=text_of(item, "reason"),
            )
            for item in _items(read_object(call, "passages"), "passages")
        ]
        rated.sort(key=lambda each: each["passage"])
        if [each["passage"] for each in rated] != list(range(1, count + 1)):
            raise Unreadable(f"it does not rate each of the {count} passages once")
        relevant = [str(each["passage"]) for each in rated if each["relevant"]]
        grade = Grade(len(relevant) / count, "")
        if not attempt.answer.contexts:
            verdict = "relevant" if relevant else "not relevant"
            return self.scored(grade, f"The case's context is {verdict}. {rated[0]['reason']}")
        which = f": number {', '.join(relevant)}" if relevant else ""
        reason = f"Relevant passages: {len(relevant)} of {count}{which}."
        return self.scored(grade, reason, evidence={"passages": rated})


def _passages(attempt: Attempt) -> list[Source]:
    """The output's passages, or else the case's context as one."""
    if passages := attempt.answer.contexts:
        return [Source(f"passage {n}", text, n) for n, text in enumerate(passages, 1)]
    return [Source("the case's context", attempt.context)] if attempt.context.strip() else []


def _sources(attempt: Attempt) -> list[Source]:
    """All that the application could rightly have drawn on, its passages first."""
    sources = _passages(attempt)
    for call in attempt.answer.tool_calls:
        if result := content_text(call.get("result")):
            text = f"{call_in_words(call)} returned:\n{result}"
            sources.append(Source(f"the result of {call['name']}", text))
    if (rows := parts.part(attempt, "output_rows")) and rows != attempt.output:
        sources.append(Source("the query's result", rows))
    said = turns(attempt.answer.messages)
    rules = "\n\n".join(turn.text for turn in said if turn.role in ("system", "developer"))
    # Alone, a system prompt more likely means that the passages were not recorded.
    return [*sources, Source("the system prompt", rules)] if sources and rules else sources


def _without_claims(reply: dict[str, Any], attempt: Attempt) -> Outcome:
    if truth_of(reply, "makes_claims"):
        raise Unreadable("it says that the answer makes claims, and lists none")
    if len(attempt.output) > LONGEST_WITHOUT_CLAIMS:
        return abstain("The grader found no claim, which is unlikely in so long an answer.")
    reason = "The grader found no claim in the answer, so nothing in it is unsupported."
    # Where there was something to say, a grader that skipped its task would reply the same.
    doubted = bool(_sources(attempt)) and not expected.is_refusal(attempt.expected)
    return decide(True, Basis.JUDGED, reason, flags=("no-claims",), doubted=doubted)


def _only_copies_passages(facts: list[Claim], attempt: Attempt) -> bool:
    """Whether every fact is a passage's own words, and none has a word of an expected answer."""
    passages = "\n".join(source.text for source in _passages(attempt)).casefold()
    words = re.findall(r"\w+", " ".join(expected.accepted(attempt.expected)).casefold())
    stated = (fact["claim"].casefold().rstrip(".") for fact in facts)
    return all(fact in passages and not any(word in fact for word in words) for fact in stated)


def _items(reply: dict[str, Any], key: str) -> list[dict[str, Any]]:
    if not (listed := reply[key]):
        raise Unreadable(f"it lists no {key}")
    if not isinstance(listed, list) or not all(isinstance(item, dict) for item in listed):
        raise Unreadable(f'its "{key}" is not a list of objects')
    return listed


def _cited(item: dict[str, Any], count: int) -> int | None:
    """The number of the passage that an item of a reply names, or None if it says none."""
    if "passage" not in item:
        raise Unreadable('one of its items has no "passage"')
    if (written := str(item["passage"]).strip().lower()) in ("none", "null"):
        return None
    if not (number := whole_number_in(written)) or number > count:
        raise Unreadable(f"it cites passage {written[:20]!a}, which does not exist")
    return number


def _claim(claim: str, item: dict[str, Any], sources: list[Source]) -> Claim:
    number = _cited(item, len(sources))
    source = sources[number - 1] if number else Source("", "")
    return Claim(claim=claim, source=source.name, passage=source.passage)


def _support(claims: list[Claim], what: str) -> tuple[Grade, str]:
    """The share that is supported, and a sentence that names the first of the others."""
    lacking = [f"“{claim['claim']}”" for claim in claims if not claim["source"]]
    supported = len(claims) - len(lacking)
    reason = f"Supported {what}: {supported} of {len(claims)}."
    if lacking:
        more = len(lacking) - NAMED_IN_EXPLANATION
        named = ", ".join(lacking[:NAMED_IN_EXPLANATION]) + f" and {more} more" * (more > 0)
        reason += f" No passage supports {named}"
    return Grade(supported / len(claims), ""), reason
