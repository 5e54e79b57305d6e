"""The mode `compare`: post one table of several suites or stored reports."""

from pathlib import Path

from system1_action.action.posting.notifier import Notifier
from system1_action.action.posting.results import save_summary
from system1_action.action.runner import artifact_name
from system1_action.action.step import Step
from system1_action.action.stored.artifacts import own_result
from system1_action.action.trust.files import Files
from system1_action.action.trust.target import Target
from system1_action.analysis.verdict import Exit
from system1_action.core.errors import Refusal
from system1_action.output.comparison import Compared
from system1_action.output.side_by_side import render_side_by_side, render_side_by_side_page
from system1_action.runs.documents import RedactedReport
from system1_action.runs.tabulating import tabulate

_MOST_RUNS = 12  # Their pairs must fit in a comment.


def compare(step: Step, target: Target) -> Exit:
    names = step.inputs.compare
    if not 2 <= len({*names}) == len(names) <= _MOST_RUNS:
        raise Refusal(
            f"compare: give 2 to {_MOST_RUNS} different suites or report files, one on each line."
        )
    with step.cancellation.before_spending():
        table = tabulate([(name, _report(step, target, name)) for name in names])
    compared = Compared(table)
    text = render_side_by_side(compared)
    step.console.set_outputs(status="compared")
    step.console.say(f"Compared {len(names)} runs.")
    done = [
        save_summary(step, text),
        step.folders.publish("comparison.json", table.model_dump_json(indent=1).encode()),
        step.folders.publish("comparison.html", render_side_by_side_page(compared).encode()),
        Notifier(step, target).tell_comparison(text),
    ]
    return Exit.OK if all(done) else Exit.UNPUBLISHED


def _report(step: Step, target: Target, name: str) -> RedactedReport:
    if not name.lower().endswith(".json"):
        try:
            return own_result(step, artifact_name(name, step.settings.split), None)
        except Refusal as error:
            hint = "The paired tests need records, so leave out `artifact-detail: aggregate`."
            raise Refusal(f"compare: {error} {hint}") from None
    return Files(step, target).report("compare", Path(name))
