"""Each of the campaign's counters can fire: the judge is given a clean outcome, doctored."""

import pytest
from benchmarks.faults.judge import (
    APART,
    ASKED_AGAIN,
    BEFORE_OUR_CODE,
    DEAD_RUNNER,
    NO_ROOM,
    ON_THE_WIRE,
    TOO_LATE,
    UNFORESEEN,
    VIOLATIONS,
    Outcome,
    Part,
    Request,
    judge,
)

from support.fake_provider import ERROR_TEXT, KEY, REQUEST_ID_PREFIX

INTERRUPT = 'Traceback (most recent call last):\n  File "{}"\nKeyboardInterrupt'
DIED = {"status": -9, "is_on_a_runner": True}
LOST, TWICE = "answers lost", "answered cases paid twice"


def outcome(*, first=None, second=None, third_case="c", oversized=(), **changes):
    """Two answers, a stop, and a resume with a third."""
    parts = [
        {"step": 0, "status": 3, "answers": {0.1, 0.2}, "attempts": 2} | (first or {}),
        {"step": 1, "answers": {0.1, 0.2, 0.3}, "attempts": 3} | (second or {}),
    ]
    asked = [(1, 0, "a", 0.1), (2, 0, "b", 0.2), (3, 1, third_case, 0.3)]
    requests = [Request(*each, usd=1, is_oversized=each[0] in oversized) for each in asked]
    return Outcome(
        **{"budget": 3} | changes, requests=requests, parts=[Part("run", **part) for part in parts]
    )


DOCTORED = [
    (outcome(budget=2), {"over budget": 1}),
    (outcome(monthly_cap=2), {"over budget": 1}),
    (outcome(max_usd=2.9), {"over budget": 1}),
    (outcome(monthly_max_usd=2.9), {"over budget": 1}),
    (outcome(max_usd=2.9, oversized=[3]), {UNFORESEEN: 1}),
    (outcome(max_usd=1.9, oversized=[2, 3]), {"over budget": 1}),
    (outcome(first={"answers": {0.1}}), {LOST: 1}),
    (outcome(second={"answers": {0.2, 0.3}}), {LOST: 1}),
    (outcome(first={"status": -15, "answers": {0.1}}), {LOST: 1}),
    (outcome(first={"status": -9, "answers": {0.1}}), {ON_THE_WIRE: 1}),
    (outcome(first={"status": -9, "answers": {0.2}}), {LOST: 1}),
    (outcome(first={"status": -9, "answers": set()}), {ON_THE_WIRE: 1, LOST: 1}),
    (outcome(first={"status": -9, "answers": set()}, concurrency=2), {ON_THE_WIRE: 2}),
    (outcome(first={"answers": {0.1}, "timed_out": {"b"}}), {TOO_LATE: 1}),
    (outcome(first={"answers": {0.1}, "has_file_limit": True}), {NO_ROOM: 1}),
    (outcome(first=DIED, second={"answers": {0.3}}), {DEAD_RUNNER: 2}),
    (outcome(first=DIED | {"status": 4}, second={"answers": {0.3}}), {LOST: 2}),
    (outcome(first=DIED, second={"answers": {0.3}}, third_case="b"), {DEAD_RUNNER: 2, TWICE: 1}),
    (outcome(third_case="b"), {TWICE: 1}),
    (outcome(third_case="b", second={"retries_failed": True}), {TWICE: 1}),
    (outcome(third_case="b", first={"status": -9, "answers": {0.1}}), {ON_THE_WIRE: 1, TWICE: 1}),
    (
        outcome(
            third_case="b", first={"status": -9, "answers": {0.1}}, second={"retries_failed": True}
        ),
        {ON_THE_WIRE: 1, ASKED_AGAIN: 1},
    ),
    (outcome(published={"comment": f"{REQUEST_ID_PREFIX}1".lower()}), {"canaries published": 1}),
    (outcome(first={"log": KEY}), {"canaries published": 1}),
    (outcome(private={"a": KEY, "b": ERROR_TEXT}), {"canaries published": 2}),
    (outcome(first={"log": INTERRUPT.format("system1_action/cli/main.py")}), {"tracebacks": 1}),
    (outcome(first={"log": "Warning: A defect stopped the run: KeyError."}), {"tracebacks": 1}),
    (outcome(first={"log": INTERRUPT.format("<frozen site>")}), {BEFORE_OUR_CODE: 1}),
    (outcome(first={"attempts": 1}), {"requests not on disk": 1}),
    (outcome(first={"hung": True}), {"hung processes": 1}),
    (outcome(wrong_endings=["exit 139"]), {"wrong endings": 1}),
]


def test_a_clean_outcome_counts_nothing():
    assert judge(outcome(private={"report.json": f"{REQUEST_ID_PREFIX}1"}, monthly_cap=3)) == {}


@pytest.mark.parametrize(("doctored", "counts"), DOCTORED)
def test_a_doctored_outcome_is_counted(doctored, counts):
    assert judge(doctored) == counts


def test_no_counter_is_left_untried():
    assert {name for _, counts in DOCTORED for name in counts} == {*VIOLATIONS, *APART}
