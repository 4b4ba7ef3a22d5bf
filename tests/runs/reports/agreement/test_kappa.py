import random
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.stats.inter_rater import cohens_kappa

from judges.core.scorers.preference import Preferred
from runs.reports.agreement.kappa import AgreementTable
from runs.reports.preferences.agreement import VoteAgreement


@pytest.mark.parametrize("cells", [(20, 5, 10, 15), (160, 7, 15, 107), (1, 9, 8, 2), (30, 0, 4, 3)])
def test_kappa_and_its_variance_match_statsmodels(cells):
    table, theirs = AgreementTable(*cells), cohens_kappa([cells[:2], cells[2:]])
    assert table.kappa == pytest.approx(theirs.kappa)
    assert table.variance(table.kappa) == pytest.approx(theirs.var_kappa)


def test_full_agreement_on_a_few_cases_is_not_certainty():
    table = AgreementTable(6, 0, 0, 4)
    assert table.kappa == table.kappa_interval.high == 1
    assert table.kappa_interval.low < 0.6


def test_kappa_is_undefined_when_nothing_varies():
    for table in (AgreementTable(9, 0, 0, 0), AgreementTable.of([("inconclusive", "pass")])):
        assert (table.kappa, table.kappa_interval) == (None, None)


@pytest.mark.parametrize("size", [20, 50, 200])
@pytest.mark.parametrize("shares", [(55, 3, 5, 37), (40, 10, 15, 35), (80, 4, 6, 10)])
def test_the_interval_covers_the_truth(shares, size):
    chance, truth = random.Random(1), AgreementTable(*shares).kappa
    draws = (Counter(chance.choices(range(4), shares, k=size)) for _ in range(600))
    intervals = [
        AgreementTable(*(draw[cell] for cell in range(4))).kappa_interval for draw in draws
    ]
    held = [interval.holds(truth) for interval in intervals if interval]
    assert sum(held) / len(held) > 0.92


@given(st.lists(st.integers(0, 30), min_size=4, max_size=4))
def test_with_no_ties_kappa_is_that_of_two_verdicts(cells):
    sides = (Preferred.WIN, Preferred.LOSS)
    choices = Counter(dict(zip([(a, b) for a in sides for b in sides], cells, strict=True)))
    assert VoteAgreement("", choices, []).kappa == AgreementTable(*cells).kappa
