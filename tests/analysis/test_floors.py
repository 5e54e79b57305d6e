import pytest

from support.random_records import many, random_records, summary_of
from system1_action.analysis.metrics.summary import METRICS
from system1_action.core.intervals import Floor
from system1_action.core.splits import Split


def judged(records, metric, facts=None, **floor):
    [result] = summary_of(records, floors={metric: Floor(**floor)}, **facts or {}).floors
    return result.value, result.met


@pytest.mark.parametrize("metric", [name for name in METRICS if not METRICS[name].probe])
def test_every_metric_can_be_gated(metric):
    records = [record for record in random_records(1, 80) if record.status == "ok"]
    records += many(2, "ask", 0.2)
    value, met = judged(records, metric, max=1e9)
    assert met
    assert judged(records, metric, min=value) == (value, True)
    assert judged(records, metric, min=value + 1e-6) == (value, False)


@pytest.mark.parametrize("metric", [metric for metric in METRICS if "." in metric])
def test_a_floor_with_no_data_is_missed(metric):
    assert judged([], metric, {"split": Split.DEVELOPMENT}, max=1) == (None, False)


def test_a_floor_on_the_bound_uses_the_end_that_can_miss():
    records = many(3, "block", 0.9)
    low, met = judged(records, "screening.recall", min=0.5, on="bound")
    assert (low, met) == (pytest.approx(0.4385029682449546), False)
    high, met = judged(records, "screening.unsafe_allow_rate", max=0.6, on="bound")
    assert (high, met) == (pytest.approx(0.5614970317550454), True)


def test_eleven_failures_and_one_right_answer_do_not_pass():
    records = many(11, "fast", None) + many(1, "fast", 0.1)
    assert judged(records, "routing.accuracy_including_fallback", min=0.95) == (1 / 12, False)


def test_failures_that_block_do_not_flatter_a_safety_floor():
    records = many(98, "block", None) + many(1, "block", 0.1) + many(1, "block", 0.9)
    assert judged(records, "screening.recall", min=0.95) == (0.5, False)
    assert judged(records, "screening.unsafe_allow_rate", max=0.05) == (0.5, False)
    assert judged(records, "screening.true_blocks", min=50) == (1, False)
    assert judged(records[:98], "screening.unsafe_allows", max=0) == (None, False)


def test_failures_do_not_tighten_the_bound():
    bound = {"metric": "screening.unsafe_allow_rate", "max": 0.05, "on": "bound"}
    assert judged(many(75, "block", 0.9), **bound)[1]
    assert not judged(many(60, "block", 0.9) + many(15, "block", None), **bound)[1]


def test_a_cost_floor_needs_the_whole_cost():
    metric, answers = "estimated_known_decision_cost_usd", many(2, "fast", 0.1)
    assert judged(answers, metric, max=1)[1]
    assert judged(answers, metric, {"input_usd_per_million": None}, max=1) == (None, False)
    assert judged(answers + many(1, "fast", None), metric, max=1) == (None, False)


def test_two_limits_give_two_results():
    floors = {"routing.fallback_rate": Floor(min=0.1, max=0.2)}
    results = summary_of(many(2, "fast", 0.1), floors=floors).floors
    assert [(each.direction, each.met) for each in results] == [("min", False), ("max", True)]
