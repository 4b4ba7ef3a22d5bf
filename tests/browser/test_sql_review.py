"""What counts as right, second opinions and the query box, with a worker and a loopback grader."""

from concurrent.futures import ThreadPoolExecutor

from django.db import connections
from playwright.sync_api import expect

from runs.review.models import Entry
from tests.browser.steps import leave_the_queue
from tests.support.browser import button, serious_findings
from tests.support.installation import eventually
from tests.support.launching import GRADER

MENDED = "SELECT model FROM cars GROUP BY model"


def test_a_difference_is_accepted_and_a_dispute_is_looked_into(tab, worker, cars, provider):
    # Launching opens the database on an event loop, and this thread has the browser's.
    with ThreadPoolExecutor(1) as thread:
        graded = thread.submit(cars, "wrong", grader=GRADER).result()
        run = thread.submit(cars).result()
        thread.submit(connections.close_all)
    worker.drain()
    suite = run.suite_version.head

    tab.goto(f"/suites/{suite.pk}/")
    row = tab.locator(".lenient > li", has_text="Which models (duplicates)?")
    expect(row).to_contain_text("1 case in 1 run")
    button(row, "Accept").click()
    expect(row).to_contain_text("Chosen by admin")
    expect(button(row, "Accept")).to_have_attribute("aria-pressed", "true")
    assert run.results.get(key="duplicates").verdict == "pass"

    def answer(locator, text):
        """The test's worker has no broker, so it is told when there is a job."""
        eventually(lambda: worker.drain() or text in locator.inner_text())

    tab.goto("/review/")
    expect(tab.locator(".why")).to_have_text("The grader disputes a fail")
    tab.keyboard.press("d")
    answer(tab.locator(".look"), "<b>Turbo</b>")
    button(tab, "The repair").click()
    tab.keyboard.press("Control+Enter")
    answer(tab.locator(".query-answer"), "Matches the gold.")

    tab.keyboard.press("Control+a")
    tab.keyboard.type("select 1, 'pfsu' from cars")
    button(tab, "Run").click()
    tab.keyboard.type(" -- pf")
    answer(tab.locator(".query-answer"), "Does not match the gold.")
    assert not Entry.objects.exists()
    assert serious_findings(tab) == []

    tab.get_by_label("Try a query").fill(MENDED)
    button(tab, "Run").click()
    answer(tab.locator(".query-answer"), "Matches the gold.")
    with tab.context.expect_page() as opened:
        button(tab, "Make this the gold…").click()
    button(opened.value, "Save as a new version").click()
    expect(opened.value.locator(".messages")).to_contain_text("Saved as version")
    suite.refresh_from_db()
    assert suite.current.cases.get(key=graded.results.get().key).expected == MENDED
    expect(tab.get_by_label("Try a query")).to_have_value(MENDED)
    assert provider.count == 1

    leave_the_queue(tab)
