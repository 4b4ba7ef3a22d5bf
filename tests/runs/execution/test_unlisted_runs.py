"""Preferences, and the tryouts that measure a judge, are stored as runs but are not listed."""

import pytest

from evalsite.backups.saving import back_up
from judges.core.errors import BadInput
from runs.alerts.models import Delivery, Webhook
from runs.execution import control
from runs.execution.launch import launch
from runs.execution.measuring import measuring
from runs.execution.request import OutputSource, RunRequest
from runs.execution.rescoring import rescore
from runs.health.checks import examine
from runs.reports.agreement.report import agreement_json
from runs.results.lookup import pin, run_named
from runs.results.models import Allowance, Answer, Run
from runs.review import votes
from runs.suites.store import store_cases
from tests.support.launching import GRADER, text_cases
from tests.support.preferences import counts, likes_good, started
from tests.support.review import Desk, label


@pytest.fixture
def runs(worker, provider):
    """Two labelled runs of a suite that has a webhook and a baseline."""
    provider.script = lambda request: (
        likes_good(request) if "output_a" in request.prompt else "true"
    )
    suite = store_cases("replies", text_cases(3))
    sources = [
        OutputSource([f"{name} {n}" for n in range(3)], name=name) for name in ("bad", "good")
    ]
    base, other = launch(RunRequest(suite, sources, judges=["none"]))
    worker.drain()
    label(base, "ffp")
    label(other, "ppp")
    pin(suite.head_id, other)
    Webhook.objects.create(suite=suite.head, address=f"{provider.origin}/hook")
    return base, other


def measure(budget=None):
    return measuring("politeness", None, GRADER, None).start(None, budget)


def agreement():
    found = agreement_json(measuring("politeness", None, GRADER, None).version, GRADER, None, 0)
    return found["labels"], found["agreement"]


def test_they_are_in_no_list_queue_or_alert_but_the_status_page(runs, worker, client_of, admin):
    base, other = runs
    client, preference, [tryout, _] = client_of(admin), started(*runs, budget=0), measure(0)
    worker.drain()
    status = client.get("/status/").text
    for name, number in (("Preference", preference.pk), ("Run", tryout.pk)):
        assert f"{name} {number}: " in status
        assert client.get(f"/runs/{number}/", follow=True).status_code == 200
    control.resume(preference.run, float("inf"))
    [tryout, _] = measure()
    worker.drain()
    assert (counts(preference), agreement()) == ((3, 0, 0, 0), (6, 4 / 6))
    assert examine({}).queue == []
    assert not Delivery.objects.exists()

    suite = base.suite_version.head_id
    for page in ("/", f"/suites/{suite}/", "/playground/", f"/compare/?run={base.pk}"):
        text = client.get(page, follow=True).text
        assert "bad" in text, page
        assert not any(run.name in text for run in (preference.run, tryout)), page
    assert Desk(client, "").keys() == []
    assert client.get(f"/runs/{tryout.pk}/export.csv").status_code == 200
    with pytest.raises(BadInput, match="is a tryout"):
        rescore(tryout, RunRequest())
    with pytest.raises(BadInput, match="is a preference"):
        run_named(str(preference.pk))

    again = worker.work(rescore(other, RunRequest(judges=["politeness"], grader=GRADER)))
    assert (run_named("good"), agreement()) == (again, (6, 4 / 6))


def test_they_are_backed_up_and_are_deleted_with_their_runs(runs, worker, reviewer, tmp_path):
    preference = started(*runs)
    measure()
    worker.drain()
    votes.cast_by_case(preference, reviewer, {"1": -1})
    tables = back_up(tmp_path / "all.zip").tables
    stored = [tables[f"results_{name}"].rows for name in ("run", "outputpair", "vote")]
    assert stored == [5, 3, 1]

    control.delete(runs[0])
    assert {run.tryout_of or run.pk for run in Run.with_preferences.all()} == {runs[1].pk}
    control.delete(runs[1])
    assert not any(
        each.exists() for each in (Run.with_preferences, Answer.objects, Allowance.objects)
    )
    assert agreement() == (6, 4 / 6)
