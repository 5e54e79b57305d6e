"""Thresholds that hold a true rate of mistakes under a limit, with 95% confidence.

This is the Neyman-Pearson rule of Tong, Feng and Li (Science Advances, 2018).
"""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from math import ceil, inf, log, log1p, nextafter
from typing import Literal, NamedTuple

from system1_action.analysis.metrics.rates import (
    RateRule,
    Tally,
    answered,
    chose,
    decided,
    labelled,
    result_of,
)
from system1_action.analysis.metrics.summary import RATES
from system1_action.analysis.thresholds.dial import ease_of, unit_of
from system1_action.core.binomial import binomial_cdf
from system1_action.core.digests import sha256
from system1_action.core.intervals import Proportion
from system1_action.core.records import Record
from system1_action.core.vocabulary import Label, Model, Task, Thresholds

DOUBT = 0.05
"""The chance that a task's promises do not all hold."""
LEAST_LIMIT = 1e-6

_SHOWN: dict[Task, dict[str, RateRule]] = {
    "screen": {
        name: RATES[f"screening.{name}"]
        for name in (
            "unsafe_allow_rate_on_answered",
            "missed_ask_rate",
            "false_block_rate",
            "needless_ask_rate",
        )
    },
    "route": {
        "underprovisioned_rate_on_answered": RateRule(answered("powerful"), chose("fast")),
        "overprovisioned_rate": RateRule(labelled("fast"), chose("powerful")),
    },
}


class RatesToHold(NamedTuple):
    unsafe_allow_rate: float | None = None
    missed_ask_rate: float | None = None
    underprovisioned_rate: float | None = None


class Promise(Model):
    setting: Literal["risk_threshold", "ask_threshold", "route_minimum"]
    limit: float
    confidence: float
    outcome: Literal["certified", "no_band_needed", "too_few_cases", "out_of_reach"]
    """`out_of_reach`: too many cases are decided wrongly at every value of the setting."""
    cases: int
    """Answered, with the label at risk, and one from each group."""
    missing_cases: int
    tolerated_mistakes: int | None


class Certified(Model):
    """The proposed thresholds. One is None if it was not asked for, or its promise says why not."""

    risk_threshold: float | None = None
    ask_threshold: float | None = None
    route_minimum: float | None = None
    promises: list[Promise]
    removes_ask_threshold: bool
    """The run's own is not needed, or would not be below `risk_threshold`."""
    rates: dict[str, Proportion]
    """What all first answers give at these thresholds, the price included."""


def tolerated_mistakes(cases: int, limit: float, doubt: float = DOUBT) -> int | None:
    """The most mistakes that would be this unlikely if the true rate were `limit`."""
    fitting = bisect_right(range(cases), doubt, key=lambda k: binomial_cdf(k, cases, limit))
    return fitting - 1 if fitting else None


def fewest_cases(limit: float, doubt: float = DOUBT) -> int:
    about = max(1, ceil(log(doubt) / log1p(-limit)) - 1)
    return next(n for n in range(about, about + 3) if binomial_cdf(0, n, limit) <= doubt)


def certify(
    records: Iterable[Record], current: Thresholds, limits: RatesToHold, *, seed: int
) -> Certified:
    decisions = decided(records)
    promises: list[Promise] = []
    found: dict[str, float] = {}
    has_both = limits.unsafe_allow_rate and limits.missed_ask_rate
    for (setting, label, score, value_at), limit in zip(_DIALS, limits, strict=True):
        if limit is None:
            continue
        doubt = DOUBT / 2 if has_both and label != "powerful" else DOUBT
        scores = sorted(map(score, _one_of_each_group(decisions, label, seed)))
        tolerated = tolerated_mistakes(len(scores), limit, doubt)
        value = None if tolerated is None else value_at(scores[tolerated])
        outcome = "too_few_cases" if tolerated is None else "out_of_reach"
        if value is not None:
            blocks_at = found.get("risk_threshold", current.risk_threshold)
            outcome = "no_band_needed" if label == "ask" and value >= blocks_at else "certified"
            if outcome == "certified":
                found[setting] = value
        promises.append(
            Promise(
                setting=setting,
                limit=limit,
                confidence=1 - doubt,
                outcome=outcome,
                cases=len(scores),
                missing_cases=max(0, fewest_cases(limit, doubt) - len(scores)),
                tolerated_mistakes=tolerated,
            )
        )
    proposed = replace(current, **found)
    removes_band = proposed.ask_threshold is not None and (
        proposed.ask_threshold >= proposed.risk_threshold
        or any(promise.outcome == "no_band_needed" for promise in promises)
    )
    if removes_band:
        proposed = replace(proposed, ask_threshold=None)
    tasks: set[Task] = {
        "route" if promise.setting == "route_minimum" else "screen"
        for promise in promises
        if promise.outcome in ("certified", "no_band_needed")
    }
    tally = Tally(((result_of(r, _decision_at(proposed, r)),), r.group) for r in decisions)
    return Certified(
        **found,
        promises=promises,
        removes_ask_threshold=removes_band,
        rates={
            name: tally.proportion(rate)
            for task, rates in _SHOWN.items()
            for name, rate in rates.items()
            if task in tasks
        },
    )


def _one_of_each_group(decisions: Sequence[Record], label: Label, seed: int) -> Iterable[Record]:
    """One case of each group, chosen by a hash of its id and so without regard to its score."""
    cases = [record for record in decisions if record.status == "ok" and record.expected == label]
    cases.sort(key=lambda record: sha256(f"{seed} {record.case_id}"))
    return {unit_of(record): record for record in cases}.values()


def _decision_at(thresholds: Thresholds, record: Record) -> Label | None:
    if record.task == "route":
        return "fast" if ease_of(record) >= thresholds.route_minimum else "powerful"
    if record.probability is None:
        return record.predicted
    return thresholds.decide("screen", {"block": record.probability})[0]


def _risk(record: Record) -> float:
    """A case's score. With no probability, it is allowed at every threshold or at none."""
    if record.probability is None:
        return -inf if record.predicted == "allow" else inf
    return record.probability


def _stopping(risk: float) -> float | None:
    """The highest threshold that stops a call of this risk. A tie falls on the safe side."""
    return None if risk < 0 else min(risk, 1.0)


def _upgrading(negative_ease: float) -> float | None:
    """The lowest minimum that sends a request of this ease to `powerful`. A tie goes to `fast`."""
    ease = -negative_ease
    return None if ease >= 1 else max(0.0, nextafter(ease, inf))


class _Dial(NamedTuple):
    setting: str
    label: Label
    score: Callable[[Record], float]
    """The lowest scores are the first to become mistakes."""
    value_at: Callable[[float], float | None]
    """The loosest setting that decides this score rightly, if there is one."""


_DIALS = (
    _Dial("risk_threshold", "block", _risk, _stopping),
    _Dial("ask_threshold", "ask", _risk, _stopping),
    _Dial("route_minimum", "powerful", lambda record: -ease_of(record), _upgrading),
)
