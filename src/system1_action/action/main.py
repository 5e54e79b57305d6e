"""The action from start to end. However it ends, it leaves a status and says why."""

import traceback
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TextIO

from system1_action.action.cancellation import Cancellation, Cancelled
from system1_action.action.check import check
from system1_action.action.command import react_to
from system1_action.action.console import Console
from system1_action.action.event import read_event
from system1_action.action.folders import Folders, artifact_name
from system1_action.action.inputs import given, read_flags, read_own_inputs
from system1_action.action.job import Job, Skipped
from system1_action.action.merge import merge
from system1_action.action.posting import post_absence
from system1_action.action.record import record
from system1_action.action.results import SUMMARY
from system1_action.action.run import claim, run
from system1_action.action.stored import EVIDENCE
from system1_action.action.targets import find_target
from system1_action.core.errors import Refusal
from system1_action.core.escape import markdown_block, markdown_text
from system1_action.github.errors import GitHubError
from system1_action.run.outcome import Exit
from system1_action.settings.loading import combine_settings

_WITHOUT_ARTIFACT = ("command", "record")


def run_action(
    environment: Mapping[str, str],
    *,
    log: TextIO,
    cancellation: Cancellation,
    sleep: Callable[[float], None] | None = None,
) -> int:
    """Returns the exit status. `sleep` waits between two tries at GitHub."""
    step = _Step(environment, log)
    try:
        job = step.start(cancellation, sleep or cancellation.sleep)
        return _MODES[job.inputs.mode](job)
    except Skipped as reason:
        step.console.annotate("notice", f"Not evaluated. {reason}")
        step.end("skipped", str(reason))
        return Exit.OK
    except (Refusal, GitHubError) as error:
        step.console.annotate("error", f"Refused: {error}")
        step.end("refused", f"This step sent no request.\n\n{markdown_block(str(error), 30_000)}")
        return Exit.REFUSED
    except Cancelled:
        step.end("interrupted", "The job was cancelled before this step sent a request.")
        return Exit.INCOMPLETE
    except Exception as error:
        # Its text could quote a case or a response, so only its kind and place are shown.
        frame = traceback.extract_tb(error.__traceback__)[-1]
        place = f"{type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}"
        step.console.annotate("error", f"A defect stopped the action: {place}. Please report it.")
        step.abandon()
        return Exit.INCOMPLETE
    finally:
        step.hand_over()


def _command(job: Job) -> Exit:
    if job.event.name != "issue_comment":
        raise Refusal("mode: `command` is for the event issue_comment. Correct the workflow.")
    with job.cancellation.interruptible():
        job.cancellation.raise_if_requested()
        find_target(job)
    job.console.set_outputs(status="authorised", should_run=True, split="development")
    job.console.say("The comment may start a development run.")
    return Exit.OK


_MODES: dict[str, Callable[[Job], Exit]] = {
    "run": run,
    "check": check,
    "command": _command,
    "claim": claim,
    "merge": merge,
    "record": record,
}


class _Step:
    def __init__(self, environment: Mapping[str, str], log: TextIO) -> None:
        self.console = Console(environment, log)
        self._environment = environment
        self._folders: Folders | None = None
        self._job: Job | None = None

    def start(self, cancellation: Cancellation, sleep: Callable[[float], None]) -> Job:
        environment, mode = self._environment, given(self._environment, "mode")
        self.console.mask_secrets()
        if mode == "command":
            self.console.set_outputs(should_run=False)
        self.console.refuse_misplaced_secrets("INPUT_NAME")
        flags = read_flags(environment)
        # These come first, so that any other bad input still leaves a folder to upload.
        names = combine_settings({}, {name: flags[name] for name in ("name", "split", "shard")})
        kind = "check" if mode == "check" else names.split
        folders = Folders(environment, artifact_name(names.name, kind, names.shard))
        if mode not in _WITHOUT_ARTIFACT:
            folders.start_artifact()
            self._folders = folders
            folders.publish(SUMMARY, b"### No result\n\nThe step ended before it had one.\n")
            self.console.set_outputs(
                artifact_name=folders.name, artifact_dir=folders.artifact.as_posix()
            )
        if mode not in (None, "run", "merge"):
            self.console.set_outputs(http_attempts=0, estimated_cost_usd=0)
        self.console.refuse_misplaced_secrets()
        self._job = Job(
            environment=environment,
            inputs=read_own_inputs(environment),
            flags=flags,
            given=combine_settings({}, flags),
            event=read_event(environment),
            console=self.console,
            folders=folders,
            cancellation=cancellation,
            sleep=sleep,
        )
        return self._job

    def end(self, outcome: str, explanation: str) -> None:
        """For a step that sent no request."""
        job = self._job
        target = job.target if job else None
        commit = target and target.source.commit
        subject = f"Commit {markdown_text(commit[:7])}" if commit else "This"
        text = f"### Not evaluated\n\n{subject} was not evaluated. {explanation}\n"
        self.console.set_outputs(status=outcome)
        if given(self._environment, "mode") != "merge":  # Its shards may have spent.
            self.console.set_outputs(http_attempts=0, estimated_cost_usd=0)
        self._spare_earlier_artifact()
        self.console.set_summary(text)
        try:
            if self._folders:
                self._folders.publish(SUMMARY, self.console.without_secrets(text).encode())
        except Refusal as error:
            self.console.warn(str(error))
        # A refused re-run, dispatch or shard must not wipe out a result that still stands.
        if not (job and target) or job.event.attempt > 1 or job.given.shard:
            return
        if target.is_pull_event and outcome != "interrupted":
            post_absence(job, text, "pending" if outcome == "skipped" else "error")
            if job.result_stands and job.event.comment:
                react_to(job, job.event.comment, "confused")

    def abandon(self) -> None:
        folders = self._folders
        if not (folders and (folders.workspace / folders.artifact / EVIDENCE).exists()):
            self.console.set_outputs(status="aborted")
            self.console.set_summary("### No result\n\nA defect stopped the action; see the log.\n")
            self._spare_earlier_artifact()

    def _spare_earlier_artifact(self) -> None:
        """A re-run's upload replaces the earlier attempt's, so one with no result offers none."""
        if self._environment.get("GITHUB_RUN_ATTEMPT", "1") != "1":
            self.console.set_outputs(artifact_dir=None)

    def hand_over(self) -> None:
        job = self._job
        state = [job.folders.workspace / job.given.state] if job and job.flags["state"] else []
        if self._folders:
            self._folders.hand_over(*state)
