import pytest

from judges.core.errors import BadInput
from runs.execution.request import RunRequest
from runs.execution.rescoring import rescore
from runs.reports import gate
from runs.reports.formats import export, junit
from runs.reports.summary import summarize, summary_lines
from runs.results.models import Run
from runs.review.labels import import_labels
from runs.suites.readers import table_of
from runs.suites.store import store_cases
from tests.support.launching import start, text_cases
from tests.support.review import Desk, ids, label, verdicts


def test_a_run_with_no_judge_is_labelled_and_never_called_undecided(worker, client_of, editor):
    run, client = worker.work(start(4, judges=["none"], grader="")), client_of(editor)
    assert (run.state, run.unlabelled, run.calls) == ("done", 4, 0)
    assert summary_lines(run)[0] == "Nothing labelled (4 unlabelled)"
    assert gate.check(run, waited=True).status == gate.Status.PASSED
    desk = Desk(client, f"run={run.pk}")
    assert desk.keys() == list("1234")
    assert not desk.act(ids(run)[0], "pass")
    assert not desk.act(ids(run)[1], "fail", reason="Too short.")
    run.refresh_from_db()
    checked = gate.check(run, 0.5)
    assert checked.status == gate.Status.UNDECIDED
    said = " ".join([*summary_lines(run), *checked.reasons, *junit.junit_xml([checked])])
    assert "2 unlabelled, so up to 75.0%" in said
    assert not any(words in said for words in ("2 undecided", "Before review", "judge had said"))
    assert (summarize(run)["unlabelled"], summarize(run)["judges"]) == (2, {})

    records = list(export.records([run]))
    assert [(r["verdict"], r["machine_verdict"], r["flags"]) for r in records[1:3]] == [
        ("fail", None, []),
        ("inconclusive", None, ["unlabelled"]),
    ]
    records[2]["verdict"] = "pass"
    import_labels(run, table_of(records[2:], "export"))
    assert (verdicts(run), run.unlabelled) == ("pfpi", 1)

    again = worker.work(rescore(run, RunRequest()))
    assert (again.has_no_judge, verdicts(again)) == (True, "pfpi")
    for page in ("/", run.get_absolute_url(), f"/compare/?run={run.pk}&run={again.pk}", "/suites/"):
        assert "unlabelled" in (text := client.get(page).text), page
        assert "1 undecided" not in text, page
    assert not run.results.filter(judgements__explanation__gt="").exists()


def test_new_run_offers_no_judge_and_a_missing_output_fails_no_gate(worker, client_of, editor):
    cases = text_cases(2)
    del cases[1]["output"]
    address = f"/runs/new/?suite={store_cases('few', cases).head_id}"
    client_of(editor).post(address, {"own_outputs": "on", "no_judge": "on"})
    run = worker.work(Run.objects.get())
    assert summary_lines(run)[0] == "Nothing labelled (1 unlabelled and 1 undecided)"
    assert not gate.check(run, waited=True).status
    label(run, "p-")
    assert verdicts(run) == "pi"


@pytest.mark.parametrize(
    "options", [{"judges": ["none", "exact"]}, {"judges": ["exact"], "advisory": ["none"]}]
)
def test_none_is_given_alone(worker, options):
    with pytest.raises(BadInput, match="give it alone"):
        start(1, **options)
