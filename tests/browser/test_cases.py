import pytest

from judges.library import catalog
from runs.results.models import Run
from runs.suites import editing
from runs.suites.models import Suite
from runs.suites.store import store_cases
from tests.support.browser import button, serious_findings
from tests.support.review import result_of
from tests.support.runs import make_run

CASES = [
    {"input": "Capital of Spain?", "expected": "Madrid", "output": "Madrid"},
    {"input": "Capital of Australia?", "expected": "Sydney", "output": "Canberra"},
]


@pytest.fixture
def run(tab):
    catalog.install_builtins()
    judge, suite = catalog.find("exact").latest, store_cases("capitals", CASES)
    return make_run({judge: "pf"}, suite=suite, outputs=["Madrid", "Canberra"])


def cases():
    current = Suite.objects.get().current
    return list(current.ordered_cases().values_list("key", "input", "expected", "context"))


def test_the_case_form_keeps_what_was_typed_through_a_colleagues_edit_or_removal(tab, run):
    suite = run.suite_version.head
    tab.goto(f"/suites/{suite.pk}/case/?id=2")
    tab.get_by_label("Expected answer").fill("Canberra")
    editing.edit_case(suite, "2", {"expected": "Perth", "context": "Since 1913"})
    button(tab, "Save").click()
    tab.get_by_role("alert").get_by_text("Perth").wait_for()
    assert cases()[1][2] == "Perth"
    assert not serious_findings(tab)
    button(tab, "Save").click()
    tab.get_by_text("Saved case 2").wait_for()
    assert cases()[1] == ("2", "Capital of Australia?", "Canberra", "Since 1913")

    tab.goto(f"/suites/{suite.pk}/case/?id=1")
    tab.get_by_label("Context").fill("Since 1561")
    editing.remove_case(suite, "1")
    button(tab, "Save").click()
    tab.get_by_text("Someone removed this case").wait_for()
    button(tab, "Save").dblclick()
    tab.get_by_text("Added the case").wait_for()
    assert cases()[1:] == [("3", "Capital of Spain?", "Madrid", "Since 1561")]

    tab.get_by_role("link", name="3 corrections").click()
    assert not serious_findings(tab)
    tab.on("dialog", lambda dialog: dialog.accept())
    button(tab, "Discard all").click()
    tab.get_by_text("No corrections").wait_for()
    assert [case[2] for case in cases()] == ["Madrid", "Sydney"]


def test_a_gold_is_saved_over_a_colleagues_only_once_seen_and_the_run_is_rescored(tab, run):
    suite = run.suite_version.head
    tab.goto(f"{result_of(run, 1).get_absolute_url()}gold/")
    tab.get_by_label("Right answer 1").fill("Canberra")
    editing.edit_case(suite, "2", {"expected": "Perth"})
    button(tab, "Save as a new version").click()
    tab.get_by_role("alert").get_by_text("Perth").wait_for()
    button(tab, "Save as a new version").click()
    tab.get_by_text("Saved as version 3").wait_for()

    tab.goto(run.get_absolute_url())
    tab.get_by_role("link", name="re-score on it").click()
    tab.get_by_text("1 case with an edited gold").wait_for()
    assert not serious_findings(tab)
    editing.add_cases(suite, [{"input": "Capital of Peru?"}])
    button(tab, "Re-score").click()
    tab.get_by_text("1 case added: no output").wait_for()
    assert Run.objects.count() == 1
    button(tab, "Re-score").dblclick()
    tab.get_by_text("Re-scored from").wait_for()
    again = Run.objects.exclude(pk=run.pk).get()
    assert (again.suite_version.number, again.total, again.judges.get().name) == (4, 3, "exact")


def test_a_new_run_starts_only_on_the_version_that_was_shown(tab, run):
    suite = run.suite_version.head
    tab.goto(f"/runs/new/?suite={suite.pk}")
    editing.remove_case(suite, "1")
    button(tab, "Start").click()
    tab.get_by_text("version 2, with 1 case").wait_for()
    assert Run.objects.count() == 1
    button(tab, "Start").click()
    tab.wait_for_url(f"**/runs/{run.pk + 1}/")
    assert Run.objects.latest("pk").total == 1
