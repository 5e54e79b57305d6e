"""Shards in the ledger. A claim holds a run's cases and budget, and each shard draws on it."""

from system1_action.core.errors import Refusal
from system1_action.ledger.index import Charge, Index, RunEntry


def family(index: Index, run_id: str) -> dict[str, RunEntry]:
    """A run and its shards, if it has any."""
    return {key: run for key, run in index.runs.items() if run_id in (key, run.parent)}


def lost_charges(index: Index, run_id: str, *, has_journal: bool) -> list[Charge]:
    """The reservations of parts that may have sent requests, and left no records."""
    shards = family(index, run_id)
    own = [*shards.pop(run_id).charges] if run_id in shards else []
    if has_journal:
        del own[-1:]
    if shards:
        del own[:1]  # The claim itself sent nothing.
    charges = [*own, *(charge for shard in shards.values() for charge in shard.charges)]
    return [charge for charge in charges if not charge.settled]


def claim_of(index: Index, entry: RunEntry) -> RunEntry | None:
    return index.runs.get(entry.parent or "")


def are_one_run(run_id: str, entry: RunEntry, other_id: str, other: RunEntry) -> bool:
    """Such entries hold the same held-out cases without using them twice."""
    mine, theirs = entry.shard, other.shard
    are_siblings = mine and theirs and mine.count == theirs.count and mine.index != theirs.index
    return (
        other_id in (run_id, entry.parent)
        or other.parent == run_id
        or (bool(are_siblings) and other.fingerprint == entry.fingerprint)
    )


def draw_on_claim(index: Index, entry: RunEntry, charge: Charge) -> None:
    if (claim := claim_of(index, entry)) and (reserved := claim.open_charge):
        reserved.requests = max(0, reserved.requests - charge.requests)
        if reserved.usd is not None:
            reserved.usd = max(0.0, reserved.usd - (charge.usd or 0))


def refuse_another_division(index: Index, run_id: str, entry: RunEntry, shards: int | None) -> None:
    """Each shard has its own part of the budget, so other shards would spend it again."""
    whole_id = entry.parent or run_id
    counts = {
        run.shard and run.shard.count for run in index.runs.values() if run.parent == whole_id
    }
    if entry.shard and (claim := claim_of(index, entry)):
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
