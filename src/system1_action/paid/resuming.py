"""Finding the earlier part of a run: beside its output, in the ledger, or in an artifact."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NoReturn

from system1_action.core.digests import sha256
from system1_action.core.errors import Refusal, refusal_listing
from system1_action.core.records import PrivateRecord
from system1_action.paid.context import Context, Inputs
from system1_action.paid.exposure import Exposure, exposure_of
from system1_action.paid.ledger.admission import Spent, used_cases_refusal
from system1_action.paid.ledger.index import Charge, Index, RunEntry
from system1_action.paid.ledger.shards import family, fold, read_shards, spending
from system1_action.paid.reuse import is_rebuilt
from system1_action.paid.setup import Setup
from system1_action.paid.shards.share import Share
from system1_action.runs.asks import Ask
from system1_action.runs.documents import RedactedReport, Report, ToolRelease
from system1_action.runs.identity import Aspect, differences, fingerprint_sha256
from system1_action.runs.must import must_asks
from system1_action.runs.probing import probe_asks
from system1_action.runs.publishing import private_records
from system1_action.runs.storage import validate_document

Part = Report | RedactedReport


@dataclass(frozen=True, kw_only=True)
class Earlier:
    """What earlier parts of a run have answered and spent. A new run has only its id."""

    run_id: str
    started_at: str | None = None
    records: list[PrivateRecord] = field(default_factory=list)
    began_under: list[ToolRelease] = field(default_factory=list)
    """The other releases that ran parts of it."""
    charges: int = 0
    shards: dict[str, RunEntry] = field(default_factory=dict)
    """Entries of this run that are not in the ledger's main index yet."""
    knows_open_part: bool = False
    """The records cover the part that did not settle."""
    lost: Spent = Spent(requests=0, usd=0.0)  # noqa: RUF009  (it is frozen)
    """Reserved or spent by parts whose records are not here. It counts as spent."""
    exposure: Exposure = field(default_factory=Exposure)


def holder_of(setup: Setup, context: Context) -> str:
    output = setup.settings.output
    return context.workflow_run or sha256(ascii(output and output.resolve()))[:16]


def find_earlier(
    setup: Setup, inputs: Inputs, context: Context, *, index: Index | None, local: Report | None
) -> Earlier:
    """Finds the run's earlier parts.

    `index` is None if the ledger cannot be read, and `local` is the report at the output.
    """
    own_id = context.workflow_run and Share(setup.settings.shard).run_id(context.workflow_run)
    known = index or Index()
    run_id, shards = _identify(setup, context, known, local.run_id if local else own_id, local)
    exposure = exposure_of(setup, context, index, run_id)
    entry, attempt = known.runs.get(run_id), inputs.earlier_attempt
    if entry and not local:
        _refuse_unless_resumable(run_id, setup, context, known)
    parts: list[Part] = [local] if local else []
    for key, run in family(known, run_id).items() if entry else ():
        # A job can store its records, and then fail to say so in the index.
        if run.has_records or (run.open_charge and context.workflow_run and not run.shards):
            parts += filter(None, [context.ledger.kept_if_readable(key)])
    if attempt and attempt.report:
        parts.append(attempt.report)
    if setup.settings.resume and not (parts or entry):
        raise Refusal(
            f"There is no run to resume at {setup.settings.output} or in the ledger. "
            "Check the output, or leave out `resume` to start one."
        )
    for part in parts:
        _require_same_run(part, setup)

    # Attempts only ever grow, so the record with the most of them is the latest.
    records = [record for part in reversed(parts) for record in private_records(part)]
    records.sort(key=lambda record: (record.http_attempts, record.status != "interrupted"))
    latest = [*{record.key: record for record in records}.values()]
    holder, last = holder_of(setup, context), entry and entry.open_charge
    covered = _covered_charges(known, parts)
    if last and last.holder == holder and (local or (attempt and attempt.is_latest)):
        covered.add(last.id)
    charges = spending(known, run_id) if setup.is_paid else []
    unsettled = [charge for charge in charges if not (charge.settled or charge.id in covered)]
    elsewhere = _spent_elsewhere(charges, latest, setup)
    if entry and not local and _is_own(run_id, entry, context):
        _refuse_if_lost(elsewhere.requests + sum(c.requests for c in unsettled if c is last), setup)
    return Earlier(
        run_id=run_id,
        started_at=min((part.started_at for part in parts), default=None),
        records=latest,
        began_under=_other_releases(parts, latest, setup),
        charges=len(entry.charges) if entry else 0,
        shards=shards,
        knows_open_part=local is not None or bool(last and last.id in covered),
        lost=Spent(
            requests=elsewhere.requests + sum(charge.requests for charge in unsettled),
            usd=(elsewhere.usd or 0.0) + sum(charge.usd or 0.0 for charge in unsettled),
        ),
        exposure=exposure,
    )


