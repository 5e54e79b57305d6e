"""`system1 ledger`."""

from collections.abc import Iterator
from typing import Any

import click

from system1_action.cli.ledger_options import ledger_options, open_ledger
from system1_action.cli.options import format_option
from system1_action.core.errors import Refusal
from system1_action.core.escape import log_text
from system1_action.core.numbers import counted, usd
from system1_action.ledger.overview import Overview, overview_of
from system1_action.reports.storage import encode_document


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
        click.echo(encode_document(freezes[0]), nl=False)
    elif output_format == "json":
        click.echo(overview_of(ledger.read()).model_dump_json(indent=1))
    else:
        click.echo(
            log_text("\n".join([f"Ledger: {ledger.name}", *_lines(overview_of(ledger.read()))]))
        )


def _lines(overview: Overview) -> Iterator[str]:
    sections = {
        "Spend (a cautious estimate, not a bill)": _spend(overview),
        "Held-out use": (
            f"{use.at[:10]}  {use.suite}: {counted(use.cases, 'case')}, "
            + ("running, or it died" if use.status == "running" else use.status)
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
