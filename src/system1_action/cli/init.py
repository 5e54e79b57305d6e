"""`system1 init`."""

import sys
from functools import partial
from pathlib import Path
from typing import Any

import click

from system1_action.core.escape import log_text
from system1_action.providers.registry import PROVIDERS
from system1_action.runs.recent import IGNORE_ALL
from system1_action.scaffold.advice import advice
from system1_action.scaffold.choosing import choose
from system1_action.scaffold.files import PLACEHOLDER, Options, starter_files, write_new
from system1_action.scaffold.project import installed_from


def _say(text: str) -> None:
    click.echo(log_text(text))


@click.command("init")
@click.option(
    "--uses",
    metavar="OWNER/system1-action@REF",
    help="Where the workflow finds this action. Default: the commit that pip took from GitHub.",
)
@click.option("--hook", metavar="COMMAND", help="Judge this command as the guard.")
@click.option(
    "--hook-settings",
    metavar="FILE",
    multiple=True,
    help="Judge the rules and hooks in this settings file. Default: all that it finds.",
)
@click.option("--subject", metavar="MODULE:FACTORY", help="Judge your own Python guard.")
@click.option(
    "--subject-install",
    metavar="PATH",
    help="What the workflow installs for the guard, such as '.[agent]'. Default: what it finds.",
)
@click.option("--corpus", metavar="FILE", help="Your own cases, or a bundled name.")
@click.option(
    "--provider",
    type=click.Choice(PROVIDERS, case_sensitive=False),
    help="Who the guard asks. local is free. Default: none for an agent, else finic.",
)
@click.option(
    "--model", metavar="NAME", help="The model to ask. Default: the provider's usual one."
)
@click.option("--base-url", metavar="URL", help="The provider's address. Default: its public one.")
@click.option(
    "--spend-on-push",
    is_flag=True,
    help="Let pull requests and pushes to the default branch start paid runs.",
)
@click.option("--fork-comments", is_flag=True, help="Also comment on pull requests from forks.")
@click.option(
    "--comment-commands",
    is_flag=True,
    help="Let a writer's comment `/system1 run development` start a run.",
)
def command(
    uses: str | None,
    subject_install: str | None,
    spend_on_push: bool,
    fork_comments: bool,
    comment_commands: bool,
    **flags: Any,
) -> None:
    """Write settings and a workflow that gates pull requests.

    Run it at the top of your repository. It looks for the rules and hooks of Claude Code, Codex,
    Gemini CLI, Copilot and Cursor, and then for a Python agent framework. A file that exists is
    left as it is.
    """
    options = Options(
        uses=(installed_from() or PLACEHOLDER) if uses is None else uses,
        subject_install=subject_install,
        spend_on_push=spend_on_push,
        fork_comments=fork_comments,
        comment_commands=comment_commands,
    )
    has_terminal = sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()
    confirm = partial(click.confirm, default=True) if has_terminal else None
    choice = choose(flags, spend_on_push=spend_on_push, say=_say, confirm=confirm)
    files = starter_files(choice, options) | {Path(".system1/.gitignore"): IGNORE_ALL}
    for line in write_new(files):
        _say(line)
    for line in advice(choice, options, files):
        _say(line)
