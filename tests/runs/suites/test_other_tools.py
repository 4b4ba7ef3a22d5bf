import base64
import csv
import io
import json
import random

import pytest

from judges.core.errors import BadInput
from judges.core.output import Output
from runs.suites import limits
from runs.suites.cases import open_cases, read_cases
from runs.suites.outputs import read_outputs
from runs.suites.readers.input_file import collected_notes
from runs.suites.store import import_suite, store_cases
from tests.support.traces import (
    ANSWER,
    ANSWERS,
    ASKS,
    CALLING,
    CALLS,
    QUESTION,
    TOLD,
    TOOL,
    agent,
    chat,
    export,
    pairs,
    span,
    typed,
)  # fmt: skip

ARGUMENTS = '{"city": "Oslo"}'
USER = {"role": "user", "content": QUESTION}
REPLY = {"role": "assistant", "content": ANSWER}
FUNCTION = {"id": "c1", "type": "function", "function": {"name": "weather", "arguments": ARGUMENTS}}
CHAT = [
    USER,
    {"role": "assistant", "content": None, "tool_calls": [FUNCTION]},
    {"role": "tool", "tool_call_id": "c1", "content": "rain"},
    REPLY,
]
ITEMS = [
    {"type": "reasoning", "summary": []},
    {
        "type": "function_call",
        "call_id": "c1",
        "id": "f",
        "name": "weather",
        "arguments": ARGUMENTS,
    },
    {"type": "function_call_output", "call_id": "c1", "output": "rain"},
    {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": ANSWER}]},
]
LANGCHAIN = [
    {"type": "human", "content": QUESTION},
    {"type": "ai", "content": "", "tool_calls": [{"name": "weather", "args": {"city": "Oslo"}}]},
    {"type": "tool", "content": "rain"},
    {"lc": 1, "type": "constructor", "id": ["x", "AIMessage"], "kwargs": {"content": ANSWER}},
]
GEMINI = [
    {"role": "user", "parts": [{"text": QUESTION}]},
    {"role": "model", "parts": [{"function_call": {"name": "weather", "args": {"city": "Oslo"}}}]},
    {"role": "user", "parts": [{"function_response": {"name": "weather", "response": "rain"}}]},
    {"role": "model", "parts": [{"text": "Hmm.", "thought": True}, {"text": ANSWER}]},
]
USE = {"toolUseId": "c1", "name": "weather", "input": {"city": "Oslo"}}
BEDROCK = [
    {"role": "user", "content": [{"text": QUESTION}]},
    {"role": "assistant", "content": [{"toolUse": USE}]},
    {
        "role": "user",
        "content": [{"toolResult": {"toolUseId": "c1", "content": [{"text": "rain"}]}}],
    },
    {"role": "assistant", "content": [{"text": ANSWER}]},
]
CUSTOM = {"id": "c1", "type": "custom", "custom": {"name": "weather", "input": ARGUMENTS}}
CITED = [
    {"type": "text", "text": "Yes, "},
    {"type": "text", "text": "it is raining", "citations": [{"cited_text": "rain"}]},
    {"type": "text", "text": "."},
]


def respelled(*roles):
    return [turn | {"role": role} for turn, role in zip(CHAT, roles, strict=True)]


def completion(message=REPLY, finish="stop"):
    return {"object": "chat.completion", "choices": [{"message": message, "finish_reason": finish}]}


def as_csv(*records):
    writer = csv.DictWriter(text := io.StringIO(), records[0])
    writer.writeheader()
    for record in records:
        writer.writerow(
            {k: v if isinstance(v, str | None) else json.dumps(v) for k, v in record.items()}
        )
    return text.getvalue()


@pytest.fixture
def read(write):
    def read(content, name="a.jsonl", **mapping):
        return list(read_cases(open_cases(write(name, content), mapping), mapping))

    return read


def output(case):
    return Output.stored(case.output, case.output_details)


def facts(case):
    return case.input, case.output, output(case).tool_calls


def observation(number, kind, given=None, returned=None, parent="1", **more):
    return {
        "id": str(number),
        "traceId": "t",
        "type": kind,
        "name": "weather",
        "startTime": f"2025-01-01T00:00:0{number}Z",
        "parentObservationId": parent,
        "input": given,
        "output": returned,
        **more,
    }


OBSERVATIONS = [
    observation(4, "GENERATION", CHAT[:3], completion()),
    observation(5, "SPAN", {"messages": CHAT}, "end"),
    observation(1, "AGENT", parent=None),
    observation(3, "TOOL", {"args": [], "kwargs": {"city": "Oslo"}}, "rain"),
    observation(2, "GENERATION", {"messages": [USER], "tools": []}, CHAT[1]),
]
TRACE = {"id": "t", "timestamp": "2025-01-01", "bookmarked": False, "projectId": "p"}
EVENTS = [
    ("gen_ai.user.message", {"content": QUESTION}),
    ("gen_ai.assistant.message", {"tool_calls": json.dumps([FUNCTION])}),
    ("gen_ai.tool.message", {"gen_ai.event.content": '{"id": "c1", "content": "rain"}'}),
    ("gen_ai.choice", {"finish_reason": "stop", "message": json.dumps([{"text": ANSWER}])}),
]
NUMBERED = {
    "gen_ai.prompt.0.role": "user",
    "gen_ai.prompt.0.content": json.dumps([{"type": "text", "text": QUESTION}]),
    "gen_ai.prompt.2.role": "assistant",
    "gen_ai.prompt.2.tool_calls.0.name": "weather",
    "gen_ai.prompt.2.tool_calls.0.arguments": ARGUMENTS,
    "gen_ai.prompt.10.role": "tool",
    "gen_ai.prompt.10.content": "rain",
    "gen_ai.completion.0.content": ANSWER,
}
OPENINFERENCE = [
    span(1, {"openinference.span.kind": "CHAIN", "input.value": json.dumps({"query": QUESTION})}),
    span(2, {"openinference.span.kind": "GUARDRAIL", "input.value": "x", "output.value": "ok"}),
    span(
        3,
        {
            "openinference.span.kind": "TOOL",
            "tool.name": "weather",
            "input.value": ARGUMENTS,
            "output.value": "rain",
        },
    ),
    span(
        4,
        {
            "openinference.span.kind": "LLM",
            "llm.input_messages.0.message.role": "user",
            "llm.input_messages.0.message.content": f"Answer this: {QUESTION}",
            "llm.output_messages.0.message.contents.0.message_content.type": "text",
            "llm.output_messages.0.message.contents.0.message_content.text": ANSWER,
        },
    ),
    span(5, chat([ASKS], {"role": "assistant", "content": "A tool's own agent."}), parent=3),
]


def logged(number, name, body):
    record = {"traceId": f"{1:032x}", "spanId": f"{1:016x}", "timeUnixNano": str(number * 10**9)}
    record |= {"attributes": pairs({"event.name": name}), "body": typed(body)}
    return {"resourceLogs": [{"scopeLogs": [{"logRecords": [record]}]}]}


SAME_EXCHANGE = {
    "openai": [{"messages": CHAT}],
    "a bare list": json.dumps(CHAT),
    "request and response": [{"request": {"messages": CHAT[:3]}, "response": completion()}],
    "a response's own fields": [{"messages": CHAT[:3], **completion()}],
    "responses": [{"input": QUESTION, "output": ITEMS}],
    "responses, later turn": [{"input": [USER, *ITEMS[:3]], "output": ITEMS[3:]}],
    "responses as messages": [{"messages": [USER, *ITEMS]}],
    "langchain": [{"messages": LANGCHAIN}],
    "gemini": [{"messages": GEMINI}],
    "bedrock": [{"messages": BEDROCK}],
    "other spellings of roles": [{"messages": respelled("Human:", "assistant.", "ipython", "bot")}],
    "the same, as the output": [
        {"input": QUESTION, "output": json.dumps(respelled("user", "assistant.", "Tool", "AI"))}
    ],
    "a custom tool": [{"messages": [USER, CHAT[1] | {"tool_calls": [CUSTOM]}, *CHAT[2:]]}],
    "citations": [{"messages": [*CHAT[:3], REPLY | {"content": CITED}]}],
    "citations in a response": [
        {"messages": CHAT[:3], "response": REPLY | {"type": "message", "content": CITED}}
    ],
    "ragas": [{"user_input": LANGCHAIN, "reference": "Yes"}],
    "deepeval": [
        {
            "scenario": "s",
            "turns": [
                USER,
                REPLY
                | {
                    "tools_called": [
                        {"name": "weather", "inputParameters": {"city": "Oslo"}, "output": "rain"}
                    ]
                },
            ],
        }
    ],
    "genai": [export(*agent())],
    "genai, a span a line": [export(each) for each in reversed(agent() * 2)],
    "genai, a list": json.dumps([export(each) for each in agent()]),
    "genai, on an agent": [
        export(
            span(
                1, chat([ASKS], CALLING, TOLD, ANSWERS) | {"gen_ai.operation.name": "invoke_agent"}
            )
        )
    ],
    "genai, no history": [
        export(span(2, chat([ASKS], CALLING)), span(3, TOOL), span(4, chat([TOLD], ANSWERS)))
    ],
    "genai, numbered": [export(span(1, NUMBERED))],
    "genai, events": [export(span(1, events=EVENTS))],
    "genai, content events": [
        export(
            span(
                1,
                events=[
                    ("gen_ai.content.prompt", {"gen_ai.prompt": repr(CHAT[:3])}),
                    ("gen_ai.content.completion", {"gen_ai.completion": json.dumps([REPLY])}),
                ],
            )
        )
    ],
    "genai, log records": [
        logged(4, "gen_ai.choice", {"index": 0, "message": {"content": ANSWER}}),
        logged(1, "gen_ai.user.message", {"content": QUESTION}),
        logged(2, "gen_ai.assistant.message", {"tool_calls": [FUNCTION]}),
        logged(3, "gen_ai.tool.message", {"id": "c1", "content": "rain"}),
        export(span(1, {"gen_ai.operation.name": "chat"})),
    ],
    "openinference": [export(*OPENINFERENCE)],
    "langfuse, download": [{"trace": TRACE, "observations": OBSERVATIONS}],
    "langfuse, one of its API": [TRACE | {"observations": OBSERVATIONS}],
    "langfuse, two lists": [{"traces": [TRACE], "observations": OBSERVATIONS}],
    "langfuse, calls as content": [
        TRACE
        | {
            "input": {"args": [QUESTION], "kwargs": {}},
            "observations": [
                observation(1, "SPAN", {"args": ["thread_1"]}, parent=None),
                observation(
                    2, "GENERATION", [USER, {"role": "tool", "content": [FUNCTION]}], "Final: x"
                ),
                observation(3, "SPAN", ARGUMENTS, "rain", metadata={"attributes": TOOL}),
            ],
            "output": repr({"role": "assistant", "text": ANSWER}),
        }
    ],
    "langfuse, pages": [{"data": OBSERVATIONS[:2], "meta": {}}, {"data": OBSERVATIONS[2:]}],
    "langfuse, only a trace": [
        {
            "data": [
                TRACE
                | {
                    "input": json.dumps(json.dumps({"messages": [["user", QUESTION]]})),
                    "output": {"messages": LANGCHAIN},
                    "observations": ["1"],
                }
            ]
        }
    ],
}


@pytest.mark.parametrize("content", SAME_EXCHANGE.values(), ids=SAME_EXCHANGE)
def test_every_form_of_one_exchange_gives_the_same_case(read, content):
    assert list(map(facts, read(content))) == [(QUESTION, ANSWER, CALLS)]


def test_a_message_that_would_go_unread_is_refused(read):
    misspelt = respelled("user", "asistant", "tool", "assistant")
    for record in ({"messages": misspelt}, {"input": QUESTION, "output": misspelt}):
        with pytest.raises(BadInput, match="line 1: message 2 has the role 'asistant'"):
            read([record])
    with pytest.raises(BadInput, match="message 1 is in neither"):
        Output(messages=GEMINI)


def test_an_expected_calls_arguments_are_never_dropped(read):
    def expecting(key):
        return [{"input": "Q", "expected": {"tool_calls": [{"name": "f", key: {"n": 1}}]}}]

    for key in ("parameters", "kwargs"):
        assert read(expecting(key))[0].expected == expecting("arguments")[0]["expected"]
    with pytest.raises(BadInput, match="has 'argumnts' but no"):
        read(expecting("argumnts"))


def test_a_responses_usage_is_its_outputs_tokens(read):
    openai = completion() | {"usage": {"prompt_tokens": 2, "completion_tokens": 5}}
    usage = {"input_tokens": 1, "cache_read_input_tokens": 4, "output_tokens": 2}
    anthropic = REPLY | {"type": "message", "usage": usage}
    cases = read(
        [
            {"input": QUESTION, "response": {"status_code": 200, "body": openai}},
            {"input": QUESTION, "output": anthropic},
            {"messages": [USER], "response": anthropic},
            {"messages": [USER], **openai},
            {"input": QUESTION, "output": ITEMS, "usage": {"total_tokens": 7}},
        ]
    )
    assert [(case.output, output(case).tokens) for case in cases] == [(ANSWER, 7)] * 5
    assert not any("tokens" in case.metadata for case in cases)


def test_what_other_tools_measured_and_retrieved_is_kept(read):
    timed = {"input": "Q", "actual_output": "A", "tools_called": None, "completion_time": 1.5}
    assert output(read([timed])[0]).latency == 1.5
    found = {"answer": "A", "documents": [{"page_content": "P"}]}
    [case] = read([{"inputs": {"question": "Q"}, "reference_outputs": {}, "outputs": found}])
    assert output(case).contexts == ["P"]
    total = {"input.value": "Q", "output.value": "A", "llm.token_count.total": 7}
    [case] = read([export(span(1, total | {"openinference.span.kind": "LLM"}))])
    assert output(case).tokens == 7


def test_totals_under_a_table_are_no_case(read):
    scored = "user_input,response,faithfulness\nQ,A,1.0\n"
    with collected_notes() as notes:
        assert len(read(f"{scored}Total,,1.0\nAverage:,,100%\n", "a.csv")) == 1
    assert list(notes) == ["a.csv: the totals from line 3 on were skipped."]
    for rest in ("Total,,1.0\nR,B,0\n", "Total,42,1.0\n", "Mean,,\n"):
        assert len(read(scored + rest, "a.csv")) == 1 + rest.count("\n")


def test_langfuse_tables_in_csv(read):
    assert list(map(facts, read(as_csv(*OBSERVATIONS), "a.csv"))) == [(QUESTION, ANSWER, CALLS)]
    traces = [
        TRACE | {"id": "a", "input": '"Why?"', "output": {"answer": 4}, "metadata": {"k": "v"}},
        TRACE | {"id": "b", "input": {"colour": "red"}, "output": {"a": 1}, "metadata": None},
        TRACE | {"id": "c", "input": "null", "output": "null", "metadata": None},
    ]
    first, second = read(as_csv(*traces), "a.csv")
    assert (first.key, first.input, first.output, first.metadata["k"]) == ("a", "Why?", "4", "v")
    assert (second.input, second.output) == ('{"colour": "red"}', '{"a": 1}')
    assert read(as_csv(traces[1]), "a.csv", input="input.colour")[0].input == "red"


def test_langfuse_csv_in_which_every_cell_is_json(read):
    def encoded(*records):
        return as_csv(*({key: json.dumps(cell) for key, cell in each.items()} for each in records))

    assert list(map(facts, read(encoded(*OBSERVATIONS), "a.csv"))) == [(QUESTION, ANSWER, CALLS)]
    [case] = read(encoded({"id": "a", "input": "Q", "expectedOutput": None}), "a.csv")
    assert (case.key, case.input, case.expected) == ("a", "Q", None)


def test_earlier_turns_are_shown_but_their_calls_are_not_this_traces(read):
    follow_up = {"role": "user", "content": "And now?"}
    root = span(1, {"openinference.span.kind": "AGENT", "input.value": "And now?"})
    [case] = read([export(root, span(2, chat([*CHAT, follow_up], ANSWERS)))])
    assert facts(case) == ("And now?", ANSWER, [])
    assert output(case).messages == [USER, REPLY, follow_up, REPLY]


def test_ids_in_base64_are_those_in_hexadecimal(read):
    spans = agent(trace=255)
    for each in spans[1:]:
        for key in ("traceId", "spanId", "parentSpanId"):
            each[key] = base64.b64encode(bytes.fromhex(each[key])).decode()
    [case] = read([export(*spans)])
    assert (case.key, output(case).tokens, output(case).latency) == (f"{255:032x}", 30, 0.9)


def test_a_pipeline_with_no_question_at_its_root_is_asked_what_it_searched_for(read):
    found = {f"retrieval.documents.{n}.document.content": f"Passage {n}" for n in range(12)}
    prompt = {"role": "user", "content": f"Passage 0\nPassage 1\n{QUESTION}"}
    retriever = {"openinference.span.kind": "RETRIEVER", "input.value": QUESTION, **found}
    [case] = read([export(span(1), span(2, retriever), span(3, chat([prompt], ANSWERS)))])
    assert (case.input, output(case).contexts) == (QUESTION, list(found.values()))


@pytest.mark.parametrize(
    "content",
    [
        export(span(1, chat([ASKS], ANSWERS | {"finish_reason": "length"}))),
        export(span(1, status={"code": "STATUS_CODE_ERROR"}), *agent()[1:]),
        export(*agent()[:3], span(4, chat([ASKS]), status={"code": 2})),
        {"trace": TRACE, "observations": [observation(1, "GENERATION", [USER], level="ERROR")]},
        export(span(1, chat([ASKS]) | {"gen_ai.output.messages": json.dumps([ANSWERS])[:70]})),
        {"messages": [USER], "response": completion(finish="length")},
        {"input": QUESTION, "output": ITEMS, "object": "response", "status": "incomplete"},
    ],
)
def test_a_reply_that_failed_or_was_cut_short_is_no_output(read, content):
    assert [(case.input, case.output) for case in read([content])] == [(QUESTION, None)]


DATA_SETS = {
    "langsmith": [{"inputs": {"question": "Q", "k": "v"}, "outputs": {"answer": "A"}}],
    "langsmith, any names": [{"inputs": {"x": "Q"}, "outputs": {"y": "A"}, "metadata": {"k": "v"}}],
    "langsmith, chat": [
        {
            "inputs": {"input": [{"type": "human", "data": {"content": "Q"}}], "k": "v"},
            "outputs": {"output": {"type": "ai", "data": {"content": "A"}}},
        }
    ],
    "langsmith, columns": as_csv({"input_question": "Q", "input_k": "v", "output_text": "A"}),
    "langsmith, cells": as_csv({"inputs": {"input": "Q", "k": "v"}, "outputs": {"output": "A"}}),
    "langfuse": [
        {"data": [{"input": {"text": "Q"}, "expectedOutput": "A", "metadata": {"k": "v"}}]}
    ],
    "langfuse, python": [
        {"input": "Q", "expected_output": {"answer": "A", "k": "v"}, "source_trace_id": None}
    ],
    "langfuse, cells": as_csv({"input": '"Q"', "expectedOutput": '"A"', "metadata": {"k": "v"}}),
    "ragas": as_csv({"user_input": "Q", "reference": "A", "k": "v"}),
}


@pytest.mark.parametrize("content", DATA_SETS.values(), ids=DATA_SETS)
def test_a_data_set_has_references_and_no_outputs(read, content):
    [case] = read(content, "a.csv" if isinstance(content, str) else "a.jsonl")
    assert (case.input, case.expected, case.output, case.metadata["k"]) == ("Q", "A", None, "v")


def test_deepeval_gives_the_same_cases_in_each_of_its_formats(read):
    golden = {
        "input": "Q",
        "actual_output": "O",
        "expected_output": None,
        "source_file": None,
        "retrieval_context": ["a", "deepeval_source=s,deepeval_context=b"],
        "context": ["c", "d"],
        "tools_called": [
            {"name": "weather", "inputParameters": {"city": "Oslo"}, "output": "rain"}
        ],
        "expected_tools": [{"name": "weather"}],
        "token_cost": 0.5,
    }
    joined = golden | {key: "|".join(golden[key]) for key in ("retrieval_context", "context")}
    [case] = read(json.dumps([golden]), "a.json")
    assert read([joined]) == read(as_csv(joined), "a.csv") == [case]
    assert case.output_details == {"contexts": ["a", "b"], "tool_calls": CALLS, "cost": 0.5}
    assert [call["name"] for call in case.expected["tool_calls"]] == ["weather"]


def test_ragas_before_its_columns_changed(read):
    row = {"question": "Q", "contexts": "['a'\n 'b']", "answer": "O"}
    [case] = read(as_csv(row | {"ground_truths": "['A']"}), "a.csv")
    assert (case.expected, case.output, output(case).contexts) == (["A"], "O", ["a", "b"])
    assert [(c.expected, c.output) for c in read([row])] == [(None, "O")]
    assert [(c.expected, c.output) for c in read([row], expected="answer")] == [("O", None)]
    assert [(c.expected, c.output) for c in read([row | {"topic": "t"}])] == [("O", None)]


def test_a_chosen_column_serves_as_no_other_field(read):
    [case] = read([{"inputs": {"q": "Q", "k": "v"}, "outputs": {"a": "O"}}], output="outputs.a")
    assert (case.expected, case.output) == (None, "O")
    record = {"Call": {"turns": ["x", "Q"], "a.b": {"gold": 1.10}, "k": "v"}, "output": {"o": "O"}}
    mapping = {"input": "call.turns.-1", "expected": "call.a.b.gold", "output": "output.o"}
    for cases in (read([record], **mapping), read(as_csv(record), "a.csv", **mapping)):
        assert [(c.input, c.expected, c.output) for c in cases] == [("Q", "1.1", "O")]
        assert cases[0].metadata.popitem()[1] == {"turns": ["x", None], "k": "v"}
    with pytest.raises(BadInput, match=r"no column 'call\.gold' to take the expected"):
        read([record], input="call.k", expected="call.gold")


def test_a_logs_records_with_no_question_are_counted_and_passed_over(read):
    log = [{"event": "start"}, {"messages": CHAT}, {"messages": [REPLY]}, {"messages": CHAT}]
    with collected_notes() as notes:
        assert [case.key for case in read(log)] == ["2", "4"]
        assert len(read([{"a": {"q": "Q"}}, {"a": None}], input="a.q")) == 1
        assert len(read([export(span(1, trace=2), *agent())])) == 1
    assert [note.partition(" no question")[0] for note in notes] == [
        "a.jsonl: 2 of its 4 records have",
        *["a.jsonl: 1 of its 2 records has"] * 2,
    ]
    with pytest.raises(BadInput, match="none of its records has a question"):
        read([export(span(1))])
    with pytest.raises(BadInput, match="line 1: the input is empty"):
        read([{"input": "", "k": 1}, {"input": "Q", "k": 2}])


@pytest.fixture
def answers(db, write):
    def answers(cases, content):
        version = store_cases("suite", cases)
        found = read_outputs(write("outputs.jsonl", content), version)
        return {key: found[pk] for pk, key in version.cases.values_list("pk", "key") if pk in found}

    return answers


def test_traces_and_conversations_find_their_cases_by_question(answers):
    cases = [{"id": "other", "input": "Other?"}, {"id": "rain", "input": QUESTION}]
    system = {"role": "system", "content": "Be brief."}
    stray = span(1, chat([{"role": "user", "content": "Stray?"}], ANSWERS), trace=9)
    with collected_notes() as notes:
        for content in (
            [export(stray, *agent())],
            [{"messages": [system, *CHAT]}, {"messages": [USER | {"content": "Stray?"}, REPLY]}],
            [{"user_input": QUESTION, "response": ANSWER, "retrieved_contexts": ["p"]}],
        ):
            assert {k: o.text for k, o in answers(cases, content).items()} == {"rain": ANSWER}
    assert any("1 of its 2 records were passed over" in note for note in notes)
    with pytest.raises(BadInput, match="none of its traces"):
        answers(cases, [export(stray)])


def test_batches_give_outputs_by_their_custom_id(answers):
    requests = [{"custom_id": key, "body": {"messages": [USER]}, "url": "/"} for key in "abcdefg"]
    bodies = {
        "a": completion(CHAT[1], "tool_calls"),
        "b": {"object": "response", "status": "completed", "output": ITEMS[3:]},
        "c": {"object": "response", "status": "incomplete", "output": ITEMS[3:]},
    }
    message = {"type": "message", "role": "assistant", "content": [{"type": "text", "text": "E"}]}
    lines = [
        {"id": "r", "custom_id": "d", "response": None, "error": {"code": "batch_expired"}},
        *(
            {"id": key * 2, "custom_id": key, "response": {"status_code": 200, "body": body}}
            for key, body in bodies.items()
        ),
        {"custom_id": "e", "result": {"type": "succeeded", "message": message}},
        {"custom_id": "f", "result": {"type": "errored", "error": {}}},
        {"custom_id": "g", "response": {"status_code": 429, "body": {"error": {}}}},
    ]
    found = answers(requests, lines)
    assert {key: each.text for key, each in found.items()} == {"a": "", "b": ANSWER, "e": "E"}
    assert found["a"].tool_calls == [{"name": "weather", "arguments": {"city": "Oslo"}}]


def test_only_json_lines_may_be_over_the_usual_size(read, monkeypatch):
    monkeypatch.setattr(limits, "TABLE_BYTES", 1_000)
    records = [{"messages": CHAT}] * 10
    assert len(read(records)) == 10
    with pytest.raises(BadInput, match="the file is over"):
        read(records, "a.json")
    with pytest.raises(BadInput, match="line 2: this record is over"):
        read([records[0], {"messages": CHAT * 10}])


def test_a_damaged_record_is_read_or_refused_and_never_crashes(read):
    dice = random.Random(0)

    def damaged(value):
        if dice.random() < 0.04:
            return dice.choice([None, "", "x", 7, [], {}, [None], {"0": 1}, "[", True])
        if isinstance(value, dict):
            return {key: damaged(item) for key, item in value.items() if dice.random() > 0.02}
        return list(map(damaged, value)) if isinstance(value, list) else value

    samples = [each for each in (SAME_EXCHANGE | DATA_SETS).values() if isinstance(each, list)]
    ends = set()
    for sample in samples * 20:
        try:
            ends.add(bool(read([*map(damaged, sample), None])))
        except BadInput as error:
            ends.add(False)
            assert str(error).startswith("a.jsonl")
    assert ends == {True, False}


SHOP = [(2, ["search_docs", "get_order"]), (3, ["search_docs"]), (0, [])]


@pytest.mark.parametrize(
    ("name", "cases"),
    [
        ("otlp-genai.json", SHOP),
        ("otlp-openinference.json", SHOP),
        ("deepeval-goldens.json", SHOP),
        ("ragas-old-results.csv", [(2, []), (3, []), (0, [])]),
        ("ragas-results.csv", [(3, [])] * 2),
        ("openai-messages.jsonl", [(0, SHOP[1][1]), (0, SHOP[0][1]), (0, [])]),
        ("anthropic-messages.jsonl", [(0, ["get_weather"])] * 3),
        ("langfuse-trace.json", [(0, ["Web-Search"])]),
        ("langsmith-dataset.jsonl", [None] * 3),
        ("langsmith-dataset.csv", [None] * 5),
    ],
)
def test_real_exports(db, shared_data, name, cases):
    version = import_suite(shared_data / "formats" / "exports" / name)
    stored = list(version.ordered_cases())
    found = [
        case.output and (len(output(case).contexts), [c["name"] for c in output(case).tool_calls])
        for case in stored
    ]
    assert found == cases
    assert all(case.output or case.expected for case in stored)
    assert not any(case.input.startswith(("{", "[", '"')) for case in stored)


def test_the_real_batch_output_gives_a_reply_unless_it_was_cut_short(answers, shared_data):
    cases = [{"id": f"request-{n}", "input": f"Hello {n}"} for n in (2, 1)]
    found = answers(cases, (shared_data / "formats/exports/openai-batch-output.jsonl").read_bytes())
    assert {key: each.text for key, each in found.items()} == {
        "request-1": "Hello! How can I assist you today?"
    }


def test_the_real_exports_tell_answers_from_references(shared_data):
    def first(name):
        return next(read_cases(open_cases(shared_data / "formats/exports" / name, {})))

    shop = ("otlp-genai.json", "otlp-openinference.json", "deepeval-goldens.json")
    ragas, langsmith = first("ragas-old-results.csv"), first("langsmith-dataset.csv")
    assert {(first(name).input, first(name).output) for name in shop} == {
        ("Can I still return order A-1001?", ragas.output)
    }
    assert ragas.expected == "Yes, it is within the 30-day return window."
    assert (langsmith.expected, langsmith.output) == ("27", None)


def test_passages_that_were_copied_with_no_break_spaces_stay_apart(read):
    record = {
        "user_input": QUESTION,
        "response": ANSWER,
        "retrieved_contexts": "['a\xa0b',\xa0'c']",
    }
    [case] = read(as_csv(record), "a.csv")
    assert output(case).contexts == ["a\xa0b", "c"]
