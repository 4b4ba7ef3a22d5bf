import pytest
from axe_playwright_python.base import AXE_SCRIPT
from django.conf import settings

from runs.review.models import Reservation
from tests.support.browser import DESKTOP, PHONE, serious_findings, sign_in
from tests.support.installation import eventually
from tests.support.routes import every_page

# Most of axe-core's time would go on rows that differ from an earlier one only in their words.
DROP_REPEATED_ROWS = """() => {
  const seen = new Set();
  for (const row of document.querySelectorAll("tbody tr")) {
    const parts = [row, ...row.querySelectorAll("*")];
    const shape = parts.map((e) => e.tagName + e.classList + e.getAttributeNames()).join();
    if (seen.has(shape)) row.remove();
    seen.add(shape);
  }
}"""


@pytest.mark.skipif(settings.TEAM_TESTS, reason="pages look the same on either database")
def test_every_page_is_accessible_in_light_and_dark_and_fits_a_phone(
    page, live_server, client_of, admin
):
    client = client_of(admin)
    found = every_page(client, admin)
    assert {"/", "/review/", "/status/", "/tokens/", "/admin/accounts/user/"} < set(found)

    sign_in(page, client, live_server.url)
    page.add_init_script(AXE_SCRIPT)
    findings = []
    for address in found:
        page.set_viewport_size(PHONE)
        page.goto(live_server.url + address)
        page.wait_for_selector(".htmx-request, #loading:not([hidden])", state="detached")
        if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
            findings.append(f"{address} is wider than a phone")
        page.evaluate(DROP_REPEATED_ROWS)
        page.set_viewport_size(DESKTOP)
        findings += serious_findings(page)
    eventually(lambda: not Reservation.objects.exists())
    assert not findings, "\n".join(findings)
