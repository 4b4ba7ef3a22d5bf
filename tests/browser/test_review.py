import random

import pytest
from playwright.sync_api import expect

from runs.review.models import Entry, Reservation
from runs.review.overrides import override
from tests.support.browser import sign_in
from tests.support.installation import eventually
from tests.support.review import result_of, verdicts
from tests.support.runs import make_run

SYNC = "**/review/sync/*"


@pytest.fixture
def visit(page, live_server, client_of, reviewer):
    sign_in(page, client_of(reviewer), live_server.url)
    yield lambda address: page.goto(live_server.url + address)
    if "/review/" in page.url:
        # Leaving gives up the reservations, which must be over before the tables are emptied.
        page.goto("about:blank")
        eventually(lambda: not Reservation.objects.exists())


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
    page.unroute_all(behavior="wait")
    page.route(SYNC, lambda route: route.abort())
    page.on("dialog", lambda dialog: dialog.accept())
    page.reload()
    expect(page.locator("#unsaved")).to_contain_text("2 changes are not saved yet")
    page.unroute_all(behavior="wait")
    shows(page, 3)
    expect(page.locator("#unsaved")).to_be_hidden()
    assert (verdicts(run), Entry.objects.count()) == ("pfi", 2)
    page.errors.clear()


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
