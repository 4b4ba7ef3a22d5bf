import csv

import pytest
from playwright.sync_api import expect

from tests.support.browser import DESKTOP, PHONE, button, serious_findings, sign_in
from tests.support.runs import make_run, make_suite

SYSTEMS = ("dail-sql-gpt4", "dail-sql-gpt4-sc")


@pytest.fixture
def spider_runs(shared_data, transactional_db):
    """Two systems' real predictions, with the official evaluator's verdicts."""
    folder = shared_data / "spider"
    with (folder / "official-verdicts.csv").open() as file:
        rows = list(csv.DictReader(file))
    suite = make_suite(len(rows), is_sql=True)
    return [
        make_run(
            ["fp"[int(row[name])] for row in rows],
            name=name,
            suite=suite,
            outputs=(folder / "predictions" / f"{name}.txt").read_text().splitlines(),
        )
        for name in SYSTEMS
    ]


def test_two_close_systems_cannot_be_told_apart_and_fit_side_by_side(
    spider_runs, live_server, page, client_of, editor
):
    sign_in(page, client_of(editor), live_server.url)
    page.goto(f"{live_server.url}/suites/{spider_runs[0].suite_version.head_id}/")
    assert serious_findings(page) == []
    for name in SYSTEMS:
        page.get_by_label(f"Compare {name}", exact=True).check()
    page.get_by_role("button", name="Compare the ticked runs").click()

    assert "cannot tell" in page.locator(".answer").inner_text()
    left, right = (each.bounding_box() for each in page.locator(".output").all()[:2])
    assert left["y"] == right["y"] < DESKTOP["height"]
    assert left["x"] + left["width"] <= right["x"] <= DESKTOP["width"] - right["width"]
    assert page.evaluate(
        "[...document.querySelectorAll('html, .output')].every(e => e.scrollWidth <= e.clientWidth)"
    )

    page.get_by_label("from pass to fail").click()
    page.wait_for_url("**show=pass-fail*")
    assert set(page.locator(".pair > :last-child .verdict").all_inner_texts()) == {"Fail"}


PREFIX = "provider/a-long-family-of-models-2026-"


@pytest.fixture
def models(transactional_db):
    """Three full runs whose names differ only at the end, a partial one and an undecided one."""
    suite = make_suite(
        [{"expected": ["165", "180"], "metadata": {"topic": "abc"[n % 3]}} for n in range(30)]
    )
    runs = {"small": "f" * 12 + "p" * 17 + "f", "large": "p" * 29 + "f", "medium": "fp" * 14 + "ff"}
    runs |= {"trial": "ppp", "broken": "i" * 30}
    return [make_run(v, name=PREFIX + name, suite=suite) for name, v in runs.items()]


def fits(tab):
    """Whether nothing runs off the screen, scrolls sideways or has its text cut short."""
    wide = "e => e.scrollWidth > e.clientWidth + 1"
    tall = "e => e.scrollHeight > e.clientHeight + 1"
    return not any(
        tab.locator(parts).evaluate_all(f"all => all.some({overflows})")
        for parts, overflows in (("html, .scroll, th.run", wide), ("th.run", tall))
    )


def test_on_a_phone_a_pinned_run_is_the_base_of_the_ticked_runs(models, tab):
    small, large, medium, *_ = models
    tab.set_viewport_size(PHONE)
    tab.goto(f"/suites/{small.suite_version.head_id}/")
    button(tab, f"Pin {medium.name} as the baseline").click()
    expect(tab.get_by_role("link", name="+50.0")).to_be_visible()
    expect(tab.locator(".suspects")).to_contain_text("165 or 180")
    expect(tab.locator(".board tr").last).to_contain_text("Nothing decided")
    assert fits(tab)
    assert serious_findings(tab) == []

    for run in (small, large, medium):
        tab.get_by_label(f"Compare {run.name}").check()
    button(tab, "Compare the ticked runs").click()
    tab.wait_for_url(f"**/compare/?run={medium.pk}&run={small.pk}&run={large.pk}")
    tab.get_by_text("Break down").click()
    tab.get_by_role("link", name="By topic").click()
    expect(tab.get_by_role("heading", name="Pass rate by topic")).to_be_visible()
    assert fits(tab)

    tab.goto(medium.get_absolute_url())
    questions = []
    tab.once("dialog", lambda dialog: (questions.append(dialog.message), dialog.dismiss()))
    tab.get_by_text("More", exact=True).click()
    button(tab, "Delete run").click()
    assert "pinned baseline" in questions[0]


def test_swap_and_markdown_keep_what_is_on_the_screen(models, tab):
    small, large, *_ = models
    tab.context.grant_permissions(["clipboard-read", "clipboard-write"])
    tab.goto(f"/compare/?run={small.pk}&run={large.pk}&by=topic&value=b&show=fixed")
    tab.get_by_text("Related cases").click()
    tab.get_by_role("link", name="Cases with the same topic are related").click()
    expect(tab.locator(".answer")).to_contain_text("no number of cases could tell")
    seen = tab.locator(".answer, .case-id").all_inner_texts()
    tab.get_by_role("link", name="Swap").click()
    tab.wait_for_url(f"**?run={large.pk}&*")
    assert tab.locator(".answer, .case-id").all_inner_texts() == seen

    tab.get_by_role("link", name="Markdown").click()
    button(tab, "Copy").click()
    expect(button(tab, "Copied")).to_be_visible()
    copied = tab.evaluate("navigator.clipboard.readText()")
    assert seen[0] in copied and "| b | 10 | 0 | 4 |" in copied and "4 regressions" in copied
