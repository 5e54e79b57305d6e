"""A result's files, outputs and job summary. Nothing here uses the network."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from decimal import Decimal

from system1_action.action.options import Options
from system1_action.action.runner import Remarks, Runner
from system1_action.action.stored.artifacts import ATTEMPT, EVIDENCE, REDACTED, Attempt
from system1_action.action.trust.files import Files
from system1_action.core.errors import Refusal
from system1_action.core.files import MEGABYTE, decode_text
from system1_action.render.html import render_html
from system1_action.render.own_template import check_template
from system1_action.render.summary import render_summary
from system1_action.reports.disclosure import Detail, disclose
from system1_action.reports.documents import RedactedReport, Report
from system1_action.reports.publishing import evidence_of
from system1_action.reports.storage import encode_document

SUMMARY = "summary.md"


@dataclass(frozen=True, kw_only=True)
class Presentation:
    """The user's choices, checked before anything is spent."""

    detail: Detail
    attempt: int
    template: str | None
    encrypt: Callable[[bytes], bytes] | None


@dataclass(frozen=True)
class Saved:
    summary: str
    remarks: Remarks
    is_complete: bool


def read_presentation(options: Options, files: Files) -> Presentation:
    template, recipient = None, options.inputs.report_recipient
    if path := options.inputs.template:
        template = decode_text(files.required("template", path, limit=MEGABYTE), name=path)
        check_template(template)
    return Presentation(
        detail=options.inputs.artifact_detail,
        attempt=files.remote.event.attempt,
        template=template,
        encrypt=_encrypter(recipient) if recipient else None,
    )


def save_result(
    runner: Runner, report: Report, redacted: RedactedReport, how: Presentation, remarks: Remarks
) -> Saved:
    """In order of importance, since a cancel may cut it short."""
    folders, shown = runner.folders, disclose(redacted, "published", how.detail).document
    cost = redacted.summary.estimated_known_decision_cost_usd
    runner.console.set_outputs(
        status=report.status,
        http_attempts=report.http_attempts,
        estimated_cost_usd=None if cost is None else f"{Decimal(f'{cost:.12g}'):f}",
        report_file=folders.report.relative_to(folders.temporary).as_posix(),
    )
    try:
        if report.config.subject:  # It has run in the workspace, and may have left files there.
            folders.start_artifact()
    except Refusal as error:
        runner.console.warn(str(error))
    written = [_write(runner, EVIDENCE, encode_document(evidence_of(redacted)))]
    if isinstance(shown, RedactedReport):
        written.append(_write(runner, REDACTED, encode_document(shown)))
        attempt = Attempt(attempt=how.attempt)
        written.append(_write(runner, ATTEMPT, attempt.model_dump_json().encode() + b"\n"))
    saved = summarise(runner, redacted, how, remarks)
    if how.encrypt:
        written.append(_write(runner, "report.json.age", how.encrypt(encode_document(report))))
    if isinstance(shown, RedactedReport) and not runner.cancellation.is_requested:
        written.append(_write(runner, "report.html", render_html(shown).encode()))
    return replace(saved, is_complete=saved.is_complete and all(written))


def summarise(
    runner: Runner, redacted: RedactedReport, how: Presentation, remarks: Remarks
) -> Saved:
    shown, text = disclose(redacted, "published", how.detail).document, None
    if how.template is not None and not runner.cancellation.is_requested:
        try:
            text = render_summary(shown, notes=remarks.notes, template=how.template)
        except Refusal as error:
            remarks += runner.console.remark(
                f"Your template failed, so this is the usual summary. {error}"
            )
    if text is None:
        text = render_summary(shown, notes=remarks.notes)
    text = f"### {remarks.caveat}\n\n{text}" if remarks.caveat else text
    return Saved(text, remarks, save_summary(runner, text))


def save_summary(runner: Runner, text: str) -> bool:
    runner.console.set_summary(text)
    return _write(runner, SUMMARY, runner.console.without_secrets(text).encode())


def _write(runner: Runner, name: str, content: bytes) -> bool:
    try:
        runner.folders.publish(name, content)
    except Refusal as error:
        runner.console.warn(str(error))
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
