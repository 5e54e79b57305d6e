"""A result's files, outputs and job summary. Nothing here uses the network."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from decimal import Decimal

from system1_action.action.runner import Remarks
from system1_action.action.step import Step
from system1_action.action.stored.artifacts import ATTEMPT, EVIDENCE, REDACTED, JobAttempt
from system1_action.action.trust.files import Files
from system1_action.action.trust.target import Target
from system1_action.core.errors import Refusal
from system1_action.core.files import MEGABYTE, decode_text
from system1_action.output.calls import Calls
from system1_action.output.html import render_html
from system1_action.output.own_template import check_template
from system1_action.output.summary import render_summary
from system1_action.runs.disclosure import disclose
from system1_action.runs.documents import RedactedReport, Report
from system1_action.runs.publishing import evidence_of
from system1_action.runs.storage import encode_document

SUMMARY = "summary.md"


@dataclass(frozen=True)
class Presentation:
    """The user's choices, checked before anything is spent."""

    template: str | None
    encrypt: Callable[[bytes], bytes] | None
    calls: Calls = field(default_factory=Calls)


@dataclass(frozen=True)
class Saved:
    summary: str
    remarks: Remarks
    is_complete: bool
    calls: Calls


def read_presentation(step: Step, target: Target) -> Presentation:
    template, recipient = None, step.inputs.report_recipient
    if path := step.inputs.template:
        content = Files(step, target).required("template", path, limit=MEGABYTE)
        template = decode_text(content, name=path)
        check_template(template)
    return Presentation(template, _encrypter(recipient) if recipient else None)


def save_result(
    step: Step, report: Report, redacted: RedactedReport, how: Presentation, remarks: Remarks
) -> Saved:
    """Writes the outputs and files, the most important first, since a cancel may cut this short."""
    folders = step.folders
    shown = disclose(redacted, "published", step.inputs.artifact_detail).document
    cost = redacted.summary.charged_usd
    step.console.set_outputs(
        status=report.status,
        http_attempts=report.http_attempts,
        estimated_cost_usd=None if cost is None else f"{Decimal(f'{cost:.12g}'):f}",
        report_file=folders.report.relative_to(folders.temporary).as_posix(),
    )
    try:
        if report.config.subject:  # It has run in the workspace, and may have left files there.
            folders.start_artifact()
    except Refusal as error:
        step.console.warn(str(error))
    written = [folders.publish(EVIDENCE, encode_document(evidence_of(redacted)))]
    if isinstance(shown, RedactedReport):
        written.append(folders.publish(REDACTED, encode_document(shown)))
        written.append(folders.publish(ATTEMPT, JobAttempt(attempt=step.event.attempt).encoded()))
    saved = summarise(step, redacted, how, remarks)
    if how.encrypt:
        written.append(folders.publish("report.json.age", how.encrypt(encode_document(report))))
    if isinstance(shown, RedactedReport) and not step.cancellation.is_requested:
        written.append(folders.publish("report.html", render_html(shown).encode()))
    return replace(saved, is_complete=saved.is_complete and all(written))


def summarise(step: Step, redacted: RedactedReport, how: Presentation, remarks: Remarks) -> Saved:
    shown, text = disclose(redacted, "published", step.inputs.artifact_detail).document, None
    if how.template is not None and not step.cancellation.is_requested:
        try:
            text = render_summary(
                shown, calls=how.calls, notes=remarks.notes, template=how.template
            )
        except Refusal as error:
            remarks += step.console.remark(
                f"Your template failed, so this is the usual summary. {error}"
            )
    if text is None:
        text = render_summary(shown, calls=how.calls, notes=remarks.notes)
    text = remarks.headed(text)
    return Saved(text, remarks, save_summary(step, text), how.calls)


def save_summary(step: Step, text: str) -> bool:
    step.console.set_summary(text)
    return step.folders.publish(SUMMARY, step.console.without_secrets(text).encode())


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
