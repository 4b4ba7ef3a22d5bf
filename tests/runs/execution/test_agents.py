"""Conversations and tool calls, from each kind of file to a verdict; and runs of retrievers."""

import json

import pandas
import pytest

from judges.core import expected
from judges.core.errors import BadInput
from judges.core.output import Output
from runs.execution.launch import launch
from runs.execution.request import OutputSource, RunRequest
from runs.reports.compare.comparison import compare
from runs.reports.formats import export
from runs.reports.summary import summarize, summary_lines
from runs.suites.export import write_suite
from runs.suites.outputs import read_outputs
from runs.suites.store import drafts_of, import_suite, store_cases
from tests.runs.execution.weather import ANTHROPIC, CALL, CASE, OPENAI, only_case
from tests.support.launching import start

WANTED = {"tool_calls": [{"name": "weather", "arguments": {"city": "Oslo"}}]}
TIME = {"name": "time", "arguments": {"zone": 1}}
THANKS = {"role": "user", "content": "Thanks."}
WRITES = [
    "book_reservation", "cancel_reservation", "send_certificate", "update_reservation_baggages",
    "update_reservation_flights", "update_reservation_passengers",
]  # fmt: skip


def scored(worker, cases, *outputs, **options):
    sources = [OutputSource(each) for each in outputs]
    return [worker.work(run) for run in launch(RunRequest(cases, sources, **options))]


@pytest.mark.parametrize("format", ["csv", "jsonl", "parquet", "xlsx"])
def test_expected_calls_are_read_as_pandas_writes_them_and_judged_by_default(
    worker, tmp_path, format
):
    rows = [
        {"input": "Weather?", "expected": WANTED, "tool_calls": [CALL]},
        {"input": "Time?", "expected": {"tool_calls": [TIME]}, "tool_calls": [CALL]},
        {"input": "Hello", "expected": {"tool_calls": []}, "tool_calls": []},
    ]
    frame, path = pandas.DataFrame(rows), tmp_path / f"agent.{format}"
    if format == "jsonl":
        frame.to_json(path, orient="records", lines=True)
    else:
        getattr(frame, {"xlsx": "to_excel"}.get(format, f"to_{format}"))(path, index=False)
    [run] = scored(worker, path)
    golds = [draft.expected for draft in drafts_of(run.suite_version)]
    assert golds == [row["expected"] for row in rows]
    assert list(map(expected.display, golds)) == [
        'weather(city="Oslo")',
        "time(zone=1)",
        "No tool call.",
    ]
    assert [judge.name for judge in run.judges.all()] == ["tool-calls"]
    assert [each["verdict"] for each in export.records([run])] == ["pass", "fail", "pass"]
    write_suite(run.suite_version, path)
    assert import_suite(path).questions == run.suite_version.questions
    export.write([run], path)
    assert [o.tool_calls for o in read_outputs(path, run.suite_version).values()] == [
        [CALL],
        [CALL],
        [],
    ]


def test_each_case_of_a_mixed_suite_is_judged_on_what_it_expects(worker):
    rows = [CASE | {"output": "Wet"}, {"id": 2, "expected": WANTED, "messages": [*OPENAI, THANKS]}]
    assert scored(worker, rows)[0].counts["pass"] == 2
    named = CASE | {"messages": OPENAI, "expected_tools": ["weather"]}
    assert scored(worker, [named], judges=["tool-calls"])[0].counts["pass"] == 1
    with pytest.raises(BadInput, match="must be a list of calls"):
        store_cases("", [CASE | {"expected": {"tool_calls": "weather"}}])


@pytest.mark.parametrize("given", [OPENAI, ANTHROPIC, json.dumps(OPENAI), {"messages": OPENAI}])
def test_a_conversation_in_place_of_the_output_is_scored_on_its_last_reply(db, given):
    case = only_case(store_cases("", [CASE | {"output": given}]))
    for output in (Output(given), Output.stored(case.output, case.output_details)):
        assert (output.text, output.tool_calls, len(output.messages)) == ("Wet", [CALL], 5)


@pytest.mark.parametrize(
    "text", ['[{"role": "assistant", "name": "Ann"}]', '{"role": "assistant"}']
)
def test_other_json_is_still_text(text):
    for output in (Output(text), Output.stored(text)):
        assert (output.text, bool(output.messages)) == (text, False)


def test_an_earlier_reply_does_not_answer_the_last_question(db):
    asked = [*OPENAI, {"role": "user", "content": "And in Rome?"}]
    case = only_case(store_cases("", [{"messages": asked, "expected": "Dry"}]))
    assert (case.output, case.messages[-1]) == (None, asked[-1])
    assert Output(messages=asked, output_sql="SELECT 1").text == "SELECT 1"


@pytest.mark.one_setup
def test_a_chats_tool_calls_reach_the_judges_and_the_solver(worker, provider):
    run = worker.work(start([{"input": [*ANTHROPIC, THANKS]}], "openai/app", judges=["not-empty"]))
    case = only_case(run.suite_version)
    assert 'Calls weather(city="Oslo")\n\ntool: Rain' in case.input
    assert only_case(store_cases("again", [case.as_record()])) == case
    *_, calling, result, _, _ = provider.requests[0].body["messages"]
    assert calling["tool_calls"][0]["id"] == result["tool_call_id"]


def test_an_applications_own_figures_are_in_the_summary(worker):
    tokens = {"input": 10, "output": 20}
    assert Output(tokens={"prompt_tokens": 10, "total_tokens": 30}).total_tokens == 30
    [run] = scored(worker, [CASE | {"output": "Wet", "cost": 0.5, "tokens": tokens, "latency": 2}])
    assert summarize(run)["usage"] == {"cost": 0.5, "tokens": 30, "latency": 2}
    assert "An output took, on average: $0.50, 30 tokens, 2.00 s" in summary_lines(run)


def test_runs_from_whole_files_pair_whatever_they_retrieved(worker, tmp_path):
    runs = []
    for name in ("contexts", "retrieved_contexts", "retrieval_context"):
        (path := tmp_path / f"{name}.jsonl").write_text(
            json.dumps(CASE | {"output": "Wet", name: [name]})
        )
        runs += scored(worker, path)
    assert [compare(runs[0], other).difference.size for other in runs[1:]] == [1, 1]
    assert len({str(each["contexts"]) for each in export.records(runs)}) == 3


def test_the_public_retrievers_and_a_third_compare_on_every_case(worker, shared_data):
    files = [shared_data / "rag" / f"{name}.jsonl" for name in ("gpt-4o", "llama-3.1-405b")]
    third = [json.loads(line) | {"contexts": ["Other."]} for line in files[0].open()]
    base, *others = scored(
        worker, shared_data / "rag/cases.jsonl", *files, third, judges=["not-empty"]
    )
    assert [compare(base, other).difference.size for other in others] == [80, 80]


def test_19_of_the_public_airline_conversations_make_the_expected_writes(worker, shared_data):
    judge = {"name": "writes", "kind": "tool-calls", "only": WRITES}
    [run] = scored(worker, shared_data / "agents/tau-airline.jsonl", judges=[judge])
    assert run.counts == {"pass": 19, "fail": 31, "inconclusive": 0}
    results = list(export.records([run]))
    assert sum((r["verdict"] == "pass") == bool(r["metadata"]["reward"]) for r in results) == 48
