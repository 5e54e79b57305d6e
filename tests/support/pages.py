"""Corpora and runs that go together, for pages that show case text."""

from pydantic import TypeAdapter

from support.builders import make_corpus, make_record, make_report
from system1_action.corpus.cases import Corpus
from system1_action.runs.publishing import redact


def corpus_of(*cases):
    return TypeAdapter(Corpus).validate_python(make_corpus(list(cases)))


def run_of(corpus, **changes):
    records = [
        make_record(
            case.id, case.expected, 0.1, case_sha256=case.content_sha256, family=case.family
        )
        for case in corpus.cases
    ]
    return redact(make_report(records, **changes))
