import re
from datetime import timedelta
from html import unescape
from urllib.parse import urlsplit

import pytest
from django.test import Client
from django.utils import timezone

from judges.library.models import Draft
from runs.accounts import links, tokens
from runs.accounts.models import Role, SignInLink, User
from runs.review.overrides import override
from tests.support.pages import tour
from tests.support.runs import make_run
from tests.support.showcase import full_run

PEOPLE = "/admin/accounts/user/"
CHOSEN = {"new_password1": "plum-orchard-77", "new_password2": "plum-orchard-77"}


@pytest.fixture
def manager(client_of, admin):
    return client_of(admin)


def link_in(response):
    return re.search(r'id="link">(.+?)<', response.text)[1]


def invite(manager, name="ann", role=Role.REVIEWER):
    shown = manager.post(f"{PEOPLE}add/", {"username": name, "role": role}, follow=True)
    return urlsplit(link_in(shown)).path


def change(manager, user, **fields):
    data = {"username": user.username, "role": user.role, "is_active": True} | fields
    response = manager.post(f"{PEOPLE}{user.pk}/change/", data)
    user.refresh_from_db()
    return response


def test_an_invitation_survives_being_looked_at_and_works_once(manager, client):
    link = invite(manager)
    previewer = Client()
    assert previewer.head(link).status_code == previewer.get(link).status_code == 200
    assert previewer.get("/").status_code == 302
    assert previewer.get(link.replace("invitation", "sign-in")).url == "/sign-in/"

    assert "too common" in client.post(link, dict.fromkeys(CHOSEN, "password")).text
    assert client.post(link, CHOSEN).url == "/"
    assert client.get("/").context["user"].role == Role.REVIEWER
    assert User.objects.get(username="ann").check_password("plum-orchard-77")
    assert "used or has expired" in previewer.post(link, CHOSEN, follow=True).text


def test_an_invitation_expires_and_a_new_one_replaces_it(manager, client):
    first = invite(manager)
    second = link_in(manager.get(change(manager, User.objects.get(username="ann"), _link="1").url))
    assert (client.get(first).status_code, client.get(second).status_code) == (302, 200)
    SignInLink.objects.update(expires=timezone.now() - timedelta(seconds=1))
    assert client.get(second).status_code == 302


def test_an_invitation_is_on_the_public_address(manager, settings):
    settings.PUBLIC_URL = "https://evals.test"
    response = manager.post(f"{PEOPLE}add/", {"username": "ann", "role": Role.VIEWER}, follow=True)
    assert link_in(response).startswith("https://evals.test/invitation/")
    assert "no-store" in response["Cache-Control"]


def test_names_that_differ_only_in_case_are_one_name(manager):
    invite(manager, "ann")
    assert "already has" in manager.post(f"{PEOPLE}add/", {"username": "Ann", "role": 1}).text


def test_a_change_of_role_holds_from_the_next_request(manager, client_of, viewer):
    session = client_of(viewer)
    change(manager, viewer, role=Role.ADMIN)
    assert session.get(PEOPLE).status_code == 200
    change(manager, viewer, role=Role.REVIEWER)
    assert session.get(PEOPLE, follow=True).status_code == 403
    assert session.get("/runs/new/").status_code == 403


def test_deactivating_ends_sessions_links_and_tokens(manager, client_of, editor):
    session, idle, link = client_of(editor), client_of(editor), links.issue(editor)
    tokens.create(editor, "ci")
    change(manager, editor, is_active=False)
    assert session.get("/").status_code == 302
    change(manager, editor, is_active=True)
    assert idle.get("/").status_code == 302
    assert manager.get("/").status_code == 200
    assert not links.redeem(link)
    assert not editor.tokens.exists()


@pytest.mark.parametrize("fields", [{"role": Role.EDITOR}, {"is_active": False}])
def test_the_last_admin_stays_an_admin(manager, admin, fields):
    User.objects.create_user("gone", role=Role.ADMIN, is_active=False)
    invite(manager, "invited", Role.ADMIN)
    assert "last admin" in change(manager, admin, **fields).text
    assert manager.post(f"{PEOPLE}{admin.pk}/delete/", {"post": "yes"}).status_code == 403
    assert admin.is_active and admin.can_admin
    User.objects.create_user("second", password="plum-orchard-77", role=Role.ADMIN)
    assert change(manager, admin, **fields).status_code == 302
    assert not (admin.is_active and admin.can_admin)


def test_only_someone_who_made_nothing_can_be_deleted(manager, reviewer):
    override(make_run("f").results.get(), "pass", reviewer, reason="It is right.")
    invite(manager, "mistyped")
    for name, status in (("reviewer", 403), ("mistyped", 302)):
        address = f"{PEOPLE}{User.objects.get(username=name).pk}/delete/"
        assert manager.post(address, {"post": "yes"}).status_code == status
    assert {user.username for user in User.objects.all()} == {"admin", "reviewer"}


def test_an_admin_with_no_password_can_remove_another_admin(manager):
    other = User.objects.create_user("other", password="plum-orchard-77", role=Role.ADMIN)
    assert change(manager, other, is_active=False).status_code == 302


def test_deleting_a_person_names_what_goes_with_them(manager, viewer):
    tokens.create(viewer, "nightly job")
    links.issue(viewer)
    Draft.objects.create(author=viewer, definition={}, started_from=1)
    shown = manager.get(f"{PEOPLE}{viewer.pk}/delete/").text
    assert "nightly job" in shown and "object (" not in shown


@pytest.mark.parametrize("role", ["viewer", "reviewer", "editor"])
@pytest.mark.one_setup
def test_no_link_leads_to_a_refusal(role, request, client_of):
    """The tour itself fails on any link that is answered with an error."""
    person = request.getfixturevalue(role)
    pages = tour(client_of(person), full_run(), full_run(name="other"))
    assert any(address.startswith("/review/") for address in pages) == person.can_review


def test_a_stale_form_changes_only_what_was_touched(manager, reviewer):
    def seen_in(response):
        return {"_seen": unescape(re.search(r'name="_seen" value="(.*?)"', response.text)[1])}

    opened = seen_in(manager.get(f"{PEOPLE}{reviewer.pk}/change/"))
    change(manager, reviewer, is_active=False)
    change(manager, reviewer, role=Role.EDITOR, **opened)
    assert (reviewer.role, reviewer.is_active) == (Role.EDITOR, False)

    refused = change(manager, reviewer, role=Role.VIEWER, **opened)
    assert "Role is now “Editor" in refused.text
    assert reviewer.role == Role.EDITOR
    assert not refused.context["adminform"].form["is_active"].value()
    change(manager, reviewer, role=Role.VIEWER, is_active=False, **seen_in(refused))
    assert (reviewer.role, reviewer.is_active) == (Role.VIEWER, False)
