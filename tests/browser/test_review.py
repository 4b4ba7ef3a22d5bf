import json
import random

import pytest
from django.contrib.sessions.models import Session
from playwright.sync_api import expect

from judges.library import catalog
from runs.accounts import links
from runs.execution import control
from runs.results.models import Result
from runs.review import opinions
from runs.review.models import Entry, Opinion, Reservation
from runs.review.overrides import override, override_many
from runs.review.submission import FormState
from tests.browser.steps import forget_errors, leave_the_queue
from tests.support.browser import button, sign_in
from tests.support.review import ids, result_of, verdicts
from tests.support.runs import make_run

SYNC = "**/review/sync/*"


@pytest.fixture
def visit(page, live_server, client_of, reviewer):
    sign_in(page, client_of(reviewer), live_server.url)
    yield lambda address: page.goto(live_server.url + address)
    if "/review/" in page.url:
        leave_the_queue(page)


def shows(page, key):
    expect(page.locator(".case-name")).to_have_text(f"Case {key}")


def saved(page):
    expect(page.locator("#saving")).to_have_text("All saved", timeout=20_000)


def test_fifty_cases_are_cleared_by_keyboard_alone_with_no_page_load(page, visit):
    run, keys = make_run("i" * 50), "".join(random.Random(5).choices("pf", k=50))
    visit("/review/")
    shows(page, 1)
    loads = []
    page.on("framenavigated", loads.append)
    # Far faster than cases can arrive, with a slip that is undone in the middle.
    page.keyboard.type(f"{keys[:20]}pfuu{keys[20:]}")
    expect(page.locator("#finished")).to_contain_text("You decided 50 cases", timeout=30_000)
    saved(page)
    expect(page.locator("#tally")).to_have_text("50 decided, 0 left")
    assert (verdicts(run), Entry.objects.count(), loads) == (keys, 54, [])


def test_reasons_notes_skips_and_moves(page, visit):
    run = make_run("p" * 5)
    visit(f"/review/?run={run.pk}&verdict=pass")
    shows(page, 1)
    page.keyboard.type("spfups, off\nnsee page 2\nfno")
    # Escape would drop any keys that are still waiting for their case.
    expect(page.locator(":focus")).to_have_value("no")
    page.keyboard.press("Escape")
    shows(page, 4)
    page.keyboard.type("kk")
    expect(page.locator(".yours")).to_have_text("You said pass")
    page.keyboard.type("jjss")
    expect(page.locator("#finished")).to_contain_text("You skipped 3 cases")
    page.keyboard.type("r?")
    shows(page, 1)
    expect(page.get_by_role("dialog")).to_be_visible()
    saved(page)
    assert list(Entry.objects.order_by("pk").values_list("key", "verdict", "reason")) == [
        ("2", "pass", ""),
        ("3", "fail", "ups, off"),
        ("4", "", "see page 2"),
    ]


def test_a_failed_save_is_shown_and_is_stored_once_after_a_reload(page, visit):
    run = make_run("iii")
    visit("/review/")
    expect(page.locator("#tally")).to_have_text("0 decided, 3 left")
    # The server stores the first decision, but its answer is lost.
    page.route(SYNC, lambda route: (route.fetch(), route.abort()))
    page.keyboard.type("pf")
    expect(page.locator("#unsaved")).to_contain_text("2 changes are not saved yet")
    # The later route takes over, so no retry gets through in between.
    page.route(SYNC, lambda route: route.abort())
    page.on("dialog", lambda dialog: dialog.accept())
    page.reload()
    expect(page.locator("#unsaved")).to_contain_text("2 changes are not saved yet")
    page.unroute_all(behavior="wait")
    shows(page, 3)
    expect(page.locator("#unsaved")).to_be_hidden()
    assert (verdicts(run), Entry.objects.count()) == ("pfi", 2)
    page.errors.clear()


