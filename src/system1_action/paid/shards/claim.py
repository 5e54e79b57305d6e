"""Before the shards of a workflow start: one claim on all their cases and budget."""

from math import inf

from system1_action.core.errors import Refusal
from system1_action.paid.accounting import Account
from system1_action.paid.allowance import require_enough
from system1_action.paid.context import Context, Inputs
from system1_action.paid.exposure import exposure_of
from system1_action.paid.freezing import check_freeze
from system1_action.paid.ledger.shards import other_division_refusal
from system1_action.paid.planning import check_combination, make_plan
from system1_action.paid.resuming import Earlier
from system1_action.paid.setup import Setup, usable_key
from system1_action.paid.shards.dollars import require_enough_for_shards
from system1_action.runs.identity import fingerprint_sha256


def claim_for_shards(setup: Setup, inputs: Inputs, context: Context, *, count: int) -> list[str]:
    """Make every check of a whole run, and reserve its cases and budget. Returns warnings.

    Each shard of the same `workflow_run` then takes its part of the reservation.
    """
    if count > (cases := len(setup.split_cases())):
        raise Refusal(f"shards: {count} is more than the {cases} cases. Use fewer.")
    if context.workflow_run is None or setup.settings.shard or setup.settings.split.watches_drift:
        raise Refusal("shards: a claim is for a whole development or held-out run in a workflow.")
    check_combination(setup)
    account = Account(setup, inputs, context)
    index = account.read()
    claim = index.runs.get(context.workflow_run) if index else None
    exposure = exposure_of(setup, context, index, context.workflow_run)
    check_freeze(setup, inputs.freeze)
    charges = len(claim.charges) if claim else 0
    earlier = Earlier(run_id=context.workflow_run, charges=charges, exposure=exposure)
    plan = make_plan(setup, inputs, context, earlier)
    require_enough(plan.allowance._replace(usd_cap=inf), setup)  # Dollars are checked by shard.
    require_enough_for_shards(setup, plan.asks, plan.cases, count)
    if plan.allowance.requests:
        usable_key(setup, context.api_key)
    if claim and (claim.shards, claim.fingerprint) != (count, fingerprint_sha256(plan.header)):
        raise other_division_refusal()
    if not (claim and (claim.open_charge or claim.status == "complete")):
        account.admit(plan, earlier, shards=count)
    return account.warnings
