"""Tokens, cost and time."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from math import fsum

from system1_action.core.records import Attempt, Record


@dataclass(frozen=True)
class Usage:
    tokens: int
    unknown_attempts: int


def attempts_made(records: Iterable[Record]) -> list[Attempt]:
    return [attempt for record in records if not record.reused for attempt in record.attempts]


def usage_of(attempts: Sequence[Attempt]) -> Usage:
    known = [a.input_tokens for a in attempts if a.input_tokens is not None and not a.error_kind]
    return Usage(tokens=sum(known), unknown_attempts=len(attempts) - len(known))


def cost_usd(tokens: int, usd_per_million: float | None) -> float | None:
    return None if usd_per_million is None else tokens * usd_per_million / 1_000_000


def percentile(percent: int) -> Callable[[Iterable[float | None]], float | None]:
    def nearest_rank(seconds: Iterable[float | None]) -> float | None:
        rising = sorted(value for value in seconds if value is not None)
        return rising[(len(rising) * percent - 1) // 100] if rising else None

    return nearest_rank


def host_savings_usd(decisions: Sequence[Record], usd_per_million: float | None) -> float | None:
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
    usage = usage_of(attempts_made(measured))
    # A reused answer was free for this run, but a router in service pays for every decision.
    reused = [record.input_tokens for record in measured if record.reused]
    cost = cost_usd(usage.tokens + sum(filter(None, reused)), usd_per_million)
    unknown = usd_per_million != 0 and (usage.unknown_attempts or None in reused)
    return None if not measured or cost is None or unknown else fsum(saved) - cost
