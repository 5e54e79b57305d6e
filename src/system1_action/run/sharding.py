"""Before and after the shards of a run: the claim, and the merge."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial
from itertools import chain, zip_longest
from math import inf

from system1_action.core.digests import digest
from system1_action.core.errors import Refusal, refusal_listing
from system1_action.ledger.admission import settle_charge
from system1_action.ledger.book import Ledger
from system1_action.ledger.index import CLAIM, Index
from system1_action.ledger.settlement import close_shards, keep_records, settle
from system1_action.ledger.shards import other_division_refusal
from system1_action.reports.assembly import assemble_report
from system1_action.reports.disclosure import Detail
from system1_action.reports.documents import PrivateConfig, RedactedReport, Report, RunHeader
from system1_action.reports.identity import Aspect, differences, fingerprint_sha256
from system1_action.reports.publishing import private_records
from system1_action.run.accounting import Account, spent_on
from system1_action.run.allowance import require_enough, require_enough_for_shards
from system1_action.run.context import Context, Inputs
from system1_action.run.exposure import exposure_of
from system1_action.run.freezing import check_freeze
from system1_action.run.planning import check_combination, make_plan
from system1_action.run.resuming import Earlier, Part
from system1_action.run.setup import Setup, usable_key
from system1_action.run.share import whole_id_of


def claim_for_shards(setup: Setup, inputs: Inputs, context: Context, *, count: int) -> list[str]:
    """Make every check of a whole run, and reserve its cases and budget. Returns warnings.

    Each shard of the same `workflow_run` then takes its part of the reservation.
    """
    if count > (cases := len(setup.split_cases())):
        raise Refusal(f"shards: {count} is more than the {cases} cases. Use fewer.")
    if context.workflow_run is None or setup.settings.shard or setup.settings.split == "audit":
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
    require_enough(replace(plan.allowance, usd_cap=inf), setup)  # Dollars are checked by shard.
    require_enough_for_shards(setup, plan.asks, plan.cases, count)
    if plan.allowance.requests:
        usable_key(setup, context.api_key)
    if claim and (claim.shards, claim.fingerprint) != (count, fingerprint_sha256(plan.header)):
        raise other_division_refusal()
    if not (claim and (claim.open_charge or claim.status == "complete")):
        account.admit(plan, earlier, shards=count)
    return account.warnings


def require_claim(setup: Setup, context: Context) -> None:
    """Without a claim on all the cases, one shard could spend while another is refused."""
    if (
        setup.provider.uses_up_heldout
        and setup.settings.shard
        and setup.settings.split == "heldout"
    ):
        claim = context.ledger.read().runs.get(context.workflow_run or "")
        if not (
            claim and claim.heldout_cases and claim.fingerprint == fingerprint_sha256(setup.header)
        ):
            raise Refusal(
                "shard: this workflow run holds no claim on these held-out cases. No request was "
                "sent. Re-run all jobs, or start a new run whose first job has the mode `claim` "
                "and the same inputs."
            )


def merge_shards(parts: Mapping[str, Part]) -> Report:
    """One report from all shards of a run, given by the names that an error should use."""
    ordered = _in_shard_order(parts)
    first = ordered[0]
    rounds = zip_longest(*(part.case_order for part in ordered))
    case_order = [case_id for case_id in chain.from_iterable(rounds) if case_id is not None]
    if len({*case_order}) < len(case_order):
        raise Refusal("The shards hold the same case twice. Give the shards of one run.")
    families = {whole_id_of(part.run_id) for part in ordered}
    run_id = families.pop() if len(families) == 1 else ""
    # A shard that was resumed with more has raised the budget of the whole.
    richest = max((part.config for part in ordered), key=lambda each: each.max_requests)
    caps = [part.config.max_usd for part in ordered]
    most_usd = None if None in caps else max(cap or 0.0 for cap in caps)
    config = {"base_url": None} | dict(first.config)
    config |= {"shard": None, "max_requests": richest.max_requests, "max_usd": most_usd}
    seen = [part.seen_in_development for part in ordered]
    looks = [part.second_look for part in ordered if part.second_look]
    own = {
        "run_id": run_id or digest([part.run_id for part in ordered])[:16],
        "started_at": min(part.started_at for part in ordered),
        "config": PrivateConfig(**config),
        "source": first.source.model_copy(update={"fork": any(p.source.fork for p in ordered)}),
        "case_order": case_order,
        "seen_in_development": sum(filter(None, seen)) or (None if None in seen else 0),
        "second_look": max(looks, key=lambda look: look.count, default=None),
        "began_under": next((part.began_under for part in ordered if part.began_under), []),
    }
    header = RunHeader(**{name: getattr(first, name) for name in RunHeader.model_fields} | own)
    worst = next((part for part in ordered if part.status != "complete"), first)
    return assemble_report(
        header,
        chain.from_iterable(map(private_records, ordered)),
        status="interrupted" if worst.status == "running" else worst.status,
        stop_reason=worst.stop_reason,
        finished_at=max(part.finished_at or part.started_at for part in ordered),
    )


def settle_merged(
    ledger: Ledger, merged: RedactedReport, parts: Collection[Part], detail: Detail = "cases"
) -> None:
    """Release what no shard took, and keep the freeze or the baseline."""
    close_shards(ledger, merged.run_id)
    whole = ledger.read().runs.get(merged.run_id)
    if whole and not whole.shards:
        return  # It was taken up whole since, and knows more than these shards.
    if whole is None:
        ledger.update(partial(_adopt, merged=merged, parts=parts))
    has_records = merged.split == "heldout" and keep_records(ledger, merged, detail)
    settle(ledger, merged, {}, has_records=has_records)


def _adopt(index: Index, merged: RedactedReport, parts: Collection[Part]) -> None:
    """Shards with no claim become one run, so that each file of it knows what the others spend."""
    for part in parts:
        if not (entry := index.runs.get(part.run_id)):
            continue
        last = entry.open_charge
        if last and part.status != "running" and part.http_attempts > last.requests_before:
            settle_charge(last, spent_on(part.all_records, part.config.price))
        if merged.run_id not in index.runs:
            nothing = {"id": CLAIM, "requests": 0, "usd": 0.0, "settled": True}
            claim = entry.charges[0].model_copy(update=nothing)
            own = {"shard": None, "parent": None, "shards": len(parts), "has_records": False}
            index.runs[merged.run_id] = entry.model_copy(
                update=own | {"heldout_cases": [], "charges": [claim]}
            )
        entry.parent = merged.run_id


def _in_shard_order(parts: Mapping[str, Part]) -> list[Part]:
    shards = {}
    for name, part in parts.items():
        if part.config.shard is None:
            raise Refusal(f"{name}: is not a shard. Give the reports of `run --shard I/N`.")
        shards[name] = part.config.shard
    if not shards:
        raise Refusal("There is no shard to merge. Give the reports of `run --shard I/N`.")
    first, *others = shards
    for name in others:
        if problems := differences(parts[first], parts[name], Aspect.MERGE):
            raise refusal_listing(
                f"{name}: is not from the same run as {first}.", problems, "Run that shard again."
            )
    count = shards[first].count
    seen = Counter(shard.index for shard in shards.values())
    problems = [
        f"shard {index}/{count} is {'given more than once' if seen[index] else 'missing'}"
        for index in range(1, count + 1)
        if seen[index] != 1
    ]
    if problems:
        raise refusal_listing("The shards do not make one run.", problems, "Give each one once.")
    return [parts[name] for name in sorted(shards, key=lambda name: shards[name].index)]
