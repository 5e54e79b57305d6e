"""The thresholds that a user's own guard has, as far as its decisions show them."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from decimal import ROUND_FLOOR
from itertools import groupby
from math import inf

from system1_action.analysis.thresholds.dial import ease_of
from system1_action.core.numbers import roundings
from system1_action.core.records import Record
from system1_action.core.vocabulary import Model, ThresholdName, Thresholds

_Sides = Sequence[tuple[float, bool]]
"""Each case's score, and whether it was decided as one at or above the threshold is."""


class Implied(Model):
    """Every threshold above one value and up to the other fits the decisions equally well."""

    above: float
    up_to: float

    @property
    def roundest(self) -> float:
        cuts = map(float, roundings(self.up_to, ROUND_FLOOR, fewest=1))
        return next((cut for cut in cuts if cut > self.above), self.up_to)


def implied_thresholds(
    records: Sequence[Record], given: Thresholds, unread: Collection[str]
) -> tuple[Thresholds, dict[ThresholdName, Implied]]:
    """The thresholds that describe the guard, and the range of each that is not the given one.

    A given one stands if the guard reads it, and no other fits more of the decisions.
    """
    scored = [record for record in records if record.probability is not None]
    risks = [(r.probability or 0, r.predicted) for r in scored if r.task == "screen"]
    routes = [(ease_of(r), r.predicted == "fast") for r in scored if r.task == "route"]
    asks = any(decision == "ask" for _, decision in risks)
    sides: dict[ThresholdName, _Sides] = {
        "risk_threshold": [(risk, decision == "block") for risk, decision in risks],
        "ask_threshold": [(risk, decision != "allow") for risk, decision in risks if asks],
        "route_minimum": routes,
    }
    implied = {}
    for name, cases in sides.items():
        value = getattr(given, name)
        if cases:
            misfits, found = _best_fit(cases)
            if name in unread or value is None or misfits < _misfits(cases, value):
                implied[name] = found
    values = {name: found.roundest for name, found in implied.items()}
    thresholds = replace(given, **values)
    band = thresholds.ask_threshold
    is_ours = "ask_threshold" in unread and not asks
    if band is not None and (is_ours or band >= thresholds.risk_threshold):
        implied.pop("ask_threshold", None)
        thresholds = replace(thresholds, ask_threshold=None)
    return thresholds, implied


def _misfits(cases: _Sides, threshold: float) -> int:
    return sum((score >= threshold) != is_above for score, is_above in cases)


def _best_fit(cases: _Sides) -> tuple[int, Implied]:
    """The range with the fewest cases on the wrong side, and their number."""
    misfits, lower, fits = _misfits(cases, 0), 0.0, []
    for score, equal in groupby(sorted(c for c in cases if c[0] > -inf), key=lambda case: case[0]):
        fits.append((misfits, lower, score))
        misfits += sum(1 if is_above else -1 for _, is_above in equal)
        lower = score
    if lower < 1:
        fits.append((misfits, lower, 1.0))
    fewest, above, up_to = min(fits)
    return fewest, Implied(above=above, up_to=up_to)
