import pytest
from hypothesis import given
from hypothesis import strategies as st

from judges.core.outcome import Basis, decide
from judges.library import catalog
from runs.execution import control
from runs.reports.agreement.calibration import Calibration, threshold_of
from runs.reports.agreement.gradings import Labelled, gradings, usage
from runs.results.models import Result
from runs.review import audits
from runs.review.overrides import override, undo
from tests.support.review import label, result_of
from tests.support.runs import make_run

TRUE = {"name": "true", "kind": "criteria", "criteria": "It is true."}


def sizes(version):
    return [(g.grader, len(g.random), len(g.picked), g.examples) for g in gradings(version)]


@given(st.lists(st.tuples(st.integers(0, 1000), st.booleans()), min_size=1), st.integers(0, 10))
def test_no_threshold_agrees_more_than_the_best(pairs, tenths):
    def agreed(threshold):
        return sum((score / 1000 >= threshold) == passed for score, passed in pairs)

    cases = [
        Labelled(0, 0, "", "", "judged", score / 1000, "pass" if passed else "fail")
        for score, passed in pairs
    ]
    best = Calibration(cases, tenths / 10).best
    if len({passed for _, passed in pairs}) == 1:
        assert best is None
        return
    scores = sorted({score / 1000 for score, _ in pairs})
    most = max(map(agreed, [tenths / 10, *scores[1:]]))
    assert best.agreed == agreed(best.threshold) == most
    assert best.threshold == tenths / 10 or agreed(tenths / 10) < most


def test_a_threshold_is_offered_only_where_one_number_decides():
    assert threshold_of({"kind": "cascade", "judges": [{"kind": "exact"}, TRUE]}) == 0.5
    assert threshold_of(TRUE | {"negate": True}) is None
    assert threshold_of({"kind": "panel", "judges": [TRUE]}) is None


@pytest.mark.django_db
def test_random_labels_are_kept_apart_and_stay_random_for_a_later_version():
    first = catalog.save(TRUE)
    run = make_run({first: [0.9] * 20})
    drawn = Result.objects.filter(pk__in=audits.draw(run, 5).results).values_list("key", flat=True)
    others = [key for key in map(str, range(1, 21)) if key not in drawn]
    label(run, dict.fromkeys([*drawn, *others[:3]], "p"))
    assert sizes(first) == [("", 5, 3, 0)]

    example = {"input": f"Question {others[0]}", "actual_output": f"Output {others[0]} of run"}
    second = catalog.save(TRUE | {"examples": [example | {"score": 1, "reason": "Yes."}]})
    make_run({second: [0.1] * 20})
    assert sizes(second) == [("", 5, 2, 1)]
    assert Calibration(gradings(second)[0].random).confusion == {("fail", "pass"): 5}


@pytest.mark.django_db
def test_graders_are_kept_apart_and_an_output_counts_once():
    version = catalog.save(TRUE)
    runs = [make_run({version: [0.9] * 3}, grader=grader) for grader in ("a", "a", "b")]
    label(runs[0], "pf-")
    assert sizes(version) == [("a", 0, 2, 0), ("b", 0, 2, 0)]
    label(runs[0], "--p")
    assert sizes(version) == [("a", 3, 0, 0), ("b", 3, 0, 0)]


@pytest.mark.django_db
def test_a_step_of_a_cascade_answers_for_the_cases_that_it_decided():
    step = catalog.save(TRUE)
    whole = catalog.save({"name": "both", "kind": "cascade", "judges": [{"kind": "exact"}, "true"]})
    graded = decide(True, Basis.JUDGED, "Yes.", step="true")
    label(make_run({whole: ["p", graded, graded, "p"]}), "ppf-")
    assert (sizes(whole), sizes(step)) == ([("", 0, 3, 0)], [("", 0, 2, 0)])
    assert usage() == ({whole.head_id: 1, step.head_id: 1}, {whole.head_id: 3, step.head_id: 2})


def keys_drawn(run, size, seed):
    found = Result.objects.in_bulk(drawn := audits.draw(run, size, seed).results)
    return [found[pk].key for pk in drawn]


@pytest.mark.django_db
def test_labels_stay_random_past_a_skipped_case_and_a_second_audit():
    version = catalog.save(TRUE)
    run = make_run({version: [0.9] * 40})
    label(run, dict.fromkeys(keys_drawn(run, 8, 1)[1:], "p"))
    assert sizes(version) == [("", 7, 0, 0)]
    keys_drawn(run, 8, 2)
    assert sizes(version) == [("", 7, 0, 0)]


@pytest.mark.django_db
def test_drawing_an_audit_does_not_make_picked_labels_random():
    version = catalog.save(TRUE)
    run = make_run({version: [0.9] * 10})
    label(run, "fff")
    audits.draw(run, 10)
    assert sizes(version) == [("", 0, 3, 0)]
    label(run, "fffpppppp-")
    assert sizes(version) == [("", 9, 0, 0)]


@pytest.mark.django_db
def test_a_whole_cases_verdict_counts_for_each_required_judge(reviewer):
    version = catalog.save(TRUE)
    run = make_run({"first": "ffp", version: [0.9, 0.1, 0.9]})
    label(run, "ff")
    override(result_of(run, 2), "pass", reviewer)

    def confusion():
        return Calibration(gradings(version)[0].random).confusion

    assert confusion() == {("pass", "fail"): 1, ("fail", "fail"): 1, ("pass", "pass"): 1}
    override(result_of(run), "pass", reviewer, judge="true")
    assert confusion() == {("fail", "fail"): 1, ("pass", "pass"): 2}
    control.delete(run)
    assert confusion() == {("fail", "fail"): 1, ("pass", "pass"): 2}


@pytest.mark.django_db
def test_deleting_a_run_keeps_the_figures_which_still_follow_the_decisions(reviewer):
    version = catalog.save(TRUE)
    run = make_run({version: [0.9] * 20}, grader="a")
    drawn = keys_drawn(run, 5, 1)
    picked = next(key for key in map(str, range(1, 21)) if key not in drawn)
    label(run, dict.fromkeys([*drawn, picked], "f"))
    control.delete(run)
    assert sizes(version) == [("a", 5, 1, 0)]
    assert usage().labels == {version.head_id: 6}

    again = make_run({version: [0.1] * 20}, grader="b")
    undo(again.results.get(key=picked), reviewer)
    assert sorted(sizes(version)) == [("a", 5, 0, 0), ("b", 5, 0, 0)]
