"""What runs could cost: the same figure from a request and from its runs, and never too low."""

import pytest

from runs.execution.estimate import REPLY_TOKENS, estimate, estimate_started
from runs.execution.launch import launch
from runs.execution.request import OutputSource, RunRequest
from runs.results.models import Allowance, Run
from runs.solvers import catalog
from runs.solvers.models import Solver
from runs.suites.models import Suite
from tests.support import sums
from tests.support.endpoint import GRADE
from tests.support.launching import JUDGE


def grid(cases, *models, **options):
    sources = [OutputSource(solver=model) for model in models]
    return RunRequest(
        cases, sources, prompts=["default", "digits"], **{"judges": ["exact"]} | options
    )


def test_it_counts_the_calls_that_are_then_made_and_bounds_their_cost(worker, provider):
    version = sums.set_up(provider)
    provider.script = lambda asked: GRADE if asked.body["model"] == "large" else "2"
    request = grid(version, "medium", judges=[JUDGE], grader="large", limit=3, trials=2)
    before = estimate(request)
    assert [(each.model, each.role, each.calls) for each in before.models] == [
        ("medium", "solver", 12),
        ("large", "grader", 12),
    ]
    runs = launch(request)
    assert estimate_started(runs) == before
    worker.drain()
    assert 12 < len(provider.requests) <= before.calls
    assert 0 < sum(run.spent for run in Run.objects.all()) < before.dollars


def test_it_stores_nothing(worker, provider):
    sums.set_up(provider)
    found = estimate(grid(sums.CASES[:5], "medium", "openai/new", suite="other"))
    assert (found.runs, found.cases, found.calls) == (4, 5, 20)
    assert [suite.name for suite in Suite.objects.all()] == ["sums"]
    assert not any(model.objects.exists() for model in (Run, Allowance, Solver))


def test_a_limit_on_replies_takes_the_place_of_the_assumed_length(worker, provider):
    version = sums.set_up(provider)
    free, capped = (
        estimate(grid(version, "large", parameters=p)) for p in ({}, {"max_tokens": 50})
    )
    assert free.dollars - capped.dollars == pytest.approx(24 * (REPLY_TOKENS - 50) * 20 / 1e6)
    assert ["length is not known" in each.text for each in (free, capped)] == [True, False]


def test_an_unknown_price_is_never_counted_as_nothing(worker, provider):
    version = sums.set_up(provider)
    catalog.save("app", {"kind": "http", "url": provider.url})
    known, mixed = estimate(grid(version, "large")), estimate(grid(version, "large", "small"))
    assert (mixed.dollars, mixed.priced_dollars) == (None, known.dollars)
    assert mixed.amount == f"{known.amount} + unknown"
    application = estimate(RunRequest(version, [OutputSource(solver="app")], judges=["exact"]))
    assert (application.amount, application.calls) == ("unknown", 12)
