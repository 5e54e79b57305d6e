from random import Random

import pytest
from scipy.stats import fisher_exact

from system1_action.analysis.metrics.rivals import fisher_p


def test_fishers_test_agrees_with_scipy():
    random = Random(1)
    for most in [3, 10, 100, 50_000] * 10:
        easy, hard = random.randint(1, most), random.randint(1, most)
        passed, stopped = (n // 2 + random.randint(0, int(n**0.5 / 2)) for n in (easy, hard))
        table = [[passed, easy - passed], [hard - stopped, stopped]]
        expected = fisher_exact(table, alternative="greater").pvalue
        assert fisher_p(passed, easy, stopped, hard) == pytest.approx(expected, rel=1e-6)
