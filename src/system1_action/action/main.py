"""The action from start to end. However it ends, it leaves a status and says why."""

import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TextIO

from system1_action.action.cancellation import Cancellation, Cancelled
from system1_action.action.event import read_event
from system1_action.action.inputs import (
    SECRET_INPUTS,
    given,
    only_inputs,
    read_flags,
    read_own_inputs,
)
from system1_action.action.modes.check import check
from system1_action.action.modes.compare import compare
from system1_action.action.modes.record import record
from system1_action.action.modes.run import run
from system1_action.action.modes.shards import check_division, claim, merge
from system1_action.action.posting.drift_issue import report_missing_audit
from system1_action.action.posting.notifier import Notifier
from system1_action.action.posting.results import SUMMARY
from system1_action.action.runner import Console, Folders, artifact_name
from system1_action.action.step import Step
from system1_action.action.stored.artifacts import ATTEMPT, EVIDENCE, JobAttempt
from system1_action.action.trust.target import Skipped, Target, find_target
from system1_action.analysis.verdict import Exit
from system1_action.core.errors import Refusal
from system1_action.core.escape import markdown_block, markdown_text
from system1_action.github.errors import GitHubError
from system1_action.settings.loading import combine_settings

_MODES = {"run": run, "check": check, "claim": claim, "merge": merge, "compare": compare}
_OF_THE_ISSUE = (
    *("name", "split", "provider", "drift_issue", "allow_any_branch"),
    *("state", "ledger_repository", "ledger_branch"),
)


def run_action(
    environment: Mapping[str, str],
    *,
    log: TextIO,
    cancellation: Cancellation,
    sleep: Callable[[float], None] | None = None,
) -> int:
    """Runs the action, and returns the exit status. `sleep` waits between two tries at GitHub."""
    console, flags = Console(environment, log), read_flags(environment)
    mode = given(environment, "mode")
    is_rerun = environment.get("GITHUB_RUN_ATTEMPT", "1") != "1"
    # Each is set once it is known, so that even a refusal reaches whom it can.
    artifact: Folders | None = None
    step: Step | None = None
    notifier: Notifier | None = None

    def step_of(variables: Mapping[str, str], folders: Folders) -> Step:
        given_flags = read_flags(variables)
        return Step(
            event=read_event(variables),
            inputs=read_own_inputs(variables),
            flags=given_flags,
            settings=combine_settings({}, given_flags),
            environment=variables,
            console=console,
            folders=folders,
            cancellation=cancellation,
            sleep=sleep or cancellation.sleep,
        )

    def tell_missing_audit(text: str) -> None:
        """Even if an input is not valid, as long as it is none that the issue needs."""
        names = [n for n in _OF_THE_ISSUE if not console.holds_secret(given(environment, n) or "")]
        needed = only_inputs(environment, [*names, *SECRET_INPUTS])
        if artifact:
            with suppress(Refusal):
                report_missing_audit(step or step_of(needed, artifact), text)

    def end_without_result(status: str, text: str) -> None:
        console.set_outputs(status=status)
        console.set_summary(text)
        # A re-run's upload replaces the earlier attempt's, so one with no result offers none.
        if is_rerun:
            console.set_outputs(artifact_dir=None)

    def end_unevaluated(status: str, why: str) -> None:
        commit = notifier and notifier.target.source.commit
        subject = f"Commit {markdown_text(commit[:7])}" if commit else "This"
        text = f"### Not evaluated\n\n{subject} was not evaluated. {why}\n"
        end_without_result(status, text)
        if mode != "merge":  # Its shards may have spent.
            console.set_outputs(http_attempts=0, estimated_cost_usd=0)
        if artifact:
            artifact.publish(SUMMARY, console.without_secrets(text).encode())
            if mode not in ("merge", "check", "compare") and not is_rerun:
                artifact.publish(ATTEMPT, JobAttempt(attempt=1, requests=0).encoded())
        if status != "interrupted":
            tell_missing_audit(text)
            if notifier:
                notifier.tell_absence(text, "pending" if status == "skipped" else "error")

    try:
        console.mask_secrets()
        if mode == "command":
            console.set_outputs(should_run=False)
        # Only what names the artifact is checked yet, so that any other bad input still leaves one.
        console.refuse_misplaced_secrets("INPUT_NAME")
        names = combine_settings({}, {name: flags[name] for name in ("name", "split", "shard")})
        kind = mode if mode in ("check", "compare") else names.split
        folders = Folders(environment, console, artifact_name(names.name, kind, names.part_name))
        if mode not in ("command", "record"):
            folders.start_artifact()
            folders.write(SUMMARY, b"### No result\n\nThe step ended before it had one.\n")
            console.set_outputs(artifact_name=folders.name, artifact_dir=str(folders.artifact))
            artifact = folders
        if mode not in (None, "run", "merge"):
            console.set_outputs(http_attempts=0, estimated_cost_usd=0)
        console.refuse_misplaced_secrets()
        step = step_of(environment, folders)
        if artifact:
            console.set_outputs(artifact_name=step.event.filed_as(folders.name))
        if mode == "record":
            return record(step)
        target = _find_target(step)
        notifier = Notifier(step, target)
        if mode == "command":
            console.set_outputs(status="authorised", should_run=True, split="development")
            console.say("The comment may start a development run.")
            return Exit.OK
        return _MODES[step.inputs.mode](step, target)
    except Skipped as reason:
        console.annotate("notice", f"Not evaluated. {reason}")
        end_unevaluated("skipped", str(reason))
        return Exit.OK
    except (Refusal, GitHubError) as error:
        console.annotate("error", f"Refused: {error}")
        why = f"This step sent no request.\n\n{markdown_block(str(error), 30_000)}"
        end_unevaluated("refused", why)
        return Exit.REFUSED
    except Cancelled:
        why = "The job was cancelled before this step sent a request."
        end_unevaluated("interrupted", why)
        return Exit.INCOMPLETE
    except Exception as error:
        # Its text could quote a case or a response, so only its kind and place are shown.
        frame = traceback.extract_tb(error.__traceback__)[-1]
        place = f"{type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}"
        console.annotate("error", f"A defect stopped the action: {place}. Please report it.")
        text = "### No result\n\nA defect stopped the action; see the log.\n"
        if not (artifact and (artifact.workspace / artifact.artifact / EVIDENCE).exists()):
            end_without_result("aborted", text)
        with suppress(Exception):  # The same defect may strike again.
            tell_missing_audit(text)
        return Exit.INCOMPLETE
    finally:
        if artifact:
            artifact.hand_over(*([step.state] if step and step.state else []))


def _find_target(step: Step) -> Target:
    """What the step measures. A refusal from here is posted nowhere."""
    mode, settings, event = step.inputs.mode, step.settings, step.event
    if mode == "command" and event.name != "issue_comment":
        raise Refusal("mode: `command` is for the event issue_comment. Correct the workflow.")
    if mode == "check" and (not settings.split.is_for_tuning or settings.is_partial):
        raise Refusal("mode: `check` covers all of development. Leave out `split` and `shard`.")
    check_division(step)
    with step.cancellation.before_spending():
        target = find_target(step)
    number, source = target.pull.number if target.pull else None, target.source
    step.console.set_outputs(pr_number=number, head_sha=source.commit, is_fork=source.fork)
    if mode == "check" and event.workflow_run and not source.fork:
        raise Skipped("This is no fork's pull request, so its own workflow posts the check.")
    return target
