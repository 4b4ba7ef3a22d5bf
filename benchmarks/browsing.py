"""Opening a run of 10,000 cases, filtering it and comparing it, in Chromium.

Each time is the browser's own, from the navigation or the click until the frame after the one in
which the rows appear. Every try has a new browser profile, and the server's cache emptied.
"""

import shutil
from collections.abc import Iterator
from statistics import median

from playwright.sync_api import Page

from benchmarks.harness import Figure, installed
from benchmarks.scale.inside import call
from tests.support.browser import DESKTOP, chromium

CASES = 10_000
TRIES = 9
FIGURES = (
    ("First row of a 10,000-case run, cold browser", "ms", 300),
    ("  transferred for the whole page", "kB", 150),
    ("Filter to failures", "ms", 100),
    ("Open a comparison", "ms", 300),
)

STOPWATCH = """
window.painted = (ready) => new Promise((done) => {
  const stop = () => done(performance.now());
  const frame = () => (ready() ? setTimeout(stop) : requestAnimationFrame(frame));
  requestAnimationFrame(frame);
});
window.opened = painted(() => document.querySelector("#list tbody tr, article.case"));
addEventListener("click", ({ timeStamp }) => {
  const onlyFailures = () => document.querySelector("#list .matches");
  window.filtered = painted(onlyFailures).then((now) => now - timeStamp);
}, { capture: true, once: true });
"""
KILOBYTES = "performance.getEntries().reduce((sum, e) => sum + (e.transferSize ?? 0), 0) / 1000"


def measure() -> Iterator[Figure]:
    tries = []
    with installed() as installation:
        call(installation, "build:two_runs", CASES)
        with installation.serve() as server, chromium() as browser:
            with browser.new_context() as context:
                context.new_page().goto(server.sign_in)
                signed_in = context.storage_state()
            for _ in range(TRIES):
                shutil.rmtree(installation.home / "cache", ignore_errors=True)
                with browser.new_context(viewport=DESKTOP, storage_state=signed_in) as context:
                    tries.append(_browse(context.new_page(), server.url))
    for (work, unit, target), values in zip(FIGURES, zip(*tries, strict=True), strict=True):
        note = f"median of {TRIES}; the first took {values[0]:.0f}"
        yield Figure(work, median(values), unit, target, note=note)


def _browse(page: Page, url: str) -> tuple[float, float, float, float]:
    page.add_init_script(STOPWATCH)
    # A new window is busy with Chromium's own pages at first.
    page.wait_for_timeout(1500)
    page.goto(f"{url}/runs/1/", wait_until="networkidle")
    first_row, kilobytes = page.evaluate("opened"), page.evaluate(KILOBYTES)
    page.click("#filters label:has([value=fail])")
    filtered = page.evaluate("filtered")
    if set(page.locator("#list tbody .verdict").all_text_contents()) != {"Fail"}:
        raise SystemExit("The filter did not show only failures.")
    page.goto(f"{url}/compare/?run=1&run=2")
    return first_row, kilobytes, filtered, page.evaluate("opened")
