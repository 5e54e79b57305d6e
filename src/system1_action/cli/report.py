"""`system1 report`."""

from pathlib import Path

import click

from system1_action.cli.options import FILE, format_option
from system1_action.cli.printing import print_summary
from system1_action.core.errors import Refusal
from system1_action.core.files import MEGABYTE, read_text
from system1_action.corpus.cases import Corpus
from system1_action.corpus.loading import bundled_corpora, load_corpus
from system1_action.reports.documents import Document, Evidence, RedactedReport, Report
from system1_action.reports.publishing import evidence_of, redact
from system1_action.reports.storage import document_chunks, read_document
from system1_action.settings.loading import load_settings


@click.command("report", short_help="Print a report as a summary, a page or evidence.")
@click.argument("file", type=FILE)
@format_option("markdown", "text", "evidence", "redacted", "html", "junit")
@click.option("--template", type=FILE, help="Your own Jinja template for the Markdown summary.")
@click.option("--corpus", help="Where the HTML page finds case text. Default: the run's corpus.")
def command(file: Path, output_format: str, template: Path | None, corpus: str | None) -> None:
    """Print a report as a summary, a page, or a document that may be published."""
    if template and output_format != "markdown":
        raise Refusal("--template is for the Markdown summary. Leave it out, or change --format.")
    document = read_document(file)
    public = document if isinstance(document, Evidence) else redact(document)
    if output_format == "text":
        print_summary(public)
    elif output_format == "markdown":
        from system1_action.render.summary import render_summary

        source = read_text(template, limit=MEGABYTE) if template else None
        click.echo(render_summary(public, template=source).rstrip("\n"))
    elif output_format == "html":
        from system1_action.render.html import render_html

        page = render_html(public, corpus=_corpus_for_the_page(document, corpus), to="local")
        click.echo(page.encode())
    elif output_format == "junit":
        from system1_action.render.junit import render_junit

        click.echo(render_junit(_with_records(public, file)).encode())
    else:
        wanted = evidence_of(public) if output_format == "evidence" else _with_records(public, file)
        for chunk in document_chunks(wanted):
            click.echo(chunk, nl=False)


def _with_records(public: RedactedReport | Evidence, file: Path) -> RedactedReport:
    if isinstance(public, Evidence):
        raise Refusal(f"{file}: is evidence, which holds nothing per case. Give the report.")
    return public


def _corpus_for_the_page(document: Document, given: str | None) -> Corpus | None:
    """Unless a corpus is asked for, only the private report's page shows case text."""
    if given:
        return load_corpus(given)
    if not isinstance(document, Report):
        return None
    name = document.config.corpus
    corpus = load_corpus(name if name in bundled_corpora() else load_settings({}).corpus)
    if corpus.version != name:
        click.echo("The page has no case text. For that, give the run's --corpus.", err=True)
        return None
    return corpus
