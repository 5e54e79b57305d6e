"""The action from start to end. However it ends, it leaves a status and says why."""

import traceback
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TextIO

from system1_action.action.cancellation import Cancellation, Cancelled
from system1_action.action.event import read_event
from system1_action.action.inputs import given, read_flags
from system1_action.action.modes.check import check
from system1_action.action.modes.record import record
from system1_action.action.modes.run import run
from system1_action.action.modes.shards import claim, merge
from system1_action.action.options import Options, read_options
from system1_action.action.posting.audience import Audience
from system1_action.action.posting.results import SUMMARY
from system1_action.action.remote import Remote
from system1_action.action.runner import Console, Folders, Runner, artifact_name
from system1_action.action.stored.artifacts import EVIDENCE
from system1_action.action.trust.files import Files
from system1_action.action.trust.target import Skipped, Target, find_target
from system1_action.core.errors import Refusal
from system1_action.core.escape import markdown_block, markdown_text
from system1_action.github.errors import GitHubError
from system1_action.scoring.gates import Exit
from system1_action.settings.loading import combine_settings

_POSTING_MODES = {"run": run, "check": check, "merge": merge}
_WITHOUT_ARTIFACT = ("command", "record")


def run_action(
    environment: Mapping[str, str],
    *,
    log: TextIO,
    cancellation: Cancellation,
    sleep: Callable[[float], None] | None = None,
) -> int:
    """Returns the exit status. `sleep` waits between two tries at GitHub."""
    console, mode = Console(environment, log), given(environment, "mode")
    # Each is set once it is known, so that even a refusal reaches whom it can.
    artifact = remote = audience = None
    try:
        folders = _start(environment, console, mode)
        if mode not in _WITHOUT_ARTIFACT:
            artifact = _start_artifact(folders, console)
        if mode not in (None, "run", "merge"):
            console.set_outputs(http_attempts=0, estimated_cost_usd=0)
        console.refuse_misplaced_secrets()
        event = read_event(environment)
        options = read_options(environment, event)
        state = folders.workspace / options.settings.state if options.flags["state"] else None
        remote = Remote(event, options.inputs, sleep or cancellation.sleep, state)
        runner = Runner(console, folders, cancellation, environment)
        if mode == "record":
            return record(options, runner, remote)
        target = _find_target(options, runner, remote)
        audience = Audience(options, remote, target, console, cancellation)
        files = Files(target, remote, folders)
        if mode == "command":
            console.set_outputs(status="authorised", should_run=True, split="development")
            console.say("The comment may start a development run.")
            return Exit.OK
        if mode == "claim":
            return claim(options, runner, files)
        return _POSTING_MODES[options.inputs.mode](options, runner, files, audience)
    except Skipped as reason:
        console.annotate("notice", f"Not evaluated. {reason}")
        _end_unevaluated(environment, console, artifact, audience, "skipped", str(reason))
        return Exit.OK
    except (Refusal, GitHubError) as error:
        console.annotate("error", f"Refused: {error}")
        why = f"This step sent no request.\n\n{markdown_block(str(error), 30_000)}"
        _end_unevaluated(environment, console, artifact, audience, "refused", why)
        return Exit.REFUSED
    except Cancelled:
        why = "The job was cancelled before this step sent a request."
        _end_unevaluated(environment, console, artifact, audience, "interrupted", why)
        return Exit.INCOMPLETE
    except Exception as error:
        # Its text could quote a case or a response, so only its kind and place are shown.
        frame = traceback.extract_tb(error.__traceback__)[-1]
        place = f"{type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}"
        console.annotate("error", f"A defect stopped the action: {place}. Please report it.")
        if not (artifact and (artifact.workspace / artifact.artifact / EVIDENCE).exists()):
            console.set_outputs(status="aborted")
            console.set_summary("### No result\n\nA defect stopped the action; see the log.\n")
            _spare_earlier_artifact(environment, console)
        return Exit.INCOMPLETE
    finally:
        if artifact:
            artifact.hand_over(*([remote.state] if remote and remote.state else []))


def _start(environment: Mapping[str, str], console: Console, mode: str | None) -> Folders:
    """Reads only what names the artifact, so that any other bad input still leaves one."""
    console.mask_secrets()
    if mode == "command":
        console.set_outputs(should_run=False)
    console.refuse_misplaced_secrets("INPUT_NAME")
    flags = read_flags(environment)
    names = combine_settings({}, {name: flags[name] for name in ("name", "split", "shard")})
    kind = "check" if mode == "check" else names.split
    return Folders(environment, artifact_name(names.name, kind, names.shard))


def _start_artifact(folders: Folders, console: Console) -> Folders:
    folders.start_artifact()
    folders.publish(SUMMARY, b"### No result\n\nThe step ended before it had one.\n")
    console.set_outputs(artifact_name=folders.name, artifact_dir=folders.artifact.as_posix())
    return folders


def _find_target(options: Options, runner: Runner, remote: Remote) -> Target:
    """What is raised here is posted nowhere."""
    mode, settings, event = options.inputs.mode, options.settings, remote.event
    if mode == "command" and event.name != "issue_comment":
        raise Refusal("mode: `command` is for the event issue_comment. Correct the workflow.")
    if mode == "check" and (settings.split != "development" or settings.shard):
        raise Refusal("mode: `check` covers the whole development split. Leave `split` out.")
    if mode == "merge" and (options.workflow_run is None or settings.shard):
        raise Refusal("mode: `merge` is a job of the shards' workflow run, and takes no `shard`.")
    with runner.cancellation.before_spending():
        target = find_target(options, remote, runner.console, runner.folders)
    number, source = target.pull.number if target.pull else None, target.source
    runner.console.set_outputs(pr_number=number, head_sha=source.commit, is_fork=source.fork)
    if mode == "check" and event.workflow_run and not source.fork:
        raise Skipped("This is no fork's pull request, so its own workflow posts the check.")
    return target


def _end_unevaluated(
    environment: Mapping[str, str],
    console: Console,
    artifact: Folders | None,
    audience: Audience | None,
    outcome: str,
    why: str,
) -> None:
    commit = audience and audience.target.source.commit
    subject = f"Commit {markdown_text(commit[:7])}" if commit else "This"
    text = f"### Not evaluated\n\n{subject} was not evaluated. {why}\n"
    console.set_outputs(status=outcome)
    if given(environment, "mode") != "merge":  # Its shards may have spent.
        console.set_outputs(http_attempts=0, estimated_cost_usd=0)
    _spare_earlier_artifact(environment, console)
    console.set_summary(text)
    try:
        if artifact:
            artifact.publish(SUMMARY, console.without_secrets(text).encode())
    except Refusal as error:
        console.warn(str(error))
    if audience and outcome != "interrupted":
        audience.tell_absence(text, "pending" if outcome == "skipped" else "error")


def _spare_earlier_artifact(environment: Mapping[str, str], console: Console) -> None:
    """A re-run's upload replaces the earlier attempt's, so one with no result offers none."""
    if environment.get("GITHUB_RUN_ATTEMPT", "1") != "1":
        console.set_outputs(artifact_dir=None)