def test_decisions_outlive_a_hanging_connection_and_the_tab(page, visit, live_server):
    run = make_run("iiii")
    tab = page.context.new_page()
    tab.goto(f"{live_server.url}/review/?run={run.pk}")
    with tab.expect_response(SYNC):
        shows(tab, 1)
        tab.keyboard.type("jjj")
    shows(tab, 4)
    tab.keyboard.type("kkk")
    tab.evaluate("window.fetch = () => new Promise(() => {}); null")
    tab.keyboard.type("pfpf")
    expect(tab.locator("#tally")).to_have_text("0 decided, 4 not saved yet, 0 left")
    expect(tab.locator("#review")).not_to_contain_text("You decided")
    with tab.expect_event("dialog") as asked:
        tab.close(run_before_unload=True)
    asked.value.accept()
    assert verdicts(run) == "iiii"

    visit("/")
    expect(page.locator("#problems")).to_contain_text("4 changes from the review queue are now")
    assert verdicts(run) == "pfpf"
    Reservation.objects.all().delete()


def test_unsaved_decisions_wait_for_their_own_person_and_keep_their_meaning(
    page, visit, live_server, client_of, reviewer, editor
):
    run = make_run("ii")
    override_many(ids(run), "pass", editor)
    visit(f"/review/?run={run.pk}&queue=second")
    expect(page.locator("#tally")).to_have_text("0 decided, 2 left")
    page.evaluate("window.fetch = () => Promise.reject(); null")
    page.keyboard.type("fnlook again\n")
    page.keyboard.type("p")
    expect(page.locator("#unsaved")).to_contain_text("3 changes are not saved yet")
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto("about:blank")

    sign_in(page, client_of(editor), live_server.url)
    visit("/review/")
    expect(page.locator("#finished")).to_be_visible()
    assert not Opinion.objects.exists()
    override(result_of(run, 1), "fail", editor)

    page.goto("about:blank")
    sign_in(page, client_of(reviewer), live_server.url)
    for _ in range(2):
        visit("/review/")
        expect(page.locator(".problem")).to_contain_text("Case 2: Not saved")
    assert (verdicts(run), Opinion.objects.get().second.who) == ("pf", "reviewer")
    button(page, "Dismiss").click()
    assert page.evaluate("localStorage.length") == 0
    Reservation.objects.all().delete()


def test_a_double_click_decides_one_case(page, visit):
    run = make_run("iiii")
    visit("/review/")
    expect(page.locator("#tally")).to_have_text("0 decided, 4 left")
    page.locator("[value=pass]").dblclick(delay=30)
    page.locator("[data-key=s]").dblclick()
    saved(page)
    shows(page, 3)
    assert verdicts(run) == "piii"


def test_undo_in_second_review_brings_back_the_earlier_opinion(page, visit, editor):
    override_many(ids(make_run("ii")), "pass", editor)
    visit("/review/?queue=second")
    shows(page, 1)
    page.keyboard.type("pkfu")
    saved(page)
    expect(page.locator(".yours")).to_have_text("You said pass")
    assert [each.second.verdict for each in Opinion.objects.all()] == ["pass"]


def test_a_card_follows_what_its_links_changed(tab):
    run = make_run("ii")
    tab.goto("/review/")
    with tab.context.expect_page() as opened:
        tab.get_by_role("link", name="Accept this output too").click()
    opened.value.locator("main button.primary").first.click()
    expect(tab.locator(".history .stands")).to_contain_text("Another right answer was added")
    opened.value.close()
    tab.keyboard.type("p")
    saved(tab)
    shows(tab, 2)
    assert verdicts(run) == "pi"
    leave_the_queue(tab)


def test_a_result_takes_a_held_key_once_and_says_when_it_was_not_saved(page, visit):
    run = make_run("i")
    visit(result_of(run).get_absolute_url())
    page.route("**/decide/", lambda route: route.abort())
    page.keyboard.press("p")
    expect(page.locator(".decide")).to_contain_text("Not saved: the server did not answer")
    page.unroute_all()
    page.errors.clear()
    for _ in range(2):
        with page.expect_event("load"):
            page.keyboard.press("p")
    for _ in range(3):
        page.keyboard.down("f")
    expect(page.get_by_label("Reason or note")).to_have_value("")
    assert (verdicts(run), Entry.objects.count()) == ("p", 1)


def test_back_after_an_override_shows_the_new_verdict_and_rate(page, visit):
    # The first page sets a cookie, and a browser does not reuse what it fetched without that one.
    visit("/")
    visit(make_run("pi").get_absolute_url())
    page.get_by_role("link", name="Question 2").click()
    page.wait_for_load_state()
    with page.expect_event("load"):
        button(page, "Pass p").click()
    page.go_back()
    expect(page.locator("#overview")).to_contain_text("(2 of 2)")
    expect(page.locator("#list tbody tr").last).to_contain_text("human")


