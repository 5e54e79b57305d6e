"""Measurements built in memory. Their numbers are made up."""

from system1_action.measurements import Measurement


def entry_fields(**changes):
    return {
        "task": "screen",
        "model": "fake-1",
        "date": "2026-12-01",
        "passed": 3,
        "total": 6,
        "notes": "A pass is a match.",
    } | changes


def make_entry(**changes):
    return Measurement(**entry_fields(**changes))
