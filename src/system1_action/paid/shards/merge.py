"""After the shards have run: one report, and one entry in the ledger."""

from collections import Counter
from collections.abc import Collection, Mapping
from functools import partial
from itertools import chain, zip_longest

from system1_action.core.digests import digest
from system1_action.core.errors import Refusal, refusal_listing
from system1_action.paid.accounting import spent_on
from system1_action.paid.ledger.admission import settle_charge
from system1_action.paid.ledger.book import Ledger
from system1_action.paid.ledger.index import Index
from system1_action.paid.ledger.settlement import close_shards, keep_records, settle
from system1_action.paid.ledger.shards import family
from system1_action.paid.resuming import Part
from system1_action.paid.shards.share import whole_id_of
from system1_action.runs.assembly import assemble_report
from system1_action.runs.disclosure import Detail
from system1_action.runs.documents import PrivateConfig, RedactedReport, Report, RunHeader
from system1_action.runs.identity import Aspect, differences
from system1_action.runs.publishing import private_records, redact


def merge_shards(parts: Mapping[str, Part]) -> Report:
    """One report from all shards of a run. The keys of `parts` name them in errors."""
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
    has_records = merged.split.is_used_once and keep_records(ledger, merged, detail)
    settle(ledger, merged, {}, has_records=has_records)


def kept_run(ledger: Ledger, run_id: str) -> RedactedReport | None:
    """A development run's stored records. Those of a merged one are joined from its shards."""
    kept = [key for key, run in family(ledger.read(), run_id).items() if run.has_records]
    if run_id in kept:
        return ledger.kept(run_id)
    return redact(merge_shards({key: ledger.kept(key) for key in kept})) if kept else None


def _adopt(index: Index, merged: RedactedReport, parts: Collection[Part]) -> None:
    """Make shards with no claim one run, so that each file of it knows what the others spend."""
    for part in parts:
        if not (entry := index.runs.get(part.run_id)):
            continue
        last = entry.open_charge
        # The file is of the open part if there was no other, or if it holds that part's attempts.
        is_latest = last and (len(entry.charges) == 1 or part.http_attempts > last.requests_before)
        if last and is_latest and part.status != "running":
            settle_charge(last, spent_on(part.all_records, part.config.price))
        if merged.run_id not in index.runs:
            nothing = {"id": "merge", "is_claim": True, "requests": 0, "usd": 0.0, "settled": True}
            claim = entry.charges[0].model_copy(update=nothing)
            own = {"shard": None, "parent": None, "shards": len(parts), "has_records": False}
            index.runs[merged.run_id] = entry.model_copy(
                update=own | {"heldout_cases": [], "second_look": None, "charges": [claim]}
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
