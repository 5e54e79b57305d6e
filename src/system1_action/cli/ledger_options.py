"""The flags that say where a ledger is."""

import os
from pathlib import Path

import click

from system1_action.cli.options import FILE, Command
from system1_action.core.errors import Refusal
from system1_action.ledger.book import Ledger
from system1_action.ledger.stores import FolderStore
from system1_action.settings.declared import Settings


def ledger_options(command: Command) -> Command:
    """Adds `state`, `ledger_repository` and `ledger_branch`, which `open_ledger` takes."""
    state = Settings.model_fields["state"]
    options = [
        click.option("--state", type=FILE, default=state.default, help=state.description),
        click.option(
            "--ledger-repository",
            metavar="OWNER/NAME",
            help="Read a workflow's ledger on GitHub instead, with the token in GITHUB_TOKEN.",
        ),
        click.option("--ledger-branch", help="Its branch, if not the usual one."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def open_ledger(
    state: Path, ledger_repository: str | None = None, ledger_branch: str | None = None
) -> Ledger:
    if not ledger_repository:
        return Ledger(FolderStore(state))
    from system1_action.github.client import Repository
    from system1_action.ledger.branch import DEFAULT_BRANCH, BranchStore

    token = os.environ.get("GITHUB_TOKEN")
    if not token:
        raise Refusal("--ledger-repository needs a token that can read it. Set GITHUB_TOKEN.")
    api_url = os.environ.get("GITHUB_API_URL") or "https://api.github.com"
    repository = Repository(ledger_repository, token=token, api_url=api_url)
    return Ledger(BranchStore(repository, ledger_branch or DEFAULT_BRANCH))
