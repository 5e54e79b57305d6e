"""What a run needs, and whether its budget covers that."""

import decimal
from collections.abc import Sequence
from math import fsum, inf
from typing import NamedTuple, NoReturn

from system1_action.core.errors import Refusal
from system1_action.core.numbers import counted, usd
from system1_action.core.prices import FREE, Price
from system1_action.paid.meter.budget import MARGIN_USD, Budget
from system1_action.paid.meter.charging import Reserves
from system1_action.paid.resuming import Earlier
from system1_action.paid.setup import Setup
from system1_action.runs.asks import Ask


class Allowance(NamedTuple):
    """What this process needs and may spend: its share, less what earlier parts spent."""

    needed_requests: int
    missing_requests: int
    lost_requests: int
    requests: int
    """The most that can be sent, retries included."""
    price: Price
    """Free if it is unknown, and then no cap in dollars is accepted."""
    reserves: Reserves
    typical_usd: float
    worst_cases_usd: Sequence[float]
    """Of each first attempt whose request is known beforehand."""
    unknown_request_usd: float
    """The least that any other request must reserve."""
    most_usd: float
    max_usd: float | None
    """Its share of the cap, of which `usd_cap` is what is left."""
    usd_cap: float

    @property
    def cautious_usd(self) -> float:
        """The worst-case cost of one attempt for each question."""
        return fsum(self.worst_cases_usd)

    @property
    def least_usd(self) -> float:
        """The least cap with which it can finish: the typical cost, and one worst case."""
        last = max(self.worst_cases_usd, default=self.unknown_request_usd)
        return min(self.typical_usd + last, self.cautious_usd or inf)

    def budget(self) -> Budget:
        known = len(self.worst_cases_usd)
        mean = self.cautious_usd / known if known else self.unknown_request_usd
        return Budget(
            requests=self.requests,
            reserves=self.reserves,
            usd=self.usd_cap,
            price=self.price,
            usd_per_promise=mean,
            knows_requests=bool(known),
        )


def allow(
    setup: Setup,
    asks: Sequence[Ask],
    *,
    requests: int,
    max_usd: float | None,
    earlier: Earlier,
    optional_asks: int = 0,
) -> Allowance:
    """The allowance for these questions.

    `requests` and `max_usd` are this shard's totals. `optional_asks` may be asked later, if budget
    is left.
    """
    price, limits = setup.endpoint.price or FREE, setup.limits
    spent, lost = earlier.records, earlier.lost
    reserves = Reserves(setup.provider, (each for record in spent for each in record.attempts))
    known = () if price.is_free else (setup.subject.request_for(a.case, a.probe) for a in asks)
    attempts = [reserves.attempt_for(body, len(body)) for body in known if body is not None]
    worst_cases = [price.charge(attempt) for attempt in attempts]
    dearest = price.charge(reserves.attempt_for(None, limits.request_bytes))
    if len(attempts) == len(asks) > 0:
        dearest = max(worst_cases)
    left = requests - lost.requests - sum(record.http_attempts for record in spent)
    needed = len(asks) if limits.attempts else 0
    most = max(0, min(left, (len(asks) + optional_asks) * limits.attempts))
    usd_cap = inf
    if max_usd is not None and not price.is_free:
        usd_cap = max_usd - (lost.usd or 0) - price.chargeable(spent)
    most_usd = fsum(worst_cases) + max(0, most - len(attempts)) * dearest
    if setup.settings.monthly_max_usd is not None and not price.is_free:
        usd_cap = min(usd_cap, most_usd)  # What the ledger will reserve.
    return Allowance(
        needed_requests=needed,
        missing_requests=max(0, needed - left) if needed else 0,
        lost_requests=lost.requests,
        requests=most,
        price=price,
        reserves=reserves,
        typical_usd=fsum(price.typical(a.request_bytes, a.max_output_tokens) for a in attempts),
        worst_cases_usd=worst_cases,
        unknown_request_usd=price.charge(reserves.attempt_for(None, 0)),
        most_usd=max(0, min(most_usd, usd_cap)),
        max_usd=max_usd,
        usd_cap=usd_cap,
    )


def require_enough(allowance: Allowance, setup: Setup) -> None:
    settings, endpoint = setup.settings, setup.endpoint
    if not endpoint.price and (settings.max_usd, settings.monthly_max_usd) != (None, None):
        unknown = (
            f"`{part}-usd-per-million`"
            for part in ("input", "output")
            if getattr(endpoint, f"{part}_usd_per_million") is None
        )
        raise Refusal(
            "A cap in dollars needs a price, and this model's is unknown. No request was "
            f"sent. Give {' and '.join(unknown)}."
        )
    shards = settings.shard.count if settings.shard else 1
    if missing := allowance.missing_requests:
        is_untouched = allowance.requests == settings.max_requests
        left = "the budget is" if is_untouched else f"has {allowance.requests:,} left of"
        lost = ""
        if allowance.lost_requests:
            lost = (
                "A part of it that is still running, left no records or went on in another file "
                f"holds {allowance.lost_requests:,}, and its cases would be asked again. "
            )
        advice = f"Raise it to at least {settings.max_requests + missing * shards:,}."
        if settings.shard:
            advice += " The shards share one budget."
        raise Refusal(
            f"max-requests: this run needs {counted(allowance.needed_requests, 'request')}, and "
            f"{left} {settings.max_requests:,}. "
            f"{lost}No request was sent. {advice}"
        )
    if allowance.needed_requests and allowance.least_usd > allowance.usd_cap + MARGIN_USD:
        short, cap = allowance.least_usd - allowance.usd_cap, settings.max_usd or 0.0
        growth = cap / allowance.max_usd if allowance.max_usd else shards
        refuse_cap(cap, enough=cap + short * growth)


def refuse_cap(cap: float, *, enough: float) -> NoReturn:
    rounded_up = decimal.Context(3, decimal.ROUND_CEILING).create_decimal(repr(enough))
    raise Refusal(
        f"max-usd: {usd(cap)} does not cover this run. No request was sent. Raise it to at least "
        f"{rounded_up:f}; `system1 plan` gives the estimate."
    )
