import re

import pytest
from playwright.sync_api import expect

from runs.results.models import Run, State
from tests.support.browser import DESKTOP, sign_in
from tests.support.showcase import full_run


@pytest.fixture
def run(page, live_server, client_of, admin):
    run = full_run(repeats=10)
    sign_in(page, client_of(admin), live_server.url)
    return run


def test_filters_apply_in_place_and_survive_reload_and_back(page, live_server, run):
    page.goto(live_server.url + run.get_absolute_url())
    rows = page.locator("#list tbody tr")
    fifteenth = rows.nth(14).bounding_box()
    assert fifteenth["y"] + fifteenth["height"] <= DESKTOP["height"]

    page.locator("#filters").get_by_text("Undecided", exact=True).click()
    expect(rows).to_have_count(20)
    page.get_by_label("Flag").select_option("duplicates")
    expect(rows).to_have_count(10)
    expect(page).to_have_url(re.compile(r"/\?verdict=inconclusive&flag=duplicates$"))
    page.go_back()
    expect(rows).to_have_count(20)
    expect(page.get_by_label("Flag")).to_have_value("")

    page.wait_for_load_state()
    page.keyboard.press("/")
    page.keyboard.type("SELECT 14,")
    expect(rows).to_have_count(1)
    page.reload()
    rows.get_by_text("SELECT 14,").click()
    expect(page.locator("h1")).to_contain_text("Case 15")
    page.get_by_text("The reply that this SQL was taken from").click()
    expect(page.get_by_text("```sql")).to_be_visible()


def test_progress_is_live_and_a_failed_request_is_shown(page, live_server, run):
    Run.objects.update(state=State.RUNNING, total=50)
    page.goto(live_server.url + run.get_absolute_url())
    expect(page.get_by_text("40 of 50 scored")).to_be_visible()

    page.route(
        "**/overview/",
        lambda route: route.fulfill(status=503, body="Back soon.", content_type="text/plain"),
    )
    expect(page.locator("#toast")).to_contain_text("Back soon.")
    Run.objects.update(state=State.DONE, total=40)
    page.unroute("**/overview/")
    expect(page.get_by_text("40 of 50 scored")).to_be_hidden()
    expect(page.locator("#toast")).to_be_hidden()
    page.errors[:] = [error for error in page.errors if "503" not in error]
