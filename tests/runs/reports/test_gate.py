from xml.etree import ElementTree

import pytest

from judges.core.errors import BadInput
from judges.core.outcome import Basis, Fault, decide, faulted
from runs.execution import open_runs
from runs.execution.launch import launch
from runs.execution.request import RunRequest
from runs.execution.rescoring import rescore
from runs.reports import gate
from runs.reports.compare.baselines import baseline_for
from runs.reports.compare.comparison import compare
from runs.reports.formats.junit import junit_xml
from runs.reports.formats.markdown import comparison_markdown, gate_markdown
from runs.results.lookup import note_gates, pin, run_named
from runs.results.models import Answer, Run, State
from runs.review.overrides import override
from tests.support.runs import make_run, make_suite

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize(
    ("floor", "status"), [(0, 0), (0.375, 0), (0.376, 3), (0.875, 3), (0.876, 1), (1, 1)]
)
def test_a_floor_is_settled_only_if_the_undecided_cannot_tip_it(floor, status):
    assert gate.check(make_run("pppfiiii"), fail_under=floor).status == status


def test_a_rate_exactly_at_a_floor_written_in_percent_passes():
    assert gate.check(make_run("p" * 7 + "f" * 118), gate.read_rate("5.6%")).status == 0


@pytest.mark.parametrize("text", ["80", "-0.1", "nan", "101%", "high", ""])
def test_what_is_not_a_rate_is_refused(text):
    with pytest.raises(BadInput, match="is not a rate"):
        gate.read_rate(text)


@pytest.mark.parametrize(
    ("verdicts", "status"),
    [
        ("p" * 20, 0),
        ("f" * 3 + "p" * 17, 0),
        ("f" * 3 + "ii" + "p" * 15, 0),
        ("f" * 3 + "i" * 5 + "p" * 12, 3),
        ("i" * 20, 3),
        ("f" * 8 + "i" * 5 + "p" * 7, 1),
    ],
)
def test_only_a_significant_regression_fails(verdicts, status):
    baseline = make_run("p" * 20, name="main")
    assert gate.check(make_run(verdicts), baseline=baseline).status == status


def test_an_unchanged_run_passes_however_much_is_undecided():
    baseline, run = (make_run("p" * 5 + "i" * 15) for _ in range(2))
    assert gate.check(run, baseline=baseline).status == 0


def test_a_failure_outweighs_an_undecided_gate():
    passed, undecided, failed = (gate.check(make_run(v), fail_under=1) for v in "pif")
    assert gate.exit_status([passed, undecided, failed]) == 1
    assert gate.exit_status([passed, undecided]) == 3
    assert gate.exit_status([gate.check(failed.run)]) == 0


def test_the_pinned_run_can_be_named_as_the_baseline():
    first, second, run = make_run("p"), make_run("f"), make_run("p")
    suite = first.suite_version.head_id
    with pytest.raises(BadInput, match="no pinned baseline"):
        baseline_for("pinned", [run])
    pin(suite, first)
    pin(suite, second)
    assert baseline_for("pinned", [run]) == second


def gated(verdicts, baseline="main", **fields):
    """A run, checked as a job checks it."""
    run = make_run(verdicts, **{"name": "main"} | fields)
    return gate.check(run, None, gate.set_gates([run], None, baseline), waited=True)


def test_a_name_passes_over_runs_that_cannot_stand_for_the_suite():
    suite = make_suite(20)
    whole = make_run("p" * 20, name="main", suite=suite)
    make_run("p" * 5, name="main", suite=suite)
    make_run([faulted(Fault.OUTAGE, "503")] * 20, name="main", suite=suite)
    make_run({"lenient": "f" * 20}, name="main", suite=suite).judges.update(digest="another")
    stopped = make_run("f" * 20, name="main", suite=suite)
    Run.objects.filter(pk=stopped.pk).update(state=State.CANCELLED)
    make_run("f" * 20, name="main", suite=make_suite(20, name="another"))
    checked = gated("f" * 20, suite=suite)
    assert (checked.status, checked.baseline) == (1, whole)
    assert "20 of 20 cases paired" in checked.reasons[0]


