import pytest
from django.template.loader import render_to_string

from runs.web import highlight
from runs.web.runs.result_body import body
from tests.runs.web.shown import words
from tests.support.runs import make_run, make_suite
from tests.support.showcase import full_run


@pytest.fixture
def client(client_of, viewer):
    return client_of(viewer)


def test_the_page_has_the_whole_trail_with_its_evidence(client):
    first, second, *_ = full_run().results.order_by("position")
    page = words(client.get(first.get_absolute_url()))
    for part in (
        *("Question text", "No proof text", "Rows match text", "Graded text", "doubted"),
        *("Counterexample", "items first 2 of 30 rows", "Expected returns", "NULL 2.5"),
        *("Prompt text", "Reply text", "Cost unknown", "Here text ```sql"),
    ):
        assert part in page
    assert "Missing from the output" not in page
    assert "Missing from the output" in words(client.get(second.get_absolute_url()))


@pytest.mark.django_db
def test_a_blind_body_holds_nothing_that_a_judge_said():
    result = full_run().results.earliest("position")
    html = render_to_string("results/body.html", body(result, blind=True))
    assert "Question text" in html
    for said in ("verdict", "Pass", "Graded", "fragile", "Counterexample", "Reply"):
        assert said not in html


@pytest.mark.parametrize(
    ("expected", "shown"),
    [
        (None, "This case has no expected answer"),
        (["one", "two"], "one or two"),
        ({"kind": "gold_query", "sql": "SELECT 1"}, "SELECT 1"),
        ({"rows": [{"a": 1, "b": None}]}, "1 row a b 1 NULL"),
        ({"rows": [[1, ""]]}, "Column 1 Column 2 1 empty"),
        ({"rows": []}, "0 rows"),
        ({"expectations": [{"kind": "row_count", "exact": 3}]}, "kind: row_count, exact: 3"),
    ],
)
def test_every_shape_of_expected_answer_is_shown(client, expected, shown):
    run = make_run("p", suite=make_suite([{"expected": expected}]))
    assert shown in words(client.get(run.results.get().get_absolute_url()))
    assert client.get(run.get_absolute_url()).status_code == 200


def test_a_very_long_output_is_cut_and_can_be_opened_whole(client):
    output = "<p>word " * 100_000
    run = make_run("p", suite=make_suite([{"expected": output}]), outputs=[output])
    address = run.results.get().get_absolute_url()
    assert len(client.get(address).content) < 5 * highlight.SHOWN
    assert len(client.get(run.get_absolute_url()).content) < 20_000
    whole = client.get(f"{address}output/")
    assert (whole.text, whole["Content-Type"]) == (output, "text/plain; charset=utf-8")


def test_next_and_previous_stay_within_the_filter(client):
    run = make_run("fppf")
    first, *_, last = (result.get_absolute_url() for result in run.results.order_by("position"))
    assert client.get(f"{first}next/?verdict=fail").url == f"{last}?verdict=fail"
    assert client.get(f"{last}previous/?verdict=fail").url == f"{first}?verdict=fail"
    assert client.get(f"{last}next/").url == run.get_absolute_url()


def test_other_runs_of_one_name_are_told_apart_by_number(client):
    suite = make_suite(1)
    *others, run = (make_run("p", suite=suite) for _ in range(3))
    page = words(client.get(run.results.get().get_absolute_url()))
    assert all(f"#{other.pk} run" in page for other in others)
