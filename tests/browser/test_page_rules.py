"""What holds on every page: an action happens once, nothing typed is lost, and Back is fresh."""

import re

import pytest
from django.contrib.sessions.models import Session
from playwright.sync_api import expect

from judges.library import catalog
from judges.library.models import Endpoint
from runs.accounts import links
from runs.accounts.models import Token
from runs.execution import control
from runs.results.models import Run, State
from runs.review.overrides import override
from tests.browser.steps import forget_errors
from tests.support.browser import button, hurry, serious_findings
from tests.support.runs import make_run

PASSWORD = "plum-orchard-77"


@pytest.fixture
def run(tab):
    catalog.install_builtins()
    return make_run({catalog.find("exact").latest: "ppff" * 10})


def posts_of(page):
    sent = []
    page.on("request", lambda request: request.method == "POST" and sent.append(request.url))
    return sent


def test_a_double_click_or_a_second_enter_sends_a_form_once(tab, run):
    sent = posts_of(tab)
    tab.goto(f"/runs/{run.pk}/rescore/")
    button(tab, "Re-score").dblclick(delay=30)
    tab.wait_for_url(re.compile(r"/runs/\d+/$"))
    assert (len(sent), Run.objects.count()) == (1, 2)

    tab.goto(f"/suites/{run.suite_version.head_id}/case/")
    tab.fill("[name=input]", "A new question")
    tab.eval_on_selector("main form", "form => { form.requestSubmit(); form.requestSubmit(); }")
    expect(tab.get_by_text("Added the case")).to_be_visible()
    assert len(sent) == 2


def test_a_form_that_arrives_several_times_at_once_is_carried_out_once(tab, run):
    send_thrice = """(form) => Promise.all([1, 2, 3].map(async () => {
      const answer = await fetch(location, { method: "POST", body: new FormData(form) });
      return `${answer.status} ${answer.url}`;
    }))"""
    tab.goto(f"/runs/{run.pk}/rescore/")
    answers = tab.eval_on_selector("main form", send_thrice)
    [again] = Run.objects.exclude(pk=run.pk)
    assert [answer.endswith(again.get_absolute_url()) for answer in answers] == [True] * 3

    tab.goto("/admin/library/judge/add/?kind=exact")
    tab.fill("#id_name", "same")
    [answer] = set(tab.eval_on_selector("#judge-form", send_thrice))
    assert answer.endswith(f"/judge/{catalog.find('same').pk}/change/")


def test_reloading_shows_the_same_token_and_the_same_invitation(tab):
    tab.goto("/tokens/")
    tab.fill("#id_name", "CI")
    button(tab, "Create a token").click()
    secret = tab.inner_text("#secret")
    tab.reload()
    assert (tab.inner_text("#secret"), Token.objects.count()) == (secret, 1)

    tab.goto("/admin/accounts/user/add/")
    tab.fill("#id_username", "ann")
    tab.keyboard.press("Enter")
    link = tab.inner_text("#link")
    tab.reload()
    assert tab.inner_text("#link") == link
    assert links.find(link.split("/")[-2], links.Purpose.INVITATION).user.username == "ann"


def test_a_refresh_does_not_take_a_button_from_under_a_click(tab, run):
    Run.objects.update(state=State.RUNNING, total=50)
    tab.clock.install()
    tab.goto(address := f"{run.get_absolute_url()}?verdict=fail")
    button(tab, "Pause").hover()
    tab.mouse.down()
    hurry(tab, 5)
    tab.mouse.up()
    expect(tab.get_by_text("admin paused it")).to_be_visible()
    expect(tab).to_have_url(address)


def test_another_button_of_the_page_leaves_what_was_typed(tab):
    tab.goto(
        f"/admin/library/judge/{catalog.save({'name': 'same', 'kind': 'exact'}).head_id}/change/"
    )
    tab.fill("#id_description", "Half typed")
    button(tab, "Archive").click()
    expect(button(tab, "Bring back")).to_be_visible()
    expect(tab.locator("#id_description")).to_have_value("Half typed")


