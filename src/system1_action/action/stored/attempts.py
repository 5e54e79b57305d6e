"""What one attempt of a job leaves in its artifact for later jobs, in case the ledger fails."""

from contextlib import suppress

from system1_action.action.step import Step
from system1_action.action.stored.artifacts import ATTEMPT, REDACTED, ArtifactShelf, JobAttempt
from system1_action.core.errors import Refusal
from system1_action.github.artifacts import download_members
from system1_action.github.errors import GitHubError
from system1_action.paid.context import EarlierAttempt
from system1_action.paid.ledger.admission import Spent
from system1_action.paid.ledger.sealing import CannotUnseal, Seal
from system1_action.paid.ledger.stores import LedgerUnavailable
from system1_action.runs.disclosure import stays_local
from system1_action.runs.documents import RedactedReport
from system1_action.runs.storage import encode_document, parse_document

SEALED = "report.sealed.json"


def publish_spend(step: Step, run_id: str, spent: Spent) -> bool:
    """Write into the artifact the most that a paid run has spent. Says whether that worked."""
    attempt = JobAttempt(
        attempt=step.event.attempt, run_id=run_id, requests=spent.requests, usd=spent.usd
    )
    return step.folders.publish(ATTEMPT, attempt.encoded())


def artifact_seal(step: Step) -> Seal:
    """The seal for records that the artifact may not show.

    The ledger's own needs no provider's key, and serves wherever its readers may see the records.
    """
    of_provider = step.ledger.seal
    hides_from_ledger = step.inputs.artifact_detail == "aggregate" and of_provider.is_usable
    if hides_from_ledger or not step.settings.split.is_used_once:
        return of_provider
    of_ledger = _seal_of_ledger(step)
    return of_ledger if of_ledger.is_usable else of_provider


def publish_sealed(step: Step, result: RedactedReport, seal: Seal) -> bool:
    """Put records that the artifact may not show into it, sealed. Says whether it holds them."""
    if step.publishes_cases or stays_local(result.split) or not seal.is_usable:
        return False
    return step.folders.publish(SEALED, seal.close(encode_document(result)))


def drop_sealed(step: Step) -> None:
    """Take the sealed records out again, so that nothing is left for a key that leaks later."""
    with suppress(OSError):
        (step.folders.workspace / step.folders.artifact / SEALED).unlink()


def last_attempt(step: Step) -> EarlierAttempt | None:
    """What this job's newest artifact says of an earlier attempt of the workflow run."""
    try:
        artifacts = ArtifactShelf(step, step.folders.name, step.event.run_id).artifacts
        if not artifacts:
            return None
        members = download_members(step.repo, artifacts[0], (ATTEMPT, REDACTED, SEALED))
        attempt, content = JobAttempt.parsed(members.get(ATTEMPT, b"")), members.get(REDACTED)
        if SEALED in members:
            content = _unsealed(step, members[SEALED])
        report = parse_document(content, name=REDACTED) if content else None
    except (GitHubError, Refusal) as error:
        step.console.warn(f"The last attempt's artifact could not be read. {error}")
        return None
    if attempt is None:
        return None
    is_latest = attempt.attempt == step.event.attempt - 1
    if isinstance(report, RedactedReport):
        return EarlierAttempt(report=report, is_latest=is_latest)
    sent_nothing = attempt.requests == 0
    return EarlierAttempt(sent_nothing=sent_nothing, is_latest=sent_nothing and is_latest)


def _seal_of_ledger(step: Step) -> Seal:
    try:
        return Seal(step.ledger.read().artifact_key)
    except LedgerUnavailable:
        return Seal()


def _unsealed(step: Step, sealed: bytes) -> bytes:
    with suppress(CannotUnseal):
        return _seal_of_ledger(step).open(sealed, name=SEALED)
    return step.ledger.seal.open(sealed, name=SEALED)
