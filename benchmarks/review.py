"""From a key to the next case on the Review page, in Chromium against the real server."""

import random
from collections.abc import Iterator
from statistics import median, quantiles

from benchmarks.harness import Figure, command, installed, prose
from tests.support.browser import DESKTOP, chromium

CASES, KEYS = 10_000, 100
PAUSE_MILLISECONDS = 200
FIGURES = {
    "shown": ("Key to the next case painted", 50),
    "saved": ("Key to the decision confirmed as stored", None),
}

# Times each key, from the browser's own stamp on it, until a frame with another case has been
# painted, and until the server has answered for the decision.
STOPWATCH = """() => {
  window.times = { shown: [], saved: [] };
  const inView = () => document.querySelector("#stage .case")?.dataset.result;
  const isSaved = () => document.getElementById("saving").textContent === "All saved";
  addEventListener("keydown", ({ timeStamp }) => {
    const before = inView();
    const stop = (name) => window.times[name].push(performance.now() - timeStamp);
    const moved = () => inView() && inView() !== before;
    const frame = () => (moved() ? setTimeout(stop, 0, "shown") : requestAnimationFrame(frame));
    requestAnimationFrame(frame);
    const watcher = new MutationObserver(() => {
      if (isSaved()) { stop("saved"); watcher.disconnect(); }
    });
    watcher.observe(document.getElementById("saving"), { childList: true });
  }, true);
}"""


def measure() -> Iterator[Figure]:
    times, cpu = _review(random.Random(2).choices("pf", k=KEYS))
    for name, (work, target) in FIGURES.items():
        note = f"median of {KEYS}; 95th percentile {quantiles(times[name], n=20)[-1]:.0f} ms"
        yield Figure(work, median(times[name]), "ms", target, note=note)
    yield Figure("CPU for each key, in the page's main thread", 1000 * cpu / KEYS, "ms")


def _review(pressed: list[str]) -> tuple[dict[str, list[float]], float]:
    """Milliseconds for each key, and the page's seconds of CPU. No decision may go astray."""
    text = prose()
    # With no grader, an answer that differs from the gold needs a person.
    cases = ({"input": text(25), "expected": text(40), "output": text(80)} for _ in range(CASES))
    with installed() as installation:
        command(installation, "run", installation.write("cases.jsonl", cases))
        with installation.serve() as server, chromium() as browser:
            page = browser.new_page(viewport=DESKTOP)
            page.goto(server.sign_in)
            page.goto(f"{server.url}/review/")
            page.wait_for_selector("#stage .case")
            page.evaluate(STOPWATCH)
            tools = page.context.new_cdp_session(page)
            tools.send("Performance.enable", {"timeDomain": "threadTicks"})
            for key in pressed:
                page.wait_for_timeout(PAUSE_MILLISECONDS)
                page.keyboard.press(key)
            page.wait_for_selector("#saving:text('All saved')")
            page.wait_for_timeout(PAUSE_MILLISECONDS)
            times: dict[str, list[float]] = page.evaluate("window.times")
            metrics = tools.send("Performance.getMetrics")["metrics"]
        stored = [record["verdict"][0] for record in installation.results(1)]
    if stored != pressed + ["i"] * (CASES - len(pressed)):
        raise SystemExit("A decision was lost, or is on the wrong case.")
    return times, next(each["value"] for each in metrics if each["name"] == "TaskDuration")