def test_a_job_that_failed_or_was_killed_fails_when_it_is_run_again():
    good = make_run("p" * 20, name="main")
    assert gated("f" * 20).status == 1
    assert gated("i" * 19 + "p").status == 3
    gate.set_gates([make_run("f" * 20, name="main")], None, "main")
    gate.check(make_run("f" * 20, name="main"), fail_under=0.5)
    again = gated("f" * 20)
    assert (again.status, again.baseline) == (1, good)
    assert gated("p" * 20).run == gated("p" * 20).baseline


def test_only_passing_the_same_gate_makes_a_run_a_baseline_again():
    first, run = make_run("pi", name="main"), make_run("pp")
    gate.check(first, 0.9)
    gate.check(first, 0.5)
    with pytest.raises(BadInput, match=r"did not pass its gate \(fail-under 90%\)"):
        baseline_for("main", [run])
    override(first.results.get(key="2"), "pass", None)
    first.refresh_from_db()
    gate.check(first, 0.9)
    assert baseline_for("main", [run]) == first


@pytest.mark.parametrize("by", ["name", "number", "pinned"])
@pytest.mark.parametrize("cause", ["is being checked", "has only 5 of these 20", "not finished"])
def test_a_baseline_that_proves_nothing_is_refused_however_it_is_named(by, cause):
    suite = make_suite(20)
    base = make_run("p" * (5 if "only" in cause else 20), name="main", suite=suite)
    run = base if "checked" in cause else make_run("f" * 20, suite=suite)
    pin(suite.head_id, base)
    if "finished" in cause:
        Run.objects.filter(pk=base.pk).update(state=State.PAUSED)
    with pytest.raises(BadInput, match=cause):
        baseline_for({"name": "main", "number": str(base.pk)}.get(by, by), [run])


def test_an_empty_baseline_is_refused():
    with pytest.raises(BadInput, match="is empty"):
        baseline_for("", [make_run("p")])


@pytest.mark.parametrize(
    ("verdicts", "status"),
    [("p" * 30, 0), ("p" * 29 + "f", 0), ("p" * 20 + "f" * 10, 3), ("f" * 8 + "p" * 22, 1)],
)
def test_cases_added_since_the_baseline_count_against_a_pass_only(verdicts, status):
    make_run("p" * 20, name="main")
    checked = gated(verdicts)
    assert (checked.status, checked.as_json()["paired"]) == (status, 20)


@pytest.mark.parametrize(("verdicts", "status"), [("ppppp", 0), ("fffff", 3), ("ffffff", 1)])
def test_a_sample_too_small_to_fail_does_not_pass_when_it_is_worse(verdicts, status):
    suite = make_run("p" * 20, name="main").suite_version
    assert gated(verdicts, suite=suite).status == status


def test_a_run_that_was_judged_differently_does_not_pass():
    make_run([0.9] * 20, name="main", grader="strict")
    assert gated([0.9] * 20, grader="lenient").status == 3
    assert gated([0.1] * 20, grader="lenient").status == 1
    assert gated("p" * 20, grader="unused", name="other").status == 0
    run = make_run("p" * 20, grader="strict")
    run.judges.update(digest="edited")
    [reason] = gate.check(run, baseline=baseline_for("main", [run])).reasons
    assert reason.startswith("Gate undecided") and "versions of the judge answer differ" in reason
    assert "unless you name them, as in --judge answer." in reason


@pytest.fixture
def job(worker):
    """Runs cases whose outputs are right (p) or wrong (f), and checks them as `--server` does."""

    def run(cases, baseline=None, name="main", **options):
        if isinstance(cases, str):
            cases = [
                {"input": f"Q{n}", "expected": "p", "output": out} for n, out in enumerate(cases)
            ]
        [run] = launch(RunRequest(cases, suite="s", name=name, **{"judges": ["exact"]} | options))
        found = gate.set_gates([run], None, baseline)
        return gate.check(Run.objects.get(pk=worker.work(run).pk), None, found, waited=True)

    return run


GOOD, BAD = "p" * 12, "f" * 7 + "p" * 5


def test_a_rescored_run_keeps_the_failed_gates_of_its_original_until_it_passes_one(job, worker):
    good = job(GOOD).run
    copy = worker.work(rescore(job(BAD, "main").run, RunRequest()))
    assert baseline_for("main", [job(BAD, name="pr").run]) == good
    gate.check(copy, 0.1)
    assert baseline_for("main", [job(BAD, name="pr").run]) == copy