@pytest.mark.parametrize("cookies_too", [False, True])
def test_an_ended_session_keeps_an_admin_form_and_sends_it_after_sign_in(tab, admin, cookies_too):
    tab.goto("/admin/library/endpoint/add/")
    tab.fill("#id_name", "local")
    tab.fill("#id_model", "openai/small")
    admin.set_password(PASSWORD)
    admin.save()
    if cookies_too:
        tab.context.clear_cookies()
    button(tab, "Save").click()

    dialog = tab.get_by_role("dialog")
    dialog.get_by_label("Username").fill("admin")
    dialog.get_by_label("Password").fill("wrong")
    tab.keyboard.press("Enter")
    expect(dialog).to_contain_text("correct username and password")
    assert cookies_too or serious_findings(tab) == []
    dialog.get_by_label("Password").fill(PASSWORD)
    tab.keyboard.press("Enter")
    expect(tab.get_by_text("was added successfully")).to_be_visible()
    assert Endpoint.objects.get().model == "openai/small"


def test_an_ended_session_keeps_an_htmx_form_until_a_link_is_followed_elsewhere(tab, admin, run):
    tab.goto("/runs/new/")
    cases = {"name": "new.csv", "mimeType": "text/csv", "buffer": b"input,expected\nWhy?,So\n"}
    with tab.expect_response("**/preview/"):
        tab.set_input_files("[name=file]", cases)
    Session.objects.all().delete()
    tab.click("#next")
    button(tab, "Sign in and continue").click()
    expect(tab.get_by_role("dialog")).to_contain_text("still signed out")

    tab.context.request.get(f"/sign-in/{links.issue(admin)}/")
    button(tab, "Sign in and continue").click()
    expect(tab.locator("h1")).to_contain_text("New run on new")
    forget_errors(tab, 403)


def test_a_form_outlives_signing_in_again_but_is_not_sent_as_someone_else(tab, admin, editor):
    for person, name in ((admin, "mine"), (editor, "theirs")):
        tab.goto("/tokens/")
        tab.fill("#id_name", name)
        tab.context.request.get(f"/sign-in/{links.issue(person)}/")
        button(tab, "Create a token").click()
        expect(tab.locator("#secret, #session")).to_be_visible()
    expect(tab.get_by_role("dialog")).to_contain_text("now signed in as editor")
    assert list(Token.objects.values_list("name", flat=True)) == ["mine"]


def test_back_shows_the_verdict_and_the_rate_as_they_now_are(tab, admin, run):
    # The first page sets a cookie, and that alone keeps a browser from reusing it.
    tab.goto("/")
    tab.goto(run.get_absolute_url())
    expect(tab.locator("#rate")).to_contain_text("50.0%")
    tab.get_by_role("link", name="Question 3", exact=True).click()
    expect(tab.locator("h1")).to_contain_text("Case 3")
    override(run.results.get(position=2), "pass", admin, reason="It is right.")
    tab.go_back()
    expect(tab.locator("#rate")).to_contain_text("52.5%")
    expect(tab.locator("#list .verdict").nth(2)).to_have_text("Pass")


def test_a_breadcrumb_leads_back_to_the_page_and_the_search_that_were_left(tab, run):
    tab.goto("/?q=run")
    tab.get_by_role("link", name="run", exact=True).click()
    tab.get_by_role("link", name="Next").click()
    tab.wait_for_url("**/?after=*")
    second_page = tab.url
    tab.get_by_role("link", name="Question 33").click()
    tab.locator("[data-shortcut=j]").click()
    expect(tab.locator("h1")).to_contain_text("Case 34")
    tab.locator(".crumbs a").last.click()
    expect(tab).to_have_url(second_page)
    tab.locator(".crumbs a").click()
    expect(tab).to_have_url("/?q=run")


def test_a_searched_list_refreshes_and_a_deleted_run_stops_it(tab, admin, run):
    Run.objects.update(state=State.RUNNING)
    tab.clock.install()
    tab.goto(f"{run.get_absolute_url()}?q=Question&verdict=fail")
    override(run.results.get(position=2), "pass", admin, reason="It is right.")
    Run.objects.update(state=State.RUNNING)
    hurry(tab, 5)
    expect(tab.locator("#list tbody tr")).to_have_count(19)

    control.delete(run)
    hurry(tab, 5)
    expect(tab.get_by_text("This has been deleted")).to_be_visible()
    asked = []
    tab.on("request", lambda request: asked.append(request.url))
    hurry(tab, 30)
    assert asked == []
    forget_errors(tab, 404)
