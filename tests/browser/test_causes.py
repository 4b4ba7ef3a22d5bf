"""The panel "Why it fails", and tagging by keyboard."""

from playwright.sync_api import expect

from runs.results.models import Tag
from runs.review import tags
from tests.browser.steps import leave_the_queue
from tests.support.browser import button, serious_findings
from tests.support.causes import caused, tag
from tests.support.review import ids, verdicts
from tests.support.runs import make_run


def stored(run):
    return [
        "".join((text or "").split())
        for text in run.results.order_by("position").values_list("tags", flat=True)
    ]


def test_a_pattern_in_the_panel_is_a_filter_that_goes_everywhere(tab):
    make = caused("column:`model` & co for `make`")
    run = make_run([make, caused("column:other"), "p", make, caused("join"), "f", "f"])
    tag(run, 5, "rude")
    tags.propose(run, {ids(run)[6]: "vague"})
    tab.goto(run.get_absolute_url())
    expect(tab.locator("#why a.reason")).to_have_text(
        ["Wrong columns 3", "Wrong joins 1", "rude tag 1", "vague a model’s 1"], use_inner_text=True
    )
    tab.get_by_role("link", name="model & co for make 2 cases").click()
    expect(tab.locator("#why [aria-current]")).to_contain_text("2 cases")
    expect(tab.locator("#list tbody tr")).to_have_count(2)
    assert serious_findings(tab) == []
    export = tab.get_by_role("link", name="Export as CSV").get_attribute("href")
    assert len(tab.request.get(export).text().splitlines()) == 3

    tab.get_by_role("link", name="Question 1").click()
    expect(tab.locator(".cause-card")).to_contain_text("It has the wrong column.")
    assert serious_findings(tab) == []
    tab.keyboard.press("j")
    expect(tab.locator("h1")).to_contain_text("Case 4")
    tab.go_back()
    tab.go_back()
    expect(tab.locator("#list tbody tr")).to_have_count(2)
    tab.get_by_role("link", name="Review these").click()
    expect(tab.locator("#tally")).to_have_text("0 decided, 2 left")
    expect(tab.locator(".cause-card ins")).to_be_visible()
    leave_the_queue(tab)


def test_cases_are_tagged_in_the_queue_from_a_list_that_grows(tab):
    run = make_run("iiii")
    tags.add(run.suite_version.head_id, "rude")
    tags.propose(run, {ids(run)[3]: "vague"})
    tab.goto("/review/")
    # Typed before the first case has come, and with a name that holds other keys.
    # The new tag's key is pressed before the server has said which it is.
    tab.keyboard.type("1ftups 1\nf121f")
    button(tab, "Accept vague").click()
    expect(button(tab, "vague 3")).to_have_attribute("aria-pressed", "true")
    tab.keyboard.type("kkk")
    expect(button(tab, "rude 1")).to_have_attribute("aria-pressed", "true")
    expect(tab.locator("#saving")).to_have_text("All saved")
    assert (stored(run), verdicts(run)) == (["rude", "ups1", "ups1", "vague"], "fffi")
    leave_the_queue(tab)


def test_a_results_page_tags_and_says_what_was_refused(tab):
    run = make_run("f")
    suite = run.suite_version.head_id
    tags.add(suite, "rude")
    gone = tags.add(suite, "gone")
    tab.goto(f"/results/{ids(run)[0]}/")
    tags.remove(gone)
    tab.keyboard.type("2")
    expect(tab.locator(".problem")).to_contain_text("removed from the suite's list")
    expect(button(tab, "gone 2")).to_have_count(0)

    tab.route("**/review/sync/*", lambda route: route.abort())
    tab.keyboard.type("1tlong\n")
    expect(tab.locator("#problems")).to_contain_text("2 changes are not saved yet")
    tab.unroute("**/review/sync/*")
    expect(button(tab, "long 2")).to_have_attribute("aria-pressed", "true")
    assert (stored(run), Tag.objects.count()) == (["longrude"], 2)
    tab.errors.clear()
