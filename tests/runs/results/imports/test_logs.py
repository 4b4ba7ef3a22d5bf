import json
import zipfile
import zlib

import pyarrow
import pytest

from judges.core.errors import BadInput
from runs.execution import control
from runs.reports.formats.export import records
from runs.results.imports import import_log, read_log
from runs.results.models import Run
from runs.suites.store import import_suite

pytestmark = pytest.mark.django_db

HEADER = {"eval": {"task": "quiz", "model": "local/small"}}


@pytest.fixture
def load(tmp_path):
    def load(document):
        path = tmp_path / "log.json"
        path.write_text(json.dumps(document))
        return import_log(read_log(path), path)

    return load


def column(run, name):
    return [record[name] for record in records([run])]


def sample(key, score, **more):
    output = {"choices": [{"message": {"content": f"Output {key}"}}]}
    scores = {"model_graded_qa": score} if score else None
    return {
        "id": key,
        "input": f"Q{key}",
        "target": "A",
        "output": output,
        "scores": scores,
        **more,
    }


@pytest.mark.parametrize(("name", "passed", "failed"), [("json", 2, 1), ("eval", 8, 2)])
def test_real_inspect_logs_keep_their_counts(shared_data, name, passed, failed):
    path = shared_data / f"formats/inspect/popularity.{name}"
    [run] = import_log(read_log(path), path)
    assert run.counts == {"pass": passed, "fail": failed, "inconclusive": 0}
    assert (run.name, run.state) == ("openai/gpt-4o-mini", "done")
    assert column(run, "id") == [str(n + 1) for n in range(passed + failed)]
    assert import_log(read_log(path), path) == [run]


def test_inspects_transcript_is_kept_with_its_calls_and_attachments(load):
    call = {"id": "c", "function": "bash", "arguments": {"cmd": "attachment://a"}}
    messages = [
        {"role": "user", "content": "attachment://a"},
        {"role": "assistant", "content": [{"type": "reasoning"}], "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": "", "error": {"message": "Timed out"}},
        {"role": "assistant", "content": [{"type": "text", "text": "Output 1"}]},
    ]
    logged = sample(1, {"value": "C"}, messages=messages, attachments={"a": 'echo "hi"'})
    [run] = load(HEADER | {"samples": [logged]})
    [turns], [calls] = column(run, "messages"), column(run, "tool_calls")
    assert [turn["content"] for turn in turns] == ['echo "hi"', None, "Timed out", "Output 1"]
    assert calls == [{"name": "bash", "arguments": {"cmd": 'echo "hi"'}, "result": "Timed out"}]


def test_inspects_grades_rationales_and_errors(load):
    samples = [
        sample(1, {"value": "C", "explanation": "Right."}),
        sample(2, {"value": "P"}),
        sample(3, {"value": "I", "explanation": "Grade not found in model output: hmm"}),
        sample(4, {"value": float("nan")}),
        sample(5, {"value": 7}),
        sample(6, None, output={}, error={"message": "Timed out"}),
    ]
    [run] = load({**HEADER, "samples": samples})
    assert column(run, "verdict") == ["pass", "fail"] + ["inconclusive"] * 4
    assert column(run, "score")[:3] == [1.0, 0.5, None]
    assert (column(run, "basis")[0], column(run, "explanation")[0]) == ("judged", "Right.")
    assert "Timed out" in column(run, "explanation")[5]
    assert (column(run, "output")[5], run.errors, run.awaiting) == (None, 0, 4)


def test_inspects_epochs_are_trials_and_further_scores_advisory(load):
    grade = {"value": {"right": "C", "brief": False}}
    chat = [{"role": "user", "content": "attachment://ab"}]
    samples = [sample(1, grade, epoch=n, input=chat, attachments={"ab": "Long"}) for n in (2, 1)]
    [run] = load({**HEADER, "samples": samples})
    assert (run.trials, column(run, "trial"), column(run, "input")) == (2, [1, 2], ["Long"] * 2)
    assert column(run, "verdict") == ["pass", "pass"]
    assert column(run, "judges")[0]["model_graded_qa.brief"]["verdict"] == "fail"


def test_an_archive_packed_with_zstandard(tmp_path):
    path = tmp_path / "log.eval"
    members = {"header.json": HEADER, "samples/1_epoch_1.json": sample(1, {"value": "C"})}
    with zipfile.ZipFile(path, "w") as archive:
        for name, document in members.items():
            text = json.dumps(document).encode()
            frames = (pyarrow.compress(part, "zstd", asbytes=True) for part in (text[:9], text[9:]))
            archive.writestr(name, b"".join(frames))
            member = archive.getinfo(name)
            member.compress_type, member.file_size, member.CRC = 93, len(text), zlib.crc32(text)
    [run] = import_log(read_log(path), path)
    assert column(run, "output") == ["Output 1"]


def check(kind, passed, reason, **more):
    return {
        "pass": passed,
        "score": int(passed),
        "reason": reason,
        "assertion": {"type": kind},
        **more,
    }


def row(test, checks, provider="a", **more):
    passed = all(each["pass"] for each in checks)
    return {
        "testIdx": test,
        "promptIdx": "ab".index(provider),
        "provider": {"id": provider},
        "testCase": {
            "vars": {"question": f"Q{test}", "lang": "fr"},
            "assert": [{"type": "equals", "value": "A"}],
        },
        "response": {"output": "A"},
        "success": passed,
        "score": int(passed),
        "gradingResult": {"pass": passed, "componentResults": checks},
        **more,
    }


