import math
from statistics import NormalDist

import numpy as np
import pytest

from sentiq_worker.report.analysis.groups import outliers
from sentiq_worker.report.analysis.trend import change_points
from sentiq_worker.report.statistics import find_rises, share, shrunk_shares, z_score


def test_wilsons_interval():
    assert (share(3, 3).low, share(3, 3).high) == pytest.approx((0.4385, 1), abs=1e-4)
    assert (share(10, 100).low, share(10, 100).high) == pytest.approx((0.0552, 0.1744), abs=1e-4)


def test_the_z_score_is_close_to_fishers_exact_test_in_the_tail():
    rng, ratios = np.random.default_rng(0), []
    for _ in range(1500):
        size, other_size = int(rng.integers(3, 60)), int(rng.integers(30, 500))
        count, other = int(rng.integers(size + 1)), int(rng.integers(other_size // 2))
        hits, total = count + other, size + other_size
        tail = sum(math.comb(size, k) * math.comb(other_size, hits - k) for k in range(count, min(size, hits) + 1))
        if 1e-9 < (exact := tail / math.comb(total, hits)) < 1e-3:
            ratios.append(NormalDist().cdf(-z_score(count, size, other, other_size)) / exact)
    assert len(ratios) > 100
    assert 0.8 < min(ratios) < np.median(ratios) < 1.5


def test_noise_gives_hardly_any_claim():
    """Each of the three tests may be wrong once in 400 runs."""
    rng, false = np.random.default_rng(0), 0
    for _ in range(600):
        totals = rng.integers(1, rng.choice([5, 50, 2000]), size=rng.integers(2, 40))
        counts = rng.binomial(totals, rng.choice([0.02, 0.3, 0.9]), size=(10, len(totals)))
        false += bool(change_points(counts[0], totals)) + outliers(counts[0], totals).any()
        false += find_rises(counts, totals, 10).strength.any()
    assert false <= 4


def test_three_reviews_make_neither_a_trend_nor_a_worst_group():
    counts, totals = np.array([20, 22, 18, 21, 3]), np.array([100, 100, 100, 100, 3])
    assert change_points(counts, totals) == []
    assert not outliers(counts, totals).any()
    assert shrunk_shares(counts, totals)[-1] < 0.3
    assert shrunk_shares(np.array([20, 40, 3]), np.array([100, 100, 3])).tolist() == pytest.approx(
        [0.22, 0.39, 0.4], abs=0.01
    )


def test_lasting_and_passing_changes_are_found_where_they_are():
    totals = np.full(9, 300)
    assert change_points(np.array([60, 64, 57, 61, 59, 62, 120, 118, 125]), totals) == [6]
    assert change_points(np.array([60, 64, 57, 150, 59, 62, 60, 58, 65]), totals) == [3, 4]


def test_a_real_but_tiny_difference_is_not_news():
    counts, totals = np.array([200_000, 210_000]), np.array([1_000_000, 1_000_000])
    assert change_points(counts, totals) == []
    assert not outliers(counts, totals).any()


def test_one_outlier_does_not_make_the_others_look_different():
    totals = np.full(4, 1000)
    assert outliers(np.array([200, 800, 210, 190]), totals).tolist() == [0, 1, 0, 0]
    assert outliers(np.array([600, 100, 610, 590]), totals).tolist() == [0, -1, 0, 0]


def test_a_complaint_that_came_and_went_is_not_rising():
    counts = np.array([[1, 0, 1, 0, 1, 0, 30, 28, 33], [1, 0, 1, 0, 1, 90, 80, 0, 1]])
    rises = find_rises(counts, np.full(9, 200), 2)
    assert (rises.strength > 0).tolist() == [True, False]
    assert rises.since[0] == 6
