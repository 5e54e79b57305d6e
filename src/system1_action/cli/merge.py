"""`system1 merge`."""

from pathlib import Path

import click

from system1_action.cli.options import FILE
from system1_action.cli.printing import print_summary
from system1_action.core.errors import Refusal
from system1_action.core.files import write_file
from system1_action.ledger.book import Ledger
from system1_action.ledger.stores import FolderStore, LedgerUnavailable
from system1_action.reports.publishing import redact
from system1_action.reports.storage import encode_document, read_report
from system1_action.run.progress import note, warn
from system1_action.run.sharding import merge_shards, settle_merged
from system1_action.scoring.gates import exit_status
from system1_action.settings.declared import Settings

_STATE = Settings.model_fields["state"]


@click.command("merge")
@click.argument("files", type=FILE, nargs=-1, required=True)
@click.option("--output", type=FILE, required=True, help="Where the merged report goes.")
@click.option("--state", type=FILE, default=_STATE.default, help=_STATE.description)
@click.pass_context
def command(ctx: click.Context, files: tuple[Path, ...], output: Path, state: Path) -> None:
    """Join the shards of a run into one report. The exit status is that of the whole run."""
    if len({*files}) < len(files):
        raise Refusal("A shard is given more than once. Give each one once.")
    merged = merge_shards({str(file): read_report(file) for file in files})
    write_file(output, encode_document(merged))
    redacted = redact(merged)
    print_summary(redacted)
    note(f"Report: {output}")
    try:
        settle_merged(Ledger(FolderStore(state)), redacted)
    except LedgerUnavailable as error:
        warn(f"The result is not in the ledger. {error}")
        ctx.exit(exit_status(merged, is_published=merged.split == "development"))
    ctx.exit(exit_status(merged))
