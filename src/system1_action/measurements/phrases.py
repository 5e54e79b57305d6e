"""The words for a measurement, shared by the terminal, Markdown and the badge."""

from system1_action.core.escape import one_line
from system1_action.core.numbers import interval
from system1_action.measurements.entries import Measurement

_SPLITS = {
    "heldout": "held-out",
    "audit": "audit",
    "development": "development (tuned on)",
    "train": "training (tuned on)",
}


def split_phrase(entry: Measurement) -> str | None:
    """None for a split that is absent, or is not one of ours."""
    return _SPLITS.get((entry.split or "").lower())


def announcement(entry: Measurement) -> str:
    """One line for a terminal."""
    task = f"{entry.task} of {entry.tool}" if entry.tool else entry.task
    cases = ", ".join(filter(None, [entry.corpus, split_phrase(entry) or entry.split]))
    return one_line(
        f"Measured: {task} with {entry.model}: {entry.passed}/{entry.total} passed "
        f"(95% interval {interval(entry.interval)}) in an evaluation run on {entry.day}"
        f"{f'; {cases}' if cases else ''}. {entry.notes}",
        most=1000,
    )
