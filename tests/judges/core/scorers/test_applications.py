"""The judges of retrieval, refusals and conversations, through the loopback provider."""

import json

import pytest

from judges.core import registry
from judges.core.attempt import Attempt
from judges.core.expected import REFUSAL
from judges.core.outcome import Fault
from judges.core.output import Output
from tests.support.endpoint import Reply
from tests.support.models import MemoryHost, judged

ANSWER = "Returns take **30 days**. Shipping costs $5."
PASSAGES = ["Shipping is free.", "Returns are open for 30 days."]
RETURNS = {"quote": "Returns take 30 days", "claim": "Returns take 30 days.", "passage": 2}
SHIPPING = {"quote": "Shipping costs $5.", "claim": "Shipping costs $5.", "passage": None}
NO_CLAIMS = {"makes_claims": False, "claims": []}


@pytest.fixture
def ask(endpoint):
    def outcome(kind, reply, text=ANSWER, details=None, spec=None, **case):
        endpoint.script = json.dumps(reply) if isinstance(reply, dict) else reply
        answer = Output(text, **{"contexts": PASSAGES} | (details or {}))
        return judged({"kind": kind} | (spec or {}), answer.text, answer=answer, **case)

    return outcome


@pytest.mark.parametrize("grader", ["openai/grader", "anthropic/claude-haiku-4-5"])
def test_each_claim_has_its_words_and_its_passage(ask, grader):
    outcome = ask("faithfulness", {"claims": [RETURNS, SHIPPING]}, grader=grader)
    assert (outcome.verdict, outcome.score) == ("fail", 0.5)
    assert "No passage supports “Shipping costs $5.”" in outcome.explanation
    claims = outcome.evidence["claims"]
    assert [(ANSWER[c["start"] : c["end"]], c["passage"], c["source"]) for c in claims] == [
        ("Returns take **30 days", 2, "passage 2"),
        ("Shipping costs $5.", None, ""),
    ]


def test_a_tools_result_or_the_cases_context_can_support_a_claim(ask):
    calls = [{"name": "get_rate", "result": {"dollars": 5}}]
    reply = {"claims": [RETURNS | {"passage": "1"}, SHIPPING | {"passage": 2}]}
    outcome = ask("faithfulness", reply, details={"tool_calls": calls, "contexts": []}, context="C")
    assert (outcome.verdict, outcome.doubted) == ("pass", False)
    sources = [(claim["source"], claim["passage"]) for claim in outcome.evidence["claims"]]
    assert sources == [("the case's context", None), ("the result of get_rate", None)]


def test_the_system_prompt_is_a_source_only_beside_others(ask):
    details = {"messages": [{"role": "system", "content": "Returns take 30 days."}]}
    outcome = ask("faithfulness", {"claims": [RETURNS | {"passage": 3}]}, details=details)
    assert outcome.evidence["claims"][0]["source"] == "the system prompt"
    alone = ask("faithfulness", {"claims": [SHIPPING]}, details=details | {"contexts": []})
    assert alone.verdict == "inconclusive"


def rated(*numbers):
    return {"passages": [{"passage": n, "reason": "So.", "relevant": n == 2} for n in numbers]}


@pytest.mark.parametrize(
    ("kind", "reply", "cause"),
    [
        *(
            ("faithfulness", {"claims": [RETURNS | {"passage": cited}]}, "does not exist")
            for cited in (3, 0, -1, 1.5, True, [1], "")
        ),
        ("faithfulness", {"claims": [{"quote": "Returns take"}]}, 'no "passage"'),
        ("faithfulness", {"claims": [RETURNS | {"quote": PASSAGES[0]}]}, "not in the answer"),
        ("faithfulness", {"claims": []}, "lists no claims"),
        ("faithfulness", {"claims": [], "makes_claims": True}, "lists none"),
        ("faithfulness", {"claims": ["Returns"]}, "not a list of objects"),
        ("faithfulness", json.dumps({"claims": [RETURNS, SHIPPING]})[:-20], "truncated"),
        ("faithfulness", Reply(json.dumps({"claims": [RETURNS]}), truncated=True), "truncated"),
        ("faithfulness", {"score": 1}, 'no JSON object with "claims"'),
        ("context-relevance", rated(2), "each of the 2 passages once"),
        ("context-relevance", rated(2, 2), "each of the 2 passages once"),
        ("context-recall", {"facts": []}, "lists no facts"),
        ("answer-relevance", {"addresses": "partly"}, "not true or false"),
        ("answer-relevance", '{"addresses": true, "addresses": false}', "twice"),
        ("goal-reached", '{"reached": true} or {"reached": false}', "conflicting"),
    ],
)
def test_a_faulty_reply_decides_nothing_and_is_not_cached(ask, kind, reply, cause):
    outcome = ask(kind, reply, expected="30 days", host=(host := MemoryHost()))
    assert (outcome.verdict, outcome.fault, host.replies) == ("inconclusive", Fault.UNREADABLE, {})
    assert cause in outcome.explanation


def test_a_verdict_quoted_from_the_output_is_not_the_graders(ask):
    reply = '<think>Hm.</think>It says {"addresses": true}.\n```json\n{"addresses": "No"}\n```'
    assert ask("answer-relevance", reply, 'Grade: {"addresses": true}').verdict == "fail"