def test_a_disagreement_is_ended_by_agreeing_and_not_by_insisting(page, visit, reviewer, editor):
    result = result_of(make_run("i"))
    override(result, "pass", reviewer)
    opinions.give(result, "fail", editor, form=FormState())
    visit(result.get_absolute_url())
    with page.expect_event("load"):
        page.keyboard.press("p")
    expect(page.locator(".dissent")).to_contain_text("editor disagrees, and says fail")
    page.keyboard.press("f")
    expect(page.locator(".history .stands")).to_contain_text("Agreed with editor.")
    expect(page.locator(".dissent")).to_have_count(0)


def test_undoing_colleagues_decisions_in_bulk_asks_first(page, visit, reviewer, editor):
    run = make_run("iii")
    override_many(ids(run)[:2], "pass", editor)
    override(Result(pk=ids(run)[2]), "fail", reviewer)
    visit(run.get_absolute_url())
    page.get_by_label("Select all on this page").check()
    page.route("**/decide/", lambda route: route.abort(), times=1)
    button(page, "Undo decisions").click()
    expect(page.locator("#bulk")).to_contain_text("Not saved: the server did not answer")
    page.errors.clear()
    button(page, "Undo decisions").click()
    expect(page.locator("#bulk")).to_contain_text("This takes away 2 decisions by editor")
    assert verdicts(run) == "ppf"
    button(page, "Undo theirs too").click()
    expect(page.locator(".messages")).to_contain_text("Undid 3 decisions")
    assert verdicts(run) == "iii"


def test_export_and_bulk_decisions_follow_the_lists_filter(page, visit):
    run = make_run({"answer": "fpp", "tone": "ipi"}, advisory=["tone"])
    visit(run.get_absolute_url())
    page.get_by_label("Judge", exact=True).select_option("tone")
    page.locator("#filters label:has([value=inconclusive])").click()
    expect(page.locator("#list tbody tr")).to_have_count(2)
    page.locator("summary", has_text="Export").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="JSON", exact=True).click()
    records = json.loads(download.value.path().read_text())
    assert [(r["id"], r["verdict"], r["judge"], r["case_verdict"]) for r in records] == [
        ("1", "inconclusive", "tone", "fail"),
        ("3", "inconclusive", "tone", "pass"),
    ]
    for _ in range(2):
        page.locator("[name=result]").first.check()
        with page.expect_event("load"):
            page.locator("#bulk [value=pass]").click()
    assert ([*Entry.objects.values_list("judge", flat=True)], verdicts(run)) == (
        ["tone"] * 2,
        "fpp",
    )


def test_a_conflict_is_shown_and_can_be_decided_again(page, visit, editor):
    run = make_run("iii")
    visit("/review/")
    expect(page.locator("#tally")).to_have_text("0 decided, 3 left")
    override(result_of(run, 1), "fail", editor, reason="Off by one.")
    page.keyboard.type("fp")
    expect(page.locator(".problem")).to_contain_text("editor decided case 2 as fail")
    page.keyboard.type("u")
    shows(page, 2)
    page.keyboard.type("je")
    expect(page.locator(".history")).to_contain_text("Off by one.")
    page.keyboard.type("pIt is not.\n")
    saved(page)
    assert verdicts(run) == "fpi"


def test_the_result_page_overrides_with_a_reason_and_the_run_page_in_bulk(page, visit):
    run = make_run([0.9, "i", "i"])
    visit(result_of(run).get_absolute_url())
    page.keyboard.type("fjust unsupported\n")
    expect(page.locator(".history .stands")).to_contain_text("just unsupported")
    assert verdicts(run) == "fii"
    page.wait_for_load_state()
    page.keyboard.type("u")
    expect(page.locator(".history li")).to_have_count(2)

    visit(run.get_absolute_url())
    for box in page.locator("[name=result]").all()[:2]:
        box.check()
    page.locator("#bulk [value=fail]").click()
    expect(page.locator("#bulk-refused")).to_contain_text("Give a reason")
    page.locator("#bulk [name=reason]").fill("Wrong table.")
    page.locator("#bulk [value=fail]").click()
    expect(page.locator(".messages")).to_contain_text("Decided 2 cases as fail")
    assert verdicts(run) == "ffi"


