"""What one attempt of a job leaves in its artifact for the next, in case the ledger fails."""

from contextlib import suppress

from system1_action.action.posting.results import SUMMARY
from system1_action.action.step import Step
from system1_action.action.stored.artifacts import ATTEMPT, REDACTED, Attempt, Shelf
from system1_action.core.errors import Refusal
from system1_action.github.artifacts import download_members
from system1_action.github.errors import GitHubError
from system1_action.paid.context import EarlierAttempt
from system1_action.runs.disclosure import stays_local
from system1_action.runs.documents import RedactedReport
from system1_action.runs.storage import encode_document, parse_document

SEALED = "report.sealed.json"
_NOT_EVALUATED = b"### Not evaluated\n"
"""Heads the summary of a step that ended before any request. A re-run uploads no such summary."""


def publish_sealed(step: Step, result: RedactedReport) -> bool:
    """For records that the artifact may not show. False if it holds none sealed."""
    seal = step.ledger.seal
    return (
        not (step.publishes_cases or stays_local(result.split))
        and seal.is_usable
        and step.folders.publish(SEALED, seal.close(encode_document(result)))
        and step.folders.publish(ATTEMPT, Attempt(attempt=step.event.attempt).encoded())
    )


def drop_sealed(step: Step) -> None:
    """Once the ledger has the records, nothing need be left for a key that leaks later."""
    for name in () if step.publishes_cases else (SEALED, ATTEMPT):
        with suppress(OSError):
            (step.folders.workspace / step.folders.artifact / name).unlink()


def last_attempt(step: Step) -> EarlierAttempt | None:
    try:
        artifacts = Shelf(step, step.folders.name, step.event.run_id).artifacts
        if not artifacts:
            return None
        members = download_members(step.repo, artifacts[0], (ATTEMPT, REDACTED, SEALED, SUMMARY))
        attempt, content = Attempt.parsed(members.get(ATTEMPT, b"")), members.get(REDACTED)
        if SEALED in members:
            content = step.ledger.seal.open(members[SEALED], name=SEALED)
        report = parse_document(content, name=REDACTED) if content else None
    except (GitHubError, Refusal) as error:
        step.console.warn(f"The last attempt's artifact could not be read. {error}")
        return None
    if attempt and isinstance(report, RedactedReport):
        return EarlierAttempt(report=report, is_latest=attempt.attempt == step.event.attempt - 1)
    sent_nothing = members.get(SUMMARY, b"").startswith(_NOT_EVALUATED)
    return EarlierAttempt(
        sent_nothing=sent_nothing, is_latest=sent_nothing and step.event.attempt == 2
    )
