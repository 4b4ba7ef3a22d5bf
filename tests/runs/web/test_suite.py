import pytest

from judges.core.outcome import Basis, abstain, decide
from runs.results.models import Run
from runs.review.overrides import override
from runs.suites.models import Suite
from runs.web.charts import Scale
from tests.support.runs import make_run, make_suite


@pytest.fixture
def client(client_of, editor):
    return client_of(editor)


def address(run):
    return f"/suites/{run.suite_version.head_id}/"


def test_the_list_shows_each_suites_latest_run(client, django_assert_num_queries):
    assert "No suites yet" in client.get("/suites/").text
    make_suite(2, name="unused")
    make_run("pf", name="older")
    make_run("pi", name="newer")
    with django_assert_num_queries(6):
        text = client.get("/suites/").text
    assert "newer" in text and "older" not in text
    assert "1 undecided, so up to 100.0%" in text and "Not run yet" in text


def test_a_suite_with_no_runs_has_a_page(client):
    assert "No finished runs yet" in client.get(f"/suites/{make_suite(1).head_id}/").text


def test_the_board_has_the_latest_run_of_each_name_under_the_same_judges(client):
    strict = make_run({"strict": "ff"}, name="a")
    runs = [make_run(v, name=name) for name, v in (("a", "ff"), ("a", "pp"), ("b", "pf"))]
    context = client.get(address(strict)).context
    assert [entry.run for entry in context["board"]] == runs[1:]
    assert [point.run for point in context["trend"]["points"]] == runs
    board = client.get(address(strict), {"judges": "strict"}).context["board"]
    assert [entry.run for entry in board] == [strict]


def test_a_pinned_run_stays_on_the_board_and_the_rest_are_measured_against_it(client):
    old, new = make_run("ff", name="a"), make_run("pf", name="a")
    context = client.post(f"{address(old)}baseline/", {"baseline": old.pk}, follow=True).context
    assert [(e.run, e.versus and e.versus.value) for e in context["board"]] == [
        (new, 0.5),
        (old, None),
    ]
    client.post(f"{address(old)}baseline/")
    assert not Run.objects.filter(baseline=True).exists()


def test_unpinning_from_a_stale_page_leaves_a_newer_pin(client):
    old, new = make_run("p", name="a"), make_run("p", name="b")
    client.post(f"{address(old)}baseline/", {"baseline": new.pk})
    response = client.post(f"{address(old)}baseline/?judges=answer", {"unpin": old.pk})
    assert response.url == f"{address(old)}?judges=answer"
    assert Run.objects.get(baseline=True) == new


def test_a_partial_or_undecided_run_neither_replaces_a_full_one_nor_clears_the_suspects(client):
    suite = make_suite(10)
    runs = [("good", "p" * 9 + "f"), ("bad", "pp" + "f" * 8), ("bad", "pp"), ("dead", "i" * 10)]
    good, bad, partial, dead = (make_run(v, name=name, suite=suite) for name, v in runs)
    context = client.get(address(good)).context
    ranks = [(entry.run, entry.rank) for entry in context["board"]]
    assert ranks == [(good, 1), (bad, 2), (partial, None), (dead, None)]
    assert [(row["case"].key, row["suspect"].runs) for row in context["suspects"]] == [("10", 2)]
    assert [point.run for point in context["trend"]["points"]] == [good, bad]


def test_the_best_runs_stay_on_a_crowded_board_and_the_rest_are_a_click_away(client, monkeypatch):
    monkeypatch.setattr("runs.web.suites.suite.MOST_RUNS", 3)
    monkeypatch.setattr("runs.reports.compare.suite_runs.RECENT_RUNS", 2)
    best = make_run("pp", name="best")
    for n in range(4):
        make_run("pf", name=f"later {n}")
    response = client.get(address(best))
    assert response.context["board"][0].run == best
    assert "2 more runs are not shown" in response.text
    assert len(client.get(address(best), {"runs": "all"}).context["board"]) == 5


def test_only_an_editor_pins_and_only_a_run_of_the_suite(client, client_of, reviewer):
    run, stranger = make_run("p"), make_run("p", suite=make_suite(1, name="other"))
    pin = f"{address(run)}baseline/"
    assert client_of(reviewer).post(pin, {"baseline": run.pk}).status_code == 403
    assert client.post(pin, {"baseline": stranger.pk}).status_code == 404


def test_only_runs_with_a_known_cost_are_plotted_against_it(client):
    priced, _ = make_run("pf", name="priced"), make_run("pp", name="from a file")
    priced.tally["solver"] = {"calls": 2, "priced": 2, "cost": 0.004, "seconds": 3}
    priced.save()
    response = client.get(address(priced))
    assert "Not plotted, as the cost is unknown: from a file." in response.text
    [point] = response.context["cost"]["points"]
    assert (point.run, point.x_text) == (priced, "$2.00")


