"""A verdict on a whole case measures any judge, whenever that judge scores it."""

import importlib
import random

import pytest
from django.apps import apps

from judges.library import catalog
from runs.execution import control
from runs.execution.launch import launch
from runs.execution.measuring import measuring
from runs.execution.request import OutputSource, RunRequest
from runs.reports.agreement.report import agreement_json
from runs.results.models import Run
from runs.review.models import CaseVerdict, Implication
from runs.review.overrides import override, undo
from runs.suites.store import store_cases
from tests.support.launching import GRADER, start, text_cases
from tests.support.review import label, result_of, verdicts

LOW = {"name": "low", "kind": "regex", "pattern": "[0-2]$"}


def figures(judge, run=None):
    chosen = measuring(judge, run and Run.objects.filter(pk=run.pk), "", None)
    return agreement_json(chosen.version, chosen.grader, run, len(chosen.unscored()))


def measure(worker, judge, run=None):
    measuring(judge, run and Run.objects.filter(pk=run.pk), "", None).start(None)
    worker.drain()
    return figures(judge, run)


def sizes(found):
    return [found[part]["labels"] for part in ("random", "picked", "blind", "after_verdict")]


def test_a_judge_written_afterwards_is_measured_from_its_page(worker, client_of, editor):
    run, client = worker.work(start(6, judges=["none"], grader="")), client_of(editor)
    label(run, "ppffff")
    address = f"/judges/{catalog.save(LOW).head_id}/"
    assert "Measure it on the labelled cases" in client.get(address).text
    assert "yet to score 6 labelled cases" in client.get(f"{address}measure/").text
    for _ in range(2):
        client.post(f"{address}measure/")
    assert "Scoring labelled cases" in client.get(address).text
    worker.drain()
    page = client.get(address).text
    assert "5 of 6" in page
    assert "Measure it" not in page
    found = figures("low")
    assert (found["labels"], found["kappa"], found["unscored"]) == (6, pytest.approx(2 / 3), 0)
    assert sizes(found) == [6, 0, 6, 0]
    assert (Run.objects.count(), verdicts(run)) == (2, "ppffff")
    control.delete(run)
    assert figures("low") == found


def test_only_whole_cases_count_and_picked_overrides_stay_apart(worker, reviewer):
    run = worker.work(start(8, judges=["exact", "not-empty"], advisory=["valid-json"], grader=""))
    override(result_of(run, 0), "pass", reviewer)
    override(result_of(run, 1), "pass", reviewer, judge="exact")
    override(result_of(run, 2), "fail", reviewer, judge="valid-json")
    override(result_of(run, 3), "inconclusive", reviewer)
    label(run, "----f")
    assert sizes(measure(worker, LOW)) == [0, 2, 1, 1]
    assert figures("valid-json")["labels"] == 3
    undo(result_of(run, 0), reviewer)
    assert sizes(figures("low")) == [0, 1, 1, 0]

    edited = catalog.save({"name": "exact", "kind": "exact", "ignore_case": True})
    assert measure(worker, edited)["labels"] == 2


def test_an_editor_measures_with_the_script_that_the_page_offers(
    worker, client_of, editor, settings, tmp_path
):
    (script := tmp_path / "replies.json").write_text('[{"reply": "true"}]')
    settings.GRADER = f"scripted:{script}"
    label(worker.work(start(2, judges=["none"], grader="")), "pf")
    client, address = client_of(editor), f"/judges/{catalog.find('politeness').pk}/"
    offered = client.get(address).context["measure"].initial["grader"]
    assert offered == "scripted:replies.json"
    client.post(f"{address}measure/", {"grader": offered})
    worker.drain()
    assert figures("politeness")["labels"] == 2


def test_a_refused_measuring_leaves_the_form_as_it_was_typed(worker, client_of, editor):
    label(worker.work(start(2, judges=["none"], grader="")), "pf")
    address = f"/judges/{catalog.find('politeness').pk}/measure/"
    typed = {"grader": "scripted:missing.json", "budget": 1}
    refused = client_of(editor).post(address, typed, headers={"HX-Request": "true"})
    assert (refused.status_code, "HX-Redirect" in refused) == (200, False)
    assert "Nothing was started" in refused.text


def test_one_runs_labels_can_be_asked_for(worker):
    suite = store_cases("two", text_cases(3))
    sources = [OutputSource([f"{name} {n}" for n in range(3)], name=name) for name in "ab"]
    first, second = launch(RunRequest(suite, sources, judges=["none"]))
    worker.drain()
    label(first, "ppp")
    label(second, "ff-")
    assert (measure(worker, LOW, second)["labels"], figures("low")["unscored"]) == (2, 3)
    assert measure(worker, "low")["labels"] == 5
    assert [figures("low", run)["agreement"] for run in (first, second)] == [1, 0]


@pytest.mark.parametrize("seed", range(3))
def test_the_order_of_labelling_and_scoring_does_not_matter(worker, reviewer, seed):
    chance, said = random.Random(seed), {}
    run = worker.work(start(6, judges=["none"], grader=""))
    steps = [*chance.choices(range(6), k=8), "score", "score"]
    for step in chance.sample(steps, len(steps)):
        if step == "score":
            worker.work(start(6, judges=[LOW], grader=""))
        else:
            said[step] = chance.choice(["pass", "fail"])
            override(result_of(run, step), said[step], reviewer)
    agreed = sum((case <= 2) == (verdict == "pass") for case, verdict in said.items())
    found = figures("low")
    assert (found["labels"], found["agreement"]) == (len(said), agreed / len(said))


def test_decisions_from_before_whole_cases_were_marked_are_found(worker, reviewer):
    earlier = worker.work(start(4, judges=[LOW], grader=""))
    alone = worker.work(start(4, judges=["exact"], advisory=["valid-json"], grader=""))
    several = worker.work(start(4, judges=["contains", "not-empty"], grader=""))
    override(result_of(alone, 0), "pass", reviewer)
    override(result_of(alone, 1), "pass", reviewer, judge="valid-json")
    override(result_of(several, 2), "pass", reviewer, judge="contains")
    label(several, "---p")
    CaseVerdict.objects.all().delete()
    Implication.objects.all().delete()
    migration = importlib.import_module("runs.review.migrations.0007_earlier_whole_cases")
    migration.mark_whole_cases(apps, None)
    found = figures("low", earlier)
    assert (found["labels"], found["agreement"], found["unscored"]) == (2, 0.5, 0)


def test_an_error_counts_once_and_gives_its_cause(worker, provider):
    cases = [{"input": "Q", "expected": "A", "output": "B"}]
    label(worker.work(start(cases, judges=["none"], grader="")), "f")
    provider.script = "Who can say?"
    chosen = measuring("correctness", None, GRADER, None)
    chosen.start(None)
    worker.drain()
    found = agreement_json(chosen.version, GRADER, None, len(chosen.unscored()))
    assert (found["labels"], found["undecided"], found["unscored"]) == (0, 0, 1)
    assert "1 error, to be measured again: " in found["text"]
