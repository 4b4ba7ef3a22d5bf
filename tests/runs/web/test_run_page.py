import re

import pytest

from runs.results.models import Run, State
from runs.review.overrides import override
from runs.solvers import catalog
from runs.web.paging import SIZE
from tests.runs.web.shown import words
from tests.support.runs import make_run, make_suite


@pytest.fixture
def client(client_of, editor):
    return client_of(editor)


def keys(response):
    return [row.result.key for row in response.context["rows"]]


def test_an_empty_list_of_runs_says_how_to_start(client):
    assert "evalsite run cases.csv" in words(client.get("/"))


def test_runs_are_found_by_name_or_suite(client):
    make_run("p", name="first", suite=make_suite(1, name="shop"))
    make_run("p", name="second")
    for search, names in (("", ["second", "first"]), ("SEC", ["second"]), ("shop", ["first"])):
        assert [run.name for run in client.get("/", {"q": search}).context["page"].rows] == names


def test_the_rate_is_shown_before_and_after_review(client, reviewer):
    run = make_run("pppfiiii")
    page = words(client.get(run.get_absolute_url()))
    assert "37.5% pass (3 of 8); 4 undecided, so up to 87.5%" in page
    assert "Before review" not in page

    override(run.results.get(key="5"), "pass", reviewer, reason="Looks right.")
    page = words(client.get(run.get_absolute_url()))
    assert "50.0% pass (4 of 8); 3 undecided, so up to 87.5%" in page
    assert "Before review 37.5%, up to 87.5%" in page
    assert "37.5% before review" in words(client.get("/"))
    assert "Looks right." in page
    assert "human , was undecided" in page
    assert "Carried over" not in page
    assert "Carried over. Looks right." in words(
        client.get(make_run("pppfiiii").get_absolute_url())
    )


def test_an_unfinished_run_offers_the_filters_that_it_may_come_to_need(client):
    run = make_run("p")
    assert '<option value="fragile"' not in client.get(run.get_absolute_url()).text
    Run.objects.update(state=State.RUNNING, total=2)
    assert '<option value="fragile"' in client.get(run.get_absolute_url()).text


def test_a_chat_is_listed_by_its_last_message(client):
    chat = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Why?"}]
    run = make_run("p", suite=make_suite([{"input": "system: Be brief.", "messages": chat}]))
    assert client.get(run.get_absolute_url()).context["rows"][0].question == "Why?"


@pytest.mark.parametrize(
    ("fields", "cost"),
    [
        ({}, "no calls"),
        ({"calls": 2, "unpriced": 2}, "unknown"),
        ({"calls": 2, "unpriced": 1, "spent": 0.5}, "$0.50 + unknown"),
        ({"calls": 2, "spent": 0.0123}, "$0.0123"),
    ],
)
def test_an_unknown_cost_is_never_shown_as_zero(client, fields, cost):
    run = make_run("p", **fields)
    assert f"Cost {cost}" in words(client.get(run.get_absolute_url()))
    assert cost in words(client.get("/"))


@pytest.mark.parametrize(
    ("solver", "fields", "cost"),
    [
        (None, {}, "$1.00"),
        (None, {"calls": 2, "spent": 0.25}, "$1.25"),
        (None, {"calls": 2, "unpriced": 2}, "$1.00 + unknown"),
        (None, {"trials": 2}, "$0.50"),
        ({"kind": "function", "name": "app"}, {"trials": 2}, "$1.00"),
        ({"kind": "prompt", "model": "openai/m"}, {"calls": 2, "spent": 1.0}, "$1.00"),
    ],
)
def test_a_runs_cost_counts_what_its_outputs_cost_once(client, solver, fields, cost):
    run = make_run("pp", solver_version=solver and catalog.save("app", solver), **fields)
    Run.objects.update(tally=run.tally | {"solver": {"priced": 2, "cost": 1.0}})
    assert f"Cost {cost}" in words(client.get(run.get_absolute_url()))
    assert cost in words(client.get("/"))


def test_scripted_outputs_are_marked_on_every_page(client):
    run = make_run("p", scripted_outputs=True)
    for address in ("/", run.get_absolute_url(), run.results.get().get_absolute_url()):
        assert "scripted" in words(client.get(address))


def test_a_stalled_run_says_why_and_keeps_watching(client):
    run = make_run("p")
    assert "data-live" not in client.get(f"/runs/{run.pk}/overview/").text
    Run.objects.update(state=State.RUNNING, total=2)
    for address in ("/", run.get_absolute_url(), f"/runs/{run.pk}/overview/"):
        response = client.get(address)
        assert "No worker is alive" in words(response)
        assert "data-live" in response.text


def test_paging_forward_and_back_keeps_the_filter_and_skips_nothing(client):
    run = make_run("pf" * (2 * SIZE + 5))
    pages, query = [], "?verdict=fail"
    while query:
        response = client.get(run.get_absolute_url() + query)
        pages.append(keys(response))
        query = response.context["page"].next
    assert [key for page in pages for key in page] == [str(n) for n in range(2, run.total + 1, 2)]

    back = []
    while query := response.context["page"].previous:
        response = client.get(run.get_absolute_url() + query)
        back.insert(0, keys(response))
    assert back == pages[:-1]


def test_a_count_that_needs_a_search_comes_after_the_rows(client):
    run = make_run("p" * (SIZE + 10))
    response = client.get(run.get_absolute_url(), {"q": "question"}, headers={"HX-Target": "list"})
    assert "<html" not in response.text
    address = re.search(r'hx-get="([^"]*count[^"]*)"', response.text)[1]
    assert words(client.get(address)) == f"{SIZE + 10} results"


def test_a_bad_filter_is_answered_with_its_cause(client):
    address = make_run("p").get_absolute_url() + "?verdict=maybe"
    page, fragment = client.get(address), client.get(address, headers={"HX-Request": "true"})
    assert (page.status_code, fragment.status_code) == (400, 400)
    assert "verdict must be one of" in page.text
    assert fragment.text == "verdict must be one of pass, fail, inconclusive, not 'maybe'."


def test_judges_and_the_breakdown_have_their_own_figures(client):
    suite = make_suite([{"metadata": {"level": level}} for level in ("easy", "easy", "hard")])
    run = make_run({"answer": "ppf", "style": [0.2, 0.6, 0.7]}, suite=suite, advisory=["style"])
    response = client.get(run.get_absolute_url())
    assert "style advisory mean 0.50" in words(response)
    assert "0.2–0.3: 1; 0.6–0.7: 1; 0.7–0.8: 1" in response.text
    assert "easy" in (slices := words(client.get(f"/runs/{run.pk}/breakdown/?by=level")))
    assert "100.0% of 2" in slices
