"""`system1 merge`."""

from pathlib import Path

import click

from system1_action.analysis.verdict import exit_status
from system1_action.cli.lookup import calls_of, corpus_of
from system1_action.cli.options import FILE, state_option
from system1_action.cli.printing import RunOutput
from system1_action.core.errors import Refusal
from system1_action.core.files import write_file
from system1_action.corpus.privacy import keep_copy_out_of_git
from system1_action.output.steps import page_beside, step_text
from system1_action.paid.ledger.book import Ledger
from system1_action.paid.ledger.stores import FolderStore, LedgerUnavailable
from system1_action.paid.progress import note, warn
from system1_action.paid.setup import subject_log_path
from system1_action.paid.shards.merge import merge_shards, settle_merged
from system1_action.runs.comparing import held_to_baseline
from system1_action.runs.publishing import redact
from system1_action.runs.recent import Recent, kind_of
from system1_action.runs.storage import encode_document, read_report


@click.command("merge")
@click.argument("files", type=FILE, nargs=-1, required=True)
@click.option(
    "--output", type=FILE, help="Where the merged report goes. Default: with the other runs."
)
@click.option("--baseline", type=FILE, help="An earlier report to compare the whole run with.")
@state_option
@click.pass_context
def merge_command(
    ctx: click.Context,
    files: tuple[Path, ...],
    output: Path | None,
    baseline: Path | None,
    state: Path,
) -> None:
    """Join the shards of a run into one report. The exit status is that of the whole run."""
    printed = RunOutput()
    if len({*files}) < len(files):
        raise Refusal("A shard is given more than once. Give each one once.")
    parts = {str(file): read_report(file) for file in files}
    is_expected = any(part.expects_baseline for part in parts.values())
    earlier = redact(read_report(baseline)) if baseline else None
    merged = held_to_baseline(merge_shards(parts), earlier, is_expected=is_expected)
    if is_expected and not baseline:
        note("The shards expected a baseline. To compare the whole run, merge with --baseline.")
    recent = Recent(state)
    with recent.output_for(kind_of(merged.split, merged.config), output) as output:
        found = corpus_of(merged)
        is_private = found[1].private if found else not merged.split.has_labels
        if is_private and output.parent != recent.folder:
            for line in keep_copy_out_of_git(output, output.with_suffix(".html")):
                note(line)
        write_file(output, encode_document(merged))
    recent.remember(output, merged)
    redacted = redact(merged)
    page = ["report", output, "--format", "html"]
    steps = [f"Report: {output}", step_text("see every case", page, into=page_beside(output))]
    if unfinished := [name for name, part in parts.items() if part.status != "complete"]:
        names = ", ".join(unfinished)
        steps.append(
            f"To finish it, add --resume to the command that wrote {names}, and merge again "
            "with another --output."
        )
    printed.finish(
        redacted, calls=calls_of(merged, found), steps=steps, log=subject_log_path(output)
    )
    try:
        settle_merged(Ledger(FolderStore(state)), redacted, parts.values())
    except LedgerUnavailable as error:
        warn(f"The result is not in the ledger. {error}")
        ctx.exit(exit_status(merged, is_published=merged.split.is_for_tuning))
    ctx.exit(exit_status(merged))
