"""A real Chromium, for tests and benchmarks."""

import asyncio
import os
import shutil
from contextlib import contextmanager

import pytest
from axe_playwright_python.base import AXE_SCRIPT
from django.db import connections
from playwright.sync_api import ViewportSize, expect, sync_playwright

from tests.support.needs import missing

DESKTOP: ViewportSize = {"width": 1440, "height": 900}
PHONE = {"width": 390, "height": 844}
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]

# The rules that are on by default, without those that can find only minor or moderate faults.
RUN_AXE = """async (tag) => {
  const rules = axe._audit.rules.filter((rule) =>
    rule.enabled && ["serious", "critical"].includes(rule.impact)
    && !rule.tags.some((each) => axe._audit.tagExclude.includes(each))
    && (!tag || rule.tags.includes(tag)));
  const runOnly = rules.map((rule) => rule.id);
  return (await axe.run({ runOnly, resultTypes: ["violations"], preload: false })).violations;
}"""


@contextmanager
def chromium():
    """The system's browser, which can reach nothing but loopback."""
    names = ("chromium", "chromium-browser", "google-chrome")
    path = os.environ.get("EVALSITE_TEST_BROWSER") or next(
        filter(None, map(shutil.which, names)), None
    )
    if not path:
        missing("Chromium, on the PATH or named by EVALSITE_TEST_BROWSER")
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=path, args=QUIET)
        yield launched
        launched.close()


@pytest.fixture(scope="session")
def _browser():
    with chromium() as launched:
        loop = asyncio.get_running_loop()
        asyncio._set_running_loop(None)
        yield launched, loop
        asyncio._set_running_loop(loop)


@pytest.fixture
def browser(_browser, monkeypatch):
    """One browser for the whole test process.

    Playwright leaves its event loop marked as running in this thread. That would stop
    `asyncio.run` and Django's queries in every later test, so the mark is lifted between tests.
    """
    launched, loop = _browser
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "true")
    asyncio._set_running_loop(loop)
    yield launched
    # Under a running loop, Django keeps a second set of connections, which nothing else closes.
    connections.close_all()
    asyncio._set_running_loop(None)


@pytest.fixture
def page(browser):
    """A fresh tab. The test fails on any error in its console, a breach of the CSP included.

    A test that provokes an error clears `page.errors` afterwards.
    """
    yield from _tab(browser)


@pytest.fixture
def tab(browser, live_server, client_of, admin):
    """As `page`, signed in as `admin` on a live server. Addresses may be paths."""
    for opened in _tab(browser, base_url=live_server.url):
        sign_in(opened, client_of(admin), live_server.url)
        yield opened


def _tab(browser, **options):
    context = browser.new_context(viewport=DESKTOP, **options)
    context.set_default_timeout(20_000)
    expect.set_options(timeout=20_000)
    tab = context.new_page()
    tab.errors = []
    tab.on("pageerror", lambda error: tab.errors.append(str(error)))
    tab.on(
        "console",
        lambda line: line.type == "error" and tab.errors.append(f"{tab.url}: {line.text}"),
    )
    yield tab
    context.close()
    assert _without_aborts(tab.errors) == []


def _without_aborts(errors):
    """htmx logs two errors for a request that is still on its way when its page is left."""
    kept = []
    for error in errors:
        if "htmx:sendAbort" in error and kept and "htmx:afterRequest" in kept[-1]:
            kept.pop()
        else:
            kept.append(error)
    return kept


def sign_in(page, client, address):
    """Give the tab the session of a Django test client that has signed in."""
    cookies = client.cookies.items()
    page.context.add_cookies([{"name": n, "value": c.value, "url": address} for n, c in cookies])


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def hurry(page, seconds):
    """Let a page whose clock is installed refresh itself as if this much time had passed."""
    page.clock.fast_forward(seconds * 1000)
    page.wait_for_selector(".htmx-request", state="detached")


def serious_findings(page):
    """What axe-core finds serious or critical on the page as it stands, in light and in dark."""
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE_SCRIPT)
    findings = []
    # The two schemes differ only in colour, so the second needs only the rules about colour.
    for scheme, tag in (("dark", "cat.color"), ("light", None)):
        page.emulate_media(color_scheme=scheme)
        violations = page.evaluate(RUN_AXE, tag)
        findings += [
            f"{page.url} ({scheme}) {violation['id']}: {node['html'][:160]}"
            for violation in violations
            for node in violation["nodes"][:3]
        ]
    return findings
