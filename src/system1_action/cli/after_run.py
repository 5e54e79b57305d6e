"""What `system1 run` prints when it ends, and keeping its files out of git."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from system1_action.analysis.changes.comparison import Comparison
from system1_action.analysis.findings.finding import Finding
from system1_action.cli.lookup import calls_of
from system1_action.cli.options import audience
from system1_action.cli.printing import RunOutput
from system1_action.core.errors import Refusal
from system1_action.core.files import MEGABYTE
from system1_action.core.records import has_an_answer
from system1_action.core.vocabulary import SUBJECT_FAILURES
from system1_action.corpus.privacy import keep_copy_out_of_git
from system1_action.paid.advice import how_to_finish, next_steps, what_to_know
from system1_action.paid.execution import Evaluation
from system1_action.paid.exposure import how_to_finish_heldout
from system1_action.paid.progress import note
from system1_action.paid.setup import Setup, subject_log_path
from system1_action.runs.comparing import compare_reports
from system1_action.runs.disclosure import disclose_comparison
from system1_action.runs.documents import RedactedReport
from system1_action.runs.journal import journal_path
from system1_action.runs.publishing import redact
from system1_action.runs.recent import Recent
from system1_action.runs.storage import read_report

# A larger report would take seconds to read, which is for `system1 compare` to spend.
_MOST_BYTES_TO_COMPARE = 20 * MEGABYTE


def tell_of_run(
    printed: RunOutput,
    setup: Setup,
    evaluation: Evaluation,
    output: Path,
    given: Sequence[str],
    *,
    more: Sequence[Finding] = (),
    has_advice: bool = False,
) -> None:
    """Prints a run's result and its next steps. `has_advice`: a warning says why it stopped."""
    report, log = evaluation.report, subject_log_path(output)
    notices = [f"Warning: {warning}" for warning in evaluation.warnings]
    steps = [f"Report: {output}"]
    if any(record.error_kind in SUBJECT_FAILURES for record in report.all_records):
        steps.append(f"Why the guard or router failed: {log}")
    if report.status == "complete":
        notices += () if setup.settings.is_partial else what_to_know(setup, report, audience())
        steps += next_steps(setup, report, output, given)
    elif how_to_finish_heldout(report):
        pass  # A warning has said it.
    elif not has_advice or has_an_answer(report.all_records):
        steps.append(how_to_finish(report, setup))
    printed.finish(
        evaluation.redacted,
        more,
        calls=calls_of(report, (setup.settings.corpus, setup.corpus)),
        last_run=_since_the_last_run(setup, evaluation.redacted, output),
        notices=notices,
        steps=steps,
        log=log,
    )


def _since_the_last_run(setup: Setup, run: RedactedReport, output: Path) -> Comparison | None:
    if run.comparison or run.status != "complete" or not run.split.reuses_answers:
        return None
    path = Recent(setup.settings.state).before(output, run)
    with suppress(Refusal, OSError):
        if path and path.stat().st_size <= _MOST_BYTES_TO_COMPARE:
            comparison = compare_reports(redact(read_report(path), consume=True), run)
            traffic = comparison.traffic
            if traffic.compared if traffic else comparison.paired_cases:
                return disclose_comparison(comparison, audience())
    return None


def keep_run_out_of_git(setup: Setup, output: Path) -> None:
    """Has git ignore the run's files, which can quote a case. Call it before the run starts."""
    if (
        setup.corpus.private
        and output.name
        and output.parent != Recent(setup.settings.state).folder
    ):
        beside = journal_path(output), subject_log_path(output), output.with_suffix(".html")
        for line in keep_copy_out_of_git(output, *beside):
            note(line)
