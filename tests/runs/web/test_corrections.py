import html
import re
from dataclasses import replace

import pytest

from judges.core.outcome import abstain
from judges.library import catalog
from runs.execution.launch import launch
from runs.execution.request import RunRequest
from runs.results.models import Run
from runs.review.overrides import override
from runs.suites.editing import edit_case
from runs.suites.store import store_cases
from tests.support.review import history_of, result_of, verdicts
from tests.support.runs import make_run

pytestmark = pytest.mark.django_db

CASES = [
    {
        "id": "nl",
        "input": "Capital of the Netherlands?",
        "expected": "Amsterdam",
        "output": "A'dam",
    },
    {"id": "au", "input": "Capital of Australia?", "expected": "Sydney", "output": "Canberra"},
]


def gold_form(client, address):
    page = client.get(address).text
    answers = [html.unescape(text) for text in re.findall(r">\n(.*?)</textarea>", page)]
    return {"seen": re.search(r'name="seen" value="(\w+)"', page)[1], "answer": answers}


def gold_of(version, key):
    version.head.refresh_from_db()
    return version.head.current.cases.get(key=key).expected


def test_accepting_an_output_and_mending_a_gold_then_rescoring(worker, client_of, editor):
    version, client = store_cases("capitals", CASES), client_of(editor)
    run = worker.work(launch(RunRequest(version, name="model", judges=["exact"]))[0])
    accept = f"{result_of(run).get_absolute_url()}gold/?accept"
    assert (
        "Re-score with the new gold?"
        in client.post(accept, gold_form(client, accept), follow=True).text
    )
    assert gold_of(version, "nl") == ["Amsterdam", "A'dam"]
    assert verdicts(run) == "pf"

    edit = f"{result_of(run, 1).get_absolute_url()}gold/"
    client.post(
        edit, gold_form(client, edit) | {"answer": ["canberra", ""], "reason": "Not Sydney."}
    )
    [noted] = history_of(result_of(run, 1))
    assert (
        noted.reason == "The gold was wrong, and is corrected in version 3 of capitals. Not Sydney."
    )
    client.post(edit, gold_form(client, edit) | {"answer": ["Canberra"]})
    assert run.suite_version.cases.get(key="au").expected == "Sydney"

    client.post(f"/runs/{run.pk}/rescore-current/")
    again = worker.work(Run.objects.latest("pk"))
    assert (again.suite_version.number, again.machine_counts["pass"]) == (4, 2)


def test_an_empty_or_stale_gold_is_refused(client_of, editor):
    version, client = store_cases("capitals", CASES), client_of(editor)
    address = f"{result_of(make_run('ff', suite=version)).get_absolute_url()}gold/"
    form = gold_form(client, address)
    assert "already has these" in client.post(address, form).text
    assert "at least one" in client.post(address, form | {"answer": " "}).text
    edit_case(version.head, "nl", {"expected": "The Hague"})
    assert "Someone changed case nl" in client.post(address, form | {"answer": "Mokum"}).text
    assert gold_of(version, "nl") == "The Hague"


def test_the_gold_goes_to_the_same_question_after_a_row_is_inserted(client_of, editor):
    rows = [{name: case[name] for name in ("input", "expected")} for case in CASES]
    version, client = store_cases("capitals", rows), client_of(editor)
    run = make_run("ff", suite=version, outputs=["A'dam", "Canberra"])
    store_cases("capitals", [{"input": "Capital of Japan?", "expected": "Tokyo"}, *rows])
    accept = f"{result_of(run).get_absolute_url()}gold/?accept"
    client.post(accept, gold_form(client, accept))
    assert [gold_of(version, key) for key in "12"] == ["Tokyo", ["Amsterdam", "A'dam"]]

    form = gold_form(client, accept) | {"answer": "Mokum"}
    edit_case(version.head, "2", {"input": "Largest city of the Netherlands?"})
    page = client.post(accept, form).text
    assert "has been edited or removed" in page
    assert "Mokum</textarea>" in page
    assert gold_of(version, "2") == ["Amsterdam", "A'dam"]


@pytest.mark.one_setup
def test_a_gold_that_does_not_run_is_refused_in_both_editors(client_of, editor, tmp_path):
    (script := tmp_path / "shop.sql").write_text(
        "CREATE TABLE t (a INT); INSERT INTO t VALUES (1);"
    )
    rows = [{"input": "All?", "expected": "SELECT nope FROM t"}]
    version, client = store_cases("shop", rows, database=script), client_of(editor)
    address = f"{result_of(make_run('f', suite=version)).get_absolute_url()}gold/"
    form = gold_form(client, address)
    page = client.post(address, form | {"answer": "SELECT b FROM t"}).text
    assert "does not run" in page
    assert "SELECT b FROM t</textarea>" in page
    new_case = {"input": "Any?", "answer-0": "SELEC 1", "seen": "new"}
    assert "does not run" in client.post(f"/suites/{version.head_id}/case/", new_case).text
    assert version.head.versions.count() == 1
    client.post(address, form | {"answer": "SELECT a FROM t"})
    assert gold_of(version, "1") == "SELECT a FROM t"


def test_an_example_goes_to_the_criteria_judge_inside_a_cascade(client_of, admin):
    catalog.install_builtins()
    run = make_run({catalog.find("answer").latest: [0.2]}, outputs=["A'dam"])
    client, address = client_of(admin), f"{result_of(run).get_absolute_url()}example/"
    assert "Pass or fail this case" in client.get(address).text
    override(result_of(run), "pass", admin, reason="A usual short form.")
    assert "correctness, as a pass" in client.get(address).text
    sent = {"judge": 0, "score": 1, "reason": "A usual short form."}
    assert "would not read a score of 0.1" in client.post(address, sent | {"score": 0.1}).text
    for reason in ("First wording.", "Second wording."):
        client.post(address, sent | {"reason": reason})
    added = [
        e
        for e in catalog.find("correctness").latest.spec["examples"]
        if "dam" in e["actual_output"]
    ]
    assert [(e["input"], e["score"], e["reason"]) for e in added] == [
        ("Question 1", 1, "Second wording.")
    ]
    assert catalog.find("answer").latest.number == 3


def test_only_an_editor_is_offered_corrections(client_of, reviewer, editor):
    page = result_of(make_run("f")).get_absolute_url()
    assert "Fix the cause" in client_of(editor).get(page).text
    assert "Fix the cause" not in client_of(reviewer).get(page).text


def test_the_editor_offers_a_suspect_golds_mended_query_until_it_is_saved(client_of, editor):
    slip, mended = (f"SELECT a FROM t WHERE b = '{text}'" for text in ("x", "X"))
    version = store_cases("slips", [{"id": "s", "input": "?", "expected": ["SELECT 1", slip]}])
    evidence = {"suspect_gold": slip, "mended_gold": mended}
    step = abstain("It has a slip.", flags=("suspect-gold",), evidence=evidence)
    run = make_run([replace(step, trail=(step,))], suite=version)
    client, edit = client_of(editor), f"{result_of(run).get_absolute_url()}gold/"
    assert "Use the mended query" in client.get(edit).text
    assert gold_form(client, edit)["answer"] == ["SELECT 1", slip, ""]
    page = client.post(f"{edit}?mend", gold_form(client, f"{edit}?mend"), follow=True).text
    assert gold_of(version, "s") == ["SELECT 1", mended]
    assert ("Re-score with the new gold?" in page, "The mended query" in page) == (True, False)
