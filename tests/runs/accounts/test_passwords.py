from datetime import timedelta

import pytest
from axes.models import AccessAttempt
from django.db.models import F
from django.test import Client

from runs.accounts import links
from runs.accounts.models import User
from runs.web import sign_in

OLD = "quince-meadow-41"
CHOSEN = {"new_password1": "plum-orchard-77", "new_password2": "plum-orchard-77"}


@pytest.fixture
def ann(db, settings):
    settings.SECURE_SSL_REDIRECT = False
    return User.objects.create_user("ann", password=OLD)


def attempt(password, name="ann", **request):
    return Client().post("/sign-in/", {"username": name, "password": password}, **request)


def test_the_first_admin_sets_a_password_without_an_old_one(client_of, db):
    session = client_of(links.first_admin())
    assert "Set a password" in session.get("/").text
    assert session.post("/password/", CHOSEN).url == "/"
    assert attempt("plum-orchard-77", "admin").url == "/"


def test_a_change_needs_the_old_password_and_ends_other_sessions(client_of, ann):
    here, elsewhere, link = client_of(ann), client_of(ann), links.issue(ann)
    assert "incorrectly" in here.post("/password/", CHOSEN | {"old_password": "no"}).text
    weak = dict.fromkeys(CHOSEN, "4831") | {"old_password": OLD}
    assert "too short" in here.post("/password/", weak).text
    assert here.post("/password/", CHOSEN | {"old_password": OLD}).url == "/"
    assert (here.get("/").status_code, elsewhere.get("/").status_code) == (200, 302)
    assert not links.redeem(link)


def test_a_link_lets_a_forgotten_password_be_replaced_for_a_while(client, ann, monkeypatch):
    address = f"/sign-in/{links.issue(ann)}/"
    assert client.head(address).status_code == 405
    assert client.get(address).url == "/"
    assert "old_password" not in client.get("/password/").text
    monkeypatch.setattr(sign_in, "LINK_GRACE_SECONDS", 0)
    assert "old_password" in client.get("/password/").text


def test_five_wrong_passwords_lock_that_name_at_that_address_for_a_while(ann, caplog):
    User.objects.create_user("bob", password=OLD)
    assert [attempt("wrong-guess").status_code for _ in range(5)] == [200] * 4 + [429]
    locked = attempt(OLD)
    assert (locked.status_code, locked["Retry-After"]) == (429, "900")
    assert "Try again in 15 minutes" in locked.text
    assert attempt(OLD, "bob").url == attempt(OLD, REMOTE_ADDR="192.0.2.9").url == "/"
    assert "wrong-guess" not in str(list(AccessAttempt.objects.values())) + caplog.text
    AccessAttempt.objects.update(attempt_time=F("attempt_time") - timedelta(minutes=16))
    assert attempt(OLD).url == "/"


def test_an_invitation_ends_a_lockout(client, ann):
    for _ in range(5):
        attempt("wrong")
    client.post(f"/invitation/{links.issue(ann, links.Purpose.INVITATION)}/", CHOSEN)
    assert attempt("plum-orchard-77").url == "/"


def test_behind_a_proxy_people_are_told_apart_by_the_address_that_it_adds(ann):
    for claimed in range(5):
        attempt("wrong", HTTP_X_FORWARDED_FOR=f"198.51.100.{claimed}, 192.0.2.1")
    assert attempt(OLD, HTTP_X_FORWARDED_FOR="192.0.2.1").status_code == 429
    assert attempt(OLD, HTTP_X_FORWARDED_FOR="192.0.2.2").url == "/"


def test_a_client_that_is_no_proxy_cannot_choose_its_address(ann):
    for claimed in range(6):
        last = attempt("wrong", REMOTE_ADDR="192.0.2.1", HTTP_X_FORWARDED_FOR=f"192.0.2.1{claimed}")
    assert last.status_code == 429


def test_the_admin_takes_no_password_of_its_own(client, admin):
    admin.set_password(OLD)
    admin.save()
    sent = client.post("/admin/login/?next=/admin/", {"username": "admin", "password": OLD})
    assert sent.url == "/sign-in/?next=%2Fadmin%2F"
    assert client.get("/").status_code == 302


@pytest.mark.parametrize("name", ["a\0b", "x" * 1000, "", "\N{GRINNING FACE}"])
def test_an_odd_name_is_only_a_failed_attempt(db, name):
    assert attempt("wrong", name, HTTP_X_FORWARDED_FOR="unknown").status_code == 200
