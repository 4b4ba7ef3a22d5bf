import re

import pytest
from playwright.sync_api import expect

from runs.results.models import Run, State
from tests.browser.steps import forget_errors
from tests.support.browser import DESKTOP
from tests.support.showcase import full_run


@pytest.fixture
def run(tab):
    return full_run(repeats=10)


def test_filters_apply_in_place_and_survive_reload_and_back(tab, run):
    tab.goto(run.get_absolute_url())
    rows = tab.locator("#list tbody tr")
    fifteenth = rows.nth(14).bounding_box()
    assert fifteenth["y"] + fifteenth["height"] <= DESKTOP["height"]

    tab.locator("#filters").get_by_text("Undecided", exact=True).click()
    expect(rows).to_have_count(20)
    tab.get_by_label("Flag").select_option("duplicates")
    expect(rows).to_have_count(10)
    expect(tab).to_have_url(re.compile(r"/\?verdict=inconclusive&flag=duplicates$"))
    tab.go_back()
    expect(rows).to_have_count(20)
    expect(tab.get_by_label("Flag")).to_have_value("")

    tab.wait_for_load_state()
    tab.keyboard.press("/")
    tab.keyboard.type("SELECT 14,")
    expect(rows).to_have_count(1)
    tab.reload()
    rows.get_by_text("SELECT 14,").click()
    expect(tab.locator("h1")).to_contain_text("Case 15")
    tab.get_by_text("The reply that this SQL was taken from").click()
    expect(tab.get_by_text("```sql")).to_be_visible()


def test_progress_is_live_and_a_failed_request_is_shown(tab, run):
    Run.objects.update(state=State.RUNNING, total=50)
    tab.goto(run.get_absolute_url())
    expect(tab.get_by_text("40 of 50 scored")).to_be_visible()

    tab.route(
        "**/overview/",
        lambda route: route.fulfill(status=503, body="Back soon.", content_type="text/plain"),
    )
    expect(tab.locator("#toast")).to_contain_text("Back soon.")
    Run.objects.update(state=State.DONE, total=40)
    tab.unroute("**/overview/")
    expect(tab.get_by_text("40 of 50 scored")).to_be_hidden()
    expect(tab.locator("#toast")).to_be_hidden()
    forget_errors(tab, 503)
