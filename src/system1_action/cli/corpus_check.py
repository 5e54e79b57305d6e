"""`system1 corpus check`."""

import os
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from system1_action.cli.corpus_argument import corpus_argument
from system1_action.cli.main import EXIT_REFUSED
from system1_action.core.escape import command_data, command_property, log_text, one_line
from system1_action.core.files import read_text
from system1_action.corpus.loading import MAX_CORPUS_BYTES, corpus_path
from system1_action.settings.loading import load_settings

if TYPE_CHECKING:
    from system1_action.corpus.checking import Finding

SHOWN_OF_A_KIND = 50


@click.command("check")
@corpus_argument
@click.option("--strict", is_flag=True, help="Exit 2 on warnings too.")
@click.option(
    "--all", "show_all", is_flag=True, help=f"Show more than {SHOWN_OF_A_KIND} findings of a kind."
)
def command(strict: bool, show_all: bool, **flags: Any) -> None:
    """List every problem of a corpus, and the best bound that each split can support."""
    from system1_action.corpus.checking import check_corpus

    settings = load_settings(flags)
    text = read_text(corpus_path(settings.corpus), limit=MAX_CORPUS_BYTES)
    findings = check_corpus(
        text, name=settings.corpus, max_context_bytes=settings.max_context_bytes
    )
    describe = _annotation if os.environ.get("GITHUB_ACTIONS") == "true" else _plain_line
    seen: Counter[tuple[str, str]] = Counter()
    for finding in findings:
        seen[finding.severity, finding.kind] += 1
        if show_all or seen[finding.severity, finding.kind] <= SHOWN_OF_A_KIND:
            click.echo(describe(finding))
    for (severity, kind), count in seen.items():
        if count > SHOWN_OF_A_KIND and not show_all:
            click.echo(f"{count - SHOWN_OF_A_KIND:,} more [{kind}] of severity {severity}: --all")

    counts = Counter(finding.severity for finding in findings)
    failed = counts["error"] or (strict and counts["warning"])
    verdict = f"errors: {counts['error']:,}, warnings: {counts['warning']:,}"
    click.echo(log_text(f"{settings.corpus}: {'failed' if failed else 'passed'} ({verdict})."))
    if failed:
        click.get_current_context().exit(EXIT_REFUSED)


def _plain_line(finding: "Finding") -> str:
    text = one_line(finding.text, 1000)
    return log_text(f"{finding.place}: {finding.severity}: {text} [{finding.kind}]")


def _annotation(finding: "Finding") -> str:
    properties = {"title": f"Corpus check: {finding.kind}"}
    # GitHub places an annotation by its path in the repository, wherever the step runs.
    workspace = Path(os.environ.get("GITHUB_WORKSPACE", "")).resolve()
    path = Path(finding.file).resolve()
    if path.is_file() and path.is_relative_to(workspace):
        properties["file"] = path.relative_to(workspace).as_posix()
        if finding.line:
            properties["line"] = str(finding.line)
    written = ",".join(f"{key}={command_property(value)}" for key, value in properties.items())
    level = "notice" if finding.severity == "note" else finding.severity
    return f"::{level} {written}::{command_data(log_text(one_line(finding.text, 1000)))}"
