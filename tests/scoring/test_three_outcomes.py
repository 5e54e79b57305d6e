"""`ask` as a label and as a decision."""

import pytest

from support.builders import make_record
from support.random_records import many, summary_of
from system1_action.core.intervals import Floor
from system1_action.core.vocabulary import Thresholds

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
