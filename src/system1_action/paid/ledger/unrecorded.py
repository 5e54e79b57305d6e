"""Spend that a run could not record itself, and that a later run found out."""

from math import fsum

from system1_action.paid.ledger.index import Charge, Index


def charge_unrecorded(index: Index, total: Charge) -> None:
    """Count what the ledger lacks of a run's `total`, whose id is the run's. Safe to repeat."""
    counted = [
        charge
        for run_id, run in index.runs.items()
        if total.id in (run_id, run.parent)
        for charge in run.charges
    ]
    counted += [c for run_id, c in index.unrecorded.items() if _is_part(run_id, of=total.id)]
    requests = total.requests - sum(charge.requests for charge in counted)
    known = index.unrecorded.get(total.id)
    if requests > (known.requests if known else 0):
        usd = total.usd and max(0.0, total.usd - fsum(charge.usd or 0 for charge in counted))
        index.unrecorded[total.id] = total.model_copy(update={"requests": requests, "usd": usd})


def is_held_by_claim(index: Index, run_id: str) -> bool:
    """Whether the run is a part of one whose claim still reserves the whole budget."""
    return any(
        run.open_charge and run.open_charge.is_claim
        for whole_id, run in index.runs.items()
        if _is_part(run_id, of=whole_id)
    )


def _is_part(run_id: str, *, of: str) -> bool:
    return run_id.startswith(f"{of}-")
