"""Policies and second opinions, through a real worker, sandbox and loopback grader."""

import json

import pytest

from judges.core.errors import BadInput
from judges.core.policy import Choice
from runs.execution import control, jobs, settling
from runs.execution.request import RunRequest
from runs.execution.rescoring import rescore
from runs.execution.worker import leases
from runs.reports import gate
from runs.reports.compare.comparison import compare
from runs.reports.compare.findings import notes
from runs.reports.policy import suite_policy
from runs.results.models import Judgement, Trail
from runs.review.overrides import override, undo
from runs.review.queues import Awaiting
from tests.support.cars import GOLD, OUTPUTS
from tests.support.endpoint import Reply
from tests.support.launching import GRADER, start


def verdicts(run):
    """A letter for each of `OUTPUTS`, checked against the run's counts."""
    run.refresh_from_db()
    found = list(run.results.order_by("position").values_list("verdict", flat=True))
    assert run.counts == {verdict: found.count(verdict) for verdict in run.counts}
    return "".join(verdict[0] for verdict in found)


def choose(run, author=None, **choices):
    named = {flag.replace("_", "-"): Choice(choice) for flag, choice in choices.items()}
    return settling.choose(run.suite_version, named, author)


def grade(score):
    return json.dumps({"reason": "So it seems.", "score": score})


@pytest.mark.one_setup
def test_a_runs_options_hold_for_later_runs_and_leave_earlier_ones(worker, cars):
    before = worker.work(cars())
    chosen = worker.work(cars(accept=["extra-columns"], reject=["duplicates"]))
    later = worker.work(cars())
    back = worker.work(cars(ask=["duplicates"]))
    assert list(map(verdicts, (before, chosen, later, back))) == [
        "piiff",
        "pfpff",
        "pfpff",
        "pipff",
    ]
    assert later.policy == {"duplicates": "reject", "extra-columns": "accept"}
    assert later.results.get(key="extra").flag_list == ["extra-columns"]
    assert later.results.get(key="duplicates").cause == "distinct"

    tried = [{"result": later.results.get(key="extra").pk}]
    job = jobs.submit_tryout(later.judges.get().spec, "", tried)
    worker.drain()
    job.refresh_from_db()
    assert jobs.outcomes(job)[0].verdict == "pass"

    assert notes(compare(chosen, later)) == []
    assert "accepts extra-columns and rejects duplicates" in notes(compare(before, later))[0]
    checked = gate.check(later, baseline=before)
    assert (checked.status, "The policies differ" in checked.reasons[0]) == (3, True)
    assert not gate.check(back, baseline=worker.work(rescore(before, RunRequest()))).status

    for judge in ("sql-strict", "spider"):
        unmoved = worker.work(cars(judges=[judge]))
        choose(unmoved, duplicates="accept")
        assert (unmoved.results.get(key="extra").verdict, unmoved.policy) == ("fail", {})
    with pytest.raises(BadInput, match="not a SQL suite"):
        start(1, accept=["tie"])


def test_a_choice_settles_stored_runs_and_can_be_taken_back(worker, cars, provider, editor):
    provider.script = grade(0)
    plain, graded = worker.work(cars()), worker.work(cars(grader=GRADER))
    calls, trails = provider.count, Trail.objects.count()
    said = list(Judgement.objects.order_by("pk").values_list("explanation", "flags", "step"))
    override(plain.results.get(key="extra"), "fail", editor)

    assert choose(plain, editor, duplicates="accept", extra_columns="accept")
    assert (verdicts(plain), verdicts(graded), plain.awaiting) == ("ppfff", "ppfff", 0)
    undo(plain.results.get(key="extra"), editor)
    assert verdicts(graded) == verdicts(worker.work(cars(grader=GRADER))) == "pppff"
    first = suite_policy(plain.suite_version.head).differences[0]
    assert (first.flag, first.results, first.chosen.author) == ("duplicates", 3, editor)

    choose(plain, duplicates="ask", extra_columns="ask")
    assert (verdicts(plain), verdicts(graded), plain.awaiting) == ("piiff", "pffff", 2)
    now = Judgement.objects.order_by("pk").values_list("explanation", "flags", "step")
    assert (list(now[: len(said)]), provider.count) == (said, calls)
    assert not Trail.objects.filter(judgements=None).exists()
    assert Trail.objects.count() <= trails + len(OUTPUTS)


def test_a_choice_reaches_verdicts_that_are_on_their_way(worker, cars, monkeypatch):
    run, store = cars(reject=["duplicates"]), leases.store

    def store_after_a_choice(*arguments):
        choose(run, duplicates="ask", extra_columns="accept")
        return store(*arguments)

    monkeypatch.setattr(leases, "store", store_after_a_choice)
    assert verdicts(worker.work(run)) == "pipff"
    monkeypatch.undo()
    assert verdicts(worker.work(cars(reject=["duplicates"], ask=["extra-columns"]))) == "pfiff"


def test_a_worker_settles_what_takes_long_and_gates_wait_for_it(worker, cars, monkeypatch):
    run = worker.work(cars())
    panel = {"name": "both", "kind": "panel", "combine": "all", "judges": ["sql"]}
    in_panel = worker.work(cars(judges=[panel]))
    monkeypatch.setattr(settling, "STRETCH", 2)
    monkeypatch.setattr(settling, "WAIT_SECONDS", -1)
    assert not choose(run, duplicates="accept", extra_columns="accept")
    assert (verdicts(run), gate.check(run, 0.1).status) == ("ppiff", 3)
    worker.drain()
    assert (verdicts(run), gate.check(run, 0.1).status) == ("pppff", 0)
    assert (verdicts(in_panel), in_panel.policy) == ("piiff", {})
    assert verdicts(worker.work(rescore(in_panel, RunRequest()))) == "pppff"


@pytest.mark.one_setup
def test_a_grader_agrees_with_a_fail_or_disputes_it(worker, cars, provider):
    options = {"grader": GRADER, "reject": ["duplicates", "extra-columns"]}
    alone = worker.work(cars(reject=options["reject"])).results.get(key="wrong")
    assert [s.step for s in alone.judgements.get().trail.outcome.trail][-1] == "sql-execute"

    provider.script = Reply("Down", status=503)
    run = worker.work(cars(**options))
    assert (verdicts(run), run.errors, run.awaiting) == ("pffff", 1, 0)

    provider.script, provider.requests = grade(0), []
    assert control.retry_errors(run) == 1
    agreed = worker.work(run).results.get(key="wrong")
    assert (verdicts(run), run.errors) == ("pffff", 0)
    assert (agreed.basis, agreed.cause) == ("observed", alone.cause)
    outcome = agreed.judgements.get().trail.outcome
    assert outcome.explanation.endswith("The grader agrees: So it seems.")
    [request] = provider.requests
    for shown in ("Which models (wrong)?", GOLD, "Panda", "Saab", outcome.causes[0].text):
        assert shown in request.prompt

    provider.script = grade(1)
    disputed = worker.work(cars(**options, cache=False)).results.get(key="wrong")
    assert (disputed.verdict, disputed.flag_list) == ("inconclusive", ["disputed"])
    assert disputed.cause == alone.cause
    newer = worker.work(cars(ask=["duplicates"]))
    assert list(Awaiting([]).results(set())) == [
        disputed.pk,
        newer.results.get(key="duplicates").pk,
    ]
