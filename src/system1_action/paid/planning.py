"""From settings to the exact questions of a run. Nothing here sends or writes."""

from typing import TYPE_CHECKING, NamedTuple

from system1_action.analysis.changes.regressions import PREFIX
from system1_action.core.errors import Refusal
from system1_action.core.records import PrivateRecord
from system1_action.core.splits import Split
from system1_action.corpus.cases import Case
from system1_action.paid.allowance import Allowance, allow
from system1_action.paid.context import Context, Inputs
from system1_action.paid.ledger.answers import stored_answers
from system1_action.paid.resuming import Earlier
from system1_action.paid.reuse import reusable_records
from system1_action.paid.setup import Setup
from system1_action.paid.shards.dollars import own_cap
from system1_action.paid.shards.share import Share
from system1_action.runs.asks import Ask, asks_of, shuffled
from system1_action.runs.comparing import refuse_if_stopped
from system1_action.runs.documents import RedactedReport, RunHeader
from system1_action.runs.implementation import implementation_files
from system1_action.runs.manifest import Manifest
from system1_action.runs.must import must_asks
from system1_action.runs.probing import probe_asks, require_same_variants

if TYPE_CHECKING:
    from system1_action.paid.audit import Audit


class Plan(NamedTuple):
    header: RunHeader
    cases: list[Case]
    """Of this shard, in order."""
    carried: list[PrivateRecord]
    """Reused, or from an earlier part of the run."""
    asks: list[Ask]
    allowance: Allowance
    max_rate: float | None
    """This process's share of the requests that may start in a second."""
    audit: "Audit | None"


def check_combination(setup: Setup) -> None:
    settings = setup.settings
    split = settings.split
    mistakes = {
        "reuse: is for the development split only, and for traffic": (
            settings.reuse and not split.reuses_answers
        ),
        "probes: are for the development split only": settings.probes and not split.is_for_tuning,
        "probe: is for the development split only": settings.probe and not split.is_for_tuning,
        "variants: are for the development split only": (
            settings.variants and not split.is_for_tuning
        ),
        "stop-early: an audit needs all its answers to judge drift": (
            settings.stop_early and split.watches_drift
        ),
        "stop-early: traffic has no floor on mistakes": settings.stop_early
        and not split.has_labels,
        "stop-early: a shard cannot judge floors, which need all the shards' answers": (
            settings.stop_early and settings.shard
        ),
        "accept-baseline: is for the audit split only": (
            settings.accept_baseline and not split.watches_drift
        ),
        "shard: an audit cannot be sharded, since its second ask depends on all its answers": (
            settings.shard and split.watches_drift
        ),
    }
    for mistake, applies in mistakes.items():
        if applies:
            raise Refusal(f"{mistake}. Leave it out.")


def manifest_of(setup: Setup) -> Manifest:
    files = implementation_files(setup.subject, setup.provider)
    ours = {f"system1_action/{name}": digest for name, digest in files.items()}
    return Manifest.of(setup.corpus, {**setup.subject.source_files, **ours})


def make_plan(setup: Setup, inputs: Inputs, context: Context, earlier: Earlier) -> Plan:
    settings = setup.settings
    check_combination(setup)
    if inputs.baseline:
        _check_baseline(setup, inputs.baseline)
    audit = _audit(setup, inputs, context, earlier)
    chosen = [] if inputs.only_must else audit.cases if audit else setup.split_cases()
    ordered, tests = shuffled(chosen, settings.seed), must_asks(settings, setup.corpus)
    is_check = bool(audit and audit.is_check)
    # A drift check asks once; repeats are for measuring a baseline's noise.
    every_ask = asks_of(ordered, repeats=1 if is_check else settings.repeats)
    every_ask += probe_asks(setup.subject, setup.settings, setup.corpus, ordered)
    every_ask += tests
    require_same_variants(every_ask, earlier.records)
    is_development = settings.split.is_for_tuning
    stored = [stored_answers(ledger, setup.header) for ledger in inputs.reused_ledgers]
    sources = [*inputs.reuse, *stored] if settings.split.reuses_answers else []
    reused = reusable_records(sources, setup, every_ask)

    share = Share(settings.shard)
    cases = share.cases(ordered)
    own = {case.id for case in cases}
    if share.is_first:
        own |= {ask.case.id for ask in tests}
    free = {record.key for record in reused}
    to_pay = [ask for ask in every_ask if ask.key not in free]
    own_to_pay = [ask for ask in to_pay if ask.case.id in own]
    carried = {r.key: r for r in (*reused, *earlier.records) if r.case_id in own}
    asks = [
        ask
        for ask in own_to_pay
        if ask.key not in carried or (settings.retry_failed and carried[ask.key].status != "ok")
    ]
    parts = {"own": len(own_to_pay), "needed": len(to_pay)}
    if not setup.subject.attempts_per_case:
        parts = dict.fromkeys(parts, 0)
    allowance = allow(
        setup,
        asks,
        requests=share.requests(settings.max_requests, **parts),
        max_usd=own_cap(setup, to_pay, ordered),
        earlier=earlier,
        optional_asks=len(cases) if is_check else 0,
    )
    known = {
        "run_id": earlier.run_id,
        "started_at": earlier.started_at or setup.header.started_at,
        "source": context.source,
        "began_under": earlier.began_under,
        "seen_in_development": earlier.exposure.seen_among(cases),
        "second_look": earlier.exposure.second_look,
        "manifest": manifest_of(setup) if is_development else None,
        "case_order": [case.id for case in cases],
    }
    header = setup.header.model_copy(update=known)
    return Plan(
        header=header,
        cases=cases,
        carried=[*carried.values()],
        asks=asks,
        allowance=allowance,
        max_rate=share.rate(setup.endpoint.max_rate),
        audit=audit,
    )


def _check_baseline(setup: Setup, baseline: RedactedReport) -> None:
    split = setup.settings.split
    refuse_if_stopped(baseline, "baseline: that run")
    if baseline.split.has_labels != split.has_labels:
        raise Refusal(
            f"baseline: ran the {baseline.split} split, and traffic is compared only with "
            f"traffic. Give a run of the {split} split."
        )
    # Held-out is used once, so it is not spent on a comparison that cannot be made.
    if (
        split.is_used_once
        and baseline.split.is_for_tuning
        and any(name.startswith(PREFIX) for name in setup.settings.floors)
        and {case.id for case in setup.cases_of(Split.HELDOUT)}.isdisjoint(baseline.case_order)
    ):
        raise Refusal(
            "baseline: is a development run, which shares no case with the heldout split, so the "
            "floors on `comparison` could not be met. No request was sent. Remove `baseline`."
        )


def _audit(setup: Setup, inputs: Inputs, context: Context, earlier: Earlier) -> "Audit | None":
    if not setup.settings.split.watches_drift:
        return None
    from system1_action.paid.audit import choose_audit

    audit = choose_audit(setup, inputs, context, earlier.run_id)
    if not {record.case_id for record in earlier.records} <= {case.id for case in audit.cases}:
        raise Refusal(
            "The drift baseline has changed since this audit began. No request was sent. "
            "Start a new run with another output."
        )
    return audit
