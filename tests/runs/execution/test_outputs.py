"""An output's details, from each way in to the judge, the export and the two hashes."""

import json

import pytest

from judges.core.digest import digest
from judges.core.errors import BadInput
from judges.core.output import Output
from runs.execution import open_runs
from runs.execution.launch import launch
from runs.execution.request import RunRequest
from runs.reports.formats import export
from runs.reports.summary import usage
from runs.results import record
from runs.results.models import Decision, Judgement, Trail
from runs.solvers import catalog
from runs.suites import editing
from runs.suites.export import write_suite
from runs.suites.outputs import read_outputs
from runs.suites.store import import_suite, store_cases
from tests.runs.execution.weather import ANTHROPIC, ASKED, CALL, CASE, OPENAI, only_case
from tests.support.endpoint import Endpoint, Reply
from tests.support.launching import start

DETAILS = {
    "output_sql": "SELECT 1",
    "contexts": ["Oslo is wet.", "=1+1"],
    "tool_calls": [CALL],
    "cost": 0.25,
    "tokens": 120,
    "latency": 2,
}


def test_details_reach_the_judge_the_export_and_the_runs_usage(worker):
    seen = []
    judge = lambda attempt: seen.append(attempt) or True  # noqa: E731
    run = worker.work(start([CASE | {"output": "Wet"} | DETAILS], judges=[judge]))
    assert (type(seen[0].output), seen[0].answer) == (str, Output("Wet", **DETAILS))
    [exported] = export.records([run])
    assert exported.items() >= (DETAILS | {"messages": None, "metadata": {}}).items()
    assert usage(run) == (0.25, 2, 120)


@pytest.mark.parametrize("format", ["csv", "jsonl", "yaml", "xlsx", "parquet"])
def test_an_exported_suite_or_run_reads_back_with_the_same_outputs(worker, tmp_path, format):
    rows = [CASE | {"messages": OPENAI, "output": "Wet"} | DETAILS, {"input": "Two", "output": "b"}]
    run, path = worker.work(start(rows, judges=["exact"])), tmp_path / f"file.{format}"
    write_suite(run.suite_version, path)
    assert import_suite(path) == run.suite_version
    export.write([run], path)
    outputs = list(read_outputs(path, run.suite_version).values())
    assert outputs == [Output("Wet", messages=OPENAI, **DETAILS), Output("b")]


@pytest.mark.parametrize("messages", [OPENAI, ANTHROPIC])
def test_a_conversation_gives_the_input_output_and_calls_that_a_record_lacks(
    db, messages, tmp_path
):
    (tmp_path / "chat.jsonl").write_text(json.dumps({"messages": messages}))
    version = import_suite(tmp_path / "chat.jsonl")
    case = only_case(version)
    assert (case.messages, case.output, case.metadata) == (ASKED, "Wet", {})
    assert case.output_details == {"tool_calls": [CALL], "messages": messages}
    [output] = read_outputs(tmp_path / "chat.jsonl", version).values()
    assert (output.text, output.tool_calls) == ("Wet", [CALL])

    own = CASE | {"messages": messages, "output": "Dry", "tools_called": ["guess"]}
    case = only_case(store_cases("own", [own]))
    assert (case.input, case.output) == ("Weather?", "Dry")
    assert case.output_details["tool_calls"] == [{"name": "guess", "arguments": {}}]


def test_other_names_and_lists_as_pandas_writes_them_are_read(db, tmp_path):
    (tmp_path / "out.csv").write_text(
        "id,output,Retrieved Contexts,cost\n1,Wet,\"['a', 'b']\",1.0\n"
    )
    [output] = read_outputs(tmp_path / "out.csv", store_cases("", [CASE])).values()
    assert output == Output("Wet", retrieval_context=("a", "b"), cost=1)


def test_a_column_that_is_no_part_of_an_output_stays_metadata(db):
    fields = {"cost": "high", "tool_calls": 3, "messages": ["hi"]}
    assert only_case(store_cases("a", [CASE | fields | {"output": "a"}])).metadata == fields
    assert only_case(store_cases("b", [CASE | {"contexts": ["c"]}])).metadata == {"contexts": ["c"]}
    kept = store_cases("c", [CASE | {"output": "a", "cost": 1}], mapping={"cost": ""})
    assert only_case(kept).metadata == {"cost": 1}


