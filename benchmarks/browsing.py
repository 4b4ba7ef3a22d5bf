"""Opening a run of 10,000 cases, filtering it and comparing it, in Chromium.

Each time is the browser's own, from the navigation or the click until the frame after the one in
which the rows appear. Every try has a new browser profile, and the server's cache emptied.
The static page is a bare table of thirty rows, from Python's own file server, with no style sheet
or script. It is opened by turns with the others, so the ratio holds as the machine's speed varies.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from statistics import median
from threading import Thread

from playwright.sync_api import Browser, Page, StorageState

from benchmarks.harness import Figure, installed
from benchmarks.scale.inside import call
from tests.support.browser import DESKTOP, chromium

CASES = 10_000
TRIES = 9
FIGURES = (
    ("First row of a 10,000-case run, cold browser", "ms", 300),
    ("  transferred for the whole page", "kB", 150),
    ("Filter to failures", "ms", 100),
    ("Open a comparison, cold browser", "ms", 300),
    ("A static page, cold browser", "ms", None),
)
MOST_TIMES_STATIC = 4
STATIC = "<!DOCTYPE html><table id=list>" + "<tr><td>Case<td>Fail<td>A question?<td>An output" * 30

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
        installation.write("static.html", STATIC)
        with (
            installation.serve() as server,
            _files(installation.folder) as files,
            chromium() as browser,
        ):
            with browser.new_context() as context:
                context.new_page().goto(server.sign_in)
                opened = partial(_opened, browser, context.storage_state())
            for _ in range(TRIES):
                shutil.rmtree(installation.home / "cache", ignore_errors=True)
                with opened(f"{server.url}/runs/1/") as page:
                    times = [page.evaluate("opened"), page.evaluate(KILOBYTES), _filtered(page)]
                for url in (f"{server.url}/compare/?run=1&run=2", f"{files}/static.html"):
                    with opened(url) as page:
                        times.append(page.evaluate("opened"))
                tries.append(times)
    columns = list(zip(*tries, strict=True))
    for (work, unit, target), values in zip(FIGURES, columns, strict=True):
        note = f"median of {TRIES}; the first took {values[0]:.0f}, the slowest {max(values):.0f}"
        yield Figure(work, median(values), unit, target, note=note)
    run, _, _, comparison, static = map(median, columns)
    yield Figure("The run against the static page", run / static, "x", MOST_TIMES_STATIC)
    yield Figure("The comparison against it", comparison / static, "x", MOST_TIMES_STATIC)


@contextmanager
def _files(folder: Path) -> Iterator[str]:
    """Serves a folder on loopback, and gives its address."""

    class Quiet(SimpleHTTPRequestHandler):
        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=folder)) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@contextmanager
def _opened(browser: Browser, signed_in: StorageState, url: str) -> Iterator[Page]:
    """The first page of a new profile."""
    with browser.new_context(viewport=DESKTOP, storage_state=signed_in) as context:
        page = context.new_page()
        page.add_init_script(STOPWATCH)
        # A new window is busy with Chromium's own pages at first.
        page.wait_for_timeout(1000)
        page.goto(url)
        yield page


def _filtered(page: Page) -> float:
    page.wait_for_load_state("networkidle")
    page.click("#filters label:has([value=fail])")
    milliseconds: float = page.evaluate("filtered")
    if set(page.locator("#list tbody .verdict").all_text_contents()) != {"Fail"}:
        raise SystemExit("The filter did not show only failures.")
    return milliseconds
