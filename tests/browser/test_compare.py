import csv

import pytest

from tests.support.browser import DESKTOP, serious_findings, sign_in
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
