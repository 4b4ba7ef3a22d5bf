import random
from itertools import combinations

import pytest
from django.http import QueryDict

from judges.core.outcome import Basis, Fault, abstain, decide, faulted
from judges.core.output import Output
from runs.results import record, tally
from runs.results.create import NewResult, add_results
from runs.results.index import search, verdicts
from runs.results.index.filters import ResultFilter
from runs.review.overrides import override
from runs.solvers.answer import NewAnswer
from runs.suites import bulk
from tests.support.runs import make_run, make_suite

pytestmark = pytest.mark.django_db

CONDITIONS = (
    "verdict=fail", "machine=pass", "basis=judged", "flag=clock", "flag=clock,tie", "step=grader",
    "reviewed=yes", "reviewed=awaiting", "reviewed=changed", "state=error", "state=pending",
    "judge=tone", "category=rude", "meta.level=hard", "meta.database=shop", "meta.absent=", "q=1",
    "q=ANSWER+2", "q=output+3",
)  # fmt: skip
OUTCOMES = (
    "p", "p", "p", "f", 0.7, abstain("", step="grader"), faulted(Fault.OUTAGE, ""),
    decide(False, Basis.JUDGED, "", category="rude", flags=("clock", "tie"), step="grader"),
)  # fmt: skip


@pytest.fixture(params=[1, 2], ids=["in order", "with trials, then out of order"])
def run(request, monkeypatch, reviewer):
    monkeypatch.setattr(tally, "BLOCK", 3)
    chance, trials = random.Random(request.param), request.param
    cases = [
        {
            "database": chance.choice(["shop", ""]),
            "metadata": {"level": chance.choice(["easy", "hard"]), "database": "other"},
        }
        for _ in range(20)
    ]
    verdicts = {judge: chance.choices(OUTCOMES, k=16 * trials) for judge in ("answer", "tone")}
    run = make_run(verdicts, suite=make_suite(cases), advisory=["tone"], trials=trials)
    for position, verdict in enumerate(["pass", "fail", "inconclusive"]):
        override(run.results.get(position=position * 4), verdict, reviewer, reason="Read.")
    if trials > 1:
        record.reopen_errors(run)
    add_results(run, [NewResult(run.suite_version.cases.get(position=15 + trials).pk)])
    run.refresh_from_db()
    assert run.in_order == (trials == 1)
    return run


def test_short_cuts_find_and_count_what_the_filter_does(run, monkeypatch):
    for n, parts in enumerate([*combinations(CONDITIONS, 1), *combinations(CONDITIONS, 2)]):
        monkeypatch.setattr(bulk, "BATCH", 500 if n % 2 else 1)
        monkeypatch.setattr(search, "SAMPLE", 5)
        monkeypatch.setattr(search, "LONGEST_GAP", 9 if n % 3 else 0)
        chosen = ResultFilter.parse(QueryDict("&".join(parts)))
        wanted = set(chosen.apply(run.results.values_list("pk", flat=True)))
        assert set(search.matching(run, chosen).values_list("pk", flat=True)) == wanted, parts
        assert search.count(run, chosen) == len(wanted), parts


def test_text_is_found_in_a_few_cases_of_a_suite_among_other_runs_answers():
    suite = make_suite(9)
    run = make_run("p", suite=suite, outputs=["Needle"])
    make_run("ppppppppp", name="other", suite=suite, outputs=["needle"] * 9)
    cases = suite.cases.filter(position__in=[3, 6]).order_by("position")
    add_results(
        run, [NewResult(case.pk, NewAnswer(Output(f"needle {case.key}"))) for case in cases]
    )
    found = {
        text: search.with_text(run, text) for text in ("needle", "needle 4", "7", "Question 2")
    }
    assert found == {"needle": 0b111, "needle 4": 0b010, "7": 0b100, "Question 2": 0}


def test_the_verdict_columns_say_what_the_rows_do(run):
    results = list(run.results.order_by("position").prefetch_related("judgements"))
    assert verdicts.letters(run) == "".join(each.verdict[:1] or "-" for each in results)
    machine = "".join(each.machine_verdict[:1] or "-" for each in results)
    assert verdicts.letters(run, machine=True) == machine
    scores = [{j.judge_id: j.score for j in each.judgements.all()} for each in results]
    assert verdicts.scores(run) == {j.pk: [s.get(j.pk) for s in scores] for j in run.judges.all()}
