"""Shards in the ledger. A claim holds a run's cases and budget, and each shard draws on it.

While the claim is open, a shard keeps its entry in an index of its own, so that shards never race
for one file. The merge folds those into the main index, and closes the claim.
"""

from collections.abc import Mapping

from system1_action.core.errors import Refusal
from system1_action.paid.ledger.book import Ledger
from system1_action.paid.ledger.index import Charge, Index, RunEntry
from system1_action.settings.declared import Shard


def shard_id(whole_id: str, shard: Shard) -> str:
    return f"{whole_id}-{shard.index}of{shard.count}"


def family(index: Index, run_id: str) -> dict[str, RunEntry]:
    """A run and its shards, if it has any."""
    return {key: run for key, run in index.runs.items() if run_id in (key, run.parent)}


def spending(index: Index, run_id: str) -> list[Charge]:
    """The charges of the parts that could send requests, which a claim cannot."""
    runs = family(index, run_id).values()
    return [charge for run in runs for charge in run.charges if not charge.is_claim]


def read_shards(ledger: Ledger, index: Index, run_id: str) -> dict[str, RunEntry]:
    """What the shards of a workflow's claim have written apart. One call for each."""
    claim = index.runs.get(run_id)
    is_open = any(run.open_charge for run in family(index, run_id).values())
    count = (claim.shards or 0) if claim and is_open else 0
    ids = (shard_id(run_id, Shard(index=n, count=count)) for n in range(1, count + 1))
    return {key: run for each in ids for key, run in ledger.of_shard(each).read().runs.items()}


def fold(index: Index, shards: Mapping[str, RunEntry]) -> None:
    """Copies the shards' entries into the index, except where the index has a later state."""

    def progress(run: RunEntry) -> tuple[int, int]:
        return len(run.charges), sum(charge.settled for charge in run.charges)

    for key, run in shards.items():
        if key not in index.runs or progress(run) > progress(index.runs[key]):
            index.runs[key] = run.model_copy(deep=True)


def close_claim(entry: RunEntry) -> None:
    """Releases a claim's budget. Call it after `fold`, so that the shards' own spend counts."""
    if entry.shards and (reserved := entry.open_charge):
        reserved.requests, reserved.settled = 0, True
        reserved.usd = None if reserved.usd is None else 0.0


def are_one_run(run_id: str, entry: RunEntry, other_id: str, other: RunEntry) -> bool:
    """Whether two entries are parts of one run, which may hold the same held-out cases."""
    mine, theirs = entry.shard, other.shard
    are_siblings = mine and theirs and mine.count == theirs.count and mine.index != theirs.index
    return (
        other_id in (run_id, entry.parent)
        or other.parent == run_id
        or (bool(are_siblings) and other.fingerprint == entry.fingerprint)
    )


def draw_on_claim(index: Index, entry: RunEntry, charge: Charge) -> None:
    if (claim := index.claim_of(entry)) and (reserved := claim.open_charge):
        reduce_by(reserved, charge)


def reduce_by(reserved: Charge, taken: Charge) -> None:
    reserved.requests = max(0, reserved.requests - taken.requests)
    if reserved.usd is not None:
        reserved.usd = max(0.0, reserved.usd - (taken.usd or 0))


def refuse_another_division(index: Index, run_id: str, entry: RunEntry, shards: int | None) -> None:
    """Refuses a run that was divided otherwise before: its budget would be spent again."""
    whole_id = entry.parent or run_id
    counts = {
        run.shard and run.shard.count for run in index.runs.values() if run.parent == whole_id
    }
    if entry.shard and (claim := index.claim_of(entry)):
        if claim.shards is None:
            raise Refusal(
                "shard: its run has been taken up whole since, with this shard's part of the "
                "budget. No request was sent. Use that run's result, or resume that run."
            )
        counts.add(claim.shards)
    wanted = entry.shard.count if entry.shard else shards
    # A claimed run can be finished whole, because its shards' records are then carried over.
    if counts - {wanted} and (entry.shard or not entry.charges):
        raise other_division_refusal()


def other_division_refusal() -> Refusal:
    return Refusal(
        "shards: an earlier attempt of this workflow run had other shards or settings, and the "
        "budget belongs to the run. No request was sent. Restore them, or start a new run."
    )
