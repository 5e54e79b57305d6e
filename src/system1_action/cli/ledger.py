"""`system1 ledger`, and the flags that say where a ledger is."""

import os
from pathlib import Path
from typing import Any

import click

from system1_action.cli.help import next_step
from system1_action.cli.options import Command, format_option, state_option
from system1_action.core.errors import Refusal
from system1_action.core.escape import log_json, log_text, one_line
from system1_action.paid.ledger.book import Ledger
from system1_action.paid.ledger.git_store import GitStore, how_to_reach
from system1_action.paid.ledger.index import Index
from system1_action.paid.ledger.overview import (
    overview_lines,
    overview_of,
)
from system1_action.paid.ledger.stores import DEFAULT_BRANCH, FolderStore
from system1_action.paid.progress import note
from system1_action.runs.documents import RedactedReport
from system1_action.runs.storage import encode_document


def ledger_options(command: Command) -> Command:
    """Adds `state`, `ledger_repository` and `ledger_branch`, which `open_ledgers` takes."""
    repository = click.option(
        "--ledger-repository",
        metavar="OWNER/NAME",
        help="Read a workflow's ledger on GitHub instead, with the token in GITHUB_TOKEN.",
    )
    branch = click.option("--ledger-branch", help="Read only a workflow's ledger, on this branch.")
    return state_option(repository(branch(command)))


def open_ledgers(
    state: Path, ledger_repository: str | None = None, ledger_branch: str | None = None
) -> list[Ledger]:
    """Opens the named ledger, or else this folder's and the workflow's, if git has fetched it."""
    if not ledger_repository:
        fetched = GitStore.find(Path(), ledger_branch or DEFAULT_BRANCH)
        if ledger_branch and not fetched:
            raise Refusal(f"--ledger-branch: git has no such branch. {how_to_reach(ledger_branch)}")
        stores = [None if ledger_branch else FolderStore(state), fetched]
        return [Ledger(store) for store in stores if store]
    from system1_action.github.client import Repository
    from system1_action.paid.ledger.branch import BranchStore

    token = os.environ.get("GITHUB_TOKEN")
    if not token:
        raise Refusal("--ledger-repository needs a token that can read it. Set GITHUB_TOKEN.")
    api_url = os.environ.get("GITHUB_API_URL") or "https://api.github.com"
    repository = Repository(ledger_repository, token=token, api_url=api_url)
    return [Ledger(BranchStore(repository, ledger_branch or DEFAULT_BRANCH))]


def advice_on_place(state: Path, ledger_repository: str | None, ledger_branch: str | None) -> str:
    """The end of a message, on reaching a workflow's ledger. Empty if one was read on GitHub."""
    return "" if ledger_repository else f" {how_to_reach(ledger_branch)}"


def development_run_in_ledger(suite: str, **place: Any) -> RedactedReport:
    """The suite's newest whole run that a workflow has paid for. Says which one it is."""
    from system1_action.paid.shards.merge import kept_run

    for ledger in open_ledgers(**place):
        for freeze in ledger.freezes(suite):
            if report := kept_run(ledger, freeze.run_id):
                ref = one_line(report.source.ref or "an unknown ref")
                note(f"This is the run of {report.started_at} on {ref}, from {ledger.name}.")
                return report
    raise Refusal(
        f"There is no development run of the suite {suite} here, and no paid one in a ledger. "
        f"Use `system1 run`, or name a file.{advice_on_place(**place)}"
    )


@click.command("ledger")
@ledger_options
@format_option("text", "json")
@click.option("--freeze", metavar="SUITE", help="Print the suite's newest freeze, as evidence.")
def command(output_format: str, freeze: str | None, **place: Any) -> None:
    """Show spend by month, held-out use and drift history."""
    ledgers = open_ledgers(**place)
    ledger, *others = [each for each in ledgers if each.read() != Index()] or ledgers[:1]
    if freeze:
        freezes = ledger.freezes(freeze)
        if not freezes:
            raise Refusal(f"{ledger.name}: has no freeze of {freeze}. Run its development split.")
        click.echo(log_json(encode_document(freezes[0]).decode()).encode(), nl=False)
    elif output_format == "json":
        click.echo(log_json(overview_of(ledger.read()).model_dump_json(indent=1)))
    else:
        click.echo(log_text("\n".join(overview_lines(ledger.name, ledger.read()))))
        if others:
            next_step(
                "see the workflow's ledger too", ["ledger", "--ledger-branch", DEFAULT_BRANCH]
            )
        next_step("see what another run would cost", ["plan"])
