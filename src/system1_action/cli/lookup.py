"""Finding the text of a run's cases, for a reader who may see it."""

from collections.abc import Iterator
from contextlib import suppress

from system1_action.cli.options import audience
from system1_action.core.errors import Refusal
from system1_action.corpus.cases import Corpus
from system1_action.corpus.loading import TRAFFIC, bundled_corpora, load_corpus
from system1_action.corpus.publicity import is_public
from system1_action.output.calls import Calls
from system1_action.paid.progress import note, warn
from system1_action.runs.disclosure import Audience
from system1_action.runs.documents import Document, Report
from system1_action.settings.loading import load_settings


def calls_of(
    report: Document, found: tuple[str, Corpus] | None = None, to: Audience | None = None
) -> Calls:
    """Anyone may see the calls of a public corpus, and only the user the guard's reasons."""
    name, corpus = found or corpus_of(report) or ("", None)
    if (to or audience()) == "local":
        return Calls(corpus, report.all_records if isinstance(report, Report) else ())
    return Calls.to_publish(corpus, is_public=is_public(name)) if corpus else Calls()


def calls_for_a_page(report: Document, given: tuple[str, Corpus] | None) -> Calls:
    """A page goes to a file, and holds the text of any corpus. The user is told what it holds."""
    found = given or corpus_of(report)
    if found and found[1].private:
        warn("the page holds text from your logs. Keep it out of git.")
    elif not found and isinstance(report, Report):
        note("The page has no case text. For that, give the run's --corpus.")
    records = report.all_records if isinstance(report, Report) and audience() == "local" else ()
    return Calls(found[1] if found else None, records)


def corpus_of(report: Document) -> tuple[str, Corpus] | None:
    """The corpus of a private report, with its path or bundled name."""
    if not isinstance(report, Report):
        return None
    wanted = {record.case_sha256 for record in report.records}
    for name in _places(report):
        with suppress(Refusal):
            corpus = load_corpus(name)
            if any(case.content_sha256 in wanted for case in corpus.cases):
                return name, corpus
    return None


def _places(report: Report) -> Iterator[str]:
    """Where its corpus was, and then where it may be if it has moved or the report is old."""
    if report.config.corpus_path:
        yield report.config.corpus_path
    if report.config.corpus in bundled_corpora():
        yield report.config.corpus
    with suppress(Refusal):
        yield load_settings({}).corpus
    yield str(TRAFFIC)
