"""Finding the earlier part of a run: beside its output, in the ledger, or in an artifact."""

from dataclasses import dataclass, field

from system1_action.core.digests import sha256
from system1_action.core.errors import Refusal, refusal_listing
from system1_action.core.records import PrivateRecord, public_fields
from system1_action.ledger.admission import Spent, used_cases_refusal
from system1_action.ledger.index import Index, RunEntry
from system1_action.reports.documents import RedactedReport, Report
from system1_action.reports.identity import Aspect, differences, fingerprint_sha256
from system1_action.run.context import Context, Inputs
from system1_action.run.setup import Setup
from system1_action.settings.declared import Shard

_START_ANEW = "Start a new workflow run instead; for held-out, start it with `resume`."


@dataclass(frozen=True, kw_only=True)
class Earlier:
    """For a new run, only its id."""

    run_id: str
    started_at: str | None = None
    records: list[PrivateRecord] = field(default_factory=list)
    charges: int = 0
    is_from_journal: bool = False
    lost: Spent = Spent(requests=0, usd=0.0)  # noqa: RUF009  (it is frozen)
    """Reserved by parts that left no records. It counts as spent."""


def private_records(report: Report | RedactedReport) -> list[PrivateRecord]:
    if isinstance(report, Report):
        return [*report.all_records]
    return [PrivateRecord(**public_fields(record)) for record in report.all_records]


def holder_of(setup: Setup, context: Context) -> str:
    output = setup.settings.output
    return context.workflow_run or sha256(ascii(output and output.resolve()))[:16]


def workflow_run_id(workflow_run: str, shard: Shard | None) -> str:
    return f"{workflow_run}-{shard.index}of{shard.count}" if shard else workflow_run


def find_earlier(
    setup: Setup, inputs: Inputs, context: Context, *, index: Index | None, local: Report | None
) -> Earlier:
    """`index` is None if the ledger cannot be read; `local` is the report at the output."""
    runs = index.runs if index else {}
    own_id = context.workflow_run and workflow_run_id(context.workflow_run, setup.settings.shard)
    run_id = local.run_id if local else own_id if own_id in runs else _unfinished(setup, runs)
    entry = runs.get(run_id or "")
    parts: list[Report | RedactedReport] = [local] if local else []
    if entry and run_id:
        if entry.fingerprint != fingerprint_sha256(setup.header) and not local:
            raise Refusal(
                "This workflow run has already evaluated this suite and split with other "
                f"settings. Give each suite its own `name`. {_START_ANEW}"
            )
        if not local:
            _refuse_unless_resumable(entry, run_id, setup, context, inputs)
        family = [key for key, run in runs.items() if run_id in (key, run.parent)]
        parts += [context.ledger.kept(key) for key in family if runs[key].has_records]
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
    return Earlier(
        run_id=run_id or own_id or setup.header.run_id,
        started_at=min((part.started_at for part in parts), default=None),
        records=[*{record.key: record for record in records}.values()],
        charges=len(entry.charges) if entry else 0,
        is_from_journal=local is not None,
        lost=_lost(runs, run_id if setup.is_paid else None, has_journal=local is not None),
    )


def _lost(runs: dict[str, RunEntry], run_id: str | None, *, has_journal: bool) -> Spent:
    own = [*runs[run_id].charges] if run_id and run_id in runs else []
    shards = [run for run in runs.values() if run_id and run.parent == run_id]
    if has_journal:
        del own[-1:]
    if shards:
        del own[:1]  # The claim itself sent nothing.
    charges = [*own, *(charge for shard in shards for charge in shard.charges)]
    unsettled = [charge for charge in charges if not charge.settled]
    return Spent(
        requests=sum(charge.requests for charge in unsettled),
        usd=sum(charge.usd or 0.0 for charge in unsettled),
    )


def _unfinished(setup: Setup, runs: dict[str, RunEntry]) -> str | None:
    """The held-out run that claimed these very cases under these fingerprints."""
    if setup.settings.split != "heldout":
        return None
    wanted = (fingerprint_sha256(setup.header), setup.settings.shard, setup.settings.name)
    matches = (
        run_id
        for run_id, run in runs.items()
        if run.heldout_cases and (run.fingerprint, run.shard, run.suite) == wanted
    )
    return next(matches, None)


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
    problems = differences(part, setup.header, Aspect.RESUME | Aspect.RELEASE)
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
