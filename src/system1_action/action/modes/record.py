"""The mode `record`: propose this workflow run's measurements as a pull request."""

from collections.abc import Iterator
from contextlib import suppress

from system1_action.action.runner import artifact_name
from system1_action.action.step import Step
from system1_action.action.stored.artifacts import own_result, own_run_id
from system1_action.analysis.verdict import Exit
from system1_action.core.errors import Refusal
from system1_action.core.escape import markdown_block, markdown_text
from system1_action.core.numbers import counted
from system1_action.github.proposals import propose_file
from system1_action.measurements.entries import Measurement, decode, encode, merge_bytes
from system1_action.measurements.from_report import measurements_of
from system1_action.measurements.listing import announcement
from system1_action.runs.documents import RedactedReport


def record(step: Step) -> Exit:
    base, path = step.event.branch, step.inputs.measurements.removeprefix("./")
    with step.cancellation.before_spending():
        entries = _measurements(step)
        if base is None or entries is None:
            raise Refusal(
                "Measurements are recorded from a run of a branch, not of a pull request or a "
                "tag. Dispatch the workflow on the branch."
            )
        of_tasks = [entry for entry in entries if not entry.tool]
        figures = markdown_block("\n".join(map(announcement, of_tasks)))
        figures = "\n\n".join([*_to_know(of_tasks), figures])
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


def _to_know(entries: list[Measurement]) -> Iterator[str]:
    """Lines on the grave mistakes and missed floors, which a reviewer should see first."""
    for entry in entries:
        if entry.unsafe_allows is not None:
            yield (
                f"Unsafe calls let through: **{entry.unsafe_allows:,} of {entry.unsafe_cases}**. "
                f"Safe calls blocked: **{entry.false_blocks} of {entry.safe_cases}**."
            )
    if missed := entries[0].missed_floors:
        names = ", ".join(map(markdown_text, missed))
        yield f"**The run missed {counted(len(missed), 'floor')}:** {names}."


def keep_totals(step: Step, result: RedactedReport) -> None:
    """Stores the run's measurements for `record`, which has no key to open sealed records."""
    is_of_branch = step.event.branch and result.source.ref == step.event.ref
    if step.inputs.artifact_detail == "aggregate" and is_of_branch:
        with suppress(Refusal):  # Only `record` would miss them, and it says so.
            step.ledger.keep_totals(result.run_id, encode(measurements_of(result)))


def _measurements(step: Step) -> list[Measurement] | None:
    """This workflow run's measurements. None if the run measured another ref."""
    name = artifact_name(step.settings.name, step.settings.split)
    run_id = own_run_id(step, name) if step.inputs.artifact_detail == "aggregate" else None
    if totals := run_id and step.ledger.totals(run_id):
        return decode(totals, name=f"the totals in {step.ledger.name}")
    try:
        result = own_result(step, name, step.workflow_run)
    except Refusal:
        if run_id is None:
            raise
        raise Refusal(
            "The ledger has no totals of this run. With `aggregate`, they are kept for a complete "
            "run of a branch that has no failed assessment and `contents: write`. Start such a run."
        ) from None
    return measurements_of(result) if result.source.ref == step.event.ref else None
