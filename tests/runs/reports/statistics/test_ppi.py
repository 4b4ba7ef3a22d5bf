from statistics import fmean

import numpy as np
import pytest

from benchmarks import nq301
from runs.reports.statistics.intervals import wilson
from runs.reports.statistics.ppi import Stratum, estimate


def test_the_estimate_matches_ppi_python_and_the_interval_is_wider():
    found = estimate([Stratum(99, 9, 2), Stratum(121, 11, 10)])
    assert found.value == pytest.approx(0.6)
    assert found.interval.width > 0.760340 - 0.439660


def test_the_estimate_follows_the_published_formula():
    labels = np.array([1] * 16 + [0] * 2 + [1] * 4 + [0] * 8)
    guesses = np.array([1] * 18 + [0] * 12)
    others = np.array([1] * 300 + [0] * 100)
    spread = np.var([*guesses, *others], ddof=1)
    weight = np.cov(labels, guesses, bias=True)[0, 1] / ((1 + 30 / 400) * spread)
    expected = weight * others.mean() + (labels - weight * guesses).mean()
    assert estimate([Stratum(112, 12, 4), Stratum(318, 18, 16)]).value == pytest.approx(expected)


@pytest.mark.parametrize(
    "strata",
    [
        [Stratum(1000, 20, 20)],
        [Stratum(50, 0, 0), Stratum(950, 20, 20)],
        [Stratum(900, 18, 0), Stratum(100, 2, 0)],
        [Stratum(300, 6, 0), Stratum(700, 14, 14)],
    ],
)
def test_unanimous_labels_leave_room_for_doubt(strata):
    found = estimate(strata)
    assert found.interval.holds(found.value)
    assert found.interval.width > 0.15


def test_labelling_everything_gives_the_plain_rate():
    found = estimate([Stratum(30, 30, 9), Stratum(5, 5, 2), Stratum(65, 65, 60)])
    assert found.value == pytest.approx(0.71)
    assert found.interval == pytest.approx(wilson(71, 100))


def test_the_labels_needed_are_the_fewest_that_reach_the_precision():
    found = estimate([Stratum(3000, 15, 4), Stratum(7000, 35, 33)])
    needed = found.labels_for(0.03)
    assert found.interval_at(needed).width <= 0.06 < found.interval_at(needed - 1).width
    assert found.labels_for(0.4) == 50
    assert found.labels_for(0.001) is None


@pytest.mark.parametrize("system", nq301.SYSTEMS)
def test_audits_of_nq301_cover_the_human_rate_with_fewer_labels(shared_data, system):
    population = nq301.judged(shared_data, system)
    truth = fmean(accepted for _, accepted in population)
    for labels in (20, 50, 100):
        intervals = [estimate(s).interval for s in nq301.audits(population, labels, 1000)]
        assert fmean(interval.holds(truth) for interval in intervals) >= 0.94
    alone = [
        wilson(sum(stratum.accepted for stratum in strata), 130)
        for strata in nq301.audits(population, 130, 1000)
    ]
    assert fmean(i.width for i in intervals) <= fmean(i.width for i in alone)


@pytest.mark.parametrize(
    "counts",
    [
        {("pass", True): 7000, ("fail", True): 600, ("fail", False): 2400},
        {("pass", True): 940, ("pass", False): 30, ("fail", True): 10, ("fail", False): 20},
        {("pass", True): 500, ("inconclusive", True): 190, ("fail", False): 300},
        {("pass", True): 400, ("pass", False): 100, ("fail", True): 100, ("fail", False): 400},
    ],
)
def test_audits_cover_the_rate_whichever_way_the_judge_errs(counts):
    population = [pair for pair, times in counts.items() for _ in range(times)]
    truth = fmean(accepted for _, accepted in population)
    for labels in (20, 100):
        found = [estimate(strata) for strata in nq301.audits(population, labels, 1000)]
        assert fmean(one.interval.holds(truth) for one in found) >= 0.94