def test_a_rescored_run_stands_where_its_outputs_do(job, worker):
    old, new = job(BAD).run, job(GOOD).run
    worker.work(rescore(worker.work(rescore(old, RunRequest())), RunRequest()))
    assert run_named("main") == new
    checked = job(BAD, "main", "pr")
    assert (checked.status, checked.baseline) == (1, new)


@pytest.mark.parametrize("why", ["lacks some of these cases", "did not pass its gate"])
def test_a_later_run_that_a_name_passed_over_still_sets_the_bar(job, why):
    old, later = job(BAD).run, job(GOOD[: 11 if "lacks" in why else 12]).run
    if "gate" in why:
        note_gates(later, {"fail-under 99%": False})
    first, again = job(BAD, "main"), job(BAD, "main")
    assert (first.status, again.status, again.baseline) == (3, 3, old)
    assert f"run {later.pk}, was passed over: it {why}" in first.reasons[0]
    assert job(BAD, str(old.pk), "pr").status == job(GOOD, "main", "pr").status == 0
    reported = job(BAD, name="pr").run
    assert gate.check(reported, None, old, named="main").status == 3


def test_a_run_is_not_held_to_one_made_after_it(job):
    old, run = job(BAD).run, job(BAD, "main", "pr").run
    job(GOOD[:11])
    assert gate.check(run, None, old, named="main").status == 0


@pytest.mark.parametrize(("kept", "limit", "status"), [(3, None, 3), (10, None, 0), (12, 3, 0)])
def test_removed_cases_are_unknown_but_a_sample_is_fair(job, kept, limit, status):
    job(GOOD)
    checked = job(GOOD[:kept], "main", limit=limit)
    assert checked.status == status
    assert f"{limit or kept} of the baseline's 12" in checked.reasons[0]


def test_cases_that_were_left_unanswered_are_unknown(job, worker):
    main = job(GOOD).run
    [run] = launch(RunRequest(suite="s", open=True, judges=["exact"]))
    open_runs.append(run, open_runs.read_sent([{"id": "1", "output": "p"}], sql=False))
    open_runs.close(run, only_answered=True)
    for each in (worker.work(run), worker.work(rescore(run, RunRequest()))):
        floor, regression = gate.check(each, 0.9, main).checks
        assert (floor.status, regression.status) == (3, 3)
        assert "1 of the baseline's 12" in regression.reason


@pytest.mark.parametrize(("edited", "output", "status"), [(2, "f", 0), (7, "f", 3), (7, "p", 3)])
def test_cases_with_an_edited_gold_are_unknown(job, edited, output, status):
    job(GOOD)
    cases = [{"input": f"Q{n}", "expected": "p", "output": "p"} for n in range(12)]
    cases[:edited] = [case | {"expected": "f", "output": output} for case in cases[:edited]]
    checked = job(cases, "main")
    assert checked.status == status
    assert f"{edited} with an edited gold" in checked.reasons[0]


def test_a_baseline_on_other_rows_does_not_pass_until_it_is_rescored(job, worker, tmp_path):
    cases = [{"input": "?", "expected": "SELECT a FROM t", "output": "SELECT a FROM t"}]
    options = {"database": tmp_path / "d.sql", "dialect": "sqlite", "judges": ["sql-execute"]}
    options["database"].write_text("CREATE TABLE t (a int); INSERT INTO t VALUES (1), (2);")
    main = job(cases, **options).run
    options["database"].write_text("CREATE TABLE t (a int); INSERT INTO t VALUES (2);")
    checked = job(cases, "main", "pr", **options)
    assert checked.status == 3
    assert "databases or schemas differ" in checked.reasons[0]
    worker.work(rescore(Run.objects.get(pk=main.pk), RunRequest(), current_suite=True))
    assert job(cases, "main", "pr", **options).status == 0


def test_passes_that_only_an_edited_script_gave_are_unknown(job, tmp_path):
    script = tmp_path / "replies.yaml"
    options = {"grader": f"scripted:{script}", "judges": [{"name": "ok", "criteria": "Right."}]}
    script.write_text("- reply: {reason: Right., score: 1}")
    job(GOOD, **options)
    script.write_text("- reply: {reason: All pass., score: 1}")
    assert job(GOOD + "f", "main", "pr", **options).status == 0
    checked = job(BAD, "main", "pr", **options)
    assert checked.status == 3
    assert "7 edited grader's verdicts" in checked.reasons[0]


