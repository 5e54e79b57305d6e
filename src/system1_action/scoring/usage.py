"""Tokens, cost and time."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from math import fsum

from system1_action.core.prices import Price
from system1_action.core.records import Attempt, Record


@dataclass(frozen=True)
class Usage:
    tokens: int
    output_tokens: int
    unknown_attempts: int


def attempts_made(records: Iterable[Record]) -> list[Attempt]:
    return [attempt for record in records if not record.reused for attempt in record.attempts]


def usage_of(attempts: Sequence[Attempt]) -> Usage:
    """A chat model's refusal is billed too, so a failed attempt counts if it has a usage."""
    unknown = (
        a.input_tokens is None or (a.output_tokens is None and a.max_output_tokens > 0)
        for a in attempts
    )
    return Usage(
        tokens=sum(a.input_tokens or 0 for a in attempts),
        output_tokens=sum(a.output_tokens or 0 for a in attempts),
        unknown_attempts=sum(unknown),
    )


def percentile(percent: int) -> Callable[[Iterable[float | None]], float | None]:
    def nearest_rank(seconds: Iterable[float | None]) -> float | None:
        rising = sorted(value for value in seconds if value is not None)
        return rising[(len(rising) * percent - 1) // 100] if rising else None

    return nearest_rank


def usd_in_service(records: Sequence[Record], price: Price | None) -> float | None:
    """A reused answer was free for its run, but in service every decision is paid for."""
    usage = usage_of(attempts_made(records))
    reused = [record for record in records if record.reused]
    unknown = usage.unknown_attempts or any(record.input_tokens is None for record in reused)
    if not records or price is None or (unknown and not price.is_free):
        return None
    return price.usd(
        usage.tokens + sum(record.input_tokens or 0 for record in reused),
        usage.output_tokens + sum(record.output_tokens or 0 for record in reused),
    )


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
