"""Asking which of two runs' outputs is better, through real workers and real litellm."""

import json

import pytest

from evalsite.commands.shared.reporting import resume_command
from judges.core.errors import BadInput
from judges.library.models import Endpoint as Configured
from runs.execution import control, presence
from runs.execution.models import Reply as Kept
from runs.execution.preferences import prefer
from runs.execution.request import RunRequest
from runs.execution.worker import leases
from runs.reports.preferences.figures import Figures
from runs.reports.preferences.pairs import judged_pairs
from runs.results.models import Answer, OutputPair, Preference, Result, Run, Trail, Vote
from runs.review import votes
from tests.support.endpoint import Reply
from tests.support.launching import GRADER, start
from tests.support.preferences import (
    choosing,
    counts,
    figures_of,
    likes_good,
    shown,
    started,
    two_runs,
)
from tests.support.runs import make_run, make_suite

BASE = ["bad", "bad", "a good one", "fair 1", "this", "same"]
OTHER = ["good", "so good", "bad", "fair 2", "that", {"output": "same", "latency": 2}]


def test_the_recorded_choices_of_two_graders_are_replayed(worker, provider, shared_data, reviewer):
    with (shared_data / "preference" / "llmbar.jsonl").open() as lines:
        rows = [*map(json.loads, lines)]
    suite = make_suite([{"input": row["input"], "expected": None} for row in rows])
    base, other = (
        make_run("p" * 100, name=side, suite=suite, outputs=[row[side] for row in rows])
        for side in ("first", "second")
    )

    def replay(request):
        outputs = shown(request)
        row = next(r for r in rows if {r["first"], r["second"]} == {*outputs})
        is_swapped = outputs[0] != row["first"]
        picked_first = row[request.body["model"]][is_swapped] == 1
        return choosing("A" if picked_first != is_swapped else "B")

    provider.script = replay
    chatgpt, gpt4 = (started(base, other, grader=f"openai/{m}") for m in ("chatgpt", "gpt-4"))
    worker.drain()
    assert (counts(chatgpt), counts(gpt4), provider.count) == ((44, 27, 0, 29), (55, 40, 0, 5), 400)
    found = figures_of(chatgpt).as_json()
    assert (round(found["p_value"], 3), found["changed_with_order"]) == (0.057, 0.29)
    assert found["interval"][0] <= 0.5 < found["win_rate"] == 0.585 < found["interval"][1]


def test_both_orders_are_asked_once_and_swapping_or_asking_again_is_free(worker, provider):
    provider.script = likes_good
    base, other = two_runs(BASE, OTHER)
    first = started(base, other, grader_parameters={"max_tokens": 77})
    worker.drain()
    figures = figures_of(first)
    assert (counts(first), provider.count) == ((2, 1, 2, 1), 10)
    assert {request.body["max_tokens"] for request in provider.requests} == {77}
    assert (figures.changed_with_order, figures.longer_won) == (0.2, 1.0)
    [pair] = judged_pairs(figures, [0])
    assert pair.as_json()["replies"] == [
        {"first": "base", "choice": "win", "reason": "I compared bad with good."},
        {"first": "other", "choice": "win", "reason": "I compared good with bad."},
    ]

    swapped = started(other, base, grader_parameters={"max_tokens": 77})
    worker.drain()
    assert (counts(swapped), provider.count) == ((1, 2, 2, 1), 10)
    mirrored = Figures(figures.preference, swapped=True)
    assert mirrored.counts == figures_of(swapped).counts
    assert [p.as_json() for p in judged_pairs(mirrored, range(6))] == [
        p.as_json() for p in judged_pairs(figures_of(swapped), range(6))
    ]
    started(base, other, grader_parameters={"max_tokens": 77}, cache=False)
    worker.drain()
    assert provider.count == 20
    assert list(Run.objects.order_by("pk")) == [base, other]


def test_an_outage_or_an_unreadable_reply_is_no_tie_and_only_it_is_asked_again(worker, provider):
    trouble = {"down": Reply(status=500), "vague": "Both have merit.", "odd": choosing("C")}
    provider.script = lambda request: trouble.get(shown(request)[0]) or likes_good(request)
    preference = started(*two_runs([*trouble, "bad"], ["good"] * 4))
    run = worker.work(preference.run)
    assert (run.state, counts(preference), figures_of(preference).errors) == (
        "done", (1, 0, 0, 0), 3
    )  # fmt: skip
    provider.script, before = likes_good, provider.count
    assert control.retry_errors(run) == 3
    worker.work(run)
    assert (counts(preference), provider.count - before) == ((4, 0, 0, 0), 3)


