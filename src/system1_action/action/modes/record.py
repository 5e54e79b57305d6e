"""The mode `record`: propose this workflow run's measurements as a pull request."""

from system1_action.action.runner import artifact_name
from system1_action.action.step import Step
from system1_action.action.stored.artifacts import own_result
from system1_action.core.errors import Refusal
from system1_action.core.escape import markdown_block
from system1_action.github.pulls import propose_file
from system1_action.measurements.entries import merge_bytes
from system1_action.measurements.from_report import measurements_of
from system1_action.measurements.listing import announcement
from system1_action.scoring.gates import Exit


def record(step: Step) -> Exit:
    base, path = step.event.branch, step.inputs.measurements.removeprefix("./")
    with step.cancellation.before_spending():
        name = artifact_name(step.settings.name, step.settings.split)
        result = own_result(step, name, step.workflow_run)
        if base is None or result.source.ref != step.event.ref:
            raise Refusal(
                "Measurements are recorded from a run of a branch, not of a pull request or a "
                "tag. Dispatch the workflow on the branch."
            )
        entries = measurements_of(result)
        figures = markdown_block("\n".join(announcement(e) for e in entries if not e.tool))
        pull = propose_file(
            step.repo,
            path,
            lambda content: merge_bytes(content, entries, name=path),
            branch=f"system1-measurements/{base}",
            base=base,
            title="Record System One measurements",
            text=f"From [an evaluation run]({step.event.run_url}):\n\n{figures}",
        )
    step.console.set_outputs(status="recorded", proposal_url=pull.url if pull else None)
    outcome = f"Proposed in {pull.url}" if pull else "The file has these measurements already."
    step.console.say(outcome)
    step.console.set_summary(f"{outcome}\n\n{figures}\n")
    return Exit.OK
