"""Counting, from their artifacts, what paid runs spent while they could not write the ledger."""

import re
from datetime import datetime

from system1_action.action.runner import artifact_name
from system1_action.action.step import Step
from system1_action.action.stored.artifacts import ATTEMPT, EVIDENCE, REDACTED, JobAttempt
from system1_action.core.errors import Refusal
from system1_action.core.records import timestamp
from system1_action.github.artifacts import Artifact, download_members, list_artifacts
from system1_action.github.errors import BadArtifact, GitHubError, NotFound
from system1_action.paid.accounting import spent_on
from system1_action.paid.ledger.admission import Spent
from system1_action.paid.ledger.index import Charge, Index, month_of, workflow_run_in
from system1_action.paid.ledger.stores import LedgerUnavailable
from system1_action.paid.ledger.unrecorded import charge_unrecorded, is_held_by_claim
from system1_action.providers.registry import provider_named
from system1_action.runs.documents import Evidence
from system1_action.runs.storage import parse_document

MOST_EXAMINED_AT_ONCE = 200
# A held-out run that cannot write the ledger is refused, so it is not among these.
_MAY_BE_UNRECORDED = re.compile(r"system1-.+-(development|audit|traffic)(-[a-z]+-\d+(-of-\d+)?)?")


def count_unrecorded_spend(step: Step) -> None:
    """Add this month's unrecorded spend to the ledger, or refuse if it cannot be found out."""
    try:
        left = _examine_artifacts(step)
    except LedgerUnavailable as error:
        raise LedgerUnavailable(
            f"A monthly cap depends on the ledger, so no request was sent. {error}"
        ) from None
    except GitHubError as error:
        raise Refusal(
            "A monthly cap also counts the runs that could not write the ledger, and their "
            f"artifacts cannot be read. No request was sent. {error}"
        ) from None
    if left:
        raise Refusal(
            f"A monthly cap also counts the runs that are not in the ledger, and {left:,} of their "
            "artifacts are still unread. No request was sent. Run again to read on, and give "
            "those runs `contents: write`."
        )


def _examine_artifacts(step: Step) -> int:
    """Charges the spend in unread artifacts. Returns how many are left for a later run."""
    index = step.ledger.read()
    month = datetime.fromisoformat(f"{month_of(timestamp())}-01T00:00:00+00:00")
    listed = list_artifacts(step.repo, since=month)
    unread = _unaccounted(index, listed[::-1])  # Oldest first: a run's parts before their merge.
    found = {each.id: _charge_in(step, each) for each in unread[:MOST_EXAMINED_AT_ONCE]}

    def change(index: Index) -> None:
        examined = {*index.examined_artifacts} & {artifact.id for artifact in listed}
        for artifact_id, charge in found.items():
            if charge and is_held_by_claim(index, charge.id):
                continue  # The claim counts for now, and may be released without it.
            if charge:
                charge_unrecorded(index, charge)
            examined.add(artifact_id)
        index.examined_artifacts = sorted(examined)

    if found:
        step.ledger.update(change)
    return len(unread) - len(found)


def _unaccounted(index: Index, artifacts: list[Artifact]) -> list[Artifact]:
    """The unread artifacts of runs that the ledger has not known from their first request on."""
    examined = {*index.examined_artifacts}
    recorded = {
        (workflow_run_in(run_id), artifact_name(run.suite, run.split, run.part_name))
        for run_id, run in index.runs.items()
        if run.charges and not run.charges[0].requests_before
    }
    return [
        artifact
        for artifact in artifacts
        if _MAY_BE_UNRECORDED.fullmatch(artifact.name)
        and not (artifact.from_fork or artifact.expired or artifact.id in examined)
        and (artifact.run_id, re.sub(r"-pr-\d+$", "", artifact.name)) not in recorded
    ]


def _charge_in(step: Step, artifact: Artifact) -> Charge | None:
    """All that an artifact's run has paid for. None if it was free, refused or unreadable."""
    try:
        members = download_members(step.repo, artifact, (ATTEMPT, EVIDENCE, REDACTED))
        run_id, spent = _spend_in(members)
    except (BadArtifact, NotFound, Refusal):
        step.console.warn(f"Artifact {artifact.id} is gone or damaged, so no spend in it counts.")
        return None
    if not (run_id and spent.requests):
        return None
    at = artifact.created_at.isoformat(timespec="seconds") if artifact.created_at else timestamp()
    holder = f"artifact {artifact.id}"
    return Charge(
        id=run_id, holder=holder, at=at, requests=spent.requests, usd=spent.usd, settled=True
    )


def _spend_in(members: dict[str, bytes]) -> tuple[str | None, Spent]:
    """The run's id and spend: as its attempt states them, or else from its result."""
    attempt = JobAttempt.parsed(members.get(ATTEMPT, b""))
    if attempt and attempt.requests is not None:
        return attempt.run_id, Spent(requests=attempt.requests, usd=attempt.usd)
    content = members.get(REDACTED) or members.get(EVIDENCE)
    run = parse_document(content, name="the artifact") if content else None
    if run is None or provider_named(run.config.provider).is_free:
        return None, Spent(requests=0, usd=0.0)
    if isinstance(run, Evidence):
        usd = run.summary.charged_usd or run.summary.estimated_known_decision_cost_usd
        return run.run_id, Spent(requests=run.http_attempts, usd=usd)
    return run.run_id, spent_on(run.all_records, run.config.price)
