from playwright.sync_api import expect

from tests.browser.steps import fits_a_phone
from tests.support.browser import serious_findings
from tests.support.conversations import chat, rag_run, run_of


def test_a_long_conversation_is_read_and_reviewed_by_key(tab):
    run = run_of({"messages": chat(100, "x " * 10_000)}, {"input": "Where is order 1?"}, size=2)
    tab.goto(f"/review/?run={run.pk}&verdict=fail")
    expect(tab.get_by_text("Where is order 100?")).to_be_in_viewport()
    expect(tab.get_by_text("Where is order 90?")).not_to_be_in_viewport()
    call = tab.locator(".call summary").last
    before = call.bounding_box()["y"]
    call.click()
    expect(tab.locator(".call").last).to_contain_text("end of 100")
    assert abs(call.bounding_box()["y"] - before) < 2
    tab.get_by_role("button", name="Show earlier turns").click()
    expect(tab.get_by_text("Where is order 10?")).to_be_attached()
    tab.keyboard.press("f")
    expect(tab.locator(".case-name")).to_have_text("Case 2")
    expect(tab.get_by_text("Where is order 100?")).to_be_in_viewport()


def test_a_claim_leads_to_its_passage_and_the_source_is_one_click_away(tab):
    tab.goto(rag_run().results.get().get_absolute_url())
    tab.get_by_role("link", name="Passage 2").click()
    expect(tab.locator(".passages pre").last).to_contain_text("Last words.")
    expect(tab.locator(".passages pre").last).to_be_in_viewport()
    assert serious_findings(tab) == []
    tab.get_by_text("Source", exact=True).click()
    expect(tab.get_by_text("Returns are **free**")).to_be_visible()
    expect(tab.locator(".markdown")).to_be_hidden()
    assert fits_a_phone(tab)


def test_calls_that_differ_are_on_the_first_screen(tab):
    differences = [{"path": "order", "expected": 41, "actual": 20}]
    call = {"status": "different", "name": "get_order", "number": 20, "differences": differences}
    tab.goto(run_of({"messages": chat(20)}, tool_calls=[call]).results.get().get_absolute_url())
    expected = tab.get_by_role("cell", name="41")
    expect(expected).to_be_in_viewport()
    assert expected.bounding_box()["y"] < tab.locator(".conversation").bounding_box()["y"]
    assert serious_findings(tab) == []
