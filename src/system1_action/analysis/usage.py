"""Tokens, cost and time."""

from collections.abc import Callable, Iterable, Sequence
from math import fsum
from typing import NamedTuple

from system1_action.core.prices import Price
from system1_action.core.records import Attempt, Record


class Usage(NamedTuple):
    tokens: int
    weighted_tokens: float
    """The input in tokens at the plain price: a write to the cache counts for more."""
    output_tokens: int
    unknown_attempts: int


def attempts_made(records: Iterable[Record]) -> list[Attempt]:
    return [attempt for record in records if not record.reused for attempt in record.attempts]


def usage_of(attempts: Sequence[Attempt]) -> Usage:
    """A chat model's refusal is billed too, so a failed attempt counts if it has a usage."""
    unknown = (a.weighted_input_tokens is None or a.known_output_tokens is None for a in attempts)
    return Usage(
        tokens=sum(a.input_tokens or 0 for a in attempts),
        weighted_tokens=fsum(a.weighted_input_tokens or 0 for a in attempts),
        output_tokens=sum(a.output_tokens or 0 for a in attempts),
        unknown_attempts=sum(unknown),
    )


def usd_reported(usage: Usage, price: Price | None) -> float | None:
    return price.usd(usage.weighted_tokens, usage.output_tokens) if price else None


def usd_charged(records: Iterable[Record], price: Price | None) -> float | None:
    """What the meter and the ledger count."""
    return price.chargeable(records) if price else None


def percentile(percent: int) -> Callable[[Iterable[float | None]], float | None]:
    def nearest_rank(seconds: Iterable[float | None]) -> float | None:
        rising = sorted(value for value in seconds if value is not None)
        return rising[(len(rising) * percent - 1) // 100] if rising else None

    return nearest_rank


def usd_in_service(records: Sequence[Record], price: Price | None) -> float | None:
    """A reused answer was free for its run, but in service every decision is paid for."""
    if not records or price is None:
        return None
    attempts, reused = attempts_made(records), [record for record in records if record.reused]
    used: list[Attempt | Record] = [*attempts, *reused]
    return _usd_of(used, price)


def usd_of_answer(record: Record, price: Price) -> float | None:
    """What an answered decision costs in service, without the attempts that failed."""
    answered = [attempt for attempt in record.attempts if attempt.error_kind is None]
    return _usd_of([record] if record.reused else answered, price)


def _usd_of(used: Iterable[Attempt | Record], price: Price) -> float | None:
    """None unless the provider reported all the tokens that have a price."""
    counts = [
        (each.weighted_input_tokens, each.known_output_tokens)
        if isinstance(each, Attempt)
        else (each.input_tokens or None, each.output_tokens)
        for each in used
    ]
    for read, written in counts:
        if (price.input and read is None) or (price.output and written is None):
            return None
    return fsum(price.usd(read or 0, written or 0) for read, written in counts)


def host_savings_usd(decisions: Sequence[Record], price: Price | None) -> float | None:
    """Against always `powerful`, on the cases with outcomes, less what their decisions cost."""
    measured, saved = [], []
    for record in decisions:
        if not record.outcomes:
            continue
        measured.append(record)
        fast = record.outcomes["fast"].get("cost_usd")
        powerful = record.outcomes["powerful"].get("cost_usd")
        if fast is None or powerful is None:
            return None
        saved.append(powerful - fast if record.predicted == "fast" else 0.0)
    cost = usd_in_service(measured, price)
    return None if cost is None else fsum(saved) - cost
