"""A paid development run of a change ends with the check, and posts the check's comment."""

from system1_action.action.cancellation import Cancelled
from system1_action.action.change import comment_on, open_request
from system1_action.action.posting.notifier import Notifier
from system1_action.action.posting.results import save_summary
from system1_action.action.runner import Remarks
from system1_action.action.stored.archive import Archive
from system1_action.action.trust.acceptance import find_acceptance
from system1_action.analysis.changes.regressions import PREFIX
from system1_action.analysis.findings.run import is_whole
from system1_action.analysis.verdict import Exit
from system1_action.check import gate
from system1_action.core.errors import Refusal
from system1_action.github.errors import GitHubError
from system1_action.output.run_facts import spend_text
from system1_action.runs.documents import RedactedReport
from system1_action.settings.declared import Settings


def tell_paid_change(
    archive: Archive, settings: Settings, run: RedactedReport, warnings: Remarks
) -> Exit | None:
    """Checks the change and posts the result.

    Returns the step's exit status, or None where the run's own summary is to be posted instead.
    """
    step, target = archive.step, archive.target
    is_of_change = target.base and run.split.is_for_tuning and not run.config.is_partial
    is_customised = step.inputs.template or settings.baseline
    if not (is_of_change and is_whole(run)) or is_customised or run.is_of_forks_code:
        return None
    try:
        with step.cancellation.before_spending():
            acceptance, of_label = find_acceptance(step, target)
            with open_request(archive, settings, acceptance, [run]) as request:
                result = gate.check(request)
    except (Refusal, GitHubError) as error:
        step.console.warn(f"The change was not compared with its base. {error}")
        return None
    except Cancelled:
        return None
    remarks = target.remarks + warnings + (of_label if result.status == "failed" else Remarks())
    text = comment_on(step, target, result, remarks, spend=spend_text(run))
    # A run is complete without its base's answers, unless a floor asks for the comparison.
    is_gated = any(name.startswith(PREFIX) for name in settings.floors)
    status = Exit.OK if result.status == "waiting" and not is_gated else result.exit_status
    is_saved = save_summary(step, text)
    is_posted = Notifier(step, target).tell_paid_change(text, result, passes=not status)
    is_published = is_saved and is_posted and not step.console.has_failed
    return status or (Exit.OK if is_published else Exit.UNPUBLISHED)
