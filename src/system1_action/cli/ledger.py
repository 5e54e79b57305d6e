"""`system1 ledger`, and the flags that say where a ledger is."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from system1_action.cli.help import next_step
from system1_action.cli.options import Command, format_option, state_option
from system1_action.core.errors import Refusal
from system1_action.core.escape import log_json, log_text, one_line
from system1_action.core.numbers import counted, usd
from system1_action.paid.ledger.book import Ledger
from system1_action.paid.ledger.index import Index
from system1_action.paid.ledger.overview import Overview, overview_of
from system1_action.paid.ledger.stores import DEFAULT_BRANCH, FolderStore
from system1_action.runs.storage import encode_document


def ledger_options(command: Command) -> Command:
    """Adds `state`, `ledger_repository` and `ledger_branch`, which `open_ledger` takes."""
    repository = click.option(
        "--ledger-repository",
        metavar="OWNER/NAME",
        help="Read a workflow's ledger on GitHub instead, with the token in GITHUB_TOKEN.",
    )
    branch = click.option("--ledger-branch", help="Its branch, if not the usual one.")
    return state_option(repository(branch(command)))


def open_ledger(
    state: Path, ledger_repository: str | None = None, ledger_branch: str | None = None
) -> Ledger:
    if not ledger_repository:
        return Ledger(FolderStore(state))
    from system1_action.github.client import Repository
    from system1_action.paid.ledger.branch import BranchStore

    token = os.environ.get("GITHUB_TOKEN")
    if not token:
        raise Refusal("--ledger-repository needs a token that can read it. Set GITHUB_TOKEN.")
    api_url = os.environ.get("GITHUB_API_URL") or "https://api.github.com"
    repository = Repository(ledger_repository, token=token, api_url=api_url)
    return Ledger(BranchStore(repository, ledger_branch or DEFAULT_BRANCH))


@click.command("ledger")
@ledger_options
@format_option("text", "json")
@click.option("--freeze", metavar="SUITE", help="Print the suite's newest freeze, as evidence.")
def command(output_format: str, freeze: str | None, **place: Any) -> None:
    """Show spend by month, held-out use and drift history."""
    ledger = open_ledger(**place)
    if freeze:
        freezes = ledger.freezes(freeze)
        if not freezes:
            raise Refusal(f"{ledger.name}: has no freeze of {freeze}. Run its development split.")
        click.echo(log_json(encode_document(freezes[0]).decode()).encode(), nl=False)
    elif output_format == "json":
        click.echo(log_json(overview_of(ledger.read()).model_dump_json(indent=1)))
    else:
        click.echo(log_text("\n".join(_lines(ledger.name, ledger.read()))))
        next_step("see what another run would cost", ["plan"])


def _lines(name: str, index: Index) -> Iterator[str]:
    overview = overview_of(index)
    yield f"Ledger: {name}"
    if index == Index():
        yield "It holds nothing yet. If runs were made, check --state or --ledger-branch."
    sections = {
        "Spend (a cautious estimate, not a bill)": _spend(overview),
        "Held-out use": (
            f"{use.at[:10]}  {use.suite}: {counted(use.cases, 'case')}, "
            + ("running, or it died" if use.status == "running" else use.status)
            + (f". {one_line(str(use.second_look), 300)}" if use.second_look else "")
            for use in overview.heldout
        ),
        "Freezes": (f"{suite}: {count} stored" for suite, count in overview.freezes.items()),
        "Drift": _drift(overview),
    }
    for title, lines in sections.items():
        yield f"\n{title}"
        yield from [f"  {line}" for line in lines] or ["  none"]


def _spend(overview: Overview) -> Iterator[str]:
    for month, spend in overview.spend.items():
        parts = [counted(spend.requests, "request")]
        if spend.unpriced_requests < spend.requests:
            parts.append(usd(spend.usd))
        if spend.unpriced_requests:
            parts.append(f"{spend.unpriced_requests:,} at an unknown price")
        if spend.unsettled_requests:
            parts.append(f"{spend.unsettled_requests:,} reserved by runs that have not finished")
        yield f"{month}  {', '.join(parts)}"


def _drift(overview: Overview) -> Iterator[str]:
    for suite in overview.drift:
        events = [(baseline.at, "baseline taken") for baseline in suite.series.baselines]
        events += [(c.at, f"{c.drift.verdict}. {c.drift.reason}") for c in suite.series.checks]
        for at, event in sorted(events, key=lambda dated: dated[0]):
            yield f"{at[:10]}  {suite.suite} on {suite.provider}: {event}"
