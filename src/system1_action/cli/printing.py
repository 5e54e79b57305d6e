"""The summary that `run`, `merge` and `report` print."""

import os
import sys

import click

from system1_action.render.terminal import render_text
from system1_action.reports.documents import Evidence, RedactedReport


def print_summary(document: RedactedReport | Evidence) -> None:
    # A workflow's log is published, so held-out cases are not named there.
    is_public = document.split == "heldout" and os.environ.get("GITHUB_ACTIONS") == "true"
    colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    click.echo(render_text(document, name_cases=not is_public, colour=colour).rstrip("\n"))
