"""What a run needs, and whether its budget covers that."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf

from system1_action.core.errors import Refusal
from system1_action.core.numbers import counted, usd
from system1_action.run.meter.budget import (
    TYPICAL_BYTES_PER_TOKEN,
    Budget,
    cautious_tokens,
    chargeable_tokens,
    usd_for,
)
from system1_action.run.meter.gate import Ask
from system1_action.run.resuming import Earlier
from system1_action.run.setup import Setup


@dataclass(frozen=True, kw_only=True)
class Allowance:
    """Of this process: one shard's share, less what earlier parts spent."""

    needed_requests: int
    missing_requests: int
    lost_requests: int
    requests: int
    """The most that can be sent, retries included."""
    typical_tokens: float
    cautious_tokens: int
    """For one attempt each, like `typical_tokens`."""
    most_tokens: float
    token_cap: float
    request_bytes: Sequence[int]

    def budget(self) -> Budget:
        mean = sum(self.request_bytes) // max(1, len(self.request_bytes))
        return Budget(requests=self.requests, tokens=self.token_cap, mean_request_bytes=mean)


def allow(
    setup: Setup,
    asks: Sequence[Ask],
    *,
    requests: int,
    max_usd: float | None,
    earlier: Earlier,
    optional_asks: int = 0,
) -> Allowance:
    """`requests` and `max_usd` are this shard's totals. `optional_asks` may follow from spare."""
    price, limits = setup.endpoint.usd_per_million, setup.limits
    known = [setup.subject.request_for(ask.case, ask.probe) for ask in asks] if price else []
    sizes = [len(request) for request in known if request is not None]
    largest = max(sizes, default=0) if len(sizes) == len(asks) > 0 else limits.request_bytes
    spent, lost = earlier.records, earlier.lost
    left = requests - lost.requests - sum(record.http_attempts for record in spent)
    needed = len(asks) if limits.attempts else 0
    most = max(0, min(left, (len(asks) + optional_asks) * limits.attempts))
    token_cap = inf
    if price and max_usd is not None:
        token_cap = (max_usd - (lost.usd or 0)) * 1e6 / price - chargeable_tokens(spent)
    cautious = sum(map(cautious_tokens, sizes))
    most_tokens = cautious + max(0, most - len(sizes)) * cautious_tokens(largest)
    if price and setup.settings.monthly_max_usd is not None:
        token_cap = min(token_cap, most_tokens)  # What the ledger will reserve.
    return Allowance(
        needed_requests=needed,
        missing_requests=max(0, needed - left) if needed else 0,
        lost_requests=lost.requests,
        requests=most,
        typical_tokens=sum(sizes) / TYPICAL_BYTES_PER_TOKEN,
        cautious_tokens=cautious,
        most_tokens=max(0, min(most_tokens, token_cap)),
        token_cap=token_cap,
        request_bytes=sizes,
    )


def require_enough(allowance: Allowance, setup: Setup) -> None:
    settings, price = setup.settings, setup.endpoint.usd_per_million
    if price is None and (settings.max_usd is not None or settings.monthly_max_usd is not None):
        raise Refusal(
            "A cap in dollars needs a price, and this provider's is unknown. No request was "
            "sent. Give `input-usd-per-million`."
        )
    if missing := allowance.missing_requests:
        is_untouched = allowance.requests == settings.max_requests
        left = "the budget is" if is_untouched else f"has {allowance.requests:,} left of"
        lost = (
            f"A part of it that is still running, or left no records, holds "
            f"{allowance.lost_requests:,}, and its cases would be asked again. "
        ) * bool(allowance.lost_requests)
        advice = f"Raise it to at least {settings.max_requests + missing:,}."
        if settings.shard:
            advice = "Raise it: the shards share one budget."
        raise Refusal(
            f"max-requests: this run needs {counted(allowance.needed_requests, 'request')}, and "
            f"{left} {settings.max_requests:,}. "
            f"{lost}No request was sent. {advice}"
        )
    # The last request needs room for its cautious reservation on top of what the others cost.
    needed = allowance.typical_tokens + cautious_tokens(max(allowance.request_bytes, default=0))
    least = min(needed, allowance.cautious_tokens or inf)
    if allowance.needed_requests and least > allowance.token_cap:
        raise Refusal(
            f"max-usd: {usd(settings.max_usd)} does not cover this run, which needs about "
            f"{usd(usd_for(needed, price))} more. No request was sent. Raise the cap; "
            "`system1 plan` gives the estimate."
        )
