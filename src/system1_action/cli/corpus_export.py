"""`system1 corpus export`."""

import shlex
from pathlib import Path
from typing import Any

import click

from system1_action.cli.corpus_argument import corpus_argument
from system1_action.cli.options import FILE
from system1_action.core.errors import Refusal
from system1_action.core.escape import log_text
from system1_action.core.files import write_file
from system1_action.core.numbers import counted
from system1_action.corpus.exporting import SHEET_SUFFIXES, encode_sheet
from system1_action.corpus.loading import load_corpus
from system1_action.settings.loading import load_settings


@click.command("export")
@corpus_argument
@click.option("--output", required=True, type=FILE, help="A new .csv, .tsv or .xlsx file.")
def command(output: Path, **flags: Any) -> None:
    """Write a sheet for reviewing labels, which imports back unchanged."""
    if (suffix := output.suffix.lower()) not in SHEET_SUFFIXES:
        raise Refusal(f"{output}: give --output one of the endings {', '.join(SHEET_SUFFIXES)}.")
    corpus = load_corpus(load_settings(flags).corpus)
    write_file(output, encode_sheet(corpus, suffix))
    click.echo(log_text(f"Wrote {counted(len(corpus.cases), 'case')} to {output}."))
    sheet = shlex.quote(str(output))
    click.echo(log_text(f"After review: system1 corpus import {sheet} --output reviewed.json"))
