"""`system1 corpus retire`."""

import stat
from pathlib import Path
from typing import Any

import click

from system1_action.cli.corpus_argument import corpus_argument
from system1_action.cli.ledger_options import ledger_options, open_ledger
from system1_action.cli.options import FILE
from system1_action.core.errors import Refusal
from system1_action.core.escape import log_text
from system1_action.core.files import decode_text, parse_json, read_bytes, write_file
from system1_action.core.numbers import counted
from system1_action.corpus.loading import (
    MAX_CORPUS_BYTES,
    bundled_corpora,
    corpus_path,
    parse_corpus,
)
from system1_action.corpus.retiring import move_to_audit, with_their_groups
from system1_action.ledger.heldout import spent_case_ids
from system1_action.settings.loading import load_settings


@click.command("retire")
@corpus_argument
@ledger_options
@click.option("--output", type=FILE, help="Write a new file instead of changing the corpus.")
def command(corpus: str | None, config: Path | None, output: Path | None, **place: Any) -> None:
    """Move the held-out cases that a run has spent to `audit`."""
    name = load_settings({"corpus": corpus, "config": config}).corpus
    if name in bundled_corpora() and output is None:
        raise Refusal(f"{name}: is bundled, so it cannot be changed. Name a copy with --output.")
    path = corpus_path(name)
    content = read_bytes(path, limit=MAX_CORPUS_BYTES)
    loaded = parse_corpus(parse_json(decode_text(content, name=name), name=name), name=name)
    ledger = open_ledger(**place)
    heldout = loaded.split("heldout")
    spent = spent_case_ids(ledger, heldout)
    retired = with_their_groups(loaded, spent)

    rewritten = move_to_audit(content.decode(), loaded, retired).encode()
    if output:
        write_file(output, rewritten)
    elif retired:
        mode = stat.S_IMODE(path.stat().st_mode)
        write_file(path.resolve(), rewritten, overwrite=True)
        path.chmod(mode)

    if not retired:
        click.echo(log_text(f"No held-out case of {name} is spent in the ledger {ledger.name}."))
        return
    moved = counted(len(spent), "spent case")
    if variants := len(retired) - len(spent):
        moved += f", and {variants:,} more of the same groups,"
    click.echo(log_text(f"Moved {moved} to audit in {output or name}."))
    click.echo(f"Left in heldout: {counted(len(heldout) - len(retired), 'case')}.")
    click.echo("The corpus has changed, so the next held-out run needs a new development run.")
