"""The summary that `run`, `merge` and `report` print."""

import os
import sys

import click

from system1_action.cli.options import is_in_a_workflow
from system1_action.output.terminal import render_text
from system1_action.runs.disclosure import Audience
from system1_action.runs.documents import Evidence, RedactedReport


def print_summary(document: RedactedReport | Evidence) -> None:
    to: Audience = "published" if is_in_a_workflow() else "local"
    colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    click.echo(render_text(document, to=to, colour=colour).rstrip("\n"))
