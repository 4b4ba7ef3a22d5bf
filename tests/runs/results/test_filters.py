import pytest
from django.http import QueryDict
from hypothesis import given
from hypothesis import strategies as st

from judges.core.errors import BadInput
from judges.core.outcome import Basis, Fault, decide, faulted
from runs.reports.case_verdicts import breakdown
from runs.results.index.cases import fields
from runs.results.index.filters import ResultFilter
from runs.review.overrides import override
from tests.support.runs import make_run, make_suite

pytestmark = pytest.mark.django_db


def found(run, query=None, **conditions):
    results = ResultFilter.parse(query or conditions).apply(run.results.order_by("position"))
    return "".join(results.values_list("key", flat=True))


def test_verdicts_before_and_after_review(reviewer):
    run = make_run("pfif")
    override(run.results.get(key="2"), "pass", reviewer, reason="It is right.")
    override(run.results.get(key="4"), "fail", reviewer)

    assert found(run) == "1234"
    assert found(run, verdict="pass") == "12"
    assert found(run, machine="fail") == "24"
    assert found(run, verdict="pass", machine="fail") == "2"
    assert found(run, basis="human") == found(run, reviewed="yes") == "24"
    assert found(run, reviewed="no") == "13"
    assert found(run, reviewed="changed") == "2"
    assert found(run, reviewed="awaiting") == "3"


def test_flags_steps_and_errors():
    run = make_run(
        [
            decide(True, Basis.PROVEN, "", step="prove", flags=("gold-tie",)),
            decide(False, Basis.OBSERVED, "", step="execute", flags=("clock", "tie")),
            faulted(Fault.OUTAGE, "Down.", step="execute"),
        ]
    )
    assert found(run, flag="tie") == "2"
    assert found(run, step="execute") == "2"
    assert found(run, state="error") == "3"
    assert found(run, state="pending") == ""


def test_naming_a_judge_asks_about_that_judges_verdict():
    rude = decide(False, Basis.JUDGED, "", category="rude")
    run = make_run({"answer": "ppf", "tone": ["p", rude, "p"]}, advisory=["tone"])
    assert found(run, verdict="fail") == "3"
    assert found(run, verdict="fail", judge="tone") == "2"
    assert found(run, category="rude") == "2"
    assert found(run, judge="absent") == ""


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("łódź", "1"),
        ("IS ŁÓ", "1"),
        ("IS ŻÓ", ""),
        ("100%", "2"),
        ("_", "3"),
        ('= "uk"', "2"),
        ("SAO", "3"),
        ("ż*", ""),
        ("ódź?", "1"),
        ("\0", ""),
    ],
)
def test_text_is_found_literally_in_any_letter_case(text, keys):
    suite = make_suite([{"input": "Where is Łódź?"}, {"expected": 'c = "UK"'}, {"input": "a_b"}])
    run = make_run("ppp", suite=suite, outputs=["100 m", "100%", "Sao Paulo"])
    assert found(run, q=text) == keys


def test_every_slice_of_a_breakdown_is_a_filter_that_finds_its_cases():
    values = ["easy", "easy", 3, 2.5, True, 'it\'s "é"']
    names = ["level", "2024", 'a"b.c', "x__y"]
    cases = [{"metadata": dict.fromkeys(names, value), "database": "shop"} for value in values]
    run = make_run("pfpfpfp", suite=make_suite([*cases, {}]))
    assert len(fields(run)) == 5
    for name in fields(run):
        for value, rate in breakdown(run, name):
            assert len(found(run, {f"meta.{name}": value})) == rate.total, (name, value)


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ({"verdict": "maybe"}, "pass, fail, inconclusive"),
        ({"q": "x" * 501}, "longer than 500"),
        ({f"meta.{n}": "x" for n in range(11)}, "at most 10"),
    ],
)
def test_a_bad_condition_is_refused_with_its_cause(query, cause):
    with pytest.raises(BadInput, match=cause):
        ResultFilter.parse(query)


@given(st.text(max_size=20), st.dictionaries(st.text(max_size=5), st.text(max_size=5), max_size=3))
def test_a_filter_survives_its_own_query_string(text, metadata):
    given = {"q": text, "verdict": "fail"} | {f"meta.{k}": v for k, v in metadata.items()}
    chosen = ResultFilter.parse(given)
    assert ResultFilter.parse(QueryDict(chosen.query())) == chosen


def test_a_decision_on_any_judge_makes_a_case_reviewed(reviewer):
    run = make_run({"a": "fff", "b": "fff"})
    override(run.results.get(key="1"), "pass", reviewer, judge="a")
    override(run.results.get(key="2"), "inconclusive", reviewer, judge="b")
    for judge, yes, no in [("", "12", "3"), ("a", "1", "23")]:
        assert [found(run, reviewed=each, judge=judge) for each in ("yes", "no")] == [yes, no]
