"""The mode `record`: propose this workflow run's measurements as a pull request."""

from system1_action.action.options import Options
from system1_action.action.remote import Remote
from system1_action.action.runner import Runner, artifact_name
from system1_action.action.stored.artifacts import own_result
from system1_action.core.errors import Refusal
from system1_action.core.escape import markdown_block
from system1_action.github.pulls import propose_file
from system1_action.measurements.entries import merge_bytes
from system1_action.measurements.from_report import measurements_of
from system1_action.measurements.listing import announcement
from system1_action.scoring.gates import Exit


def record(options: Options, runner: Runner, remote: Remote) -> Exit:
    base, path = remote.event.branch, options.inputs.measurements.removeprefix("./")
    with runner.cancellation.before_spending():
        name = artifact_name(options.settings.name, options.settings.split)
        result = own_result(remote, runner.console, name, options.workflow_run)
        if base is None or result.source.ref != remote.event.ref:
            raise Refusal(
                "Measurements are recorded from a run of a branch, not of a pull request or a "
                "tag. Dispatch the workflow on the branch."
            )
        entries = measurements_of(result)
        figures = markdown_block("\n".join(announcement(e) for e in entries if not e.tool))
        pull = propose_file(
            remote.repo,
            path,
            lambda content: merge_bytes(content, entries, name=path),
            branch=f"system1-measurements/{base}",
            base=base,
            title="Record System One measurements",
            text=f"From [an evaluation run]({remote.event.run_url}):\n\n{figures}",
        )
    runner.console.set_outputs(status="recorded", proposal_url=pull.url if pull else None)
    outcome = f"Proposed in {pull.url}" if pull else "The file has these measurements already."
    runner.console.say(outcome)
    runner.console.set_summary(f"{outcome}\n\n{figures}\n")
    return Exit.OK
