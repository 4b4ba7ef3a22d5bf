import csv
import html
import json
import re
from collections import Counter
from types import SimpleNamespace

import pytest
from statsmodels.stats.inter_rater import cohens_kappa

from benchmarks import nq301
from judges.library import catalog, drafts
from runs.execution import control
from runs.execution.launch import launch
from runs.execution.request import OutputSource, RunRequest
from runs.review.labels import import_labels
from runs.suites.readers import read_table
from runs.suites.store import import_suite
from tests.support.review import label
from tests.support.runs import make_run, make_suite

pytestmark = pytest.mark.django_db

TRUE = {"name": "true", "kind": "criteria", "criteria": "It is true."}


def test_kappa_on_nq301_equals_an_independent_calculation(
    worker, shared_data, client_of, viewer, tmp_path
):
    folder, prompt = shared_data / "nq301", "Question: {input}\nCandidate: {output}\nIs it right?"
    recorded = map(json.loads, (folder / "gpt-4-replies.jsonl").read_text("utf-8").splitlines())
    rules = [{"when": prompt.format(**each), "reply": each["reply"]} for each in recorded]
    (tmp_path / "replies.jsonl").write_text("\n".join(map(json.dumps, rules)))
    judge = catalog.save({"name": "gpt", "prompt": prompt, "output_type": "boolean"})
    suite = import_suite(folder / "cases.jsonl")
    source = OutputSource(folder / "outputs" / "dpr.jsonl")
    grader = f"scripted:{tmp_path / 'replies.jsonl'}"
    run = worker.work(launch(RunRequest(suite, [source], judges=["gpt"], grader=grader))[0])
    import_labels(run, read_table(folder / "labels" / "dpr.csv"))

    counts = Counter(nq301.judged(shared_data, "dpr"))
    cells = [[counts[said, True], counts[said, False]] for said in ("pass", "fail")]
    page = client_of(viewer).get(f"/judges/{judge.head_id}/").text
    assert re.findall(r'"kappa">(.*?)<', page) == [f"{cohens_kappa(cells).kappa:.3f}"]
    assert f"{cells[0][0] + cells[1][1]} of 289" in page


def test_each_of_two_required_judges_is_measured_on_every_label(
    worker, shared_data, client_of, viewer
):
    folder = shared_data / "nq301"
    suite = import_suite(folder / "cases.jsonl")
    source = OutputSource(folder / "outputs" / "davinci-few-shot.jsonl")
    run = worker.work(launch(RunRequest(suite, [source], judges=["exact", "contains"]))[0])
    import_labels(run, read_table(folder / "labels" / "davinci-few-shot.csv"))
    verdicts = run.judges.get(name="contains").judgements
    said = dict(verdicts.values_list("result__key", "machine_verdict"))
    with (folder / "labels" / "davinci-few-shot.csv").open(encoding="utf-8") as file:
        counts = Counter((said[row["id"]], row["verdict"]) for row in csv.DictReader(file))
    cells = [[counts[machine, human] for human in ("pass", "fail")] for machine in ("pass", "fail")]
    page = client_of(viewer).get(f"/judges/{catalog.find('contains').pk}/").text
    assert re.findall(r'"kappa">(.*?)<', page) == [f"{cohens_kappa(cells).kappa:.3f}"]
    assert 'Random labels <span class="count">289<' in page


def test_labels_that_are_all_passes_choose_no_threshold(client_of, viewer):
    version = catalog.save(TRUE)
    label(make_run({version: [0.9, 0.3] * 5}), "p" * 10)
    page = client_of(viewer).get(f"/judges/{version.head_id}/").text
    assert "fits best" not in page
    assert "these labels cannot choose a threshold" in page


def test_a_deleted_runs_disagreements_are_still_listed(client_of, viewer):
    version = catalog.save(TRUE)
    label(run := make_run({version: [0.9, 0.9]}), "pf")
    control.delete(run)
    page = client_of(viewer).get(f"/judges/{version.head_id}/").text
    assert 'Question 2 <span class="tag">run deleted' in page


def test_the_matrix_and_the_chart_link_to_their_cases(client_of, viewer):
    version, client = catalog.save(TRUE), client_of(viewer)
    label(make_run({version: [0.9, 0.65, 0.6, 0.1, "i", 0.9]}), "pfffp-")
    page = client.get(f"/judges/{version.head_id}/").text
    assert "<b>0.78</b> (dashed) fits best: it agrees on 4 of 4 scored cases, against 2" in page

    def behind(link):
        address = html.unescape(re.search(rf'href="([^"]*{link})"', page)[1])
        return re.findall(r"Question (\d)", client.get(address).text)

    assert behind("machine=pass&amp;human=fail") == ["2", "3"]
    assert behind("machine=inconclusive&amp;human=pass") == ["5"]
    assert behind("human=fail&amp;bin=1") == ["4"]


def test_versions_show_their_differences(client_of, viewer):
    catalog.save(TRUE)
    address = f"/judges/{catalog.save(TRUE | {'threshold': 0.7}).head_id}/"
    client = client_of(viewer)
    assert "<ins>+ threshold: 0.7</ins>" in client.get(address).text
    assert "not the current one" in client.get(f"{address}?version=1").text
    assert client.get(f"{address}?version=3").status_code == 404


def test_a_replayed_draft_shows_what_it_fixes_and_breaks(worker, client_of, admin, tmp_path):
    scores, script = [0.9, 0.6, 0.6, 0.6, 0.1], tmp_path / "grader.json"
    rules = [
        {"when": f"Output {n} of", "reply": json.dumps({"reason": "So.", "score": score})}
        for n, score in enumerate(scores, 1)
    ]
    script.write_text(json.dumps(rules))
    version, client = catalog.save(TRUE), client_of(admin)
    label(make_run({version: [*scores, 0.9]}), "pffppp")
    replay = client.post(f"/judges/{version.head_id}/threshold/", {"threshold": 0.75}).url
    assert "at most 6 model calls" in client.get(replay).text
    findings = client.post(replay, {"grader": f"scripted:{script}"}).url
    assert "Waiting for a worker" in client.get(findings).text
    worker.drain()
    page = client.get(findings).text
    assert "It fixes 2 and breaks 1 of 5 labelled cases" in page
    assert re.findall(r"Question (\d)", page) == list("42356")
    assert catalog.find("true").latest == version


def test_a_draft_is_compared_with_the_current_version(worker, client_of, admin):
    def version(value):
        return {"name": "has", "kind": "contains", "value": value}

    first, outputs = catalog.save(version("a")), ["a", "ab", "ab"]
    current = catalog.save(version("b"))
    make_run({current: "fp"}, suite=make_suite(3), outputs=outputs[:2])
    label(make_run({first: "fff"}, outputs=outputs), "ppp")
    client = client_of(admin)
    token = drafts.keep(SimpleNamespace(user=admin), version("a"))
    address = f"/judges/{first.head_id}/replay/?draft={token}"
    assert "Version 2 has not scored 1 of them" in client.get(address).text
    findings = client.post(address).url
    worker.drain()
    page = client.get(findings).text
    assert "It fixes 1 and breaks 0 of 3" in page
    assert "Before: version 2<" in page
