import re

import pytest

from runs.accounts.models import Token
from runs.idempotency.models import IdempotencyKey
from runs.results.models import Run, State
from runs.web.middleware import act_once
from tests.support.runs import make_run


@pytest.fixture
def send(client_of, admin):
    """Posts as the forms of one page would."""
    client = client_of(admin)
    token = re.search(r'csrfmiddlewaretoken" value="(\w+)', client.get("/tokens/").text)[1]

    def post(address, **fields):
        return client.post(address, {"csrfmiddlewaretoken": token, **fields}, follow=True)

    return post


def test_a_repeat_gets_the_first_answer_with_its_message(send):
    address = f"/runs/{make_run('p').pk}/delete/"
    assert ["Deleted run." in send(address).text for _ in range(2)] == [True, True]


def test_a_repeat_shows_the_same_secret_which_is_not_stored_or_shown_elsewhere(
    send, client_of, admin
):
    first, second = (send("/tokens/", name="CI") for _ in range(2))
    [secret] = re.findall(r"evs_[\w-]+", first.text)
    assert (secret in second.text, Token.objects.count()) == (True, 1)
    assert secret[4:] not in str(IdempotencyKey.objects.values().get())
    assert "evs_" not in client_of(admin).get(first.redirect_chain[0][0]).text


def test_an_action_can_follow_its_opposite(send):
    run = make_run("p", open=True)
    for action in ("pause", "resume", "pause"):
        send(f"/runs/{run.pk}/{action}/")
    assert Run.objects.get().state == State.PAUSED


def test_a_refused_form_leaves_no_record(send):
    assert "is required" in send("/tokens/", name="").text
    assert not IdempotencyKey.objects.exists()


def test_a_repeat_of_a_request_that_never_ended_is_not_carried_out(send, monkeypatch):
    send("/tokens/", name="CI")
    IdempotencyKey.objects.update(status=0)
    monkeypatch.setattr(act_once, "WAIT_SECONDS", 0.1)
    assert (send("/tokens/", name="CI").status_code, Token.objects.count()) == (409, 1)
