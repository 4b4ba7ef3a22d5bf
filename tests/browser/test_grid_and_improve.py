"""Choosing a model and improving its prompt, through the real server, workers and litellm."""

import json
import threading

from playwright.sync_api import expect

from tests.browser.steps import fits_a_phone
from tests.support import sums
from tests.support.browser import button, serious_findings
from tests.support.endpoint import Endpoint


def test_a_grid_is_priced_run_and_compared_and_a_prompt_is_improved(page, installation):
    may_answer = threading.Event()
    cases = installation.write("sums.json", json.dumps(sums.CASES))
    with (
        Endpoint(lambda asked: may_answer.wait(60) and sums.answer(asked)) as provider,
        installation.serve(env=provider.environment) as server,
    ):
        installation.run("import", cases)
        page.goto(server.sign_in)
        page.get_by_role("link", name="Prompts").click()
        page.get_by_role("link", name="New prompt").click()
        page.get_by_label("Template", exact=True).fill("{question} Size: ")
        button(page, "{size}").click()
        page.get_by_label("Case", exact=True).fill("12")
        expect(page.locator("#preview pre")).to_have_text("What is 11 + 11? Size: big")
        page.get_by_label("Name").fill("digits")
        page.get_by_label("Template", exact=True).fill(sums.DIGITS)
        button(page, "Save").click()
        expect(page.locator("h1")).to_contain_text("digits")

        page.goto(f"{server.url}/runs/new/?suite=1")
        page.get_by_label("Models", exact=True).fill("openai/small, openai/medium, openai/large")
        for prompt in ("default", "digits v1"):
            page.get_by_label(prompt, exact=True).check()
        page.get_by_label("Parameters", exact=True).fill("max_tokens=40")
        page.get_by_label("Use of answer", exact=True).select_option("")
        page.get_by_label("Use of exact", exact=True).select_option("required")
        expect(page.locator("#cost")).to_contain_text("6 runs of 12 cases, with at most 72 calls")
        expect(page.locator("#cost")).to_contain_text("24 as solver, price unknown")
        assert not serious_findings(page)
        assert not provider.requests
        button(page, "Start").click()

        cells = page.locator("#grid td")
        expect(cells).to_contain_text(["0 of 12 scored"] * 6)
        expect(page.get_by_text("These figures are not final")).to_be_visible()
        may_answer.set()
        passes = [f"{n} of 12," for row in sums.PASSES.values() for n in row]
        expect(cells).to_contain_text(passes, timeout=90_000)
        expect(page.locator("[data-live]")).to_have_count(0)
        expect(page.locator("#grid .best")).to_contain_text("100.0%")
        expect(page.locator("#setups ins").first).to_contain_text("Answer in digits.")
        assert [asked.body["max_tokens"] for asked in provider.requests] == [40] * 72
        assert not serious_findings(page)

        cells.nth(4).get_by_role("link").click()
        expect(page.locator("#prompt")).to_contain_text("openai/large")
        expect(page.locator("#prompt")).to_contain_text("max_tokens=40")
        expect(page.get_by_role("link", name="Compare the 6 runs started together")).to_be_visible()
        assert not serious_findings(page)
        page.get_by_role("link", name="Improve the prompt", exact=True).click()
        expect(page.locator(".failure")).to_have_count(4)
        expect(page.locator("#tryout-cost")).to_contain_text("On 4 failures and 8 passes")
        assert not serious_findings(page)

        template, outcome = page.get_by_label("Template", exact=True), page.locator(".answer")
        template.fill(sums.HASTY)
        button(page, "Try it").click()
        expect(outcome).to_have_text("Fixes 4 of 4 failures, and breaks 1 of 8 cases that passed.")
        assert not serious_findings(page)
        page.get_by_role("link", name="Broken 1").click()
        expect(page.locator(".case .output")).to_have_text(["2", "-1"])
        expect(template).to_have_value(sums.HASTY)
        template.fill(sums.DIGITS)
        button(page, "Try it").click()
        expect(outcome).to_have_text("Fixes 4 of 4 failures, and breaks 0 of 8 cases that passed.")
        assert fits_a_phone(page)

        page.get_by_label("Save the prompt as").fill("better")
        button(page, "Save and run in full").click()
        expect(page.locator("h1")).to_contain_text("(better v1) against openai/large (default)")
        expect(page.locator("main")).to_contain_text("100.0% 12 of 12")
        expect(page.locator("#setups dt")).to_have_text(["Prompt"])
        assert not serious_findings(page)
        page.goto(server.url)
        expect(page.locator("#runs tbody tr")).to_have_count(7)