def refuse_unknown_spend() -> NoReturn:
    raise Refusal(
        "An earlier attempt of this workflow run left no records, in the ledger or in an artifact, "
        "so it may have spent the budget. No request was sent. Start a new workflow run: dispatch "
        "it, push or comment again."
    )


def _identify(
    setup: Setup, context: Context, index: Index, own_id: str | None, local: Report | None
) -> tuple[str, dict[str, RunEntry]]:
    """The run's id, and what its shards wrote apart, which is folded into `index`."""
    if own_id and context.workflow_run and setup.settings.shard:
        is_claimed = context.workflow_run in index.runs
        shards = context.ledger.of_shard(own_id).read().runs if is_claimed else {}
        run_id = own_id
    else:
        is_known = local or own_id in index.runs
        claimant = None if is_known else _claimant(setup, context, index)
        run_id = claimant or own_id or setup.header.run_id
        shards = read_shards(context.ledger, index, run_id)
    fold(index, shards)
    return run_id, {key: index.runs[key] for key in shards}


def _covered_charges(index: Index, parts: Sequence[Part]) -> set[str]:
    """The open charges whose records are here, as their added attempts show."""
    return {
        charge.id
        for part in parts
        if (run := index.runs.get(part.run_id)) and (charge := run.open_charge)
        if part.http_attempts > charge.requests_before
    }


def _spent_elsewhere(charges: list[Charge], records: list[PrivateRecord], setup: Setup) -> Spent:
    """What the ledger counts beyond these records, as after a copy of the run was resumed."""
    settled, price = [charge for charge in charges if charge.settled], setup.endpoint.price
    requests = sum(c.requests for c in settled) - sum(r.http_attempts for r in records)
    if requests <= 0:
        return Spent(requests=0, usd=0.0)
    usd = sum(c.usd or 0.0 for c in settled) - (price.chargeable(records) if price else 0.0)
    return Spent(requests=requests, usd=max(0.0, usd))


def _claimant(setup: Setup, context: Context, index: Index) -> str | None:
    """The held-out run that claimed these very cases on these terms, and for the same reason."""
    settings = setup.settings
    if not settings.split.is_used_once:
        return None
    for run_id, run in reversed(index.runs.items()):
        look = index.look_of(run_id)
        wants_another = settings.second_look and run.status == "complete" and not settings.resume
        if (
            run.heldout_cases
            and (run.shard, run.suite) == (settings.shard, settings.name)
            and (look.reason if look else None) == settings.second_look
            and not wants_another
            and _has_same_terms(run_id, setup, context, index)
        ):
            return run_id
    return None


