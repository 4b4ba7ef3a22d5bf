import re

import pytest

from runs.execution import control
from runs.review.models import Entry
from runs.review.overrides import override
from tests.support.review import ids, result_of, verdicts
from tests.support.runs import make_run

pytestmark = pytest.mark.django_db

INLINE = {"HX-Request": "true"}


def form_on(client, address):
    return dict(re.findall(r'name="(token|seen)" value="(\w+)"', client.get(address).text))


def test_the_same_form_sent_twice_is_one_override(client_of, reviewer):
    client, result = client_of(reviewer), result_of(make_run([0.9]))
    page = result.get_absolute_url()
    sent = form_on(client, page) | {"act": "fail", "reason": "<b>Wrong</b>", "score": "0.25"}
    for _ in range(2):
        shown = client.post(f"{page}decide/", sent, follow=True).text
    assert (Entry.objects.count(), result_of(result.run).score) == (1, 0.25)
    assert "&lt;b&gt;Wrong&lt;/b&gt;" in shown
    assert "Not saved" not in shown
    client.post(f"{page}decide/", form_on(client, page) | {"act": "undo"})
    assert result_of(result.run).score == 0.9


def test_a_stale_form_shows_the_other_decision_and_keeps_what_was_typed(
    client_of, reviewer, editor
):
    client, result = client_of(reviewer), result_of(make_run("i"))
    page = result.get_absolute_url()
    sent = form_on(client, page) | {"act": "pass", "reason": "My long reason"}
    override(result, "fail", editor, reason="Off by one.")
    bar = client.post(f"{page}decide/", sent, headers=INLINE).text
    assert "editor decided case 1 as fail" in bar
    assert "My long reason</textarea>" in bar
    assert verdicts(result.run) == "f"


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"act": "fail"}, "Give a reason"),
        ({"act": "pass", "score": "high"}, "number from 0 to 1"),
        ({"act": "note"}, "note is empty"),
        ({"act": "pass", "seen": ""}, "could not be read"),
    ],
)
def test_refusals(client_of, reviewer, fields, cause):
    address = f"{result_of(make_run('p')).get_absolute_url()}decide/"
    sent = {"token": "t", "seen": 0} | fields
    assert cause in client_of(reviewer).post(address, sent, follow=True).text
    assert not Entry.objects.exists()


def test_a_carried_decision_says_where_it_came_from(client_of, reviewer, viewer):
    origin, other = (make_run("i", name=name, outputs=["a"]) for name in ("Monday", "Tuesday"))
    override(result_of(origin), "pass", reviewer)
    client, page = client_of(viewer), result_of(other).get_absolute_url()
    assert "Carried over" not in client.get(result_of(origin).get_absolute_url()).text
    assert f'of <a href="/runs/{origin.pk}/">Monday</a>' in client.get(page).text
    control.delete(origin)
    assert "Carried over from case 1 of Monday, a run since deleted" in client.get(page).text


def test_viewers_read_but_do_not_decide(client_of, viewer):
    run, client = make_run("i"), client_of(viewer)
    assert form_on(client, result_of(run).get_absolute_url()) == {}
    for owner in (run, result_of(run)):
        assert client.post(f"{owner.get_absolute_url()}decide/").status_code == 403


def test_bulk_decisions_take_only_the_ticked_cases_of_that_run(client_of, reviewer):
    run, other, client = make_run("iii"), make_run("i", name="other"), client_of(reviewer)
    page = run.get_absolute_url()

    def send(act, results):
        sent = form_on(client, page) | {"act": act, "result": results}
        return client.post(f"{page}decide/", sent, follow=True).text

    assert "Tick one or more cases of this run" in send("pass", ids(run) + ids(other))
    assert "Decided 2 cases as pass" in send("pass", ids(run)[1:])
    assert "Undid 1 decision" in send("undo", ids(run)[:2])
    assert (verdicts(run), verdicts(other)) == ("iip", "i")
