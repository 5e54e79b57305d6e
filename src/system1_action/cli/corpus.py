"""`system1 corpus`: bring cases in, review them, check them and retire them."""

import os
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from system1_action.cli import corpus_import, corpus_labels
from system1_action.cli.help import next_step
from system1_action.cli.ledger import advice_on_place, ledger_options, open_ledgers
from system1_action.cli.main import EXIT_REFUSED
from system1_action.cli.options import FILE, Command, is_in_a_workflow
from system1_action.core.errors import Refusal
from system1_action.core.escape import (
    log_text,
    one_line,
    workflow_annotation,
)
from system1_action.core.files import read_text, write_file
from system1_action.core.numbers import counted
from system1_action.corpus.exporting import encode_sheet, sheet_suffix
from system1_action.corpus.loading import (
    MAX_CORPUS_BYTES,
    bundled_corpora,
    corpus_path,
    load_corpus,
)
from system1_action.corpus.privacy import keep_out_of_git
from system1_action.corpus.publicity import is_public
from system1_action.paid.retiring import retire_spent
from system1_action.settings.loading import load_settings

if TYPE_CHECKING:
    from system1_action.corpus.checking import CorpusFinding

SHOWN_OF_A_KIND = 50


@click.group("corpus", commands=[corpus_import.command, corpus_labels.sample, corpus_labels.add])
def command() -> None:
    """Import, sample, export, check and retire labelled cases."""


def _corpus_argument(command: Command) -> Command:
    """Passes `corpus` and `config`, for `load_settings`."""
    text = "The file that names the corpus if CORPUS is left out. Default: system1.toml."
    command = click.option("--config", type=FILE, help=text)(command)
    return click.argument("corpus", required=False)(command)


@command.command("export")
@_corpus_argument
@click.option("--output", required=True, type=FILE, help="A new .csv, .tsv or .xlsx file.")
def export(output: Path, **flags: Any) -> None:
    """Write a sheet for reviewing labels, which imports back unchanged."""
    suffix = sheet_suffix(output)
    corpus = load_corpus(load_settings(flags).corpus)
    content = encode_sheet(corpus, suffix)
    notes = keep_out_of_git(output) if corpus.private else []
    write_file(output, content)
    click.echo(log_text(f"Wrote {counted(len(corpus.cases), 'case')} to {output}."))
    for note in notes:
        click.echo(log_text(note))
    words = ["corpus", "import", output, "--output", "reviewed.json"]
    next_step("review the labels, and take the sheet back", words)


@command.command("retire")
@_corpus_argument
@ledger_options
@click.option("--output", type=FILE, help="Write a new file instead of changing the corpus.")
def retire(corpus: str | None, config: Path | None, output: Path | None, **place: Any) -> None:
    """Move the held-out cases that a run has spent to `audit`."""
    name = load_settings({"corpus": corpus, "config": config}).corpus
    if name in bundled_corpora() and output is None:
        raise Refusal(f"{name}: is bundled, so it cannot be changed. Name a copy with --output.")
    moved, lines = retire_spent(
        name, open_ledgers(**place), output, advice=advice_on_place(**place)
    )
    click.echo(log_text("\n".join(lines)))
    if moved:
        next_step("see what the cases that are left can show", ["corpus", "check", output or name])


@command.command("check")
@_corpus_argument
@click.option("--strict", is_flag=True, help="Exit 2 on warnings too.")
@click.option(
    "--all", "show_all", is_flag=True, help=f"Show more than {SHOWN_OF_A_KIND} findings of a kind."
)
def check(strict: bool, show_all: bool, **flags: Any) -> None:
    """List every problem of a corpus, and the best bound that each split can support."""
    from system1_action.corpus.checking import check_corpus

    settings = load_settings(flags)
    text = read_text(corpus_path(settings.corpus), limit=MAX_CORPUS_BYTES)
    is_local = not is_in_a_workflow()
    findings = check_corpus(
        text,
        name=settings.corpus,
        max_context_bytes=settings.max_context_bytes,
        is_local=is_local,
        is_public=not is_local and is_public(settings.corpus),
    )
    describe = _plain_line if is_local else _annotation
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
    next_step("see what a run on it would cost", ["plan", "--corpus", settings.corpus])


def _plain_line(finding: "CorpusFinding") -> str:
    text = one_line(finding.text, 1000)
    return log_text(f"{finding.place}: {finding.severity}: {text} [{finding.kind}]")


def _annotation(finding: "CorpusFinding") -> str:
    properties = {"title": f"Corpus check: {finding.kind}"}
    # GitHub places an annotation by its path in the repository, wherever the step runs.
    workspace = Path(os.environ.get("GITHUB_WORKSPACE", "")).resolve()
    path = Path(finding.file).resolve()
    if path.is_file() and path.is_relative_to(workspace):
        properties["file"] = path.relative_to(workspace).as_posix()
        if finding.line:
            properties["line"] = str(finding.line)
    level = "notice" if finding.severity == "note" else finding.severity
    return workflow_annotation(level, one_line(finding.text, 1000), **properties)
