"""Every count of a cause, a pattern or a tag is the length of its filter's list."""

import random
from collections import Counter
from dataclasses import replace

import pytest
from django.http import QueryDict

from judges.core.outcome import Basis, decide
from runs.reports.causes import reasons
from runs.reports.compare.causes import cause_changes
from runs.reports.formats import export
from runs.reports.summary import summarize
from runs.results import record, tally
from runs.results.index import search
from runs.results.index.filters import ResultFilter
from runs.results.models import Judgement, PatternCount
from runs.results.record import NewJudgement
from runs.results.removal import remove
from runs.review import tags
from runs.review.overrides import override, undo
from runs.web.runs.causes import panel
from tests.support.causes import caused, tag
from tests.support.review import result_of
from tests.support.runs import make_run, make_suite

pytestmark = pytest.mark.django_db

MAKE = "column:`model` for `make`"


def listed(run, query):
    chosen = ResultFilter.parse(QueryDict(query))
    found = search.matching(run, chosen).count()
    assert search.count(run, chosen) == found
    return found


def test_counts_follow_decisions_tags_and_retries(monkeypatch):
    monkeypatch.setattr(tally, "BLOCK", 8)
    chance = random.Random(3)
    outcomes = ["p", "f", caused(MAKE), caused(MAKE, "join"), caused("value:a  b ", "join")]
    outcomes += [caused("join:a b"), caused("value", decided=False)]
    verdicts = {name: chance.choices(outcomes, k=30) for name in ("sql", "strict", "advice")}
    run = make_run(verdicts, trials=2, advisory=["advice"])
    for _ in range(40):
        result, act = result_of(run, chance.randrange(30)), chance.randrange(5)
        if act == 0:
            override(result, chance.choice(["pass", "fail", "inconclusive"]), None)
        elif act == 1 and result.judgements.exclude(decision=None).exists():
            undo(result, None)
        elif act == 2:
            tag(run, result.position, chance.choice(["rude", "Long, dull"]))
        elif act == 3:
            tags.propose(run, {result.pk: "vague"})
        else:
            old = Judgement.objects.get(result=result, judge__name="sql")
            record.reopen(run, Judgement.objects.filter(pk=old.pk))
            record.record([NewJudgement(result.pk, old.judge, old.subject, caused(MAKE))])
    run.refresh_from_db()

    rows = panel(run)
    assert {row.reason.parameter for row in rows} == {"cause", "tag", "proposed"}
    assert any(row.patterns for row in rows)
    for reason, cases, patterns, _ in rows:
        assert listed(run, reason.query) == cases, reason
        assert [listed(run, query) for *_, query in patterns] == [n for _, n, _ in patterns]
    failed = run.results.filter(verdict="fail", pattern__isnull=False)
    sums = {(each.cause, each.pattern): each.failures for each in PatternCount.objects.all()}
    assert sums == Counter(failed.values_list("cause", "pattern"))
    records = [each for each in export.records([run]) if each["verdict"] == "fail"]
    assert summarize(run)["causes"] == Counter(
        r["causes"][0]["kind"] for r in records if r["causes"]
    )
    remove(run)
    assert not PatternCount.objects.exists()


def test_a_case_takes_its_cause_from_a_judge_that_agrees_with_its_verdict():
    graded = decide(False, Basis.JUDGED, "Wrong.")
    run = make_run(
        {
            "advice": [caused("order"), caused("order"), caused("order"), "p"],
            "sql": [caused("join"), caused("value", decided=False), "p", "p"],
            "tone": ["f", "f", "p", replace(graded, trail=(caused("limit"), graded))],
        },
        advisory=["advice"],
    )
    causes = run.results.order_by("position").values_list("cause", flat=True)
    assert list(causes) == ["join", "order", None, "limit"]


def test_a_decision_moves_a_case_out_of_its_cause_and_back():
    run = make_run([caused(MAKE), caused(MAKE), caused("value", decided=False), "p"])
    override(result_of(run, 0), "pass", None)
    override(result_of(run, 2), "fail", None)
    override(result_of(run, 3), "fail", None)
    run.refresh_from_db()
    assert {r.value: n for r, n in reasons(run).items()} == {"column": 1, "value": 1, "none": 1}
    passed = next(export.records([run]))
    assert (passed["causes"], passed["repair"]) == ([], None)
    assert passed["judges"]["answer"]["causes"][0]["kind"] == "column"
    undo(result_of(run, 0), None)
    run.refresh_from_db()
    assert panel(run)[0].patterns[0][:2] == ("`model` for `make`", 2)


def test_runs_are_compared_on_the_cases_that_both_have_scored():
    suite, value, join = make_suite(5), caused("value"), caused("join")
    base = make_run([value, value, join, "f", value], name="base", suite=suite)
    other = make_run(["p", join, join, "f"], name="other", suite=suite)
    tag(base, 3, "rude")
    tag(base, 4, "long")
    assert cause_changes([base, other]).sentence == (
        "Why they fail, on the 4 cases in common: wrong joins 1 to 2, wrong values 2 to 0, "
        "rude 1 to 0, no cause or tag 0 to 1."
    )
    record.reopen(other, Judgement.objects.filter(result=result_of(other, 0)))
    other.refresh_from_db()
    assert cause_changes([base, other]).as_json()["causes"]["value"] == {"base": 1, "other": 0}

    twice = make_run([value, "p"] * 5, name="twice", suite=suite, trials=2)
    assert "per trial: wrong values 3 to 2.5" in cause_changes([base, twice]).sentence
    old = make_run("fffff", name="old", suite=suite)
    assert "causes are not compared" in cause_changes([old, base]).sentence
    assert cause_changes([old, old]).sentence == ""
