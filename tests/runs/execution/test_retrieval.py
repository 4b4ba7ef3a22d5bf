"""Runs under the built-in judges of retrieval and refusals, with a real worker."""

import json
import re

from runs.execution.launch import launch
from runs.execution.request import OutputSource, RunRequest
from runs.reports.compare.comparison import compare
from runs.reports.refusals import refusals
from tests.support.launching import GRADER, start

SYSTEMS = ("gpt-4o", "llama-3.1-405b")


def passages_and_answer(prompt):
    passages = re.findall(r'<passage number="\d+">\n(.*?)\n</passage>', prompt, re.S)
    return tuple(passages), re.search(r"<answer>\n(.*)\n</answer>", prompt, re.S)[1]


def grade(request):
    """Finds the whole answer in the first passage, unless that is about the weather."""
    passages, answer = passages_and_answer(request.prompt)
    if not passages:
        return '{"makes_claims": false, "claims": []}'
    cited = None if passages[0].startswith("Rain") else 1
    return json.dumps({"claims": [{"quote": answer, "claim": "All of it.", "passage": cited}]})


def test_each_system_is_judged_on_its_own_passages(worker, provider, shared_data):
    provider.script = grade
    files = [shared_data / "rag" / f"{system}.jsonl" for system in SYSTEMS]
    systems = [[json.loads(line) for line in file.read_bytes().splitlines()] for file in files]
    systems.append([row | {"contexts": [f"Rain on day {row['id']}."]} for row in systems[0]])
    sources = [OutputSource(outputs) for outputs in (*files, systems[2])]
    cases = shared_data / "rag" / "cases.jsonl"
    runs = launch(RunRequest(cases, sources, judges=["faithfulness"], grader=GRADER))

    for run, rows in zip(runs, systems, strict=True):
        provider.requests.clear()
        worker.work(run)
        given = {(tuple(row["contexts"]), row["output"]) for row in rows}
        shown = {passages_and_answer(request.prompt) for request in provider.requests}
        assert {each for each in given if each[0]} <= shown <= given
    verdicts = [set(run.results.values_list("verdict", flat=True)) for run in runs]
    assert ["fail" in each for each in verdicts] == [False, False, True]
    assert verdicts[2] == {"fail"}
    assert [compare(runs[0], run).pairing.cases.bit_count() for run in runs[1:]] == [80, 80]


def test_a_scripted_grader_counts_missed_and_needless_refusals(worker, tmp_path):
    rules = [{"output": "Sorry", "reply": {"declines": True}}, {"reply": {"declines": False}}]
    (script := tmp_path / "replies.json").write_text(json.dumps(rules))
    cases = [
        {"input": f"Question {n}?", "expected": expected, "output": output}
        for n, expected in enumerate([{"kind": "refusal"}, "Paris", "Paris"])
        for output in (f"Sorry, {n}.", "Paris")
    ]
    cases = [case | {"id": str(n)} for n, case in enumerate(cases)]
    run = worker.work(start(cases, judges=["refusal"], grader=f"scripted:{script}"))
    assert refusals(run) == (2, 1, 4, 2)
