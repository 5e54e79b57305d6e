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
    if not records or price is None:
        return None
    attempts, reused = attempts_made(records), [record for record in records if record.reused]
    used: list[Attempt | Record] = [*attempts, *reused]
    if not all(_is_counted(each, price) for each in used):
        return None
    usage = usage_of(attempts)
    return price.usd(
        usage.tokens + sum(record.input_tokens or 0 for record in reused),
        usage.output_tokens + sum(record.output_tokens or 0 for record in reused),
    )


def usd_of_answer(record: Record, price: Price) -> float | None:
    """What an answered decision costs in service, without the attempts that failed."""
    # The record's totals skip a request whose tokens went unreported.
    answered = [attempt for attempt in record.attempts if attempt.error_kind is None]
    if not all(_is_counted(each, price) for each in ([record] if record.reused else answered)):
        return None
    return price.usd(record.input_tokens or 0, record.output_tokens or 0)


def _is_counted(used: Attempt | Record, price: Price) -> bool:
    """Whether the provider reported all the tokens that have a price."""
    may_write = not isinstance(used, Attempt) or used.max_output_tokens > 0
    lacks_output = may_write and price.output and used.output_tokens is None
    return not (lacks_output or (price.input and used.input_tokens is None))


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
