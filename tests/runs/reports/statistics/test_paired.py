import random
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats
from statsmodels.stats import contingency_tables
from statsmodels.stats.multitest import multipletests

from runs.reports.statistics.paired import (
    difference,
    holm,
    holm_against_best,
    mcnemar,
    sign_flip,
    tango,
)


def cases(wins, losses, ties):
    return +Counter({(1, 1): wins, (-1, 1): losses, (0, 1): ties})


@pytest.mark.parametrize(
    ("wins", "losses"), [(0, 0), (1, 0), (5, 5), (6, 0), (61, 38), (3, 400), (20_100, 19_800)]
)
def test_mcnemar_matches_statsmodels(wins, losses):
    expected = contingency_tables.mcnemar([[0, wins], [losses, 0]], exact=True).pvalue
    assert mcnemar(wins, losses) == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize(("wins", "losses", "size"), [(61, 38, 950), (4, 1, 12), (2, 30, 100)])
def test_tango_ends_where_the_score_test_rejects(wins, losses, size):
    for delta in tango(wins, losses, size):

        def surprise(lost, delta=delta):
            shares = [lost + delta, lost, 1 - 2 * lost - delta]
            return -np.dot([wins, losses, size - wins - losses], np.log(shares))

        lost = optimize.minimize_scalar(
            surprise, bounds=(max(0, -delta), (1 - delta) / 2), options={"xatol": 1e-12}
        ).x
        score = (wins - losses - size * delta) / np.sqrt(size * (2 * lost + delta - delta**2))
        assert abs(score) == pytest.approx(stats.norm.ppf(0.975), abs=1e-4)


def test_a_difference_of_sixty_one_wins_to_thirty_eight():
    found = difference(cases(61, 38, 851))
    assert (round(found.value, 4), round(found.p_value, 3)) == (0.0242, 0.027)
    assert [round(end, 3) for end in found.interval] == [0.004, 0.045]


@given(st.integers(0, 40), st.integers(0, 40), st.integers(0, 500))
def test_the_interval_agrees_with_the_test(wins, losses, ties):
    found = difference(cases(wins, losses, ties))
    assert found.interval.holds(found.value)
    assert found.interval.width > 0
    assert (found.p_value < 0.05) == (not found.interval.holds(0))


def test_sign_flip_matches_scipy():
    sums = [1 / 3, 1, -2 / 3, 2, 1 / 3, 0, 1, 5 / 3, -1 / 3, 2 / 3]
    expected = stats.permutation_test([sums], np.sum, permutation_type="samples").pvalue
    assert sign_flip(Counter((total, 1) for total in sums)) == pytest.approx(expected)


def test_many_sign_flips_come_close_to_the_exact_answer():
    ones, twos = np.arange(401), np.arange(101)
    chances = np.outer(stats.binom.pmf(ones, 400, 0.5), stats.binom.pmf(twos, 100, 0.5))
    sums = np.add.outer(2 * ones - 400, 2 * (2 * twos - 100))
    groups = Counter({(1, 3): 220, (-1, 3): 180, (2, 3): 55, (-2, 3): 45})
    assert sign_flip(groups) == pytest.approx(chances[abs(sums) >= 60].sum(), rel=0.01)


def test_the_cases_said_to_be_needed_show_the_difference_four_times_in_five():
    needed = difference(cases(25, 15, 360)).cases_needed
    draws = np.random.default_rng(0).multinomial(needed, [25 / 400, 15 / 400, 0.9], 2000)
    assert (
        0.76 < np.mean([mcnemar(wins, losses) < 0.05 for wins, losses, _ in draws.tolist()]) < 0.86
    )
    assert difference(cases(7, 7, 100)).cases_needed is None


@pytest.mark.parametrize(("size", "changed"), [(20, 0.4), (100, 0.1), (972, 0.05)])
def test_exchangeable_runs_rarely_have_a_winner(size, changed):
    draws = np.random.default_rng(3).multinomial(size, [changed / 2] * 2 + [1 - changed], 2000)
    winners = sum(difference(cases(*draw)).significant for draw in draws.tolist())
    assert winners <= 0.05 * 2000


@pytest.mark.parametrize("changed", [5, 6, 17, 44, 101, 1500])
def test_the_exact_chance_of_a_false_winner_is_at_most_five_percent(changed):
    winning = [
        wins
        for wins in range(changed + 1)
        if difference(cases(wins, changed - wins, 100)).significant
    ]
    assert stats.binom.pmf(winning, changed, 0.5).sum() <= 0.05


def test_exchangeable_runs_with_trials_rarely_have_a_winner():
    chance = np.random.default_rng(4)
    winners = 0
    for _ in range(600):
        ease = chance.beta(0.5, 0.3, 40)
        gaps = (chance.binomial(3, ease) - chance.binomial(3, ease)) / 3
        winners += difference(Counter((gap, 1) for gap in gaps.tolist())).significant
    assert winners <= 0.05 * 600


def test_clustering_keeps_a_shared_cause_from_making_a_winner():
    chance = np.random.default_rng(5)
    naive = clustered = 0
    for _ in range(300):
        wins, losses = (chance.binomial(50, chance.beta(1, 9, 15)) for _ in range(2))
        total = int(wins.sum()), int(losses.sum())
        naive += difference(cases(*total, 750 - sum(total))).significant
        clustered += difference(Counter((gap, 50) for gap in (wins - losses).tolist())).significant
    assert clustered <= 0.05 * 300 < naive


def test_holm_matches_statsmodels():
    p_values = [random.Random(seed).random() ** 4 for seed in range(15)]
    assert holm(p_values) == pytest.approx(multipletests(p_values, method="holm")[1])


def test_exchangeable_runs_nearly_always_share_first_place():
    chance = np.random.default_rng(6)
    split = 0
    for _ in range(400):
        runs = chance.random((6, 300)) < chance.beta(0.5, 0.3, 300)
        best, *others = sorted(runs, key=lambda run: -run.sum())
        tests = [mcnemar(int((best & ~run).sum()), int((run & ~best).sum())) for run in others]
        split += min(holm_against_best(tests)) < 0.05
    assert split <= 0.05 * 400
