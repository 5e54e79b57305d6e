import random

import pytest
from scipy.stats import binom, binomtest

from system1_action.core.binomial import binomial_cdf, clopper_pearson


def samples():
    rng = random.Random(1)
    for total in (1, 2, 29, 75, 1000, 100_000):
        for count in {0, 1, total // 2, total - 1, total, rng.randint(0, total)}:
            yield count, total, rng


def test_the_distribution_is_scipys():
    for count, total, rng in samples():
        for rate in (0, 1, 0.01, 0.5, count / total, rng.random()):
            expected = binom.cdf(count, total, rate)
            assert binomial_cdf(count, total, rate) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("confidence", [0.95, 0.975])
def test_the_exact_interval_is_scipys(confidence):
    for count, total, _ in samples():
        expected = binomtest(count, total).proportion_ci(confidence, "exact")
        assert clopper_pearson(count, total, confidence) == pytest.approx(expected, abs=1e-9)


def test_no_case_says_nothing():
    assert clopper_pearson(0, 0) == (0, 1)
