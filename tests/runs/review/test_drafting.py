import json
import re

from judges.library import catalog
from judges.library.models import Judge
from runs.execution.launch import launch
from runs.execution.measuring import measuring
from runs.execution.request import OutputSource, RunRequest
from runs.reports.agreement.report import agreement_json
from runs.review.drafting import is_held_out
from runs.review.labels import import_labels
from runs.review.models import Drafting
from runs.suites.readers import table_of
from runs.suites.store import store_cases
from tests.support.launching import GRADER

CASES = range(30)
HELD_OUT = {n for n in CASES if is_held_out(f"Question #{n}#")}


def grader(request):
    """Its first draft passes everything. Once improved, it fails what is rude."""
    if "current_criteria" in request.prompt:
        return json.dumps({"criteria": "It is not impolite.", "steps": ["Read\nit."]})
    if "person_said" in request.prompt:
        return json.dumps({"criteria": "It <b>answers</b>.", "steps": []})
    failed = "not impolite" in request.prompt and "rude" in request.prompt
    return json.dumps({"reason": "So.", "score": int(not failed)})


def labelled_run(worker, suite, name, numbers):
    outputs = [f"{name} {'rude' if n % 3 == 0 else 'kind'} #{n}#" for n in CASES]
    run = worker.work(launch(RunRequest(suite, [OutputSource(outputs)], judges=["none"]))[0])
    rows = [{"id": n + 1, "verdict": bool(n % 3), "reason": f"Because of #{n}#"} for n in numbers]
    import_labels(run, table_of(rows, "labels"))


def questions():
    return store_cases("chat", [{"input": f"Question #{n}#"} for n in CASES])


def test_a_judge_is_drafted_improved_and_published_without_its_held_out_labels(
    worker, provider, client_of, admin
):
    provider.script, suite, client = grader, questions(), client_of(admin)
    start = f"/suites/{suite.head_id}/draft-judge/"
    labelled_run(worker, suite, "first", range(4))
    assert "too few labels" in client.get(start).text
    assert "too few labels" in client.post(start, {"grader": GRADER}).text
    labelled_run(worker, suite, "second", range(24))
    assert "At most 29 model calls" in client.get(start, {"grader": GRADER}).text

    first = client.post(start, {"grader": GRADER}).url
    assert "Waiting for a worker" in client.get(first).text
    worker.drain()
    page = client.get(first).text
    assert "It &lt;b&gt;answers&lt;/b&gt;." in page
    assert not {int(n) for n in re.findall(r"#(\d+)#", page)} & HELD_OUT

    labelled_run(worker, suite, "third", CASES)
    second = client.post(first, {"grader": GRADER}).url
    worker.drain()
    held_out = sum(n in HELD_OUT for n in [*range(4), *range(24), *CASES])
    assert f"{held_out} of {held_out};" in client.get(second).text
    prompts = [each.prompt for each in provider.requests if "person_said" in each.prompt]
    seen = [{int(n) for n in re.findall(r"#(\d+)#", prompt)} for prompt in prompts]
    assert len(seen) == 2
    assert all(numbers and not numbers & HELD_OUT for numbers in seen)
    assert "Because of" in prompts[0]
    assert not Judge.objects.filter(shipped=None).exists()

    assert "another judge named exact" in client.post(second, {"name": "exact"}).text
    calls = provider.count
    address = client.post(second, {"name": "polite"}).url
    worker.drain()
    assert provider.count == calls
    assert agreement_json(catalog.find("polite").latest, GRADER, None, 0)["labels"] == held_out
    assert "Measure it" not in client.get(address).text

    # Scored on every case, edited, or copied, it still counts none that it was drafted from.
    drafted = catalog.find("polite").latest.definition
    for definition in (drafted | {"criteria": "not impolite"}, drafted | {"name": "copy"}):
        version = catalog.save(definition)
        outputs = [f"third {'rude' if n % 3 == 0 else 'kind'} #{n}#" for n in CASES]
        launch(RunRequest(suite, [OutputSource(outputs)], judges=[version], grader=GRADER))
        worker.drain()
        found = agreement_json(version, GRADER, None, 0)
        assert (found["labels"], found["left_out"]) == (len(HELD_OUT), 30 - len(HELD_OUT))
    assert len(measuring(version, None, GRADER, None).unscored()) == held_out - len(HELD_OUT)


def test_an_unreadable_draft_says_so_and_cannot_be_published(worker, provider, client_of, admin):
    provider.script, suite, client = "Sorry.", questions(), client_of(admin)
    labelled_run(worker, suite, "first", CASES)
    address = client.post(f"/suites/{suite.head_id}/draft-judge/", {"grader": GRADER}).url
    worker.drain()
    page = client.get(address).text
    assert "could not be read" in page
    assert "Try again" in page
    client.post(address, {"name": "polite"})
    assert not Drafting.objects.get().published
