from runs.execution.launch import launch
from runs.execution.measuring import measuring
from runs.execution.request import OutputSource, RunRequest
from runs.reports.agreement.report import agreement_json
from runs.review import golds
from runs.review.overrides import override, undo
from runs.suites import editing
from runs.suites.models import Suite
from tests.support.launching import start
from tests.support.review import label, result_of, verdicts


def expected():
    return list(Suite.objects.get().current.ordered_cases().values_list("expected", flat=True))


def unjudged(worker, cases, **options):
    return worker.work(start(cases, judges=["none"], grader="", **options))


def test_approved_outputs_become_golds_once_and_the_labels_hold(worker, client_of, editor):
    pairs = [
        (None, "one"),
        ("2", "two"),
        ("three", "three"),
        (None, "no"),
        (None, "[5]"),
        ("6", "x"),
    ]
    cases = [{"input": f"Q{n}", "expected": e, "output": o} for n, (e, o) in enumerate(pairs)]
    run, client = unjudged(worker, cases), client_of(editor)
    label(run, "pppfp-")
    address = f"/runs/{run.pk}/golds/"
    assert "3 cases would change" in client.get(address).text
    assert "2 cases would change" in client.get(f"{address}?only_missing=on").text
    client.post(address)
    assert expected() == ["one", ["2", "two"], "three", None, ["[5]"], "6"]
    suite = Suite.objects.get()
    assert (suite.versions.count(), suite.corrections.count()) == (2, 3)
    assert "Nothing changed" in golds.save(run, editor).sentence

    again = worker.work(launch(RunRequest(suite.current, judges=["none"]))[0])
    assert verdicts(again) == "pppfpi"
    assert not golds.save(again, editor).changes
    # The labels measure a judge on the cases as they were labelled, not against themselves.
    chosen = measuring("same-answer", None, "", None)
    chosen.start(None)
    worker.drain()
    found = agreement_json(chosen.version, "", again, 0)
    assert (found["labels"], found["undecided"]) == (1, 4)


def test_a_label_is_one_label_before_and_after_its_gold(worker, editor):
    run = unjudged(worker, [{"input": f"Q{n}", "output": f"A{n}"} for n in range(3)])
    label(run, "ppp")
    golds.save(run, editor)
    version = Suite.objects.get().current
    again = worker.work(launch(RunRequest(version, judges=["none"]))[0])
    chosen = measuring("not-empty", None, "", None)
    chosen.start(None)
    worker.drain()

    def state():
        found = [agreement_json(chosen.version, "", each, 0) for each in (None, run, again)]
        [(labels, agreement)] = {(each["labels"], each["agreement"]) for each in found}
        return verdicts(run), verdicts(again), labels, round(agreement * labels), chosen.unscored()

    override(result_of(run, 0), "fail", editor, reason="No.")
    override(result_of(again, 1), "fail", editor, reason="No.")
    assert state() == ("ffp", "ffp", 3, 1, [])
    undo(result_of(again, 0), editor)
    undo(result_of(run, 1), editor)
    assert state() == ("ppp", "ppp", 3, 3, [])


def test_several_outputs_of_a_case_and_a_case_that_was_reworded(worker, editor, monkeypatch):
    replies = iter(["a", "b", "c", "d"])
    cases = [{"input": "First?"}, {"input": "Second?"}]
    source = OutputSource(solver=lambda question: next(replies))
    run = launch(RunRequest(cases, [source], judges=["none"], trials=2, concurrency=1))[0]
    monkeypatch.setattr(worker.runtime, "_function", source.solver)
    worker.work(run)
    outputs = [result_of(run, n).answer.text for n in range(4)]
    for place in range(4):
        override(result_of(run, place), "pass", editor)
    editing.edit_case(Suite.objects.get(), "2", {"input": "Quite another question?"})
    saved = golds.save(run, editor)
    assert expected() == [outputs[:2], None]
    assert saved.cases == {"new": ["1"], "gone": ["2"]}


def test_an_agents_calls_become_the_expected_ones(worker):
    call = {"name": "cancel", "arguments": {"order": 7}}
    golds_before = [None, {"tool_calls": []}, "Done.", {"kind": "refusal"}]
    cases = [
        {
            "input": f"Q{n}",
            "expected": gold,
            "output": "Ok.",
            "tool_calls": [call | {"result": "ok"}],
        }
        for n, gold in enumerate(golds_before)
    ]
    run = unjudged(worker, cases)
    label(run, "pppp")
    assert [*golds.plan(run, text=True).changes.values()] == ["Ok.", ["Done.", "Ok."]]
    assert golds.save(run, None).cases["other_kind"] == ["2", "4"]
    assert expected() == [
        {"tool_calls": [call]},
        golds_before[1],
        ["Done.", "Ok."],
        golds_before[3],
    ]
    assert golds.save(run, None).cases["already"] == ["1", "3"]


def test_a_sql_suite_takes_only_the_queries_that_run(worker, tmp_path):
    (tmp_path / "shop.sql").write_text("CREATE TABLE t (a INT); INSERT INTO t VALUES (1);")
    outputs = ["Here:\n```sql\nSELECT a FROM t\n```", "SELECT b FROM t", "I cannot tell."]
    cases = [{"input": f"Q{n}", "output": output} for n, output in enumerate(outputs)]
    request = RunRequest(cases, database=tmp_path / "shop.sql", judges=["none"])
    run = worker.work(launch(request)[0])
    label(run, "ppp")
    assert golds.save(run, None).cases == {"new": ["1"], "unusable": ["2", "3"]}
    assert expected() == ["SELECT a FROM t", None, None]
    # A later run of the same outputs on the same database measures its judge.
    later = launch(RunRequest(run.suite_version, judges=["not-empty"]))[0]
    version = worker.work(later).judges.get().version
    assert agreement_json(version, "", None, 0)["labels"] == 3
