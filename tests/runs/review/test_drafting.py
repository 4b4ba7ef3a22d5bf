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
from tests.support.review import drafting_grader as grader

CASES = range(30)
HELD_OUT = {n for n in CASES if is_held_out(f"Question #{n}#")}


def labelled_run(worker, suite, name, numbers):
    outputs = [f"{name} {'rude' if n % 3 == 0 else 'kind'} #{n}#" for n in CASES]
    run = worker.work(launch(RunRequest(suite, [OutputSource(outputs)], judges=["none"]))[0])
    rows = [{"id": n + 1, "verdict": bool(n % 3), "reason": f"Because of #{n}#"} for n in numbers]
    import_labels(run, table_of(rows, "labels"))


def numbers_in(text):
    return {int(n) for n in re.findall(r"#(\d+)#", text)}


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
    assert not numbers_in(page) & HELD_OUT

    labelled_run(worker, suite, "third", CASES)
    second = client.post(first, {"grader": GRADER}).url
    worker.drain()
    held_out = sum(n in HELD_OUT for n in [*range(4), *range(24), *CASES])
    assert f"{held_out} of {held_out};" in client.get(second).text
    prompts = [each.prompt for each in provider.requests if "person_said" in each.prompt]
    seen = list(map(numbers_in, prompts))
    assert len(seen) == 2
    assert all(numbers and not numbers & HELD_OUT for numbers in seen)
    assert "Because of" in prompts[0]
    assert not Judge.objects.filter(shipped__isnull=True).exists()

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


def test_no_round_sees_a_held_out_label_and_each_is_measured_on_those_alone(
    worker, provider, client_of, admin
):
    def learning_by_heart(request):
        """Each draft lists more of the failures that it was shown, and fails only those."""
        if "person_said" not in request.prompt:
            known = request.prompt.partition("Fail ")[2].partition(" only.")[0].split()
            return json.dumps(
                {"reason": "So.", "score": int(str(*numbers_in(request.prompt)) not in known)}
            )
        rude = sorted(n for n in numbers_in(request.prompt) if n % 3 == 0)
        listed = " ".join(map(str, rude[: next(how_many)]))
        return json.dumps({"criteria": f"Fail {listed} only.", "steps": []})

    how_many, suite, client = iter([1, 2, None]), questions(), client_of(admin)
    provider.script = learning_by_heart
    labelled_run(worker, suite, "first", CASES)
    address, wrong = f"/suites/{suite.head_id}/draft-judge/", []
    agreed = sum(n % 3 > 0 for n in HELD_OUT)
    for _ in range(3):
        address = client.post(address, {"grader": GRADER}).url
        worker.drain()
        page = client.get(address)
        assert f"{agreed} of {len(HELD_OUT)};" in page.text
        wrong.append(page.context["wrong"])
    to_learn = sum(n % 3 == 0 for n in set(CASES) - HELD_OUT)
    assert wrong == [to_learn - 1, to_learn - 2, 0]
    prompts = [each.prompt for each in provider.requests if "person_said" in each.prompt]
    assert not numbers_in(" ".join(prompts)) & HELD_OUT
    assert (
        "no disagreement"
        in client.post(address, {"grader": GRADER}).context["form"].errors["grader"][0]
    )
    assert not Judge.objects.filter(shipped__isnull=True).exists()

    client.post(address, {"name": "learnt"})
    worker.drain()
    client.post(address, {"name": "twin"})
    assert [judge.name for judge in Judge.objects.filter(shipped__isnull=True)] == ["learnt"]
    found = agreement_json(catalog.find("learnt").latest, GRADER, None, 0)
    assert (found["labels"], found["agreement"]) == (len(HELD_OUT), agreed / len(HELD_OUT))

    calls = provider.count
    afresh = client.post(f"/suites/{suite.head_id}/draft-judge/", {"grader": GRADER}).url
    worker.drain()
    assert (client.get(afresh).context["wrong"], provider.count) == (wrong[0], calls)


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
    assert "Earlier drafts" not in client.get(f"/suites/{suite.head_id}/draft-judge/").text
