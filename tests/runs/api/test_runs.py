import json
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from xml.etree import ElementTree

from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.utils import timezone

from runs.idempotency.models import IdempotencyKey
from runs.reports.formats import export
from runs.reports.summary import summarize
from runs.results.models import Run
from runs.review.models import Entry
from tests.support.endpoint import Reply
from tests.support.runs import make_run, make_suite

CASES = [{"id": key, "input": f"{key}?", "expected": key} for key in "abc"]
OUTPUTS = [{"id": "b", "output": "wrong"}, {"id": "a", "output": "a"}]
ORDER = {"name": "mine", "cases": CASES, "outputs": OUTPUTS, "judges": ["exact"]}


def test_outputs_in_bulk_are_scored_rescored_and_deleted(worker, api):
    path = f"runs/{api.post('runs', ORDER, 201)['id']}"
    assert api.get(path)["pending"] == 3
    assert api.post(f"{path}/pause")["trouble"] == "editor paused it."
    assert "not running" in api.refusal(f"{path}/pause", "", 409)
    assert api.post(f"{path}/cancel")["state"] == "cancelled"
    assert api.post(f"{path}/resume", {"budget": 2})["state"] == "running"
    worker.drain()
    summary = api.get(path)
    assert summary["counts"] == {"pass": 1, "fail": 1, "inconclusive": 1}
    assert summary.items() >= summarize(Run.objects.get()).items()

    again = api.post(f"{path}/rescore", {"judges": ["not-empty"], "name": "again"}, 201)
    worker.drain()
    assert [run["counts"]["pass"] for run in api.everything("runs", limit=1)] == [2, 1]
    assert api.client.delete(f"/api/v1/{path}").status_code == 204
    assert [run["id"] for run in api.everything("runs", state="done")] == [again["id"]]


def test_a_solver_writes_the_outputs_and_its_errors_are_retried(worker, api, provider):
    provider.script = Reply("cut", status=400)
    order = {"cases": CASES, "solver": "openai/writer", "judges": ["exact"], "limit": 1}
    path = f"runs/{api.post('runs', order, 201)['id']}"
    worker.drain()
    assert api.get(path)["errors"] == 1
    provider.script = "a"
    assert api.post(f"{path}/retry")["pending"] == 1
    worker.drain()
    assert api.get(path)["pass_rate"] == 1


def test_concurrent_retries_start_one_run(transactional_db, api, api_of, admin):
    def send(_):
        try:
            return api.post("runs", ORDER, 201, key="k")["id"]
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(send, range(4))) == {Run.objects.get().pk}
    assert "another request" in api.refusal("runs", ORDER | {"name": "other"}, 409, key="k")
    api_of(admin).post("runs", ORDER, 201, key="k")
    IdempotencyKey.objects.update(created=timezone.now() - timedelta(days=8))
    api.post("runs", ORDER, 201, key="k")
    assert (Run.objects.count(), IdempotencyKey.objects.count()) == (3, 1)


def test_a_key_covers_an_uploads_files_and_outlives_no_refusal(api):
    def send(output, status):
        cases = SimpleUploadedFile("c.csv", b"input\na\n")
        outputs = [SimpleUploadedFile(name, output) for name in ("x.txt", "y.txt")]
        return api.upload("runs/upload", status, key="k", cases=cases, outputs=outputs)

    assert "2 lines" in send(b"a\nb\n", 400)["error"]
    assert send(b"a\n", 201) == send(b"a\n", 201)
    assert "another request" in send(b"b\n", 409)["error"]
    assert sorted(Run.objects.values_list("name", flat=True)) == ["x", "y"]


def test_results_are_export_records_under_the_run_pages_filters(api, django_assert_max_num_queries):
    suite = make_suite([{"metadata": {"topic": "ab"[n % 2]}} for n in range(60)])
    run = make_run("pfi" * 20, suite=suite)
    path = f"runs/{run.pk}/results"
    with django_assert_max_num_queries(10):
        api.get(path)
    listed = api.everything(path, limit=25)
    for result, record in zip(listed, export.records([run]), strict=True):
        assert result.items() >= record.items()
    assert api.get(f"results/{listed[7]['result']}") == listed[7]
    assert api.everything(path, id="8") == [listed[7]]
    chosen = {"verdict": "fail", "meta.topic": "b"}
    wanted = [str(n) for n in range(2, 61, 6)]
    assert [each["id"] for each in api.everything(path, limit=4, **chosen)] == wanted
    lines = api.get("export", run=run.pk, **chosen).splitlines()
    assert [json.loads(line)["id"] for line in lines] == wanted


def test_an_override_is_stored_once_and_a_stale_one_is_a_conflict(api, api_of, reviewer):
    run = make_run([0.9])
    [result] = api.everything(f"runs/{run.pk}/results")
    path, first = f"results/{result['result']}", api_of(reviewer)
    decision = {"seen": result["seen"], "verdict": "fail", "reason": "Wrong year."}
    decided = first.post(f"{path}/override", decision)
    assert first.post(f"{path}/override", decision) == decided
    assert (decided["verdict"], decided["override_by"]) == ("fail", "reviewer")
    assert Entry.objects.count() == 1

    stale = api.refusal(f"{path}/override", {"seen": result["seen"], "verdict": "pass"}, 409)
    assert "reviewer decided case 1 as fail" in stale
    api.refusal(f"{path}/undo", {"seen": result["seen"]}, 409)
    assert api.refusal(f"{path}/override", {"verdict": "pass"}) == "seen is required."
    undone = api.post(f"{path}/undo", {"seen": decided["seen"]})
    assert api.post(f"{path}/undo", {"seen": decided["seen"]}) == undone
    assert (undone["verdict"], undone["score"]) == ("pass", 0.9)
    assert api.get(f"runs/{run.pk}")["pass_rate"] == 1


def test_comparisons_and_gates(api):
    suite = make_suite(20)
    make_run("p" * 20, name="main", suite=suite)
    worse = make_run("p" * 8 + "f" * 10 + "ii", name="branch", suite=suite)
    [compared] = api.get("compare", base="main", other=worse.pk)["comparisons"]
    assert (compared["paired"], compared["wins"], compared["losses"]) == (18, 0, 10)
    for conditions, status in (
        ({"fail_under": "40%"}, 0),
        ({"fail_under": 0.5}, 3),
        ({"fail_under": 0.51}, 1),
        ({"baseline": "main"}, 1),
    ):
        assert api.get("gate", run="branch", **conditions)["exit_status"] == status
    assert "no pinned" in api.get("gate", 400, run="branch", baseline="pinned")["error"]
    tests = ElementTree.fromstring(api.get("gate", run="branch", format="junit"))
    assert len(tests.findall(".//failure")) == 10
