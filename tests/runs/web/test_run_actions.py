import pytest

from judges.core.outcome import Fault, faulted
from judges.library import catalog
from runs.results.models import Answer, Run, State
from runs.solvers import catalog as solvers
from tests.support.runs import make_run


@pytest.fixture
def client(client_of, editor):
    return client_of(editor)


@pytest.fixture
def running(db):
    run = make_run("p")
    Run.objects.update(state=State.RUNNING, total=2)
    return run


def test_pause_resume_and_cancel(client, running):
    for action, state in (("pause", "paused"), ("resume", "running"), ("cancel", "cancelled")):
        assert client.post(f"/runs/{running.pk}/{action}/").url == running.get_absolute_url()
        assert Run.objects.get().state == state
    assert "has already ended" in client.post(f"/runs/{running.pk}/cancel/", follow=True).text


@pytest.mark.parametrize(
    ("typed", "budget", "state"),
    [("2.5", 2.5, "running"), ("", None, "running"), ("lots", 1, "paused")],
)
def test_resuming_can_change_the_budget(client, running, typed, budget, state):
    running.allowance.budget = 1
    running.allowance.save()
    client.post(f"/runs/{running.pk}/pause/")
    client.post(f"/runs/{running.pk}/resume/", {"budget": typed})
    run = Run.objects.get()
    assert (run.allowance.budget, run.state) == (budget, state)


def test_retrying_reopens_only_the_errors(client):
    judge = catalog.resolve({"kind": "exact", "name": "same"}).version
    run = make_run({judge: ["p", faulted(Fault.OUTAGE, "Down."), "i"]})
    assert "Retrying 1 case." in client.post(f"/runs/{run.pk}/retry/", follow=True).text
    assert [result.key for result in run.results.filter(verdict="")] == ["2"]


def test_no_retry_is_offered_for_what_only_a_script_or_another_tool_can_redo(client):
    outage = [faulted(Fault.OUTAGE, "Down.")]
    judge = catalog.resolve({"kind": "exact", "name": "same"}).version
    function = solvers.save("mine()", {"kind": "function", "name": "mine"})
    scripted = make_run({judge: outage}, solver_version=function)
    assert "Retry 1 error" in client.get(scripted.get_absolute_url()).text
    Answer.objects.update(fault=Fault.OUTAGE)
    for run in (scripted, make_run(outage)):
        for page in (run, run.results.get()):
            assert "/retry/" not in client.get(page.get_absolute_url()).text
        client.post(f"/runs/{run.pk}/retry/")
        assert Run.objects.get(pk=run.pk).errors == 1


def test_deleting_removes_the_run(client):
    run = make_run("pf")
    assert client.get(f"/runs/{run.pk}/delete/").status_code == 405
    assert client.post(f"/runs/{run.pk}/delete/").url == "/"
    assert client.get(run.get_absolute_url()).status_code == 404


@pytest.mark.parametrize("action", ["pause", "resume", "cancel", "retry", "delete", "rescore"])
def test_a_reviewer_cannot_act_on_a_run(client_of, reviewer, running, action):
    client = client_of(reviewer)
    assert f"/{action}/" not in client.get(running.get_absolute_url()).text
    refusal = client.post(f"/runs/{running.pk}/{action}/")
    assert refusal.status_code == 403
    assert "This needs the editor role" in refusal.text


def test_rescoring_uses_the_chosen_version_on_the_same_answers(client):
    old = catalog.save({"kind": "exact", "name": "check"}, None)
    new = catalog.save({"kind": "contains", "name": "check"}, None)
    run = make_run({new: "pf"})
    address, head = f"/runs/{run.pk}/rescore/", old.head_id
    assert "used v2" in client.get(address).text
    assert "at least one required judge" in client.post(address, {"name": "again"}).text

    choice = {"name": "again", f"use-{head}": "required", f"version-{head}": old.pk}
    assert "Only an admin" in client.post(address, choice | {"grader": "scripted:x.yaml"}).text
    response = client.post(address, choice)
    again = Run.objects.get(name="again")
    assert response.url == again.get_absolute_url()
    assert again.judges.get().version == old
    assert {r.answer_id for r in again.results.all()} == {r.answer_id for r in run.results.all()}


def test_another_tools_scores_are_rescored_with_the_suites_default(client_of, editor):
    catalog.install_builtins()
    run = make_run({"assertions": "p"})
    rows = client_of(editor).get(f"/runs/{run.pk}/rescore/").context["form"].rows()
    first, *others = [(row["latest"].head.name, row["use"].initial) for row in rows]
    assert first == ("answer", "required")
    assert {use for _, use in others} == {""}
