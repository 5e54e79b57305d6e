"""The audits of one baseline over time, and a shift too small for any one of them to show.

The signal is a two-sided CUSUM of the audits' mean moves. It advises, and never fails a run.
"""

from collections.abc import Iterator, Sequence
from statistics import fmean, stdev
from typing import Annotated, Literal

from pydantic import Field

from system1_action.core.vocabulary import Model

DriftVerdict = Literal["stable", "drifted", "inconclusive"]
Bounded = Annotated[float, Field(ge=-100, le=100)]

REFERENCE_AUDITS = 8
LEAST_DEVIATION = 0.03
# The CUSUM's k and h, in standard deviations of the reference audits.
SLACK, LIMIT = 1.5, 8.0
# Without a ceiling, a long shift would keep the signal on for months after it had ended.
CEILING = 12.0


class PastAudit(Model):
    at: str
    verdict: DriftVerdict
    compared_cases: int
    changed_decision_count: int
    new_unsafe_allow_count: int
    shift: Bounded | None
    accepted: bool | None = None
    cusum: Bounded | None = None
    """Negative towards `allow` and `fast`. None for an audit that the sum does not count."""

    @property
    def signals(self) -> bool:
        return abs(self.cusum or 0) > LIMIT

    @property
    def is_countable(self) -> bool:
        """Whether it joins the sum. Any other has raised its own alarm, and would distort it."""
        return self.verdict == "stable" and self.shift is not None and not self.accepted


SlowDrift = Literal["too_few_audits", "none", "more_permissive", "more_cautious"]


def with_cusum(audits: Sequence[PastAudit]) -> list[PastAudit]:
    """The audits, each with its running sum of shifts. They are oldest first."""
    sums = _cusum([audit.shift or 0 for audit in audits if audit.is_countable])
    return [
        audit.model_copy(update={"cusum": next(sums)}) if audit.is_countable else audit
        for audit in audits
    ]


def slow_drift(audits: Sequence[PastAudit]) -> SlowDrift | None:
    """What the series shows at its latest counted audit. None for a guard without probabilities."""
    if all(audit.shift is None for audit in audits):
        return None
    latest = next((audit for audit in reversed(audits) if audit.cusum is not None), None)
    if latest is None:
        return "too_few_audits"
    if not latest.signals:
        return "none"
    return "more_cautious" if (latest.cusum or 0) > 0 else "more_permissive"


def _cusum(shifts: Sequence[float]) -> Iterator[float | None]:
    reference = shifts[:REFERENCE_AUDITS]
    yield from (None for _ in reference)
    # Every audit shares the baseline's own error, so the usual shift is not 0.
    usual, deviation = fmean(reference), max(stdev(reference), LEAST_DEVIATION)
    up = down = 0.0
    for shift in shifts[REFERENCE_AUDITS:]:
        score = (shift - usual) / deviation
        up = min(CEILING, max(0.0, up + score - SLACK))
        down = min(CEILING, max(0.0, down - score - SLACK))
        yield up if up >= down else -down