@pytest.mark.parametrize(("cell", "cost"), [("$0.25", 0.25), ("0,125", 0.125), ("1,250", None)])
def test_a_cost_is_read_as_a_spreadsheet_saves_it_unless_that_is_ambiguous(cell, cost):
    assert Output.found("a", {"cost": cell}).cost == cost


def test_a_malformed_detail_is_refused(db):
    with pytest.raises(BadInput, match="row 1: a tool call has no name"):
        store_cases("", [CASE | {"output": "a", "tool_calls": [{"arguments": {}}]}])
    for details, cause in (({"cost": -1}, "dollars, 0 or more"), ({"context": []}, "no field")):
        with pytest.raises(BadInput, match=cause) as refused:
            Output("a", **details)
        assert refused.type is BadInput


def test_correcting_a_case_keeps_its_outputs_details(db):
    version = store_cases("", [CASE | {"output": "Wet", "messages": OPENAI} | DETAILS])
    edited = editing.edit_case(version.head, "1", {"expected": "Dry"})
    assert only_case(edited).output_details == only_case(version).output_details


def test_details_are_part_of_the_answer_and_not_of_the_case(worker):
    def scored(**details):
        return worker.work(start([CASE | {"output": "Dry"} | details], judges=["exact"]))

    plain, first = scored(contexts=[]), scored(contexts=["a"])
    case = plain.results.get().case
    assert first.results.get().case.digest == case.digest
    subjects = list(Judgement.objects.order_by("pk").values_list("subject", flat=True))
    assert subjects[0] == digest(case.digest, "", "exact", "Dry")

    record.apply_decisions([Decision(subject=subjects[1], verdict="pass", run=first)])
    runs = [scored(contexts=["a"]), scored(contexts=["b"]), scored()]
    assert [run.counts["pass"] for run in runs] == [1, 0, 0]
    assert Trail.objects.count() == 3


def test_an_applications_reply_brings_its_details_but_no_key(worker, monkeypatch):
    monkeypatch.setenv("APP_KEY", "k" * 24)
    body = {"output": "Wet", "tools_called": [CALL], "contexts": ["k" * 24], "latency": 2}
    with Endpoint(Reply(body=json.dumps(body).encode())) as application:
        solver = catalog.save("app", {"kind": "http", "url": application.url})
        run = worker.work(start([CASE], solver, judges=["exact"]))
    expected = Output("Wet", tool_calls=[CALL], contexts=["[hidden]"], latency=2)
    assert run.results.get().answer.output == expected


def test_an_applications_reply_that_was_cut_short_is_no_answer(worker):
    with Endpoint(Reply("We", truncated=True)) as application:
        spec = {"kind": "http", "url": application.url, "output_field": "choices.0.message.content"}
        run = worker.work(start([CASE], catalog.save("app", spec), judges=["exact"]))
    assert run.counts["inconclusive"] == 1


@pytest.mark.one_setup
def test_a_script_gives_outputs_and_a_function_judges_them(installation):
    printed = installation.python("""
import evalsite
cases = [{"input": "Which?", "expected": "SELECT 1"}]
output = evalsite.Output("It is one.", output_sql="SELECT 2 - 1", contexts=["a"])
open("t.sql", "w").write("CREATE TABLE t (n INT);")
judges = ["sql", lambda contexts: contexts == ["a"]]
for source in ({"solver": lambda question: output}, {"outputs": [output]}):
    run = evalsite.evaluate(cases, judges=judges, database="t.sql", **source)
    print(run.pass_rate, run.results[0]["contexts"])
""")
    assert printed.splitlines() == ["1.0 ['a']"] * 2


def test_an_open_run_takes_conversations_and_tells_outputs_apart_by_their_details(worker):
    def send(*records):
        return [each.new for each in open_runs.append(run, open_runs.read_sent(records, sql=False))]

    store_cases("weather", [CASE])
    [run] = launch(RunRequest(suite="weather", judges=["not-empty"], open=True))
    known = {"id": "1", "messages": OPENAI, "cost": 0.5}
    assert send(known, {"id": "new", "messages": ANTHROPIC}) == [True, True]
    assert send(known) == [False]
    with pytest.raises(open_runs.Clash, match="another output"):
        send(known | {"contexts": ["More."]})
    assert [each["tool_calls"] for each in export.records([worker.work(run)])] == [[CALL]] * 2
