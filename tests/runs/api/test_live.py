from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from runs.results.models import Run
from runs.suites.editing import edit_case
from runs.suites.models import Case, Suite

CASES = [{"id": key, "input": f"{key}?", "expected": key} for key in "abc"]


def opened(api, **order):
    order = {"suite": "traffic", "open": True, "judges": ["exact"]} | order
    return f"runs/{api.post('runs', order, 201)['id']}"


def answer(key, output=None, **more):
    return {"id": key, "input": f"{key}?", "expected": key, "output": output or key, **more}


def send(api, path, *outputs, status=200):
    return api.post(f"{path}/outputs", {"outputs": list(outputs)}, status)


def test_traffic_is_judged_as_it_arrives_until_the_run_is_closed(worker, api):
    path = opened(api)
    send(api, path, answer("a", user="ann"), answer("b", "no"))
    worker.drain()
    summary = api.get(path)
    assert (summary["state"], summary["open"], summary["trouble"]) == ("running", True, "")
    assert summary["counts"] == {"pass": 1, "fail": 1, "inconclusive": 0}

    unnamed = {"question": "c?", "answer": "c", "response": "c"}
    taken = send(api, path, answer("a"), unnamed, unnamed, answer("d"), answer("d"))
    assert [each["new"] for each in taken["outputs"]] == [False, True, True, True, False]
    assert api.post(f"{path}/close")["state"] == "running"
    worker.drain()
    summary = api.post(f"{path}/close")
    assert (summary["state"], summary["total"], summary["pass_rate"]) == ("done", 5, 0.8)
    assert [r["id"] for r in api.everything(f"{path}/results", **{"meta.user": "ann"})] == ["a"]
    assert list(Case.objects.order_by("pk").values_list("position", flat=True)) == [0, 1, 2, 3, 4]
    assert send(api, path, answer("a"))["total"] == 5
    assert "is closed" in send(api, path, answer("e"), status=409)["error"]


def test_an_open_run_passes_no_gate(worker, api):
    whole = {"suite": "abc", "name": "main", "judges": ["exact"]}
    api.post("runs", whole | {"cases": [answer(key) for key in "abc"]}, 201)
    path = opened(api, suite="abc", name="live")

    def statuses():
        worker.drain()
        gates = ({"fail_under": "90%"}, {"baseline": "main"})
        return [api.get("gate", run="live", **each)["exit_status"] for each in gates]

    assert statuses() == [3, 3]
    for key in "abc":
        send(api, path, {"id": key, "output": key})
        assert statuses() == [3, 3]
    api.post(f"{path}/close")
    assert statuses() == [0, 0]


def test_each_open_run_on_traffic_has_cases_of_its_own(worker, api):
    first, second = opened(api, name="monday"), opened(api, name="tuesday")
    send(api, first, answer("a"), answer("b"))
    send(api, second, answer("b", "no"), answer("a", input="Another question"))
    for path in (first, second):
        assert api.post(f"{path}/close")["total"] == 2
    worker.drain()
    [compared] = api.get("compare", base="monday", other="tuesday")["comparisons"]
    assert compared["losses"] == 1
    assert api.get("suites")["items"][0]["version"] == 2


@pytest.mark.parametrize(("closing", "total"), [("", 4), ({"only_answered": True}, 2)])
def test_a_fixed_suite_is_not_changed_by_a_new_case(worker, api, closing, total):
    path = opened(api, cases=CASES, name="live")
    send(api, path, {"id": "c", "output": "c"})
    send(api, path, answer("new", "no"))
    api.post(f"{path}/close", closing)
    api.post("runs", {"suite": "traffic", "outputs": [{"id": "c", "output": ""}], "name": "x"}, 201)
    worker.drain()
    assert api.get(path)["counts"] == {"pass": 1, "fail": 1, "inconclusive": total - 2}
    assert Suite.objects.get().current.cases.count() == 3
    run = Run.objects.get(name="live")
    assert set(run.results.values_list("case__version", flat=True)) == {run.suite_version_id}
    [compared] = api.get("compare", base="x", other="live")["comparisons"]
    assert (compared["paired"], compared["wins"]) == (1, 1)


@pytest.mark.parametrize(
    ("output", "status", "cause"),
    [
        (answer("a", "other"), 409, "another output for case 'a'"),
        (answer("b", input="Else?"), 409, "another input"),
        (answer("b", expected="z"), 409, "another expected"),
        ({"id": "z", "output": "z"}, 400, "no case with the id 'z'"),
        ({"id": "b"}, 400, "row 2: there is no output"),
        ({"output": "b"}, 400, "row 2: it needs the id"),
    ],
)
def test_a_batch_is_stored_whole_or_not_at_all(api, output, status, cause):
    path = opened(api, cases=CASES)
    send(api, path, answer("a"))
    assert cause in send(api, path, answer("new"), output, status=status)["error"]
    assert (api.get(path)["total"], Case.objects.count()) == (1, 3)


def test_a_paused_run_takes_outputs_and_a_cancelled_one_does_not(api):
    path = opened(api)
    api.post(f"{path}/pause")
    send(api, path, answer("a"))
    api.post(f"{path}/cancel")
    assert "is cancelled" in send(api, path, answer("b"), status=409)["error"]


def test_concurrent_senders_store_each_output_once(transactional_db, api):
    path = opened(api, cases=CASES)

    def sender(number):
        try:
            return send(api, path, answer("shared"), answer(f"own{number}"))["outputs"]
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        taken = [each for outputs in pool.map(sender, range(4)) for each in outputs]
    assert sum(each["new"] for each in taken) == len({each["result"] for each in taken}) == 5
    cases = Run.objects.get().suite_version.ordered_cases()
    assert [case.position for case in cases] == list(range(8))


def test_the_pages_show_an_open_run_at_each_stage(worker, api, client_of, editor):
    browser, path = client_of(editor), opened(api)
    suite, run = Suite.objects.get().pk, Run.objects.get().pk
    others = ["/suites/", f"/suites/{suite}/", f"/suites/{suite}/cases/", f"/compare/?run={run}"]

    def pages():
        for address in [*others, f"/{path}/breakdown/", f"/{path}/audit/", "/review/"]:
            assert browser.get(address, follow=True).status_code == 200, address
        return browser.get("/").text + browser.get(f"/{path}/").text

    empty = pages()
    assert (empty.count(">Open<"), "Waiting for outputs" in empty) == (2, True)
    assert "0.0%" not in empty
    for key in "ab":
        send(api, path, answer(key, topic=key))
        worker.drain()
        assert "Stalled" not in pages()
    browser.post(f"/{path}/close/")
    assert ">Open<" not in pages()
    assert api.get(path)["state"] == "done"


def test_an_output_sent_with_the_files_gold_is_judged_against_the_corrected_one(worker, api):
    api.post("suites", {"name": "quiz", "cases": CASES}, 201)
    edit_case(Suite.objects.get(), "a", {"expected": "A"})
    path = opened(api, suite="quiz", cases=CASES)
    assert "another expected" in send(api, path, answer("a", expected="x"), status=409)["error"]
    send(api, path, answer("a", "A"))
    worker.drain()
    assert api.get(path)["counts"]["pass"] == 1

    edit_case(Suite.objects.get(), "a", {"expected": "B"})
    again = api.post(f"{path}/rescore", {"current_suite": True}, 201)
    assert (again["total"], again["suite_version"], list(again["judges"])) == (3, 3, ["exact"])
    assert again["notes"][-1].startswith("1 case with an edited gold")