def test_it_pauses_on_a_budget_or_a_bad_key_and_outlives_a_dead_worker(worker, provider):
    prices = {"input_price": 1000, "output_price": 1000}
    Configured.objects.create(name="paid", model="openai/m", base_url=provider.url, **prices)
    provider.script = Reply("Bad key.", status=401)
    runs = two_runs(["bad"] * 6, ["good"] * 6)
    preference = started(*runs, grader="paid", budget=0.5, concurrency=1)
    run = worker.work(preference.run)
    assert (run.state, run.scored) == ("paused", 0)
    assert resume_command(run) == f"evalsite resume {run.pk}"

    provider.script, provider.count = likes_good, 0
    control.resume(run)
    assert "budget of $0.5" in worker.work(run).reason
    assert provider.count == 5
    assert resume_command(run) == f"evalsite resume {run.pk} --budget USD"

    control.resume(run, budget=float("inf"))
    assert leases.claim(run.pk, worker=10**6)
    presence.release_dead()
    worker.work(run)
    assert (run.state, counts(preference), provider.count) == ("done", (6, 0, 0, 0), 12)


def test_cases_pair_across_versions_and_each_counts_once(worker, provider):
    provider.script = likes_good
    asked = [{"key": key, "input": f"Why {key}?"} for key in "abcd"]
    asked = [case | {"expected": "Because."} for case in asked]
    base = make_run("p" * 8, suite=make_suite(asked), trials=2, outputs=["bad", "good"] * 4)
    edited = [asked[3], asked[0] | {"input": "How?"}, asked[1] | {"expected": "So."}, asked[2]]
    other = make_run("p" * 4, suite=make_suite(edited), outputs=["good"] * 4)
    Answer.objects.filter(results__run=other, results__key="c").update(fault="outage")
    Answer.objects.filter(results__run=base, results__key="d", results__trial=1).update(
        fault="limit"
    )
    preference = started(base, other)
    worker.drain()
    pairs = judged_pairs(figures_of(preference), range(4))
    assert [(p.base.key, p.base.trial, p.choice) for p in pairs] == [
        ("d", 2, "tie"),
        ("b", 1, "win"),
    ]
    assert preference.left_out == 2
    assert "So." in provider.requests[0].prompt


def test_deleting_a_run_takes_its_preferences_and_keeps_the_votes(worker, provider, reviewer):
    provider.script = likes_good
    base, other = two_runs(BASE, OTHER)
    preference = started(base, other)
    worker.drain()
    votes.cast_by_case(preference, reviewer, {"1": -1})
    control.delete(other)
    assert list(Run.with_preferences.all()) == [base]
    assert [m.objects.count() for m in (Preference, OutputPair, Kept, Vote)] == [0, 0, 0, 1]
    assert [m.objects.count() for m in (Result, Answer, Trail)] == [6, 6, 6]
    again = make_run("p" * 6, suite=base.suite_version, outputs=OTHER)
    assert counts(started(again, base, judges=["none"])) == (1, 0, 1, 0)


def test_what_cannot_be_asked_is_refused_and_nothing_is_stored(worker):
    base, other = two_runs(["a"], ["b"])
    stranger = make_run("p", suite=make_suite([{"input": "Else?"}], "another"))
    for others, options, cause in [
        ([base], {"grader": GRADER}, "with itself"),
        ([other, stranger], {"grader": GRADER}, "no case in common"),
        ([other], {}, "No grader model is set"),
        ([other], {"grader": GRADER, "judges": ["correctness"]}, "scores one output"),
    ]:
        with pytest.raises(BadInput, match=cause):
            prefer(base, others, RunRequest(**options))
    for judge in ("better", {"kind": "cascade", "judges": ["better"]}):
        with pytest.raises(BadInput, match="evalsite prefer"):
            start(1, judges=[judge])
    assert Run.with_preferences.count() == 3


def test_identical_outputs_do_not_pull_the_first_votes_towards_a_tie(worker, reviewer):
    runs = two_runs(["same"] * 50 + ["bad"] * 50, ["same"] * 50 + ["good"] * 50)
    preference = started(*runs, judges=["none"], grader="")
    assert figures_of(preference).sentence == "No pair that differs is decided yet."
    votes.cast_by_case(preference, reviewer, {str(key): 1 for key in range(51, 61)})
    early = figures_of(preference)
    assert (early.win_rate, early.sample_size, early.longer_won) == (0.75, 20, 1)
    votes.cast_by_case(preference, reviewer, {str(key): 1 for key in range(61, 101)})
    late = figures_of(preference)
    assert (late.win_rate, late.sample_size) == (0.75, 100)
    assert early.interval.low < late.interval.low < late.interval.high < early.interval.high
