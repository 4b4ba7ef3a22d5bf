"""From a run with no judge to a published judge and golds, by keys and buttons."""

from playwright.sync_api import expect

from runs.review.drafting import is_held_out
from runs.review.models import Entry
from runs.suites.models import Suite
from runs.suites.store import store_cases
from tests.browser.steps import fits_a_phone
from tests.support.browser import button, serious_findings
from tests.support.launching import GRADER
from tests.support.review import drafting_grader as grader

CASES = range(18)


def test_outputs_are_labelled_and_then_give_a_judge_and_golds(tab, worker, provider):
    provider.script = grader
    cases = [{"input": f"Question #{n}#", "output": "kind" if n % 3 else "rude"} for n in CASES]
    tab.goto(f"/runs/new/?suite={store_cases('chat', cases).head_id}")
    tab.get_by_label("No judge").check()
    expect(tab.locator("#cost")).to_contain_text("no call to a model")
    button(tab, "Start").click()
    expect(tab.locator("#rate")).to_be_visible()
    worker.drain()
    run = tab.url
    expect(tab.locator("#rate")).to_contain_text("18 unlabelled")
    expect(tab.locator("#list")).not_to_contain_text("Pending")
    tab.get_by_role("link", name="Label 18").click()
    for n in CASES:
        expect(tab.locator("#stage .case-name")).to_have_text(f"Case {n + 1}")
        tab.keyboard.press("p" if n % 3 else "Shift+F")
        if not n % 3:
            tab.keyboard.type("Rude.")
            tab.keyboard.press("Enter")
    expect(tab.locator("#saving")).to_have_text("All saved")
    assert Entry.objects.filter(verdict="fail", reason="Rude.").count() == 6

    tab.goto(run)
    tab.get_by_role("link", name="Draft a judge from the labels").click()
    tab.wait_for_load_state()
    tab.get_by_label("Grader").fill(GRADER)
    expect(tab.locator("#cost")).to_contain_text("At most 19 model calls")
    for act in ("Draft a judge", "Improve"):
        button(tab, act).click()
        expect(tab.get_by_text("Waiting for a worker")).to_be_visible()
        worker.drain()
        expect(tab.locator("#held-out")).to_be_visible()
    held_out = sum(is_held_out(case["input"]) for case in cases)
    expect(tab.locator("#held-out")).to_contain_text(f"{held_out} of {held_out}")
    assert serious_findings(tab) == []
    assert fits_a_phone(tab)
    button(tab, "Publish").click()
    expect(tab.get_by_text("Scoring labelled cases")).to_be_visible()
    worker.drain()
    expect(tab.locator("#random")).to_contain_text(f"{held_out} of {held_out}")

    tab.goto("/judges/")
    tab.get_by_role("link", name="politeness", exact=True).click()
    tab.get_by_label("Budget").fill("5")
    tab.get_by_label("Grader").fill("scripted:missing.json")
    expect(tab.locator("#cost")).to_contain_text("missing.json")
    button(tab, "Measure").click()
    expect(tab.locator("#cost")).to_contain_text("Nothing was started")
    expect(tab.get_by_label("Budget")).to_have_value("5")
    tab.get_by_label("Grader").fill(GRADER)
    expect(tab.locator("#cost")).to_contain_text("At most 18 model calls")
    button(tab, "Measure").click()
    expect(tab.get_by_text("Scoring labelled cases")).to_be_visible()

    tab.goto(run)
    tab.get_by_role("link", name="Make golds of the approved outputs").click()
    button(tab, "Make golds").click()
    expect(tab.get_by_text("Saved as version 2 of chat")).to_be_visible()
    assert Suite.objects.get().current.cases.filter(expected="kind").count() == 12
