import pytest

from runs.reports.audit import audited
from runs.reports.statistics.ppi import Stratum, estimate
from runs.reports.summary import summarize
from runs.review.audits import draw
from runs.review.labels import import_labels
from runs.review.models import Origin
from runs.review.overrides import override, undo
from runs.review.submission import FormState
from runs.suites.readers import table_of
from tests.support.runs import make_run

pytestmark = pytest.mark.django_db


@pytest.fixture
def run():
    return make_run("p" * 60 + "f" * 40)


def drawn(run, size):
    pks = draw(run, size, seed=1).results
    results = run.results.in_bulk(pks)
    return [results[pk] for pk in pks]


def label(run, results):
    """People accept the machine's passes and a quarter of its failures."""
    rows = [
        {"id": each.key, "verdict": "pass" if each.position < 70 else "fail"} for each in results
    ]
    import_labels(run, table_of(rows, "labels"))
    run.refresh_from_db()


def test_the_estimate_sets_labels_against_the_machines_own_verdicts(run):
    sample = drawn(run, 30)
    assert summarize(run)["audited"] is None
    label(run, sample)
    passes = sum(each.position < 60 for each in sample)
    mended = sum(60 <= each.position < 70 for each in sample)
    expected = estimate([Stratum(40, 30 - passes, mended), Stratum(60, passes, passes)])
    assert summarize(run)["audited"] == {
        "estimate": expected.value,
        "interval": list(expected.interval),
        "labels": 30,
    }
    assert audited(run).more_labels(0.1) == expected.labels_for(0.1) - 30 > 0
    assert audited(run).more_labels(0.01) is None


def test_decisions_outside_the_sample_do_not_move_the_estimate(run, reviewer):
    sample = drawn(run, 20)
    label(run, sample)
    before = audited(run)
    for result in run.results.filter(verdict="fail").exclude(pk__in=[r.pk for r in sample])[:5]:
        override(result, "pass", reviewer, reason="Looks fine")
    run.refresh_from_db()
    assert audited(run) == before


def test_an_unfinished_audit_counts_labels_only_up_to_the_first_gap(run):
    sample = drawn(run, 40)
    label(run, [each for each in sample if each.verdict == "fail"])
    assert audited(run) is None
    gap = next(n for n, each in enumerate(sample) if n >= 12 and each.verdict == "pass")
    label(run, sample[:gap])
    found = audited(run)
    assert (found.labels, found.drawn) == (gap, 40)
    assert found.waiting == sum(each.verdict == "fail" for each in sample[gap:])


def test_the_estimate_is_kept_through_review_but_not_through_a_change_of_labels(
    run, reviewer, django_assert_num_queries
):
    sample = drawn(run, 20)
    label(run, sample)
    assert audited(run).labels == 20
    override(run.results.exclude(pk__in=[each.pk for each in sample]).first(), "pass", reviewer)
    with django_assert_num_queries(3):
        assert audited(run).labels == 20
    undo(sample[15], reviewer)
    assert audited(run).labels == 15
    override(sample[15], "pass", reviewer, form=FormState(Origin.AUDIT))
    assert audited(run).labels == 20
    draw(run, 25)
    assert audited(run).drawn == 25
