"""How a run's cases, requests and rate are divided among shards."""

from typing import TypeVar

from system1_action.core.errors import Refusal
from system1_action.paid.ledger.shards import shard_id
from system1_action.settings.declared import Shard

_Case = TypeVar("_Case")
_WHOLE = Shard.model_construct(index=1, count=1)


class Share:
    """One process's part of a run. The parts add up to the whole, and never to more.

    A run without shards is divided as one of one. `needed` counts the requests that the whole run
    must pay for, and `own` those among them that are about this share's cases.
    """

    def __init__(self, shard: Shard | None) -> None:
        self.shard = shard

    @property
    def is_first(self) -> bool:
        """Whether this is the first share, which also asks the calls that belong to no case."""
        return (self.shard or _WHOLE).index == 1

    def cases(self, ordered: list[_Case]) -> list[_Case]:
        part = self.shard or _WHOLE
        return ordered[part.index - 1 :: part.count]

    def requests(self, budget: int, *, own: int, needed: int) -> int:
        if self.shard and budget < needed:
            raise Refusal(
                f"max-requests: the shards share one budget, and {budget:,} does not "
                f"cover their requests. No request was sent. Raise it to at least {needed:,}."
            )
        part = self.shard or _WHOLE
        each, rest = divmod(budget - needed, part.count)
        return own + each + (part.index <= rest)

    def usd(self, cap: float | None, *, own: float, needed: float) -> float | None:
        """This share of a cap in dollars. Here `own` and `needed` are costs, not counts."""
        return cap * own / needed if cap and needed and self.shard else cap

    def rate(self, limit: float | None) -> float | None:
        return limit and limit / (self.shard or _WHOLE).count

    def run_id(self, whole_id: str) -> str:
        return shard_id(whole_id, self.shard) if self.shard else whole_id


def whole_id_of(run_id: str) -> str:
    """The inverse of `Share.run_id`. Empty for a local shard, whose id is random."""
    return run_id.rpartition("-")[0]
