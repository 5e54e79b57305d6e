"""How a cap in dollars is divided among shards, whose requests differ in size."""

from collections.abc import Sequence
from math import fsum

from system1_action.corpus.cases import Case
from system1_action.paid.allowance import allow, refuse_cap
from system1_action.paid.meter.budget import MARGIN_USD
from system1_action.paid.resuming import Earlier
from system1_action.paid.setup import Setup
from system1_action.paid.shards.share import Share
from system1_action.runs.asks import Ask


def own_cap(setup: Setup, asks: Sequence[Ask], ordered: list[Case]) -> float | None:
    """This process's part of `max-usd`. `asks` are those that the whole run pays for."""
    cap, shard = setup.settings.max_usd, setup.settings.shard
    if not (cap and shard):
        return cap
    weights = [weight for weight, _ in _costs(setup, asks, ordered, shard.count)]
    return Share(shard).usd(cap, own=weights[shard.index - 1], needed=sum(weights))


def _costs(
    setup: Setup, asks: Sequence[Ask], ordered: list[Case], count: int
) -> list[tuple[float, float]]:
    """For each shard, its weight in dividing `max-usd`, and the least with which it starts."""
    shard_of = {case.id: position % count for position, case in enumerate(ordered)}
    own: list[list[Ask]] = [[] for _ in range(count)]
    for ask in asks:
        own[shard_of.get(ask.case.id, 0)].append(ask)  # The first asks the calls of `[must]`.
    costs = []
    for each in own:
        needs = allow(setup, each, requests=len(each), max_usd=None, earlier=Earlier(run_id=""))
        least = needs.least_usd if needs.needed_requests else 0.0
        costs.append((least if needs.worst_cases_usd else least * len(each), least))
    return costs


def require_enough_for_shards(
    setup: Setup, asks: Sequence[Ask], ordered: list[Case], count: int
) -> None:
    """Refuse now what one of the shards would, after the others had spent."""
    if (cap := setup.settings.max_usd) is not None:
        costs = _costs(setup, asks, ordered, count)
        total = fsum(weight for weight, _ in costs)
        enough = max((least * total / weight for weight, least in costs if weight), default=0.0)
        if enough > cap + MARGIN_USD:
            refuse_cap(cap, enough=enough)
