"""The summary that `run`, `merge` and `report` print."""

import os
import sys

import click

from system1_action.render.terminal import render_text
from system1_action.reports.disclosure import Audience
from system1_action.reports.documents import Evidence, RedactedReport


def print_summary(document: RedactedReport | Evidence) -> None:
    # A workflow's log is published.
    to: Audience = "published" if os.environ.get("GITHUB_ACTIONS") == "true" else "local"
    colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    click.echo(render_text(document, to=to, colour=colour).rstrip("\n"))
