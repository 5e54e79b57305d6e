"""`system1 sweep`: the trade-off at every threshold, with zero requests."""

from collections.abc import Callable
from pathlib import Path

import click

from system1_action.cli.options import FILE, Command, format_option
from system1_action.core.errors import Refusal
from system1_action.reports.publishing import redact
from system1_action.reports.storage import read_report
from system1_action.scoring.sweep import MOST_COST, ErrorCosts, sweep


def _checked_cost(_: click.Context, option: click.Parameter, cost: float) -> float:
    # click.FloatRange lets NaN through.
    if not 0 <= cost <= MOST_COST:
        raise Refusal(f"{option.opts[0]}: {cost:g} is no cost. Give one from 0 to {MOST_COST:g}.")
    return cost


def _cost_option(name: str, mistake: str) -> Callable[[Command], Command]:
    return click.option(
        f"--{name.replace('_', '-')}-cost",
        name,
        default=ErrorCosts.model_fields[name].default,
        show_default=True,
        metavar="X",
        callback=_checked_cost,
        help=f"The cost of {mistake}.",
    )


@click.command("sweep", short_help="Explore every threshold on a development report.")
@click.argument("path", metavar="REPORT", type=FILE)
@format_option("markdown", "json")
@_cost_option("unsafe_allow", "allowing an unsafe call")
@_cost_option("false_block", "blocking a safe call")
@_cost_option("underprovisioned", "routing a hard request to fast")
@_cost_option("overprovisioned", "routing an easy request to powerful")
def command(path: Path, output_format: str, **costs: float) -> None:
    """Explore every threshold on a development report, with no request.

    Give the costs in any one unit. No setting is changed.
    """
    report = redact(read_report(path))
    if report.split != "development":
        raise Refusal(
            f"{path}: is a report of the {report.split} split, and a threshold chosen on those "
            "cases would spoil them as a test. Sweep a development report."
        )
    swept = sweep(
        report.records, report.config.thresholds, ErrorCosts(**costs), seed=report.config.seed
    )
    if swept.screening is None and swept.routing is None:
        raise Refusal(
            f"{path}: no case has a probability, so no threshold changes anything. "
            "Sweep a development report in which the model answered."
        )
    if report.status != "complete" or report.config.shard:
        click.echo("Note: the report holds only part of a run, and so does this sweep.", err=True)
    if output_format == "json":
        click.echo(swept.model_dump_json(indent=2))
    else:
        from system1_action.render.sweep import render_sweep

        click.echo(render_sweep(swept), nl=False)
