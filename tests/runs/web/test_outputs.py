import re

import pytest
from django.template import Context, Template
from django.template.loader import render_to_string

from runs.web.runs.result_body import body
from tests.runs.web.shown import marked, words
from tests.support.conversations import ANSWER, chat, rag_run, run_of
from tests.support.runs import make_run, make_suite

CHAT = [
    {"role": "user", "content": "First question"},
    {"role": "assistant", "content": "A **bold** and long reply"},
    {"role": "user", "content": "Second question"},
]


@pytest.fixture
def client(client_of, viewer):
    return client_of(viewer)


def page_of(client, run):
    return client.get(run.results.get().get_absolute_url())


def in_order(text, *parts):
    return re.search(".*".join(map(re.escape, parts)), text, re.DOTALL)


def test_claims_are_marked_in_the_answer_and_listed_with_their_passages(client):
    page = page_of(client, rag_run())
    assert marked(page.text.partition('class="markdown"')[2]) == ["Refunds take ", "one day", "."]
    assert in_order(
        words(page),
        "Latency 1.5 s Cost $0.0020 1,200 tokens",
        *("1 Opening hours Not relevant", "2 Free returns.", "supports claim 1"),
        *("Supported 1. Returns are free. Passage 2", "Unsupported 2. Refunds take a day."),
        "Not relevant Passage 1 It is about hours.",
    )


def test_a_blind_view_has_the_passages_and_none_of_the_findings(db):
    result = rag_run().results.get()
    alone = Template("{% output_of result %}").render(Context({"result": result}))
    for html in (render_to_string("results/body.html", body(result, blind=True)), alone):
        assert "Opening hours" in html
        assert "<strong>free</strong>" in html
        assert not re.search("upport|elevant", html)


def test_calls_stand_among_the_turns_and_those_that_differ_are_shown(client):
    differences = [{"path": "order", "expected": "2", "actual": 2}, {"path": "why", "expected": 0}]
    calls = [
        {"status": "same", "name": "get_order", "number": 1},
        {"status": "different", "name": "get_order", "number": 2, "differences": differences},
        {"status": "missing", "name": "refund", "expected": {"amount": 5}},
    ]
    case = {"input": "Where is order 1?", "expected": {"tool_calls": []}}
    page = words(page_of(client, run_of({"messages": chat(2)}, case, tool_calls=calls)))
    assert in_order(
        page,
        *('order "2" 2 why 0 absent', 'Not made refund {"amount":5}', "Conversation"),
        *("System", "User Where is order 1?", "Call 1 get_order order: 1", "Result Found end of 1"),
        *("Call 2 get_order Other arguments", "Expected No tool call.", "Output", "Order 2 has"),
        "As expected get_order",
    )
    assert (page.count("Where is order 1?"), page.count("Order 2 has **")) == (1, 1)


def test_a_blind_view_does_not_say_which_calls_differ(db):
    run = run_of({"messages": chat(1)}, tool_calls=[{"status": "missing", "name": "refund"}])
    assert "refund" not in render_to_string("results/body.html", body(run.results.get(), True))


@pytest.mark.parametrize(
    "messages",
    [CHAT, [CHAT[0], CHAT[1] | {"tool_calls": [{"name": "look", "arguments": {}}]}]],
    ids=["the user speaks last", "the reply has a call"],
)
def test_the_last_reply_is_shown_once_and_keeps_its_place(client, messages):
    page = page_of(client, run_of({"messages": messages}, {"input": "First question"}))
    assert page.text.count("<strong>bold</strong>") == 1
    assert in_order(words(page), "User First question", "Assistant This reply is the output")


def test_an_earlier_reply_that_the_output_repeats_is_shown(client):
    run = run_of({"messages": [*CHAT, CHAT[1]]}, {"input": "transcript", "messages": CHAT})
    assert page_of(client, run).text.count("<strong>bold</strong>") == 2


def test_a_chat_input_is_shown_as_turns_before_the_outputs_own_calls(client):
    output = {"output": "Done", "tool_calls": [{"name": "look", "arguments": {}}]}
    run = run_of(output, {"input": "transcript", "messages": CHAT})
    assert in_order(words(page_of(client, run)), "User First", "User Second", "Call 1 look", "Done")
    case = client.get(f"/suites/{run.suite_version.head_id}/case/?id=1")
    assert "<strong>bold</strong>" in case.text


def test_a_long_conversation_opens_at_its_end_and_all_of_it_can_be_reached(client):
    run = run_of({"messages": chat(100, "x" * 20_000)})
    page = page_of(client, run)
    assert len(page.content) < 80_000
    html, seen = page.text, page.text
    while earlier := re.search(r'data-earlier="([^"]+)"', html):
        html = client.get(earlier[1]).text
        seen = html + seen
    assert re.findall(r"Where is order (\d+)", seen) == [str(n) for n in range(1, 101)]
    rest = re.findall(r'data-rest="([^"]+)"', seen)
    assert client.get(rest[0]).text.endswith("End of rules.")
    assert client.get(rest[7]).text == "x" * 20_000 + " end of 7"
    address = rest[0].partition("?")[0]
    assert client.get(f"{address}?result=101").status_code == 404
    assert client.get(f"{address}?json").json()["messages"] == chat(100, "x" * 20_000)


def test_a_number_that_the_query_does_not_return_is_marked_in_the_prose(client):
    text = "We have **4,512** customers."
    number = {"status": "contradicted", "text": "4,512", "start": 10, "end": 15, "note": "No row."}
    output = {"output": text, "output_sql": "SELECT count(*) FROM c"}
    run = run_of(output, numbers=[number])
    page = page_of(client, run)
    assert 'data-label="not in the result">4,512</mark></strong>' in page.text
    assert in_order(words(page), "Its query SELECT count(*)", "Not in the result 4,512 No row.")


def test_a_short_exact_answer_is_shown_as_it_was_compared(client):
    assert "<strong>" not in page_of(client, run_of("**Paris**", {"expected": "Paris"})).text


def test_compare_renders_markdown_and_names_the_calls(client):
    suite = make_suite(1)
    base = make_run("p", suite=suite, outputs=[ANSWER])
    other = make_run("f", suite=suite, outputs=[{"messages": chat(2), "contexts": ["a"]}])
    page = client.get(f"/compare/?run={base.pk}&run={other.pk}")
    assert "<strong>free</strong>" in page.text
    assert "1 passage 2 calls: get_order, get_order" in words(page)
