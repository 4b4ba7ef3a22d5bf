import pytest
from axe_playwright_python.base import AXE_SCRIPT
from django.conf import settings

from judges.library import catalog
from runs.review.models import Reservation
from runs.review.overrides import override
from tests.support.browser import DESKTOP, PHONE, serious_findings, sign_in
from tests.support.installation import eventually
from tests.support.review import label
from tests.support.routes import addresses, routes
from tests.support.runs import make_run, make_suite
from tests.support.showcase import full_run

# Django shows these for each model, with only its name changed.
ALIKE = ("admin/object_history.html", "admin/delete_confirmation.html", "admin/app_index.html")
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


def every_page(client, admin):
    """An address for each route that gives a page, and for the states that look different."""
    judge = catalog.save({"kind": "criteria", "name": "clear", "criteria": "It is clear."}, None)
    label(make_run({judge: [0.9, 0.6, 0.2, 0.1]}, suite=make_suite(4, "labelled")), "pffp")
    run, other = full_run(), full_run(name="other")
    changed = run.results.get(position=1)
    override(changed, "pass", admin, reason="It is right.")
    address_of = addresses(run, judge)
    pages = {}
    for address in dict.fromkeys(address_of(route) for route, _ in routes()):
        response = client.get(address)
        if response.status_code == 200 and not response.streaming and "<html" in response.text:
            template = response.templates[0].name
            pages.setdefault(template if template in ALIKE else address, address)
    return [
        *pages.values(),
        changed.get_absolute_url(),
        f"/runs/new/?suite={run.suite_version.head_id}",
        f"/compare/?run={run.pk}",
        f"/compare/?run={run.pk}&run={other.pk}&run={make_run('pf', suite=run.suite_version).pk}",
        "/admin/library/judge/add/?kind=template",
        "/admin/library/judge/add/?kind=cascade",
    ]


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
