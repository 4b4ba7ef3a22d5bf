"""Retakes the pictures in docs/screenshots from the demo: python -m benchmarks.screenshots"""

import re
from io import BytesIO
from pathlib import Path

from PIL import Image
from playwright.sync_api import Page

from benchmarks.harness import installed
from tests.support.browser import DESKTOP, chromium
from tests.support.endpoint import Endpoint, Request
from tests.support.installation import Installation

FOLDER = Path(__file__).parents[1] / "docs" / "screenshots"
# The demo's runs: one on its help desk's suite, two on its SQL suite and one on its RAG suite.
HELP_DESK, CAREFUL, WORDY, RAG = 2, 4, 5, 7


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    with (
        installed() as demo,
        Endpoint(_add_up) as provider,
        demo.serve(command="demo", env=provider.environment) as server,
        chromium() as browser,
    ):
        page = browser.new_page(viewport=DESKTOP, base_url=server.url)
        page.goto(server.sign_in)
        page.goto(f"/runs/{WORDY}/")
        _save(page, "run", ready="#slices a")
        page.goto(f"/compare/?run={CAREFUL}&run={WORDY}")
        _save(page, "compare", ready="article.case")
        page.goto(f"/runs/{WORDY}/?verdict=fail&flag=fragile")
        page.goto(page.locator("#list tbody a").first.evaluate("link => link.pathname"))
        _save(page, "result", ready=".counterexample")
        page.goto(f"/runs/{CAREFUL}/?verdict=fail")
        page.goto(page.locator("#list tbody a").first.evaluate("link => link.pathname"))
        _save(page, "cause", ready="main")
        page.goto(f"/review/?run={WORDY}&flag=duplicates")
        _save(page, "review", ready="#stage .case")
        page.goto(f"/runs/{RAG}/?verdict=fail&judge=faithfulness")
        page.goto(page.locator("#list tbody a").first.evaluate("link => link.pathname"))
        _save(page, "faithfulness", ready="mark")
        _label(demo)
        page.goto("/judges/")
        page.get_by_role("link", name="correctness", exact=True).click()
        _save(page, "judge", ready="text=kappa")
        page.goto(_grid(demo))
        _save(page, "grid", ready="#grid")


def _label(demo: Installation) -> None:
    """Scripted labels, which follow the verdicts but for one in eight."""
    decided = [each for each in demo.results(HELP_DESK) if each["verdict"] != "inconclusive"]
    labels = [
        {"id": each["id"], "verdict": (each["verdict"] == "pass") != (n % 8 == 7)}
        for n, each in enumerate(decided)
    ]
    demo.run("label", HELP_DESK, demo.write("scripted-labels.jsonl", labels))


def _grid(demo: Installation) -> str:
    """The address of a finished grid, whose models are both `_add_up`."""
    sums = [{"input": f"{n} + {n * 7}", "expected": str(n * 8)} for n in range(1, 61)]
    options = ["--judge", "exact", "--solver", "openai/small", "--solver", "openai/large"]
    options += ["--prompt", "default", "--prompt", demo.write("terse.txt", "Digits only: {input}")]
    return str(demo.json("run", demo.write("sums.jsonl", sums), *options)["grid"]["url"])


def _add_up(request: Request) -> str:
    """A stand-in for a model. It slips more often when it is small, or is not asked for digits."""
    first, second = map(int, re.findall(r"\d+", request.prompt)[-2:])
    every = (3 if request.body["model"] == "small" else 6) * (1 + ("Digits" in request.prompt))
    return str(first + second + (first % every == 0))


def _save(page: Page, name: str, ready: str) -> None:
    """A palette makes the file a third of the size."""
    page.wait_for_selector(ready)
    picture = Image.open(BytesIO(page.screenshot())).convert("RGB")
    # The k-means pass keeps large, pale areas from taking on a tint.
    reduced = picture.quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=5000)
    reduced.save(FOLDER / f"{name}.png", optimize=True)


if __name__ == "__main__":
    main()