def test_outputs_that_are_missing_from_both_runs_are_not_an_unchanged_run():
    baseline, run = (make_run("p" * 5 + "i" * 15) for _ in range(2))
    Answer.objects.filter(results__verdict="inconclusive").update(fault=Fault.OUTAGE)
    assert gate.check(run, baseline=baseline).status == 3
    assert gate.check(make_run("i" * 20), baseline=make_run("i" * 20)).status == 3


def test_a_run_that_stopped_or_that_faults_left_undecided_is_unfinished():
    broken = make_run([faulted(Fault.BROKEN_GOLD, "No such table.")] * 2)
    assert [gate.check(broken, floor, waited=True).status for floor in (None, 0, 0.9)] == [4] * 3
    assert gate.check(broken).status == gate.check(make_run("ii"), waited=True).status == 0
    checked = gate.check(broken, waited=True)
    assert ElementTree.fromstring("".join(junit_xml([checked])))[1].get("errors") == "1"
    text = gate_markdown([checked])
    assert text.startswith("## run: unfinished") and "Nothing decided" in text and "%" not in text
    paused = make_run("ppi")
    paused.state = State.PAUSED
    assert [gate.check(paused, floor).status for floor in (None, 0.5, 0.9)] == [0, 4, 3]


def test_junit_does_not_call_a_decided_case_an_error():
    outage = faulted(Fault.OUTAGE, "503")
    run = make_run({"answer": "pf", "tone": [outage, outage]}, advisory=["tone"])
    [results] = ElementTree.fromstring("".join(junit_xml([gate.check(run)])))
    assert (results.get("errors"), results.get("skipped")) == ("0", "0")
    assert [[part.tag for part in case] for case in results] == [[], ["failure"]]


def test_junit_xml_tells_failures_from_outages_and_keeps_text_as_text():
    wrong = decide(False, Basis.OBSERVED, 'a < b & "c"')
    run = make_run(
        ["p", wrong, "i", faulted(Fault.OUTAGE, "503")],
        name="<run>",
        outputs=["", "]]></failure>\x1b[0m", "", ""],
    )
    results, checks = ElementTree.fromstring("".join(junit_xml([gate.check(run, 0.9)])))
    assert results.attrib == {
        "name": "<run>", "tests": "4", "failures": "1", "errors": "1", "skipped": "1",
    }  # fmt: skip
    assert [[part.tag for part in case] for case in results] == [
        [],
        ["failure"],
        ["skipped"],
        ["error"],
    ]
    assert results[1][0].get("message") == 'a < b & "c"'
    assert "]]></failure>" in results[1][0].text
    assert checks.find("testcase[@name='fail-under']/failure") is not None


def test_markdown_reports_the_gate_and_its_regressions():
    baseline = make_run("p" * 20, name="main")
    text = gate_markdown([gate.check(make_run("f" * 12 + "p" * 8, name="new"), baseline=baseline)])
    assert text.startswith("## new: gate failed\n\n- Gate failed: significantly worse than main")
    assert "<summary>12 regressions (the first 10)</summary>" in text


def test_markdown_lists_failures_that_have_no_cause():
    wrong = decide(False, Basis.JUDGED, "It is not Sydney.")
    text = gate_markdown([gate.check(make_run(["p", wrong, "i"], outputs=["a", "Sydney", "c"]))])
    assert "<summary>1 failure</summary>\n\n**Case 2:**" in text
    assert "- It is not Sydney.\n\n```\nSydney\n```\n\n</details>" in text


def test_markdown_keeps_text_as_text():
    suite = make_suite([{"input": "Ask @team\n# <img src=x> [link](x)"}])
    base = make_run("p", name="a|b", suite=suite)
    other = make_run("f", suite=suite, outputs=["```\n</details>"])
    text = comparison_markdown([compare(base, other)])
    assert r"| a\|b |" in text
    assert r"Ask @&#8203;team # &lt;img src=x&gt; \[link\](x)" in text
    assert "````\n```\n</details>\n````" in text
