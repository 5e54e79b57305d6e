from random import Random
from runpy import run_path

import pytest
from statsmodels.stats.contingency_tables import mcnemar

from system1_action.analysis.metrics.paired import Observation, mcnemar_p, paired_change


def test_mcnemar_agrees_with_statsmodels():
    for gained, lost in [(a, b) for a in range(15) for b in range(15)] + [(5100, 4900)]:
        expected = mcnemar([[0, gained], [lost, 0]], exact=True).pvalue
        assert mcnemar_p(gained, lost) == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("pairs", [6, 50, 500])
def test_the_interval_covers_the_true_change(pairs, pytestconfig):
    coverage = run_path(pytestconfig.rootpath / "benchmarks/paired_coverage.py")["coverage"]
    assert coverage(0.2, 0.1, pairs, 1000, Random(1)) >= 0.93


def test_variants_of_one_case_prove_nothing():
    alone = paired_change([Observation(False, True)] * 10)
    grouped = paired_change([Observation(False, True, "one")] * 10)
    assert (alone.verdict, grouped.verdict) == ("better", "cannot_tell")
    assert grouped.interval_95[0] < 0 < alone.interval_95[0]
    assert grouped.mcnemar_p == alone.mcnemar_p
