"""Finding the earlier part of a run: beside its output, in the ledger, or in an artifact."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from system1_action.core.digests import sha256
from system1_action.core.errors import Refusal, refusal_listing
from system1_action.core.records import PrivateRecord
from system1_action.ledger.admission import Spent, used_cases_refusal
from system1_action.ledger.index import Index, RunEntry
from system1_action.ledger.shards import family, lost_charges
from system1_action.reports.documents import RedactedReport, Release, Report
from system1_action.reports.identity import Aspect, differences, fingerprint_sha256
from system1_action.reports.publishing import private_records
from system1_action.reports.storage import validate_document
from system1_action.run.context import Context, Inputs
from system1_action.run.meter.gate import Ask
from system1_action.run.reuse import is_rebuilt
from system1_action.run.setup import Setup
from system1_action.run.share import Share

_START_ANEW = "Start a new workflow run instead; for held-out, start it with `resume`."


@dataclass(frozen=True, kw_only=True)
class Earlier:
    """For a new run, only its id."""

    run_id: str
    started_at: str | None = None
    records: list[PrivateRecord] = field(default_factory=list)
    began_under: list[Release] = field(default_factory=list)
    """The other releases that ran parts of it."""
    charges: int = 0
    is_from_journal: bool = False
    lost: Spent = Spent(requests=0, usd=0.0)  # noqa: RUF009  (it is frozen)
    """Reserved by parts that left no records. It counts as spent."""


def holder_of(setup: Setup, context: Context) -> str:
    output = setup.settings.output
    return context.workflow_run or sha256(ascii(output and output.resolve()))[:16]


def find_earlier(
    setup: Setup, inputs: Inputs, context: Context, *, index: Index | None, local: Report | None
) -> Earlier:
    """`index` is None if the ledger cannot be read; `local` is the report at the output."""
    runs = index.runs if index else {}
    own_id = context.workflow_run and Share(setup.settings.shard).run_id(context.workflow_run)
    run_id = local.run_id if local else own_id if own_id in runs else None
    if index and run_id is None:
        run_id = _claimant(setup, context, index)
    entry = runs.get(run_id or "")
    parts: list[Report | RedactedReport] = [local] if local else []
    if index and entry and run_id:
        if not (local or _has_same_terms(run_id, setup, context, index)):
            raise Refusal(
                "This workflow run has already evaluated this suite and split with other "
                f"settings. Give each suite its own `name`. {_START_ANEW}"
            )
        if not local:
            _refuse_unless_resumable(entry, run_id, setup, context, inputs)
        kept = (key for key, run in family(index, run_id).items() if run.has_records)
        parts += map(context.ledger.kept, kept)
    if inputs.earlier_attempt:
        parts.append(inputs.earlier_attempt)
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
    lost = []
    if index and run_id and setup.is_paid:
        lost = lost_charges(index, run_id, has_journal=local is not None)
    return Earlier(
        run_id=run_id or own_id or setup.header.run_id,
        started_at=min((part.started_at for part in parts), default=None),
        records=latest,
        began_under=_other_releases(parts, latest, setup),
        charges=len(entry.charges) if entry else 0,
        is_from_journal=local is not None,
        lost=Spent(requests=sum(c.requests for c in lost), usd=sum(c.usd or 0.0 for c in lost)),
    )


def _claimant(setup: Setup, context: Context, index: Index) -> str | None:
    """The held-out run that claimed these very cases on these terms."""
    if setup.settings.split != "heldout":
        return None
    matches = (
        run_id
        for run_id, run in index.runs.items()
        if run.heldout_cases
        and (run.shard, run.suite) == (setup.settings.shard, setup.settings.name)
        and _has_same_terms(run_id, setup, context, index)
    )
    return next(matches, None)


def _has_same_terms(run_id: str, setup: Setup, context: Context, index: Index) -> bool:
    """An entry has only a digest, which an upgrade changes. Its freeze or records tell more."""
    entry = index.runs[run_id]
    if entry.fingerprint == fingerprint_sha256(setup.header):
        return True
    suite = index.suites.get(entry.suite)
    if suite and (freeze := suite.freezes.get(entry.fingerprint)):
        known = validate_document(freeze, name=f"a freeze in {context.ledger.name}")
    elif entry.has_records:
        known = context.ledger.kept(run_id)
    else:
        return False
    return not differences(known, setup.header, Aspect.FREEZE & ~Aspect.RELEASE)


def _other_releases(
    parts: Sequence[Report | RedactedReport], records: Sequence[PrivateRecord], setup: Setup
) -> list[Release]:
    """A run outlasts an upgrade only if today's code would have written the same records."""
    upgrades = [part for part in parts if differences(part, setup.header, Aspect.RELEASE)]
    cases = {case.id: case for case in setup.corpus.cases} if upgrades else {}
    if changed := sum(
        not is_rebuilt(record, Ask(cases[record.case_id], record.repeat, record.probe), setup)
        for record in (records if upgrades else ())
    ):
        raise refusal_listing(
            f"This release cannot rebuild the request or the decision in {changed:,} of the run's "
            f"{len(records):,} records, so it cannot go on from them. No request was sent.",
            differences(upgrades[0], setup.header, Aspect.RELEASE),
            f"Finish the run with the release that began it, {upgrades[0].tool_version}.",
        )
    releases = [release for part in parts for release in part.began_under]
    releases += [
        Release(**{n: getattr(part, n) for n in Release.model_fields}) for part in upgrades
    ]
    return [*{release.implementation_sha256: release for release in releases}.values()]


def _refuse_unless_resumable(
    entry: RunEntry, run_id: str, setup: Setup, context: Context, inputs: Inputs
) -> None:
    last_holder = entry.charges[-1].holder if entry.charges else None
    is_own = context.workflow_run is not None and (
        last_holder == context.workflow_run or run_id.startswith(context.workflow_run)
    )
    is_lost = entry.is_open or not (entry.has_records or inputs.earlier_attempt)
    if is_own and is_lost and setup.is_paid:
        raise Refusal(
            "An earlier attempt of this workflow run left no records, so what remains of its "
            f"budget is unknown. No request was sent. {_START_ANEW}"
        )
    was_cut_short = entry.status in ("interrupted", "aborted")
    if not (is_own or was_cut_short or setup.settings.resume):
        count = len(entry.heldout_cases)
        raise used_cases_refusal(entry, used=count, of=count)


def _require_same_run(part: Report | RedactedReport, setup: Setup) -> None:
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