def test_promptfoos_providers_become_runs_and_its_grader_errors_inconclusive(load):
    right, wrong = check("equals", True, "Equal."), check("equals", False, "Not equal.")
    marked = check("llm-rubric", False, "HTTP 503", metadata={"graderError": True})
    unmarked = check("llm-rubric", False, "Could not extract JSON from llm-rubric response")
    outage = {"failureReason": 2, "error": "Timed out", "response": None, "gradingResult": None}
    rows = [
        row(1, [wrong, marked], error="Not equal.", failureReason=1),
        row(0, [right, check("llm-rubric", True, "Polite.")]),
        row(0, [wrong], "b"),
        row(2, [right, marked]),
        row(3, [unmarked]),
        row(4, [wrong], **outage),
    ]
    first, second = load({"results": {"version": 3, "results": rows}})
    assert column(first, "verdict") == ["pass", "fail"] + ["inconclusive"] * 3
    assert (second.name, column(second, "verdict")) == ("b", ["fail"])
    assert first.suite_version == second.suite_version
    record = next(records([first]))
    assert (record["input"], record["expected"], record["metadata"]) == ("Q0", "A", {"lang": "fr"})
    trail = record["judges"]["assertions"]["trail"]
    assert [(step["step"], step["explanation"]) for step in trail] == [
        ("equals", "Equal."),
        ("llm-rubric", "Polite."),
    ]


def test_a_pass_under_a_threshold_rests_on_the_assertions_that_passed(load):
    checks = [check("equals", True, "Equal."), check("llm-rubric", False, "Curt.")]
    passing = row(0, checks, success=True, score=0.5)
    passing["testCase"]["threshold"] = 0.5
    [run] = load({"results": {"results": [passing]}})
    assert list(run.results.values_list("verdict", "basis", "step")) == [
        ("pass", "observed", "equals")
    ]


def test_a_test_that_promptfoo_lists_twice_has_two_trials(load):
    [run] = load({"results": [row(0, [check("equals", n, "")]) for n in (True, False)]})
    assert (column(run, "trial"), column(run, "verdict")) == ([1, 2], ["pass", "fail"])


def test_promptfoos_repeats_are_trials(shared_data, load):
    document = json.loads((shared_data / "formats/promptfoo/repeat.json").read_text())
    for _ in range(2):
        [run] = load(document)
        assert (run.suite_version.size, run.trials) == (2, 5)
        assert column(run, "id") == ["1"] * 5 + ["2"] * 5
        assert column(run, "verdict") == ["pass"] * 5 + ["fail"] * 5
        for each in document["results"]["results"]:
            each.pop("repeatGroupId", None)


def test_promptfoos_json_lines_are_the_same_results_and_no_suite(shared_data):
    paths = [shared_data / f"formats/promptfoo/results.{end}" for end in ("json", "jsonl")]
    [whole], [lines] = (import_log(read_log(path), path) for path in paths)
    assert column(lines, "verdict") == column(whole, "verdict")
    assert lines.counts == {"pass": 3, "fail": 2, "inconclusive": 7}
    for path in (*paths, shared_data / "formats/inspect/popularity.json"):
        with pytest.raises(BadInput, match="results, not cases"):
            import_suite(path)


def test_an_embedding_error_is_no_fail_but_a_low_similarity_is(load):
    reasons = ["Similarity 0.31 is less than threshold 0.75", "Embedding not found", "ECONNRESET"]
    [run] = load({"results": [row(n, [check("similar", False, r)]) for n, r in enumerate(reasons)]})
    assert column(run, "verdict") == ["fail", "inconclusive", "inconclusive"]


def test_a_failure_in_a_set_that_passed_does_not_decide_a_test_with_a_grader_error(load):
    members = [check("equals", True, "Equal."), check("contains", False, "Absent.")]
    whole = {"pass": True, "componentResults": members}
    [run] = load({"results": [row(0, [whole, *members, check("g-eval", False, "API error: 401")])]})
    assert column(run, "verdict") == ["inconclusive"]


def test_importing_again_restores_only_the_deleted_run(load):
    document = {"results": [row(0, [check("equals", name == "a", "")], name) for name in "ab"]}
    first, second = load(document)
    Run.objects.filter(pk=second.pk).update(name="a")
    control.delete(first)
    restored, kept = load(document)
    assert (column(restored, "verdict"), kept, Run.objects.count()) == (["pass"], second, 2)
    assert set(load(document)) == {restored, kept}


def test_inspects_failed_scorer_and_a_sample_logged_twice(load):
    both = {"match": {"value": "I", "reason": "scoring_failed"}, "tone": {"value": "C"}}
    samples = [sample(1, None, scores={"tone": {"value": "C"}}), sample(2, None)]
    [run] = load({**HEADER, "samples": [*samples, sample(2, None, scores=both)]})
    assert column(run, "verdict") == ["inconclusive"] * 2
    assert column(run, "judges")[1]["tone"]["verdict"] == "pass"


@pytest.mark.parametrize(
    ("samples", "message"),
    [
        ([], "holds no samples"),
        ([{"id": 1}], "a record lacks 'input'"),
        ([sample(1, None, epoch=float("inf"))], "not in the form that its tool writes"),
    ],
)
def test_a_broken_log_stores_nothing(load, samples, message):
    with pytest.raises(BadInput, match=f"log.json: .*{message}"):
        load({**HEADER, "samples": samples})
    assert not Run.objects.exists()
