from judges.library import catalog
from runs.review.overrides import override
from tests.support.browser import DESKTOP, PHONE, serious_findings, sign_in
from tests.support.pages import tour
from tests.support.showcase import full_run


def test_every_page_is_accessible_in_light_and_dark_and_fits_a_phone(
    page, live_server, client_of, admin
):
    catalog.save({"kind": "criteria", "name": "clear", "criteria": "It is clear."}, None)
    run, other = full_run(), full_run(name="other")
    override(run.results.get(position=1), "pass", admin, reason="It is right.")
    client = client_of(admin)
    addresses = [a for a, response in tour(client, run, other).items() if "<html" in response.text]
    assert len(addresses) > 15

    page.goto(f"{live_server.url}/sign-in/")
    findings = serious_findings(page)
    sign_in(page, client, live_server.url)
    for address in addresses:
        page.set_viewport_size(DESKTOP)
        page.goto(live_server.url + address)
        page.wait_for_selector(".htmx-request", state="detached")
        findings += serious_findings(page)
        page.set_viewport_size(PHONE)
        if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
            findings.append(f"{address} is wider than a phone")
    assert not findings, "\n".join(findings)
