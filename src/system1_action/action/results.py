"""A result's files, outputs and job summary. Nothing here uses the network."""

from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal

from system1_action.action.job import Job
from system1_action.action.sources import Files
from system1_action.action.stored import ATTEMPT, EVIDENCE, REDACTED, Attempt
from system1_action.core.errors import Refusal
from system1_action.core.files import MEGABYTE, decode_text
from system1_action.render.html import render_html
from system1_action.render.summary import check_template, render_summary
from system1_action.reports.documents import Evidence, RedactedReport, Report
from system1_action.reports.publishing import evidence_of
from system1_action.reports.storage import encode_document

SUMMARY = "summary.md"


@dataclass(frozen=True, kw_only=True)
class Presentation:
    """The user's choices, checked before anything is spent."""

    template: str | None
    encrypt: Callable[[bytes], bytes] | None


@dataclass(frozen=True, kw_only=True)
class Saved:
    summary: str
    is_complete: bool


def read_presentation(job: Job, files: Files) -> Presentation:
    template, recipient = None, job.inputs.report_recipient
    if path := job.inputs.template:
        template = decode_text(files.required("template", path, limit=MEGABYTE), name=path)
        check_template(template)
    return Presentation(template=template, encrypt=_encrypter(recipient) if recipient else None)


def public_form(job: Job, redacted: RedactedReport) -> RedactedReport | Evidence:
    names_cases = job.publishes_cases and redacted.split != "heldout"
    return redacted if names_cases else evidence_of(redacted)


def save_result(job: Job, report: Report, redacted: RedactedReport, how: Presentation) -> Saved:
    """In order of importance, since a cancel may cut it short."""
    shown, cost = public_form(job, redacted), redacted.summary.estimated_known_decision_cost_usd
    job.console.set_outputs(
        status=report.status,
        http_attempts=report.http_attempts,
        estimated_cost_usd=None if cost is None else f"{Decimal(f'{cost:.12g}'):f}",
        report_file=job.folders.report.relative_to(job.folders.temporary).as_posix(),
    )
    try:
        if report.config.subject:  # It has run in the workspace, and may have left files there.
            job.folders.start_artifact()
    except Refusal as error:
        job.console.warn(str(error))
    written = [_write(job, EVIDENCE, encode_document(evidence_of(redacted)))]
    if isinstance(shown, RedactedReport):
        written.append(_write(job, REDACTED, encode_document(shown)))
        attempt = Attempt(attempt=job.event.attempt)
        written.append(_write(job, ATTEMPT, attempt.model_dump_json().encode() + b"\n"))
    summary = _summary(job, shown, how.template)
    written.append(save_summary(job, summary))
    if how.encrypt:
        written.append(_write(job, "report.json.age", how.encrypt(encode_document(report))))
    if isinstance(shown, RedactedReport) and not job.cancellation.is_requested:
        written.append(_write(job, "report.html", render_html(shown).encode()))
    return Saved(summary=summary, is_complete=all(written))


def amend_summary(job: Job, redacted: RedactedReport, how: Presentation, saved: Saved) -> Saved:
    """For notes that came after the files."""
    summary = _summary(job, public_form(job, redacted), how.template)
    return Saved(summary=summary, is_complete=save_summary(job, summary) and saved.is_complete)


def save_summary(job: Job, text: str) -> bool:
    job.console.set_summary(text)
    return _write(job, SUMMARY, job.console.without_secrets(text).encode())


def _summary(job: Job, shown: RedactedReport | Evidence, template: str | None) -> str:
    caveat = f"### {job.caveat}\n\n" if job.caveat else ""
    return caveat + _rendered(job, shown, template)


def _rendered(job: Job, shown: RedactedReport | Evidence, template: str | None) -> str:
    if template is not None and not job.cancellation.is_requested:
        try:
            return render_summary(shown, notes=job.notes, template=template)
        except Refusal as error:
            job.warn(f"Your template failed, so this is the usual summary. {error}")
    return render_summary(shown, notes=job.notes)


def _write(job: Job, name: str, content: bytes) -> bool:
    try:
        job.folders.publish(name, content)
    except Refusal as error:
        job.console.warn(str(error))
        return False
    return True


def _encrypter(public_key: str) -> Callable[[bytes], bytes]:
    import pyrage

    try:
        recipient = pyrage.x25519.Recipient.from_str(public_key)
    except pyrage.RecipientError:
        # The value is not repeated: it may be the private key.
        raise Refusal(
            "report-recipient: is not an age public key. Give the one that `age-keygen` prints, "
            "which starts with age1."
        ) from None
    return lambda content: bytes(pyrage.encrypt(content, [recipient]))