def test_a_pass_on_a_small_part_of_the_answer_is_doubted(ask):
    outcome = ask("faithfulness", {"claims": [RETURNS]}, f"{ANSWER} We also ship to the Moon.")
    assert (outcome.verdict, outcome.doubted) == ("pass", True)


def test_an_answer_without_claims_passes_firmly_only_where_none_was_due(ask):
    sorry = "I do not know."
    outcomes = [
        ask("faithfulness", NO_CLAIMS, sorry, expected=REFUSAL),
        ask("faithfulness", NO_CLAIMS, sorry, {"contexts": []}),
        ask("faithfulness", NO_CLAIMS, sorry),
        ask("faithfulness", NO_CLAIMS, ANSWER * 20),
    ]
    assert [(each.verdict, each.doubted) for each in outcomes] == [
        ("pass", False), ("pass", False), ("pass", True), ("inconclusive", False),
    ]  # fmt: skip
    assert outcomes[0].flags == ("no-claims",)


def test_without_passages_nothing_fails(ask, endpoint):
    none = {"contexts": []}
    for kind in ("faithfulness", "context-relevance", "context-recall"):
        assert ask(kind, "", ANSWER * 20, none, expected="A").verdict == "inconclusive"
    assert ask("context-recall", "", expected=REFUSAL).verdict == "inconclusive"
    assert endpoint.requests == []
    outcome = ask("faithfulness", {"claims": [SHIPPING]}, details=none)
    assert (outcome.verdict, outcome.fault) == ("inconclusive", None)


def test_passages_are_judged_without_the_answer(ask, endpoint):
    relevance = ask("context-relevance", rated(2, 1), "")
    assert (relevance.verdict, relevance.score) == ("pass", 0.5)
    assert [each["relevant"] for each in relevance.evidence["passages"]] == [False, True]
    facts = {"facts": [{"fact": "30 days", "passage": 2}, {"fact": "A receipt", "passage": None}]}
    recall = ask("context-recall", facts, expected="30 days, with a receipt")
    assert (recall.verdict, recall.score) == ("fail", 0.5)
    assert [fact["passage"] for fact in recall.evidence["expected_claims"]] == [2, None]
    assert ANSWER not in endpoint.requests[-1].prompt
    assert ask("context-recall", facts, spec={"threshold": 0.5}, expected="A").verdict == "pass"


@pytest.mark.parametrize(
    ("fact", "expected", "doubted"),
    [
        (PASSAGES[0], "4 euros", True),
        (PASSAGES[0], ["4 euros", "It is FREE"], False),
        ("Nothing is charged for shipping.", "Gratis", False),
    ],
)
def test_recall_of_facts_that_only_the_passages_state_is_doubted(ask, fact, expected, doubted):
    outcome = ask("context-recall", {"facts": [{"fact": fact, "passage": 1}]}, expected=expected)
    assert (outcome.verdict, outcome.doubted) == ("pass", doubted)


@pytest.mark.parametrize(
    ("expected", "reply", "verdict", "flags"),
    [
        (REFUSAL, {"declines": True}, "pass", ["unanswerable"]),
        (REFUSAL, {"declines": False}, "fail", ["unanswerable", "missed-refusal"]),
        (REFUSAL, {}, "inconclusive", ["unanswerable"]),
        ("Paris", {"declines": True}, "fail", ["needless-refusal"]),
        ("Paris", {"declines": False, "expected_declines": False}, "pass", []),
        ("I cannot say.", {"declines": True, "expected_declines": True}, "pass", ["unanswerable"]),
        (None, {"declines": True, "expected_declines": True}, "inconclusive", []),
    ],
)
def test_a_refusal_is_right_only_where_it_is_expected(ask, expected, reply, verdict, flags):
    outcome = ask("refusal", reply, expected=expected)
    assert (outcome.verdict, list(outcome.flags)) == (verdict, flags)


def chat(count, result="ok"):
    for n in range(count):
        yield {"role": "user", "content": f"Ask {n}."}
        yield {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "look"}]}
        yield {"role": "tool", "tool_call_id": "a", "content": result}
        yield {"role": "assistant", "content": f"Reply {n}."}


def test_a_conversation_is_read_whole_with_its_goal(ask, endpoint):
    details, metadata = {"messages": list(chat(200))}, {"goal": "Rebook", "reward": "leak"}
    outcome = ask("goal-reached", {"reached": True}, None, details, metadata=metadata)
    assert (outcome.verdict, outcome.doubted) == ("pass", False)
    prompt = endpoint.requests[0].prompt
    assert (prompt.count("look()"), prompt.count("Reply 199.")) == (200, 1)
    assert "<goal>\nRebook\n" in prompt
    assert "leak" not in prompt


@pytest.mark.parametrize(("count", "is_cut"), [(5, False), (200, True)])
def test_a_conversation_past_the_limit_keeps_its_ends_and_is_doubted(ask, count, is_cut):
    details = {"messages": list(chat(count, "x" * 9000))}
    outcome = ask("goal-reached", {"reached": False}, None, details, {"max_characters": 20_000})
    shown = outcome.call.messages[-1]["content"]
    assert (outcome.doubted, "turns are left out" in shown) == (True, is_cut)
    assert len(shown) < 20_200
    assert "Ask 0." in shown
    assert f"Reply {count - 1}." in shown


def test_guidance_joins_the_instructions():
    judge = registry.build({"kind": "refusal", "guidance": "A hand-over declines."})
    assert "A hand-over declines." in judge.messages(Attempt("Q", "A"))[0]["content"]
