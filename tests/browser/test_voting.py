from playwright.sync_api import expect

from runs.results.models import Preference
from tests.browser.steps import fits_a_phone
from tests.support.browser import button, serious_findings
from tests.support.preferences import counts, two_runs


def test_pairs_are_voted_on_by_key_with_undo_and_no_vote_is_lost(tab):
    base, other = two_runs([f"bad {n}" for n in range(7)], [f"good {n}" for n in range(7)])
    tab.goto(f"/compare/?run={base.pk}&run={other.pk}")
    tab.get_by_role("link", name="Preferences").click()
    button(tab, "Vote blind, with no grader").click()
    left = tab.locator(".ballot:visible .pair > section").first
    expect(tab.locator("#to-vote")).to_have_text("7")

    def vote(for_good=True):
        tab.keyboard.press("a" if ("good" in left.inner_text()) == for_good else "b")

    first = left.inner_text()
    vote(for_good=False)
    expect(tab.locator("#to-vote")).to_have_text("6")
    tab.keyboard.press("u")
    expect(tab.locator("#to-vote")).to_have_text("7")
    assert left.inner_text() == first

    held = []
    tab.route("**/votes/", lambda route: held.append(route))
    vote()
    assert left.inner_text() != first
    while not held:
        tab.wait_for_timeout(10)
    held[0].abort()
    expect(tab.locator("#toast")).to_contain_text("not saved")
    assert left.inner_text() == first
    tab.unroute("**/votes/")
    tab.errors.clear()

    assert serious_findings(tab) == []
    tab.keyboard.press("s")
    for _ in range(6):
        vote()
    expect(left).to_have_text(first, use_inner_text=True)
    tab.keyboard.press("t")
    expect(tab.get_by_text("Every pair has a vote")).to_be_visible()
    assert counts(Preference.objects.get()) == (6, 0, 1, 0)
    tab.get_by_role("link", name="See the results").last.click()
    expect(tab.locator(".answer")).to_contain_text("younger is preferred")
    assert serious_findings(tab) == []
    assert fits_a_phone(tab)
