import random
from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from scipy import stats
from statsmodels.regression.linear_model import OLS
from statsmodels.stats.proportion import proportion_confint

from runs.reports.statistics.intervals import (
    grouped_wilson,
    mean_interval,
    pass_at,
    student,
    wilson,
)


@pytest.mark.parametrize("size", [1, 2, 20, 972, 1_000_000])
def test_wilson_matches_statsmodels(size):
    for passes in {0, 1, size // 3, size - 1, size}:
        assert wilson(passes, size) == pytest.approx(
            proportion_confint(passes, size, method="wilson"), abs=1e-12
        )


@pytest.mark.parametrize("degrees", [1, 2, 5, 18, 971, 99_999, 1_000_000])
def test_student_matches_scipy(degrees):
    assert student(degrees) == pytest.approx(stats.t.ppf(0.975, degrees), rel=1e-7)


def test_the_interval_of_paired_scores_matches_scipy():
    chance = random.Random(1)
    before, after = ([chance.choice([0, 0.25, 0.8, 1]) for _ in range(40)] for _ in range(2))
    groups = Counter((b - a, 1) for a, b in zip(before, after, strict=True))
    assert mean_interval(groups) == pytest.approx(
        stats.ttest_rel(after, before).confidence_interval()
    )


def test_clustered_intervals_match_statsmodels():
    chance = random.Random(2)
    clusters = [
        [chance.random() < p for _ in range(chance.randint(3, 30))]
        for p in np.linspace(0.2, 0.9, 12)
    ]
    values = np.concatenate(clusters).astype(float)
    names = np.repeat(range(12), [len(cluster) for cluster in clusters])
    fit = OLS(values, np.ones(len(values))).fit(
        cov_type="cluster", cov_kwds={"groups": names}, use_t=True
    )
    groups = Counter((sum(cluster), len(cluster)) for cluster in clusters)
    assert mean_interval(groups) == pytest.approx(fit.conf_int()[0])

    rate = values.mean()
    worth = rate * (1 - rate) / fit.bse[0] ** 2
    alpha = 2 * stats.norm.sf(stats.t.ppf(0.975, 11))
    assert grouped_wilson(groups) == pytest.approx(
        proportion_confint(rate * worth, worth, alpha, method="wilson")
    )


def test_trials_that_always_agree_add_no_precision():
    repeated = grouped_wilson(Counter({(5, 5): 70, (0, 5): 30}))
    assert repeated == pytest.approx(wilson(70, 100), abs=0.003)
    assert grouped_wilson(Counter({(5, 5): 100})) == pytest.approx(wilson(100, 100), abs=0.003)


def test_pass_at_k_is_the_share_of_subsets_with_a_pass():
    for passes in range(6):
        trials = [True] * passes + [False] * (5 - passes)
        for k in range(1, 6):
            expected = np.mean([any(chosen) for chosen in combinations(trials, k)])
            assert pass_at(k, passes, 5) == pytest.approx(expected)
