"""Names, cells and hints that must be read whole."""

from playwright.sync_api import expect

from runs.results.models import Run, State
from runs.web import hints
from tests.support.browser import DESKTOP, PHONE
from tests.support.runs import make_run, make_suite
from tests.support.showcase import full_run


def test_badges_leave_a_runs_name_whole(tab):
    make_run("p", name="gpt-4o-mini with the longer prompt, second try")
    Run.objects.update(state=State.PAUSED, scripted_outputs=True, grader="scripted:x")
    tab.goto("/")
    for screen in (DESKTOP, PHONE):
        tab.set_viewport_size(screen)
        assert tab.eval_on_selector(".named a", "name => name.scrollWidth <= name.clientWidth")


def test_an_empty_output_is_not_mistaken_for_the_expected_query(tab):
    suite = make_suite([{"expected": "SELECT 1"}], is_sql=True)
    tab.goto(make_run("f", suite=suite, outputs=[" "]).get_absolute_url())
    expect(tab.locator("#list td.sql div")).to_have_text(["No output", "Expected: SELECT 1"])


def test_a_hint_opens_by_a_click_or_the_keyboard_and_stays_on_the_screen(tab):
    run = full_run()
    tab.goto(run.get_absolute_url())
    hint = tab.get_by_role("tooltip")
    tab.locator("#list").get_by_text("duplicates").click()
    expect(hint).to_have_text(hints.FLAGS["duplicates"])
    tab.keyboard.press("Escape")
    expect(hint).to_be_hidden()

    tab.set_viewport_size(PHONE)
    tab.goto(run.results.earliest("position").get_absolute_url())
    tab.locator(".page-head").get_by_text("judged").focus()
    tab.keyboard.press("Tab")
    expect(hint).to_have_text(hints.FLAGS["fragile"])
    expect(hint).to_be_in_viewport(ratio=1)