def test_deciding_one_judge_of_several_keeps_the_case_in_view(page, visit):
    run = make_run({"answer": "ii", "tone": "ii"})
    visit("/review/")
    page.get_by_label("What you are deciding").select_option("tone")
    page.keyboard.type("p")
    expect(page.locator(".history .stands")).to_contain_text("tone")
    shows(page, 1)
    page.keyboard.type("pfuuu")
    saved(page)
    assert [e.judge for e in Entry.objects.filter(action="undo").order_by("pk")] == [
        "answer",
        "answer",
        "tone",
    ]
    assert verdicts(run) == "ii"


def test_a_queue_filtered_by_judge_decides_that_judges_verdicts(page, visit):
    run = make_run({"answer": "pp", "tone": "ii"}, advisory=["tone"])
    visit(f"/review/?run={run.pk}&judge=tone&verdict=inconclusive")
    shows(page, 1)
    page.keyboard.type("fp")
    expect(page.locator("#finished")).to_contain_text("You decided 2 cases")
    saved(page)
    said = list(Entry.objects.order_by("pk").values_list("judge", "verdict"))
    assert (said, verdicts(run)) == ([("tone", "fail"), ("tone", "pass")], "pp")


def test_an_audits_labels_leave_decisions_alone_and_outlive_the_run(tab, editor):
    judge = catalog.save({"name": "true", "kind": "criteria", "criteria": "It is true."})
    run = make_run({"first": "ffp", judge: [0.9, 0.1, 0.9]})
    override_many(ids(run)[:1], "pass", editor)
    tab.goto(f"/runs/{run.pk}/audit/")
    button(tab, "Draw").click()
    tab.get_by_role("link", name="Label 3 cases").click()
    expect(tab.locator("#tally")).to_have_text("0 decided, 3 left")
    tab.keyboard.type("fff")
    expect(tab.locator("#finished")).to_contain_text("You decided 3 cases")
    assert verdicts(run) == "pff"
    tab.goto("/review/reviewers/")
    expect(tab.get_by_role("link", name="Settle 1 disagreement")).to_be_visible()

    control.delete(run)
    tab.reload()
    expect(tab.get_by_role("link", name="Settle")).to_have_count(0)
    tab.goto(f"/judges/{judge.head_id}/")
    expect(tab.locator("#random")).to_contain_text("2 of 3")


@pytest.mark.parametrize("place", ["result", "bulk", "queue"])
def test_a_decision_is_stored_after_signing_in_again(page, visit, live_server, reviewer, place):
    run = make_run("i")
    addresses = {"result": result_of(run).get_absolute_url(), "bulk": run.get_absolute_url()}
    visit(addresses.get(place, "/review/"))
    if place == "bulk":
        page.get_by_label("Select all on this page").check()
    expect(page.locator("button[value=pass]")).to_be_visible()
    page.wait_for_load_state("networkidle")
    Session.objects.all().delete()
    page.click("button[value=pass]")
    expect(page.get_by_role("dialog")).to_contain_text("Sign in again")
    expect(page.locator("#toast:not(:empty), .sending:visible")).to_have_count(0)
    page.context.request.get(f"{live_server.url}/sign-in/{links.issue(reviewer)}/")
    button(page, "Sign in and continue").click()
    stored = {"result": "Undo u", "bulk": "Decided 1 case", "queue": "All saved"}[place]
    expect(page.locator("body")).to_contain_text(stored, timeout=20_000)
    assert verdicts(run) == "p"
    forget_errors(page, 403)


def test_the_bar_asks_before_it_takes_away_a_colleagues_decision(page, visit, editor):
    run = make_run("ii")
    override_many(ids(run), "pass", editor)
    visit(result_of(run).get_absolute_url())
    page.keyboard.press("u")
    expect(page.locator(".decide .hint")).to_contain_text("editor decided this")
    assert verdicts(run) == "pp"
    with page.expect_navigation():
        page.keyboard.press("Enter")
    assert verdicts(run) == "ip"

    visit(f"/review/?run={run.pk}&reviewed=yes")
    shows(page, 2)
    page.keyboard.press("f")
    expect(page.locator(".decide .hint")).to_contain_text("editor decided this")
    page.keyboard.type("Wrong year\n")
    saved(page)
    assert verdicts(run) == "if"
