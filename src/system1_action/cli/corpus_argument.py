"""The corpus that `export`, `check` and `retire` work on."""

import click

from system1_action.cli.options import FILE, Command


def corpus_argument(command: Command) -> Command:
    """Passes `corpus` and `config`, for `load_settings`."""
    text = "The file that names the corpus if CORPUS is left out. Default: system1.toml."
    command = click.option("--config", type=FILE, help=text)(command)
    return click.argument("corpus", required=False)(command)
