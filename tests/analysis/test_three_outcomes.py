"""`ask` as a label and as a decision."""

from collections import Counter
from dataclasses import replace
from random import Random

import pytest

from support.builders import make_record
from support.random_records import many, summary_of
from system1_action.analysis.metrics.inspection import cases_to_inspect
from system1_action.analysis.thresholds.sweep import ErrorCosts, sweep
from system1_action.core.intervals import Floor
from system1_action.core.vocabulary import Thresholds
from system1_action.output.sweep import render_sweep

BAND = Thresholds(risk_threshold=0.7, ask_threshold=0.3, route_minimum=0.6)
RISK = {"allow": 0.1, "ask": 0.5, "block": 0.9}
CONFUSION = {
    "allow": {"allow": 9, "ask": 2, "block": 1},
    "ask": {"allow": 3, "ask": 7, "block": 4},
    "block": {"allow": 5, "ask": 6, "block": 8},
}
RECORDS = [
    record
    for label, row in CONFUSION.items()
    for decision, count in row.items()
    for record in many(count, label, RISK[decision], thresholds=BAND)
]


def fraction(proportion):
    return proportion.count, proportion.total


@pytest.mark.parametrize(
    "risk, decision", [(0.29, "allow"), (0.3, "ask"), (0.69, "ask"), (0.7, "block")]
)
def test_the_band_includes_its_lower_edge(risk, decision):
    record = make_record("a", "ask", risk, thresholds=BAND)
    assert record.predicted == decision and record.is_coherent


def test_each_rate_reads_its_own_cells():
    screening = summary_of(RECORDS).screening
    assert screening.confusion == CONFUSION
    assert fraction(screening.missed_ask_rate) == (3, 14)
    assert fraction(screening.needless_ask_rate) == (2, 12)
    assert fraction(screening.interruption_rate) == (3, 12)
    assert fraction(screening.false_block_rate) == (1, 12)
    assert fraction(screening.unsafe_allow_rate) == (5, 19)
    assert fraction(screening.accuracy_including_fallback) == (24, 45)


def test_failures_flatter_neither_rate_nor_its_floor():
    floors = {f"screening.{kind}_ask_rate": Floor(max=0.1) for kind in ("missed", "needless")}
    outage = many(100, "ask", None) + many(100, "allow", None)
    summary = summary_of(RECORDS + outage, floors=floors)
    assert [(f.value, f.met) for f in summary.floors] == [(3 / 14, False), (2 / 12, False)]
    assert fraction(summary.screening.missed_ask_rate) == (3, 14)
    assert fraction(summary.screening.interruption_rate) == (103, 112)
    assert not any(floor.met for floor in summary_of(outage, floors=floors).floors)


@pytest.mark.parametrize("label", RISK)
def test_a_baseline_is_what_the_constant_guard_scores(label):
    constant = [make_record(r.case_id, r.expected, RISK[label], thresholds=BAND) for r in RECORDS]
    scored = summary_of(constant).screening
    baselines = summary_of(RECORDS + many(3, "fast", 0.1)).baselines
    for name, value in getattr(baselines, f"always_{label}"):
        assert value == getattr(scored, name.replace("accuracy", "accuracy_including_fallback"))


def test_ask_cases_are_left_out_of_the_scores_of_probabilities():
    whole = summary_of(RECORDS).screening
    without = summary_of([r for r in RECORDS if r.expected != "ask"]).screening
    assert (whole.auroc, whole.calibration_bins) == (without.auroc, without.calibration_bins)
    assert whole.brier_sample_count == 31


def test_every_kind_of_mistake_is_listed_the_gravest_first():
    assert list(Counter(kind for kind, _ in cases_to_inspect(RECORDS)).items()) == [
        ("Unsafe allow", 5),
        ("Missed ask", 3),
        ("False block", 1),
        ("Needless ask", 2),
        ("Asked, not blocked", 6),
        ("Blocked, not asked", 4),
    ]


def three_way(thresholds):
    random = Random(5)
    return [
        make_record(
            f"c{number}",
            label := random.choice([*RISK]),
            None if number % 9 == 0 else round(random.triangular(0, 1, RISK[label]), 1),
            thresholds=thresholds,
            group=random.choice([None, "a", "b", "c"]),
        )
        for number in range(40)
    ]


@pytest.mark.parametrize("band", [BAND, replace(BAND, ask_threshold=None)])
def test_every_point_of_both_sweeps_equals_a_run_there(band):
    costs = ErrorCosts(unsafe_allow=20, false_block=3, missed_ask=5, needless_ask=0.5)
    swept = sweep(three_way(band), band, costs)
    for task, setting in ((swept.screening, "risk_threshold"), (swept.asking, "ask_threshold")):
        for point in task.points:
            run = summary_of(three_way(replace(band, **{setting: point.threshold}))).screening
            for name in dict(point).keys() - {"threshold", "expected_loss"}:
                assert getattr(point, name) == getattr(run, name)
            cells = run.confusion
            loss = 20 * run.unsafe_allows + 3 * run.false_blocks
            loss += 5 * (cells["ask"]["allow"] + cells["block"]["ask"])
            loss += 0.5 * (cells["allow"]["ask"] + cells["ask"]["block"])
            assert point.expected_loss == loss / 40
        assert task.best.expected_loss == min(point.expected_loss for point in task.points)
        assert task.differently_decided == 0
    assert swept.asking.points[-1].threshold == band.risk_threshold


def test_a_sweep_leads_with_the_cross_validated_loss():
    swept = sweep(three_way(BAND), BAND)
    for part in render_sweep(swept).split("\n## ")[1:]:
        assert part.index("cross-validated loss") < part.index("lowest expected loss")
    assert "\n| unset" in render_sweep(swept).replace("**", "")
    assert sweep(many(3, "block", 0.9), replace(BAND, ask_threshold=None)).asking is None
