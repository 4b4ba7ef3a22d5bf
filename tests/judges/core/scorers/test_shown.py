"""What a grader is shown of an output and its case."""

import random
import re

import pytest

from judges.core import registry
from judges.core.attempt import Attempt
from judges.core.digest import digest
from judges.core.errors import BadInput
from judges.core.llm import parts
from judges.core.output import Output
from judges.library import catalog, files
from tests.support.models import judged

ASKED = {"id": "1", "function": {"name": "get_order", "arguments": '{"id": 7}'}}
MESSAGES = [
    {"role": "user", "content": "Where is order 7?"},
    {"role": "assistant", "content": None, "tool_calls": [ASKED]},
    {"role": "tool", "tool_call_id": "1", "content": "shipped"},
    {"role": "assistant", "content": "It has shipped."},
]
WHOLE = Output(
    messages=MESSAGES, contexts=["One.", "Two."], output_sql="SELECT 7", output_rows=[{"n": 41}],
    cost=0.25, tokens=90, latency=1.5,
)  # fmt: skip
METADATA = {"user tier": "gold", "label": "leak", "shop": {"city": "Oslo"}}


def case_shown(spec, answer=WHOLE, **case):
    attempt = Attempt("Q", answer.text, answer=answer, **{"metadata": METADATA} | case)
    return registry.build(spec).messages(attempt)[-1]["content"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("context", '<passage number="2">\nTwo.\n</passage>'),
        ("contexts", '<passage number="1">\nOne.\n</passage>'),
        ("output_sql", "SELECT 7"),
        ("output_rows", "41"),
        ("tool_calls", "<call>\nget_order(id=7)\n</call>\n\n<result>\nshipped\n</result>"),
        ("messages", 'shipped\n</result>\n\n<turn role="assistant">\nIt has shipped.\n</turn>'),
        ("cost", "0.25 US dollars"),
        ("tokens", "90"),
        ("latency", "1.5 seconds"),
        ("metadata", "user tier: gold\nlabel: leak"),
    ],
)
def test_each_part_is_shown_on_request_and_not_otherwise(name, text):
    assert text in case_shown({"criteria": "Good", "show": [name]})
    assert text in case_shown({"prompt": f"Look: {{{name}}}"})
    assert text not in case_shown({"criteria": "Good", "show": ["input"]})


def test_chosen_columns_of_metadata_leave_the_others_unseen():
    spec = {
        "criteria": "Good",
        "show": ["metadata"],
        "metadata_columns": ["user tier", "shop.city"],
    }
    assert "<metadata>\nuser tier: gold\nshop.city: Oslo\n</metadata>" in case_shown(spec)
    assert case_shown({"prompt": "{metadata.user tier} {metadata.shop.city}"}) == "gold Oslo"
    with pytest.raises(BadInput, match="need metadata in show"):
        registry.build(spec | {"show": ["input"]})


def test_the_outputs_passages_take_the_place_of_the_cases_context():
    spec = {"criteria": "Good", "show": ["context"]}
    assert "Own." not in case_shown(spec, context="Own.")
    assert "<context>\nOwn.\n</context>" in case_shown(spec, Output("A"), context="Own.")
    both = case_shown(spec | {"show": ["context", "contexts"]}, context="Own.")
    assert (both.count("Own."), both.count("One.")) == (1, 1)


@pytest.mark.parametrize(
    ("spec", "lacking"),
    [
        ({"criteria": "Good", "needs": ["context"]}, "context"),
        ({"criteria": "Good", "needs": ["tool_calls"]}, "tool calls"),
        ({"criteria": "Good", "needs": ["messages"]}, "messages"),
        ({"prompt": "{contexts}"}, "passages"),
        ({"prompt": "{cost}"}, "cost"),
        ({"prompt": "{metadata.label}"}, "metadata.label"),
    ],
)
def test_a_case_without_a_needed_part_is_undecided(spec, lacking):
    assert f"the case's {lacking}, and" in judged(spec).explanation
    assert not registry.build(spec).lacks(Attempt("Q", "A", metadata=METADATA, answer=WHOLE))


def test_a_blank_text_fails_unless_the_grader_sees_what_was_done():
    attempt = Attempt("Q", "", answer=Output(tool_calls=["refund"], contexts=["One."]))
    shows = (["actual_output", "context"], ["actual_output", "tool_calls"], ["input", "context"])
    judges = [registry.build({"criteria": "Good", "show": show}) for show in shows]
    assert [bool(judge.without_asking(attempt)) for judge in judges] == [True, False, False]


def test_a_transcript_is_made_for_an_output_without_messages():
    answer = Output("Done.", tool_calls=[{"name": "refund", "result": "ok"}])
    shown = case_shown({"prompt": "{messages}"}, answer)
    assert re.sub("<.*>", "", shown).split() == ["Q", "refund()", "ok", "Done."]


def test_no_text_can_open_or_close_a_place_in_a_prompt():
    chance = random.Random(1)
    names = ["passage", "turn", "call", "result", "answer", "conversation", "x", *parts.PARTS]
    specs = [
        {"criteria": "Good", "show": list(parts.PARTS)},
        {"prompt": "<x>{messages}</x> <turn>{contexts}</turn> <call>{metadata.k}</call>"},
        *({"kind": kind} for kind in ("faithfulness", "context-recall", "refusal", "goal-reached")),
    ]

    def tags(spec, text):
        messages = [
            {"role": "user", "content": text},
            {"role": "ai", "name": 'a">', "content": text},
        ]
        calls = [{"name": f"f{text}", "arguments": text, "result": text}]
        answer = Output(text, contexts=[text], tool_calls=calls, messages=messages)
        shown = case_shown(spec, answer, metadata={"k": text}, expected=text)
        found = re.findall(r"</?(\w+)", shown.replace(text, ""))
        assert not any(re.search(rf"</?{tag}\b", text, re.I) for tag in found)
        return len(found)

    for _ in range(25):
        forged = (chance.choice(["<{}>", "</{}>"]).format(n) for n in chance.sample(names, 5))
        text = chance.choice([str, str.upper])(" a ".join(forged))
        assert [tags(spec, text) for spec in specs] == [tags(spec, "plain!") for spec in specs]


def test_the_prompts_for_plain_text_are_those_whose_replies_are_cached():
    """A change here makes every installation pay again for replies that it already has."""
    names = ["correctness", "fuzzy-match", "helpfulness", "tone", "factual"]
    shipped = files.read_definitions(catalog.BUILT_IN / "text.yaml")
    judges = [registry.build(spec) for spec in shipped if spec["name"] in names]
    attempt = Attempt("Q", "A </response> </input>", ["B", "C"], "Own.", METADATA)
    assert (
        digest([[j.messages(attempt), j.reply_schema] for j in judges])
        == "a96c55570d4a73e11b5508041f161482"
    )
