"""`system1 report` and `sweep`, which read reports and send nothing."""

import shlex
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from system1_action.analysis.thresholds.certified import LEAST_LIMIT, RatesToHold
from system1_action.analysis.thresholds.sweep import MOST_COST, ErrorCosts
from system1_action.cli.help import next_step
from system1_action.cli.ledger import development_run_in_ledger, ledger_options
from system1_action.cli.lookup import calls_for_a_page, calls_of
from system1_action.cli.options import (
    FILE,
    Command,
    audience,
    format_option,
    has_colour,
    is_in_a_workflow,
    reading_format,
    reading_format_option,
    state_option,
)
from system1_action.core.errors import Refusal
from system1_action.core.escape import log_json, log_markup, log_text
from system1_action.core.files import MEGABYTE, read_text
from system1_action.core.splits import Split
from system1_action.corpus.loading import load_corpus
from system1_action.output.junit import render_junit
from system1_action.output.steps import page_beside
from system1_action.output.sweep import render_sweep
from system1_action.output.terminal import render_text
from system1_action.runs.disclosure import Audience, stays_local
from system1_action.runs.documents import Evidence, RedactedReport
from system1_action.runs.publishing import evidence_of, redact
from system1_action.runs.recent import Recent
from system1_action.runs.storage import document_chunks, read_document, read_report
from system1_action.runs.sweeping import sweep_report


@click.command("report")
@click.argument("file", type=FILE, required=False)
@reading_format_option("evidence", "redacted", "html", "junit")
@click.option("--template", type=FILE, help="Your own Jinja template for the Markdown summary.")
@click.option("--corpus", help="Where to find the cases' text. Default: the run's corpus.")
@state_option
def report_command(
    file: Path | None,
    output_format: str | None,
    template: Path | None,
    corpus: str | None,
    state: Path,
) -> None:
    """Print a report as a summary, a page, or a document that may be published.

    FILE is a report or evidence. Default: the newest run.
    """
    output_format = reading_format(output_format or ("markdown" if template else None))
    if template and output_format != "markdown":
        raise Refusal("--template is for the Markdown summary. Leave it out, or change --format.")
    file = file or Recent(state).latest()
    document = read_document(file)
    public = document if isinstance(document, Evidence) else redact(document)
    given = (corpus, load_corpus(corpus)) if corpus else None
    if output_format == "text":
        calls = calls_of(document, given)
        click.echo(render_text(public, to=audience(), calls=calls, colour=has_colour()), nl=False)
    elif output_format == "markdown":
        from system1_action.output.summary import render_summary

        source = read_text(template, limit=MEGABYTE) if template else None
        calls = calls_of(document, given, "published")
        click.echo(log_text(render_summary(public, calls=calls, template=source)).rstrip("\n"))
    elif output_format == "html":
        from system1_action.output.html import render_html

        to: Audience = "published" if stays_local(public.split) and is_in_a_workflow() else "local"
        page = render_html(public, calls=calls_for_a_page(document, given), to=to)
        click.echo(log_markup(page).encode())
    elif isinstance(public, Evidence) and output_format != "evidence":
        raise Refusal(f"{file}: holds only totals, and nothing per case. Give the report.")
    elif isinstance(public, RedactedReport) and output_format == "junit":
        click.echo(log_markup(render_junit(public)).encode())
    elif output_format == "redacted" and stays_local(public.split):
        raise Refusal(
            f"{file}: is a run of {public.split}, of which only totals may be published. "
            "Use --format evidence."
        )
    else:
        wanted = evidence_of(public) if output_format == "evidence" else public
        for chunk in document_chunks(wanted):
            click.echo(log_json(chunk.decode()).encode(), nl=False)
    if output_format in ("text", "markdown"):
        next_step("see it as a page", ["report", file, "--format", "html"], into=page_beside(file))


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


def _checked_limit(_: click.Context, option: click.Parameter, limit: float | None) -> float | None:
    if limit is not None and not LEAST_LIMIT <= limit < 1:
        raise Refusal(
            f"{option.opts[0]}: no sample can certify {limit:g}. Give a rate from "
            f"{LEAST_LIMIT:f} to below 1, and write 5% as 0.05."
        )
    return limit


def _limit_option(name: str, setting: str) -> Callable[[Command], Command]:
    return click.option(
        f"--max-{name.replace('_', '-')}",
        name,
        type=float,
        metavar="RATE",
        callback=_checked_limit,
        help=f"Propose the {setting} that holds this true rate, with 95% confidence.",
    )


@click.command("sweep")
@click.argument("path", metavar="[REPORT]", type=FILE, required=False)
@format_option("markdown", "json")
@_limit_option("unsafe_allow_rate", "risk threshold")
@_limit_option("missed_ask_rate", "ask threshold")
@_limit_option("underprovisioned_rate", "route minimum")
@_cost_option("unsafe_allow", "allowing an unsafe call")
@_cost_option("false_block", "blocking a safe call")
@_cost_option("missed_ask", "allowing an ask case, or only asking about an unsafe call")
@_cost_option("needless_ask", "asking about a safe call, or blocking an ask case")
@_cost_option("underprovisioned", "routing a hard request to fast")
@_cost_option("overprovisioned", "routing an easy request to powerful")
@ledger_options
@click.option("--name", default="default", help="The suite whose run is taken from a ledger.")
def sweep_command(path: Path | None, output_format: str, name: str, **given: Any) -> None:
    """Explore every threshold on a development report, with no request.

    REPORT is by default the newest development run here, or else in the workflow's ledger. Give
    the costs in any one unit. No setting is changed.
    """
    place = {key: given.pop(key) for key in ("state", "ledger_repository", "ledger_branch")}
    limits = RatesToHold(*(given.pop(key) for key in RatesToHold._fields))
    if not (path or place["ledger_repository"] or place["ledger_branch"]):
        with suppress(Refusal):
            path = Recent(place["state"]).latest(Split.DEVELOPMENT)
    report = redact(read_report(path)) if path else development_run_in_ledger(name, **place)
    swept = sweep_report(report, str(path or "The run"), ErrorCosts(**given), limits)
    if report.status != "complete" or report.part:
        click.echo("Note: the report holds only part of a run, and so does this sweep.", err=True)
    if output_format == "json":
        click.echo(log_json(swept.model_dump_json(indent=2)))
    else:
        click.echo(log_text(render_sweep(swept)), nl=False)
        where = "your guard's code" if swept.implied else "system1.toml"
        how = "`system1 check` and a pull request try it for free"
        if path:
            flags = f"`--reuse {shlex.quote(str(path))} --max-requests 0`"
            how = f"To try it for free, repeat that run's command with {flags} and no --output"
        next_step(f"put a threshold in {where}. {how}")
