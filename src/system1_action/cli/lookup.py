"""Finding the text of a run's cases, for a reader who may see it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from system1_action.cli.options import audience
from system1_action.core.errors import Refusal
from system1_action.core.records import PrivateRecord, Record
from system1_action.corpus.cases import Corpus
from system1_action.corpus.loading import TRAFFIC, bundled_corpora, load_corpus
from system1_action.corpus.publicity import is_public
from system1_action.output.calls import Calls, reasons_of
from system1_action.paid.progress import note, warn
from system1_action.runs.disclosure import Audience
from system1_action.runs.documents import Document, PrivateConfig, Report
from system1_action.settings.loading import load_settings

Found = tuple[str, Corpus]
"""A corpus, after its path or bundled name."""


def shown_to(to: Audience, found: Found | None, reasons: Sequence[PrivateRecord]) -> Calls:
    """The calls and reasons that an audience may see.

    Anyone may see the calls of a public corpus, and only the user the guard's reasons.
    """
    if to == "local":
        return Calls(found[1] if found else None, reasons)
    return Calls.to_publish(found[1], is_public=is_public(found[0])) if found else Calls()


def calls_of(report: Document, found: Found | None = None, to: Audience | None = None) -> Calls:
    to = to or audience()
    return shown_to(to, found or corpus_of(report, to), reasons_of(report))


def calls_for_a_page(report: Document, given: Found | None) -> Calls:
    """The calls for a page, which is a local file and so may hold any corpus's text."""
    found = given or corpus_of(report)
    if not found and isinstance(report, Report):
        note("The page has no case text. For that, give the run's --corpus.")
    calls = Calls(found[1] if found else None, reasons_of(report) if audience() == "local" else ())
    warn_if_private(calls)
    return calls


def warn_if_private(calls: Calls) -> None:
    if calls.is_private:
        warn("the page holds text from your logs. Keep it out of git.")


def find_corpus(config: PrivateConfig, records: Sequence[Record], to: Audience) -> Found | None:
    """The first corpus that still holds any of these cases, and that the audience may see."""
    wanted = {record.case_sha256 for record in records}
    for name in (each for each in _places(config) if to == "local" or is_public(each)):
        with suppress(Refusal):
            corpus = load_corpus(name)
            if any(case.content_sha256 in wanted for case in corpus.cases):
                return name, corpus
    return None


def corpus_of(report: Document, to: Audience = "local") -> Found | None:
    return find_corpus(report.config, report.records, to) if isinstance(report, Report) else None


def _places(config: PrivateConfig) -> Iterator[str]:
    """Where its corpus was, and then where it may be if it has moved or the report is old."""
    if config.corpus_path:
        yield config.corpus_path
    if config.corpus in bundled_corpora():
        yield config.corpus
    with suppress(Refusal):
        yield load_settings({}).corpus
    yield str(TRAFFIC)