def _has_same_terms(run_id: str, setup: Setup, context: Context, index: Index) -> bool:
    """Whether the ledger's run had today's settings.

    An upgrade changes the entry's digest, so its freeze or records are compared too.
    """
    entry = index.runs[run_id]
    if entry.fingerprint == fingerprint_sha256(setup.header):
        return True
    suite = index.suites.get(entry.suite)
    if suite and (freeze := suite.freezes.get(entry.fingerprint)):
        known = validate_document(freeze, name=f"a freeze in {context.ledger.name}")
    elif entry.has_records and (kept := context.ledger.kept_if_readable(run_id)):
        known = kept
    else:
        return False
    return not differences(known, setup.header, Aspect.FREEZE & ~Aspect.RELEASE)


def _other_releases(
    parts: Sequence[Part], records: Sequence[PrivateRecord], setup: Setup
) -> list[ToolRelease]:
    """The other releases that ran parts of it. Refuses if today's code would decide otherwise."""
    upgrades = [part for part in parts if differences(part, setup.header, Aspect.RELEASE)]
    cases = {case.id: case for case in setup.corpus.cases} if upgrades else {}
    probed = [cases[name] for name in {r.case_id for r in records if r.probe} if name in cases]
    beside = probe_asks(setup.subject, setup.settings, setup.corpus, probed)
    asks = {ask.key: ask for ask in (*beside, *must_asks(setup.settings, setup.corpus))}
    if changed := sum(
        not is_rebuilt(r, asks.get(r.key) or Ask(cases[r.case_id], r.repeat, r.probe), setup)
        for r in (records if upgrades else ())
    ):
        raise refusal_listing(
            f"This release cannot rebuild the request or the decision in {changed:,} of the run's "
            f"{len(records):,} records, so it cannot go on from them. No request was sent.",
            differences(upgrades[0], setup.header, Aspect.RELEASE),
            f"Finish the run with the release that began it, {upgrades[0].tool_version}.",
        )
    releases = [release for part in parts for release in part.began_under]
    releases += [
        ToolRelease(**{n: getattr(part, n) for n in ToolRelease.model_fields}) for part in upgrades
    ]
    return [*{release.implementation_sha256: release for release in releases}.values()]


def _is_own(run_id: str, entry: RunEntry, context: Context) -> bool:
    last_holder = entry.charges[-1].holder if entry.charges else None
    return context.workflow_run is not None and (
        last_holder == context.workflow_run or run_id.startswith(context.workflow_run)
    )


def _refuse_unless_resumable(run_id: str, setup: Setup, context: Context, index: Index) -> None:
    entry = index.runs[run_id]
    if not _has_same_terms(run_id, setup, context, index):
        raise Refusal(
            "This workflow run has already evaluated this suite and split with other settings. "
            "Give each suite its own `name`, and start a new workflow run."
        )
    was_cut_short = entry.status in ("interrupted", "aborted", "stopped")
    if not (_is_own(run_id, entry, context) or was_cut_short or setup.settings.resume):
        count = len(entry.heldout_cases)
        raise used_cases_refusal(entry, used=count, of=count)


def _refuse_if_lost(requests: int, setup: Setup) -> None:
    settings, how = setup.settings, ""
    if settings.split.is_used_once:
        whole = ", no `shards`" if settings.shard else ""
        how = f", with `resume`{whole} and `max-requests: {settings.max_requests + requests}`"
    if requests:
        raise Refusal(
            "An earlier attempt of this workflow run left no records, so what remains of its "
            f"budget is unknown. No request was sent. Start a new workflow run instead{how}."
        )


def _require_same_run(part: Part, setup: Setup) -> None:
    problems = differences(part, setup.header, Aspect.RESUME)
    # A run without shards may finish what the shards of a workflow began.
    own, theirs = setup.settings.shard, part.config.shard
    if own != theirs and (own or isinstance(part, Report)):
        then, now = (f"{each.index}/{each.count}" if each else "none" for each in (theirs, own))
        problems.append(f"shard: was {then}, is now {now}")
    if problems:
        raise refusal_listing(
            "This run cannot go on under other settings. No request was sent.",
            problems,
            "Restore them, or start a new run with another output.",
        )
