"""`system1 compare`, which reads reports and sends nothing."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import click

from system1_action.analysis.changes.side_by_side import TwoRuns
from system1_action.cli.help import next_step
from system1_action.cli.lookup import find_corpus, shown_to, warn_if_private
from system1_action.cli.options import (
    FILE,
    audience,
    has_colour,
    reading_format,
    reading_format_option,
    state_option,
)
from system1_action.core.escape import log_json, log_markup, log_text
from system1_action.core.records import PrivateRecord
from system1_action.output.calls import Calls, reasons_of
from system1_action.output.comparison import Compared
from system1_action.output.side_by_side import (
    render_side_by_side,
    render_side_by_side_page,
    render_side_by_side_text,
)
from system1_action.output.steps import page_beside
from system1_action.runs.comparing import compare_reports
from system1_action.runs.disclosure import Audience, disclose_comparison
from system1_action.runs.documents import PrivateConfig, RedactedReport, Report
from system1_action.runs.publishing import redact
from system1_action.runs.recent import Recent
from system1_action.runs.storage import read_report
from system1_action.runs.tabulating import guard_titles, tabulate


@click.command("compare")
@click.argument("old", type=FILE, required=False)
@click.argument("new", type=FILE, required=False)
@click.argument("more", type=FILE, nargs=-1)
@reading_format_option("json", "html")
@state_option
def compare_command(
    old: Path | None,
    new: Path | None,
    more: tuple[Path, ...],
    output_format: str | None,
    state: Path,
) -> None:
    """Say what changed between two reports, call by call, with no request.

    NEW is by default the newest run, and OLD the one before it. With more reports, it says where
    they disagree.
    """
    output_format, recent = reading_format(output_format), Recent(state)
    old, new = (old, new or recent.latest()) if old else recent.latest_pair()
    paths = [old, new, *more]
    runs = [*map(_read_lean, paths)]
    reports = [run.report for run in runs]
    names = [*map(str, paths)]
    table = tabulate([*zip(names, reports, strict=True)], titles=guard_titles(names, reports))
    changes = None if more else compare_reports(*reports)
    if output_format == "json":
        if changes and changes.traffic:
            changes = disclose_comparison(changes, audience())
        both = changes and TwoRuns(**dict(changes), runs=(*table.runs,), pairs=(*table.pairs,))
        click.echo(log_json((both or table).model_dump_json(indent=2)))
        return

    # Markdown is for pasting into a comment. That of traffic says nothing without its calls.
    is_labelled = any(report.split.has_labels for report in reports)
    to: Audience = "published" if output_format == "markdown" and is_labelled else audience()
    last = runs[-1]
    is_alike = changes and not (
        changes.changed or any(run.failed_assessments for run in table.runs)
    )
    found = (
        find_corpus(last.config, last.report.records, to) if last.config and not is_alike else None
    )
    compared = Compared(table, reports, changes, shown_to(to, found, last.reasons), to)
    if output_format == "html":
        warn_if_private(compared.calls)
        click.echo(log_markup(render_side_by_side_page(compared)).encode())
        return
    if output_format == "text":
        click.echo(render_side_by_side_text(compared, colour=has_colour()), nl=False)
    else:
        click.echo(log_text(render_side_by_side(compared)), nl=False)
    if to != audience() and last.reasons and changes and changes.changed:
        purpose = "see each rule and reason, which Markdown leaves out"
        next_step(purpose, ["compare", *paths, "--format", "text"])
    words = ["compare", *paths, "--format", "html"]
    next_step("see every call on a page", words, into=_page_for(new, compared.calls, recent))
    if changes and changes.traffic and changes.changed:
        words = ["corpus", "sample", old, new, "--output", "disagreements.csv"]
        next_step("read and label the calls on which they disagree", words)


def _page_for(report: Path, calls: Calls, recent: Recent) -> str:
    return page_beside(recent.folder / report.name if calls.is_private else report, "-compared")


class _Lean(NamedTuple):
    report: RedactedReport
    config: PrivateConfig | None
    reasons: list[PrivateRecord]


def _read_lean(path: Path) -> _Lean:
    """Reads a report without what no comparison needs, which is a third of a large one's memory."""
    whole = read_report(path).model_copy(update={"manifest": None})
    config, reasons = whole.config if isinstance(whole, Report) else None, reasons_of(whole)
    report = redact(whole, consume=True)
    for position, record in enumerate(report.records):
        report.records[position] = replace(
            record, probabilities=None, request_sha256=None, input_bytes=0
        )
    return _Lean(report, config, reasons)
