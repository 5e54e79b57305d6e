"""`system1 corpus`: bring cases in, review them, check them and retire them."""

import click

from system1_action.cli import corpus_check, corpus_export, corpus_import, corpus_retire


@click.group(
    "corpus",
    commands=[
        corpus_import.command,
        corpus_export.command,
        corpus_check.command,
        corpus_retire.command,
    ],
)
def command() -> None:
    """Import, export, check and retire labelled cases."""
