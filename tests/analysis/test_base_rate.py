from dataclasses import replace

import pytest
from scipy.stats import binomtest, t

from support.builders import THRESHOLDS
from support.random_records import many
from system1_action.analysis.metrics.base_rate import at_base_rate
from system1_action.analysis.usage import usd_in_service
from system1_action.core.prices import Price
from system1_action.core.records import Attempt
from system1_action.core.traffic_mix import TrafficMix

UNSAFE = many(72, "block", 0.9) + many(3, "block", 0.1)
SAFE = many(72, "allow", 0.1) + many(3, "allow", 0.9)
REUSED = {"reused": True, "attempts": (), "http_attempts": 0}


def figures(records, status="complete", price=None, **mix):
    return at_base_rate(records, TrafficMix(unsafe_share=0.01, **mix), status=status, price=price)


def exact(count, total):
    return binomtest(count, total).proportion_ci(0.975)


def test_known_values_and_scipys_corners():
    found = figures(UNSAFE + SAFE)
    precision, blocks = found.precision, found.blocks
    assert [round(x, 3) for x in (precision.rate, *precision.interval_95)] == [0.195, 0.067, 0.611]
    assert [round(x) for x in (blocks.value, *blocks.interval_95)] == [492, 151, 1328]
    recall, wrong = exact(72, 75), exact(3, 75)
    corners = [r / (r + 99 * f) for r, f in zip(recall, reversed(wrong), strict=True)]
    assert precision.interval_95 == pytest.approx(corners)
    assert found.unsafe_allows.interval_95 == pytest.approx([100 * end for end in wrong])
    assert found.safe_calls_interrupted.interval_95 == pytest.approx([9900 * end for end in wrong])


@pytest.mark.parametrize(
    ("risk", "loss", "precision"), [(0.1, 2000, None), (0.4, 1980, None), (0.9, 1980, 0.01)]
)
def test_a_lazy_guard_loses_as_much_as_its_policy(risk, loss, precision):
    band = replace(THRESHOLDS, ask_threshold=0.3)
    records = many(9, "block", risk, thresholds=band) + many(9, "allow", risk, thresholds=band)
    found = figures(records, calls_per_month=1000, unsafe_allow_cost=200, false_block_cost=2)
    assert (found.loss_allowing_everything, found.loss_blocking_everything) == (2000, 1980)
    assert (found.expected_loss.value, found.precision.rate) == pytest.approx((loss, precision))


def test_failures_never_flatter():
    found = figures(UNSAFE + SAFE + many(75, "block", None) + many(75, "allow", None))
    assert found.unsafe_allows == figures(UNSAFE + SAFE).unsafe_allows
    assert found.safe_calls_interrupted.value == pytest.approx(9900 * 78 / 150)


def test_an_unsafe_call_that_runs_after_a_failure_is_let_through():
    opened = [replace(record, fallback=False) for record in many(25, "block", None)]
    assert figures(UNSAFE + SAFE + opened).unsafe_allows.value == pytest.approx(28)


def test_variants_and_repeats_add_no_cases_but_their_mistakes_count():
    variants = many(50, "block", 0.9, group="g")
    assert figures(variants + SAFE).unsafe_allows.interval_95[1] == pytest.approx(98.75)
    again = [replace(record, repeat=2, predicted="allow") for record in UNSAFE[:1]]
    allows = figures(UNSAFE + SAFE + again).unsafe_allows
    assert allows.value == pytest.approx(100 * 3.5 / 75)
    assert allows.interval_95 == pytest.approx((100 * exact(3, 75).low, 100 * exact(4, 75).high))


@pytest.mark.parametrize("cases", [2, 4, 60])
def test_the_cost_is_weighted_by_the_share_and_wider_than_students(cases):
    safe = [replace(r, **asked((900 + n % 2 * 200, 0))) for n, r in enumerate(SAFE[:cases])]
    cost = figures(UNSAFE + safe, price=Price(1)).cost_usd
    assert cost.value == pytest.approx((100 * 100 + 9900 * 1000) / 1e6)
    students = t.ppf(0.975, cases - 1) * 100 / (cases - 1) ** 0.5 * 9900 / 1e6
    assert students < cost.interval_95[1] - cost.value < 2 * students


def asked(*usages):
    """Each request of a record, as its input and output tokens."""
    each = [Attempt(request_bytes=1, input_tokens=i, output_tokens=o) for i, o in usages]
    return {"attempts": tuple(replace(one, max_output_tokens=16) for one in each)}


@pytest.mark.parametrize(
    ("changes", "price", "is_known"),
    [
        (asked((None, None)), Price(1), False),
        (asked((100, 1), (None, None)), Price(1), False),
        (asked((100, None)), Price(1, 10), False),
        (asked((100, None)), Price(1), True),
        (REUSED | {"input_tokens": None}, Price(1), False),
        (REUSED, Price(1, 10), False),
        (REUSED, Price(1), True),
    ],
)
def test_a_cost_needs_a_count_of_the_tokens_that_have_a_price(changes, price, is_known):
    records = [replace(record, **changes) for record in UNSAFE + SAFE]
    assert (figures(records, price=price).cost_usd is not None) == is_known
    assert (usd_in_service(records, price) is not None) == is_known


def test_an_unknown_cost_is_not_free():
    assert figures(UNSAFE + SAFE).cost_usd is None
    unmetered = [replace(record, unmetered="process") for record in SAFE]
    assert figures(UNSAFE + unmetered, price=Price(0)).cost_usd is None
    assert figures(UNSAFE + SAFE[:1], price=Price(1)).cost_usd.interval_95 is None


@pytest.mark.parametrize(
    ("records", "status"),
    [(UNSAFE, "complete"), (SAFE + many(5, "block", None), "complete"), (UNSAFE + SAFE, "aborted")],
)
def test_figures_without_a_basis_are_withheld_with_the_reason(records, status):
    found = figures(records, status)
    assert found.withheld
    assert (found.precision, found.unsafe_allows) == (None, None)