def test_suspects_start_with_runs_that_agree_against_the_gold(client):
    def returns(*rows):
        grid = {"columns": ["n"], "rows": [[row] for row in rows], "count": len(rows)}
        return decide(False, Basis.OBSERVED, "Rows differ.", evidence={"rows": {"actual": grid}})

    first = make_run(["f", "f", returns(1, 2), returns(), "p"], name="a", outputs=list("abcde"))
    make_run(["f", "f", returns(2, 1), returns(), "f"], name="b", outputs=["v", " B.", *"xyz"])
    rows = client.get(f"{address(first)}suspects/").context["suspects"]
    found = [(row["case"].key, row["suspect"].agreeing) for row in rows]
    assert found == [("2", 2), ("3", 2), ("1", 1), ("4", 1)]

    for position, verdict in ((1, "pass"), (4, "fail")):
        override(first.results.get(position=position), verdict, None)
    rows = client.get(f"{address(first)}suspects/").context["suspects"]
    assert [row["case"].key for row in rows] == ["3", "1", "4", "5"]


@pytest.mark.parametrize(
    ("rows", "count", "agreeing"),
    [([[7]], 1, 2), ([[0]], 1, 1), ([[None]], 1, 1), ([[7]], 30, 1), ([["x" * 200 + "…"]], 1, 1)],
)
def test_different_queries_agree_only_on_rows_that_show_it(client, rows, count, agreeing):
    grid = {"columns": ["n"], "rows": rows, "count": count}
    wrong = decide(False, Basis.OBSERVED, "Rows differ.", evidence={"rows": {"actual": grid}})
    run, _ = (make_run([wrong], name=name) for name in "ab")
    [row] = client.get(address(run)).context["suspects"]
    assert row["suspect"].agreeing == agreeing


def test_the_golds_rows_in_two_wrong_orders_do_not_agree(client):
    def grid(rows):
        return {"columns": ["n"], "rows": [[row] for row in rows], "count": len(rows)}

    for order in ("abc", "cba"):
        evidence = {"rows": {"expected": grid("bac"), "actual": grid(order)}}
        run = make_run([decide(False, Basis.OBSERVED, "Order.", evidence=evidence)], name=order)
    [row] = client.get(address(run)).context["suspects"]
    assert row["suspect"].agreeing == 1


def test_mending_a_case_clears_it_of_suspicion(client):
    run, _ = make_run("ff", name="a"), make_run("ff", name="b")
    make_suite([{"expected": "mended"}, {}])
    assert [row["case"].key for row in client.get(address(run)).context["suspects"]] == ["2"]


def test_flagged_gold_queries_link_to_their_cases(client):
    broken = abstain("The gold fails.", flags=("broken-gold",))
    run = make_run([broken, broken, "p"], suite=make_suite(3, is_sql=True))
    assert f'href="/runs/{run.pk}/?flag=broken-gold">2</a>' in client.get(address(run)).text


@pytest.mark.parametrize("values", [[0.774, 0.881], [0, 1], [-0.008, 0.014], [0, 0], [0, 1234.5]])
def test_a_scale_holds_its_values_in_a_few_ticks(values):
    scale = Scale.over(values)
    assert 2 <= len(scale.ticks) <= 7
    assert all(0 <= scale.place(value) <= 100 for value in values)


def test_a_sample_is_not_ranked_even_alone_and_its_judges_board_is_not_the_default(client):
    suite = make_suite(4)
    full, sample = make_run("pppf", suite=suite), make_run({"other": "p"}, suite=suite)
    for query, board in [({}, [(full, 1)]), ({"judges": "other"}, [(sample, None)])]:
        shown = client.get(address(full), query).context["board"]
        assert [(entry.run, entry.rank) for entry in shown] == board


def test_runs_that_tie_for_first_both_lead_and_an_old_runs_copy_replaces_neither(client):
    old, new, rival = (make_run(v, name=name) for name, v in (("a", "p"), ("a", "f"), ("b", "f")))
    make_run("p", name="a", outputs_of=old.pk)
    board = client.get(address(old)).context["board"]
    assert {e.run: e.standing.name for e in board} == {new: "LEADER", rival: "LEADER"}


def test_a_result_of_an_archived_suite_offers_no_change_to_its_gold(client):
    run = make_run("f")
    page = run.results.get().get_absolute_url()
    assert "The gold is wrong" in client.get(page).text
    Suite.objects.update(archived=True)
    assert "/gold/" not in client.get(page).text
