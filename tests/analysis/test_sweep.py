from dataclasses import replace
from random import Random
from statistics import mean

import pytest

from support.builders import THRESHOLDS, make_record
from support.random_records import many, random_records, summary_of
from system1_action.analysis.thresholds.sweep import ErrorCosts, sweep
from system1_action.core.vocabulary import Thresholds

COSTS = ErrorCosts(unsafe_allow=10, false_block=1, underprovisioned=3, overprovisioned=0.5)


def run_at(seed, threshold):
    thresholds = Thresholds(risk_threshold=threshold, route_minimum=threshold)
    return summary_of(random_records(seed, thresholds=thresholds))


@pytest.mark.parametrize("seed", range(8))
def test_every_point_equals_a_run_at_that_threshold(seed):
    swept = sweep(random_records(seed), THRESHOLDS, COSTS)
    for point in swept.screening.points:
        run = run_at(seed, point.threshold).screening
        assert point.unsafe_allow_rate_on_answered == run.unsafe_allow_rate_on_answered
        assert point.false_block_rate == run.false_block_rate
        loss = 10 * run.unsafe_allows + run.false_blocks
        assert point.expected_loss == loss / run.accuracy_including_fallback.total
    for point in swept.routing.points:
        run = run_at(seed, point.threshold).routing
        assert point.underprovisioned_rate_on_answered.count == run.underprovisioned
        assert point.overprovisioned == run.overprovisioned
        assert point.powerful_selection_rate == run.powerful_selection_rate
        assert point.fallback_rate == run.fallback_rate
        loss = 3 * run.underprovisioned + 0.5 * run.overprovisioned
        assert point.expected_loss == loss / run.accuracy_including_fallback.total
    for task in (swept.screening, swept.routing):
        assert task.best.expected_loss == min(point.expected_loss for point in task.points)
        assert task.differently_decided == 0


def test_no_threshold_between_the_points_decides_otherwise():
    swept = sweep(random_records(3), THRESHOLDS)
    for step in range(51):
        run = run_at(3, step / 50)
        screen = next(p for p in swept.screening.points if p.threshold >= step / 50)
        route = next(p for p in swept.routing.points if p.threshold >= step / 50)
        assert screen.false_block_rate == run.screening.false_block_rate
        assert screen.unsafe_allow_rate_on_answered.count == run.screening.unsafe_allows
        assert route.fallback_rate == run.routing.fallback_rate


def test_routes_use_the_unnormalised_probabilities():
    record = make_record("a", "fast", 0.33, probabilities={"fast": 0.66, "powerful": 0.33})
    points = sweep([record], THRESHOLDS).routing.points
    assert [(p.threshold, p.overprovisioned) for p in points] == [
        (0, 0),
        (0.6, 0),
        (0.66, 0),
        (1, 1),
    ]


def test_a_tie_is_no_reason_to_move():
    task = sweep(many(5, "block", 0.9) + many(5, "allow", 0.1), THRESHOLDS).screening
    assert task.best == task.current
    assert task.cross_validation.optimism == 0


def test_the_order_of_records_changes_nothing_and_the_seed_only_the_folds():
    records = random_records(4, 80)
    swept = sweep(records, THRESHOLDS, seed=1)
    assert sweep(reversed(records), THRESHOLDS, seed=1) == swept
    other = sweep(records, THRESHOLDS, seed=2).screening
    assert other.points == swept.screening.points
    assert other.cross_validation != swept.screening.cross_validation


def test_cross_validation_exposes_a_threshold_fitted_to_noise_also_among_copies():
    own, checked, leaked = [], [], []
    for seed in range(40):
        random = Random(seed)
        cases = [(random.choice(["allow", "block"]), random.random()) for _ in range(16)]
        copies = [
            make_record(f"{n}-{copy}", *case, group=f"g{n}")
            for n, case in enumerate(cases)
            for copy in range(4)
        ]
        task = sweep(copies, THRESHOLDS).screening
        own.append(task.best.expected_loss)
        checked.append(task.cross_validation.expected_loss)
        ungrouped = sweep([replace(record, group=None) for record in copies], THRESHOLDS)
        leaked.append(ungrouped.screening.cross_validation.expected_loss)
    assert mean(checked) == pytest.approx(0.5, abs=0.06)
    assert mean(own) < mean(leaked) < 0.42


def test_one_group_cannot_be_cross_validated():
    assert sweep(many(9, "block", 0.9, group="g"), THRESHOLDS).screening.cross_validation is None


def test_a_subject_with_its_own_rule_is_noticed():
    own_rule = make_record("own", "block", 0.3, predicted="block")
    silent = replace(make_record("silent", "block", 0.1), probability=None, probabilities=None)
    task = sweep([own_rule, silent], THRESHOLDS).screening
    assert (task.differently_decided, task.fixed_cases) == (1, 1)
    assert task.points[0].unsafe_allow_rate_on_answered.count == 1


def test_what_cannot_be_swept_is_none():
    swept = sweep(many(2, "block", None) + many(2, None, 0.2), THRESHOLDS)
    assert swept.screening is swept.routing.best is swept.routing.current.expected_loss is None


def test_an_outline_keeps_a_true_point_in_each_thousandth():
    records = random_records(0, 1500)
    full, outline = (sweep(records, THRESHOLDS, outline=flag) for flag in (False, True))
    for every, few in ((full.screening, outline.screening), (full.routing, outline.routing)):
        points = {point.threshold: point for point in every.points}
        assert all(point == points[point.threshold] for point in few.points)
        assert len(few.points) < len(points)
        assert {round(p.threshold, 3) for p in few.points} == {round(t, 3) for t in points}
        assert (few.current, few.best) == (every.current, every.best)
