"""Any sequence of scoring, retrying, deciding and undoing leaves every total equal to a recount."""

from collections import Counter, defaultdict

import pytest
from django.db import transaction
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from judges.core.errors import BadInput
from judges.core.outcome import Fault, faulted
from runs.execution import control
from runs.results import tally
from runs.results.models import Judgement, Result, Run
from runs.results.record import NewJudgement, record, reopen_errors
from runs.results.subjects import subject_of
from runs.review.models import Entry
from runs.review.overrides import override, undo
from tests.support.review import ids
from tests.support.runs import make_run, outcome_of

CASES = 3
JUDGES = ("first", "second")
OUTCOMES = st.sampled_from([0.9, 0.25, "p", "i", faulted(Fault.OUTAGE, "503")])
COLUMN = st.lists(OUTCOMES, min_size=CASES, max_size=CASES)
OUTPUTS = st.lists(st.sampled_from("aab"), min_size=CASES, max_size=CASES)
PICK = st.integers(0, 59)
WORST_FIRST = ["fail", "inconclusive", "pass"]


class Reviewing(RuleBasedStateMachine):
    """`said` models the decisions: a stack of them for each case, output and judge."""

    def __init__(self):
        super().__init__()
        self.before = transaction.savepoint()
        self.runs, self.said, self.lines = [], defaultdict(list), 0

    def teardown(self):
        transaction.savepoint_rollback(self.before)

    @initialize(first=COLUMN, outputs=OUTPUTS)
    def start(self, first, outputs):
        self.score(first, first[::-1], outputs)

    @precondition(lambda self: len(self.runs) < 4)
    @rule(first=COLUMN, second=st.none() | COLUMN, outputs=OUTPUTS)
    def score(self, first, second, outputs):
        columns = {name: said for name, said in zip(JUDGES, (first, second), strict=True) if said}
        self.runs.append(make_run(columns, outputs=outputs))

    @rule(pick=PICK)
    def reopen(self, pick):
        reopen_errors(self.runs[pick % len(self.runs)])

    @rule(outcome=OUTCOMES)
    def finish_retries(self, outcome):
        for result in Result.objects.filter(verdict=""):
            missing = result.run.judges.exclude(judgements__result=result)
            subject = lambda name: subject_of(result.case.digest, "", name, result.answer.output)  # noqa: B023, E731
            record(
                [NewJudgement(result.pk, j, subject(j.name), outcome_of(outcome)) for j in missing]
            )

    @rule(pick=PICK, verdict=st.sampled_from(WORST_FIRST), whole=st.booleans())
    def decide(self, pick, verdict, whole):
        result = self.result(pick)
        if not result.verdict:
            with pytest.raises(BadInput):
                override(result, verdict, None)
            return
        judge = "" if whole else "first"
        for entry in override(result, verdict, None, judge=judge, reason=str(self.lines)):
            self.said[result.key, result.answer.text, entry.judge].append(verdict)
            self.lines += 1
        result.refresh_from_db()
        assert not whole or result.verdict == verdict

    @rule(pick=PICK)
    def take_back(self, pick):
        result = self.result(pick)
        names = result.run.judges.values_list("name", flat=True)
        stacks = {name: self.said[result.key, result.answer.text, name] for name in names}
        if not (result.verdict and any(stacks.values())):
            with pytest.raises(BadInput):
                undo(result, None)
            return
        for entry in undo(result, None):
            stacks[entry.judge].pop()
            self.lines += 1

    @precondition(lambda self: len(self.runs) > 2)
    @rule(pick=PICK)
    def delete(self, pick):
        control.delete(self.runs.pop(pick % len(self.runs)))

    def result(self, pick):
        results = [pk for run in self.runs for pk in ids(run)]
        return Result.objects.get(pk=results[pick % len(results)])

    @invariant()
    def totals_equal_a_recount(self):
        assert Entry.objects.count() == self.lines
        judged = defaultdict(list)
        for each in Judgement.objects.select_related("result__answer", "judge"):
            stack = self.said[each.result.key, each.result.answer.text, each.judge.name]
            assert each.verdict == (stack[-1] if stack else each.machine_verdict)
            judged[each.result.run_id].append(each)
        for run in Run.objects.all():
            check_run(run, judged[run.pk])


def check_run(run, judgements):
    by_result = defaultdict(list)
    for each in judgements:
        by_result[each.result].append(each)
    scored = {result: own for result, own in by_result.items() if result.verdict}
    for column, counts in (("verdict", run.counts), ("machine_verdict", run.machine_counts)):
        worst = [
            min((getattr(j, column) for j in own), key=WORST_FIRST.index) for own in scored.values()
        ]
        assert [getattr(result, column) for result in scored] == worst
        assert Counter(counts) == Counter(worst)
    assert run.awaiting == sum(1 for result in scored if result.attention)
    assert run.errors == sum(1 for result in scored if result.retryable)
    assert Counter(run.tally.get("bases")) == Counter(r.basis for r in scored if r.basis)
    for name in JUDGES:
        own = [each for each in judgements if each.judge.name == name]
        stored = run.tally.get("judges", {}).get(name, {})
        assert Counter(stored.get("counts")) == Counter(each.verdict for each in own)
        assert stored.get("sum", 0) == pytest.approx(sum(each.score or 0 for each in own))


@pytest.mark.django_db
def test_every_stored_total_equals_a_recount(monkeypatch):
    monkeypatch.setattr(tally, "BLOCK", 2)
    run_state_machine_as_test(Reviewing, settings=settings(max_examples=15, stateful_step_count=25))


@pytest.mark.django_db
def test_a_decision_is_counted_in_a_result_whose_other_judge_is_being_retried():
    retried = make_run({"first": [0.9], "second": [faulted(Fault.OUTAGE, "503")]}, outputs=["a"])
    reopen_errors(retried)
    override(make_run({"first": [0.9]}, outputs=["a"]).results.get(), "fail", None)
    retried.refresh_from_db()
    assert retried.tally["judges"]["first"]["counts"] == {"fail": 1}
