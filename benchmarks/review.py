"""From a key to the next case on the Review page, in Chromium against the real server.

python -m benchmarks.review [--cases N] [--keys N] [--pause MILLISECONDS]
"""

import argparse
import random
import tempfile
from pathlib import Path
from statistics import median, quantiles
from typing import Any

from tests.support.browser import DESKTOP, chromium
from tests.support.installation import Installation

TARGET_MILLISECONDS = 50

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


def cases(count: int) -> list[dict[str, Any]]:
    """Answers of a paragraph that differ from the gold: with no grader, each needs a person."""
    chance = random.Random(1)
    words = ["".join(chance.choices("etaoinshrdlu", k=chance.randint(2, 9))) for _ in range(2_000)]
    lengths = {"input": 25, "expected": 40, "output": 80}
    return [
        {field: " ".join(chance.choices(words, k=length)) for field, length in lengths.items()}
        for _ in range(count)
    ]


def measure(count: int, keys: int, pause: int) -> dict[str, list[float]]:
    """Milliseconds for each key. Every decision must also have been stored on its own case."""
    pressed = random.Random(2).choices("pf", k=keys)
    with (
        tempfile.TemporaryDirectory() as folder,
        Installation(Path(folder)) as installation,  # type: ignore[no-untyped-call]
    ):
        installation.run("run", installation.write("cases.jsonl", cases(count)))
        with installation.serve() as server, chromium() as browser:
            page = browser.new_page(viewport=DESKTOP)
            page.goto(server.sign_in)
            page.goto(f"{server.url}/review/")
            page.wait_for_selector("#stage .case")
            page.evaluate(STOPWATCH)
            for key in pressed:
                page.wait_for_timeout(pause)
                page.keyboard.press(key)
            page.wait_for_selector("#saving:text('All saved')")
            page.wait_for_timeout(pause + 100)
            times: dict[str, list[float]] = page.evaluate("window.times")
        stored = [record["verdict"][0] for record in installation.results(1)]
    if stored != pressed + ["i"] * (count - keys):
        raise SystemExit("A decision was lost, or is on the wrong case.")
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=10_000)
    parser.add_argument("--keys", type=int, default=100)
    parser.add_argument("--pause", type=int, default=200, help="milliseconds between keys")
    options = parser.parse_args()
    if not 2 <= options.keys < options.cases:
        parser.error("--keys must be at least 2, and fewer than --cases")
    times = measure(options.cases, options.keys, options.pause)
    for name, what in (("shown", "next case painted"), ("saved", "decision confirmed stored")):
        middle, slow = median(times[name]), quantiles(times[name], n=20)[-1]
        print(f"Key to {what}: median {middle:.0f} ms, 95th percentile {slow:.0f} ms")
    print(f"Target: the next case in {TARGET_MILLISECONDS} ms at the median")
    if median(times["shown"]) > TARGET_MILLISECONDS:
        raise SystemExit(1)


if __name__ == "__main__":
    main()
