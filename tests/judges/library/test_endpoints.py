"""An endpoint's cases never go to a hosted model of the same name."""

import pytest
from django.db.models import ProtectedError

from judges.library import catalog
from judges.library.models import Endpoint, Judge
from runs.execution import control
from runs.solvers import catalog as solvers
from tests.support.launching import JUDGE, start

NAME = "gpt-4o-mini"
ENDPOINTS = "/admin/library/endpoint/"
OWN = JUDGE | {"model": NAME}


@pytest.fixture
def local(worker):
    return Endpoint.objects.create(name=NAME, model="openai/m", base_url="http://127.0.0.1:1/v1")


def run_with_an_older_judge():
    start(1, judges=[OWN])
    catalog.save(JUDGE)


@pytest.mark.parametrize(
    ("use", "said"),
    [
        (lambda: catalog.save({"name": "all", "kind": "panel", "judges": [OWN]}), "The judge all"),
        (lambda: solvers.save("s", {"kind": "prompt", "model": NAME}), "The solver s"),
        (lambda: control.pause(start(1, grader=NAME)), "The unfinished run"),
        (lambda: start(1, NAME), "The unfinished run"),
        (run_with_an_older_judge, "The unfinished run"),
        (None, "The default grader"),
    ],
)
def test_an_endpoint_in_use_cannot_be_deleted_or_renamed(
    local, admin, client_of, settings, use, said
):
    settings.GRADER = "" if use else NAME
    if use:
        use()
    client = client_of(admin)
    bulk = {"action": "delete_selected", "_selected_action": local.pk}
    for url, form in ((f"{ENDPOINTS}{local.pk}/delete/", {}), (ENDPOINTS, bulk)):
        assert said in client.post(url, form | {"post": "yes"}).text
    with pytest.raises(ProtectedError, match=said):
        Endpoint.objects.all().delete()
    client.post(f"{ENDPOINTS}{local.pk}/change/", {"name": "other", "model": "openai/m"})
    assert Endpoint.objects.get().name == NAME


def test_a_deleted_endpoints_name_reaches_no_hosted_model(
    local, worker, provider, admin, client_of
):
    catalog.save(OWN)
    Judge.objects.filter(name=OWN["name"]).update(archived=True)
    client_of(admin).post(f"{ENDPOINTS}{local.pk}/delete/", {"post": "yes"})
    Judge.objects.update(archived=False)
    run = worker.work(start(1, judges=[OWN["name"]]))
    assert (run.state, "was deleted" in run.reason, provider.count) == ("paused", True, 0)

    Endpoint.objects.create(name=NAME, model="openai/m", base_url=provider.url)
    control.resume(run)
    assert worker.work(run).counts["pass"] == 1
