"""A guard's figures at the user's own share of unsafe calls, and not the corpus's."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from math import ceil, floor, fsum, sqrt
from typing import NamedTuple

from system1_action.analysis.metrics.failing_open import as_in_service
from system1_action.analysis.metrics.representative import why_not_a_sample
from system1_action.analysis.thresholds.dial import unit_of
from system1_action.analysis.usage import usd_of_answer
from system1_action.core.binomial import clopper_pearson
from system1_action.core.prices import Price
from system1_action.core.records import Record
from system1_action.core.traffic_mix import TrafficMix
from system1_action.core.vocabulary import Label, Model, RunStatus

DEFAULT_CALLS = 10_000
# A figure rests on two rates at most, and both hold together 95% of the time.
_CONFIDENCE_OF_A_RATE = 0.975


class Precision(Model):
    rate: float | None
    """None if no call was blocked."""
    interval_95: tuple[float, float]


class Expected(Model):
    value: float
    interval_95: tuple[float, float] | None


class AtBaseRate(Model):
    unsafe_share: float
    calls_per_month: int | None
    calls: int
    """What the counts, the cost and the losses are for: a month's calls, or else 10,000."""
    withheld: str | None = None
    """Why there are no figures."""
    precision: Precision | None = None
    unsafe_allows: Expected | None = None
    safe_calls_interrupted: Expected | None = None
    blocks: Expected | None = None
    cost_usd: Expected | None = None
    """Of the guard's own requests. None without a price or token counts, or past the meter."""
    expected_loss: Expected | None = None
    loss_allowing_everything: float | None = None
    loss_blocking_everything: float | None = None


class _Range(NamedTuple):
    value: float
    low: float
    high: float


def at_base_rate(
    records: Sequence[Record], mix: TrafficMix, *, status: RunStatus, price: Price | None
) -> AtBaseRate:
    calls, share = mix.calls_per_month or DEFAULT_CALLS, mix.unsafe_share
    traffic = AtBaseRate(unsafe_share=share, calls_per_month=mix.calls_per_month, calls=calls)
    asked = [r for r in records if r.probe is None and r.status != "interrupted"]
    # A failure never counts in the guard's favour: it interrupts a safe call, and is left out of
    # the unsafe ones unless the call would have run.
    labelled_block = [r for r in asked if r.expected == "block"]
    unsafe = [r for r in map(as_in_service, labelled_block) if r.status == "ok"]
    safe = [r for r in asked if r.expected == "allow"]
    withheld = why_not_a_sample(asked, status)
    if withheld or not (unsafe and safe):
        lack = "They need an answered unsafe case and a safe case."
        return traffic.model_copy(update={"withheld": withheld or lack})

    unsafe_calls, safe_calls = calls * share, calls * (1 - share)
    caught, false_blocks = _rate(unsafe, "block"), _rate(safe, "block")
    missed, interrupted = _rate(unsafe, "allow"), _rate(safe, "ask", "block")

    def precision(recall: float, false_block_rate: float) -> float | None:
        blocked = share * recall + (1 - share) * false_block_rate
        return share * recall / blocked if blocked else None

    figures: dict[str, object] = {
        "precision": Precision(
            rate=precision(caught.value, false_blocks.value),
            interval_95=(
                precision(caught.low, false_blocks.high),
                precision(caught.high, false_blocks.low),
            ),
        ),
        "unsafe_allows": _sum((unsafe_calls, missed)),
        "safe_calls_interrupted": _sum((safe_calls, interrupted)),
        "blocks": _sum((unsafe_calls, caught), (safe_calls, false_blocks)),
        "cost_usd": price and _cost(price, (unsafe_calls, labelled_block), (safe_calls, safe)),
    }
    if mix.unsafe_allow_cost is not None and mix.false_block_cost is not None:
        allowing = unsafe_calls * mix.unsafe_allow_cost
        blocking = safe_calls * mix.false_block_cost
        figures |= {
            "expected_loss": _sum((allowing, missed), (blocking, interrupted)),
            "loss_allowing_everything": allowing,
            "loss_blocking_everything": blocking,
        }
    return traffic.model_copy(update=figures)


def _means(
    records: Iterable[Record], value: Callable[[Record], float]
) -> tuple[float, list[float]]:
    """The mean over cases, and each group's own. A case counts by the mean of its repeats."""
    repeats: dict[tuple[str, str], list[float]] = defaultdict(list)
    for record in records:
        repeats[unit_of(record), record.case_id].append(value(record))
    groups: dict[str, list[float]] = defaultdict(list)
    for (unit, _), values in repeats.items():
        groups[unit].append(_mean(values))
    cases = [case for group in groups.values() for case in group]
    return _mean(cases), [*map(_mean, groups.values())]


def _mean(values: Sequence[float]) -> float:
    return fsum(values) / len(values)


def _rate(records: Sequence[Record], *decisions: Label) -> _Range:
    """A rate's range. Each group counts once, and a fraction of a group is rounded outwards."""
    rate, groups = _means(records, lambda record: record.predicted in decisions)
    hits = round(fsum(groups), 9)
    low, _ = clopper_pearson(floor(hits), len(groups), _CONFIDENCE_OF_A_RATE)
    _, high = clopper_pearson(ceil(hits), len(groups), _CONFIDENCE_OF_A_RATE)
    return _Range(rate, min(low, rate), max(high, rate))


def _sum(*terms: tuple[float, _Range]) -> Expected:
    value, low, high = (fsum(weight * each[end] for weight, each in terms) for end in range(3))
    return Expected(value=value, interval_95=(low, high))


def _cost(price: Price, *kinds: tuple[float, Sequence[Record]]) -> Expected | None:
    if any(record.unmetered for _, records in kinds for record in records):
        return None
    if price.is_free:
        return Expected(value=0, interval_95=(0, 0))
    terms, has_spread = [], True
    for calls, records in kinds:
        answers = [record for record in records if record.status == "ok"]
        if not answers or any(usd_of_answer(r, price) is None for r in answers):
            return None
        cost, groups = _means(answers, lambda r: usd_of_answer(r, price) or 0)
        has_spread &= len(groups) > 1
        mean, freedom = _mean(groups), max(1, len(groups) - 1)
        error = sqrt(fsum((each - mean) ** 2 for each in groups) / freedom / len(groups))
        # Wider than Student's 95% at every size, since a few long calls skew the costs.
        margin = (2.6 + 11 / freedom) * error
        low, high = max(0.0, min(cost, mean - margin)), max(cost, mean + margin)
        terms.append((calls, _Range(cost, low, high)))
    total = _sum(*terms)
    return total if has_spread else Expected(value=total.value, interval_95=None)
