"""`system1 init`"""

import os
from pathlib import Path

import click

from system1_action.providers.registry import PROVIDERS

PLACEHOLDER = "OWNER/system1-action"


@click.command("init")
@click.option(
    "--uses",
    metavar="OWNER/system1-action@REF",
    default=f"{PLACEHOLDER}@v1",
    help="Where the workflows find this action. A full commit pins it.",
)
@click.option(
    "--provider",
    type=click.Choice(PROVIDERS, case_sensitive=False),
    default="finic",
    show_default=True,
    help="Who answers in the workflows. local is free.",
)
@click.option(
    "--spend-on-push",
    is_flag=True,
    help="Let pull requests and pushes to the default branch start paid runs.",
)
def command(uses: str, provider: str, spend_on_push: bool) -> None:
    """Write settings, a starter corpus and workflows.

    Run it at the top of your repository. A file that exists is left as it is.
    """
    from system1_action.cli import scaffold
    from system1_action.core.files import write_file

    files = scaffold.starter_files(uses=uses, provider=provider, spend_on_push=spend_on_push)
    files[Path(".system1/.gitignore")] = b"# Full reports hold request ids.\n*\n"
    for path, content in files.items():
        if os.path.lexists(path):
            click.echo(f"Skipped {path}: it exists already.")
        else:
            write_file(path, content)
            click.echo(f"Wrote {path}")

    steps = [
        "Try it for free:\n"
        "   system1 run --provider local --split development --output .system1/first.json",
        f"Edit {scaffold.CORPUS}, or import your own cases and name them in system1.toml:\n"
        "   system1 corpus import --help",
    ]
    if uses.startswith(f"{PLACEHOLDER}@"):
        steps.append(f"In the workflows, replace {uses} with this action's repository and commit.")
    elif not scaffold.is_pinned(uses):
        steps.append("In the workflows, pin this action by its commit: a tag or branch can move.")
    if key := PROVIDERS[provider].key_variable:
        steps.append(f"Store the provider's key as the repository secret {key}.")
    steps.append('Push to the default branch, and run "System One evaluation" in the Actions tab.')
    click.echo("\nNext:")
    for number, step in enumerate(steps, start=1):
        click.echo(f"{number}. {step}")
