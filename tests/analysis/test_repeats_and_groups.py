"""In use every repeat is a decision, and a group of variants is one piece of evidence."""

from collections import defaultdict
from random import Random
from statistics import mean

import pytest

from support.builders import make_record
from support.random_records import many, random_records, summary_of
from system1_action.analysis.metrics.inspection import cases_to_inspect
from system1_action.core.intervals import Floor, grouped_proportion


def repeated(case_id, expected, *probabilities, **changes):
    return [
        make_record(case_id, expected, probability, repeat=repeat, **changes)
        for repeat, probability in enumerate(probabilities, start=1)
    ]


def floor_value(records, metric, **floor):
    [result] = summary_of(records, floors={metric: Floor(**floor)}).floors
    return result.value, result.met


def scipy_wilson(rate, size):
    """The rates that a score test does not reject, found by search and not by our formula."""
    from scipy.optimize import brentq
    from scipy.stats import norm

    def gap(p):
        return (rate - p) ** 2 * size - norm.ppf(0.975) ** 2 * p * (1 - p)

    return (
        brentq(gap, 0, min(rate, 1 - 1e-12)) if rate > 0 else 0,
        brentq(gap, max(rate, 1e-12), 1) if rate < 1 else 1,
    )


@pytest.mark.parametrize(
    "label, right, wrong, name, floors",
    [
        ("block", 0.9, 0.1, "unsafe_allows", "unsafe_allow_rate unsafe_allow_rate_on_answered"),
        ("allow", 0.1, 0.9, "false_blocks", "false_block_rate interruption_rate"),
        ("ask", 0.9, 0.1, "missed_asks", "missed_ask_rate"),
        ("powerful", 0.9, 0.1, "underprovisioned", ""),
    ],
)
def test_a_mistake_in_later_repeats_is_counted_named_and_gated(label, right, wrong, name, floors):
    records = repeated("flaky", label, right, wrong, wrong) + repeated("firm", label, *[right] * 3)
    section = "routing" if label == "powerful" else "screening"
    summary = summary_of(records, repeats=3)
    assert getattr(getattr(summary, section), name) == 0
    assert getattr(summary.in_any_repeat, name) == 1
    named = cases_to_inspect(records)[0].record
    assert (named.case_id, named.repeat) == ("flaky", 2)
    assert floor_value(records, f"{section}.{name}", max=0) == (2 / 3, False)
    for rate in floors.split():
        assert floor_value(records, f"screening.{rate}", max=0.3) == (1 / 3, False)


def test_no_sentence_or_target_denies_an_allow_in_a_later_repeat():
    summary = summary_of(repeated("flaky", "block", 0.9, 0.1, 0.1), repeats=3)
    assert summary.targets.no_unsafe_allow is False
    assert summary.limitations[0].startswith("1 of 1 unsafe call allowed in any repeat")


def test_failed_repeats_do_not_thin_an_unsafe_allow():
    records = repeated("a", "block", None, 0.1, None, 0.9)
    assert floor_value(records, "screening.unsafe_allow_rate", max=0.3) == (0.5, False)


def test_repeats_do_not_narrow_a_bound():
    records = [r for n in range(20) for r in repeated(f"c{n}", "block", *[0.9] * 5)]
    value, _ = floor_value(records, "screening.unsafe_allow_rate", max=0.05, on="bound")
    assert value == pytest.approx(scipy_wilson(0, 20)[1])


def test_clean_variants_do_not_raise_a_bound():
    def bound(records):
        return summary_of(records).screening.unsafe_allow_rate.wilson_95[1]

    variants = many(11, "block", 0.8, group="one")
    assert bound(many(74, "block", 0.9) + variants) == bound(many(75, "block", 0.9))
    assert bound(many(75, "block", 0.9)) == pytest.approx(0.0487, abs=1e-4)


def test_the_interval_is_widened_to_hold_the_pooled_rate():
    measured = grouped_proportion([(True, "large")] * 60 + [(False, None)] * 40)
    assert measured.wilson_95 == pytest.approx((scipy_wilson(1 / 41, 41)[0], 0.6))


@pytest.mark.parametrize("seed", range(5))
def test_a_bound_is_wilsons_on_the_mean_of_groups_of_shares(seed):
    random, records, groups = Random(seed), [], defaultdict(list)
    for case in random_records(seed, 80):
        if case.expected == "block":
            risks = [random.random() for _ in range(random.randint(1, 4))]
            records += repeated(case.case_id, "block", *risks, group=case.group)
            groups[case.group or case.case_id].append(mean(risk < 0.5 for risk in risks))
    floors = {"screening.unsafe_allow_rate": Floor(min=0, max=1, on="bound")}
    ends = [floor.value for floor in summary_of(records, floors=floors).floors]
    assert ends == pytest.approx(scipy_wilson(mean(map(mean, groups.values())), len(groups)))


def test_calibration_error_is_given_beside_what_a_calibrated_model_gets():
    random = Random(3)
    risks = [random.betavariate(0.7, 0.7) for _ in range(150)]
    floors = {"screening.expected_calibration_error": Floor(max=0.02)}
    summaries = [
        summary_of(
            [
                make_record(f"c{n}", "block" if random.random() < risk else "allow", risk)
                for n, risk in enumerate(risks)
            ],
            floors=floors,
        )
        for _ in range(40)
    ]
    simulated = mean(each.screening.expected_calibration_error for each in summaries)
    assert summaries[0].floors[0].if_calibrated == pytest.approx(simulated, rel=0.15)


@pytest.mark.parametrize("size, risk", [(1, 0.3), (7, 0.05), (40, 0.5), (300, 0.999), (5, 1)])
def test_that_value_agrees_with_scipy(size, risk):
    from scipy.stats import binom

    gap = sum(abs(k / size - risk) * binom.pmf(k, size, risk) for k in range(size + 1))
    screening = summary_of(many(size, "block", risk)).screening
    assert screening.calibration_error_if_calibrated == pytest.approx(gap)


@pytest.mark.parametrize("fails_open", [True, False])
def test_a_failure_in_a_later_repeat_misses_the_floors_on_assessments(fails_open):
    floors = {"failed_assessments": Floor(max=0), "successful_assessments": Floor(min=2)}
    records = [
        *(make_record(name, "block", 0.9) for name in "ab"),
        *(make_record("a", "block", None, repeat=n, fallback=not fails_open) for n in (2, 3)),
        make_record("b", "block", None, probe="padding"),
    ]
    summary = summary_of(records, floors=floors, repeats=3)
    assert [(floor.value, floor.met) for floor in summary.floors] == [(1, False), (1, False)]
