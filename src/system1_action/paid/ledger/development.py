"""Which cases development has asked. Tuning on a case spoils it for held-out."""

from collections.abc import Collection

from system1_action.paid.ledger.book import Ledger
from system1_action.paid.ledger.index import Development, Index

# With 48 bits, 100,000 cases of each split have a false match once in 28,000 corpora.
DIGEST_LENGTH = 12
MOST_IN_THE_INDEX = 1_000
"""These are written along with a run's reservation. More go to a file of their own."""


def note_asked(index: Index, digests: Collection[str]) -> None:
    """Notes the asked cases in the index, before the run has an entry.

    `file_asked` stores those that do not fit.
    """
    if index.development is None:
        had_runs = any(suite.freezes for suite in index.suites.values()) or any(
            run.split.is_for_tuning for run in index.runs.values()
        )
        index.development = Development(is_complete=not had_runs)
    known = index.development
    together = {*known.cases, *_shortened(digests)}
    if len(together) > MOST_IN_THE_INDEX:
        known.has_file = True
    else:
        known.cases = sorted(together)


def note_missed_runs(index: Index, digests: Collection[str]) -> None:
    """Notes that development ran without the ledger, and asked at least these cases."""
    note_asked(index, digests)
    assert index.development
    index.development.is_complete = False


def file_asked(ledger: Ledger, digests: Collection[str]) -> None:
    known = ledger.read().development
    if known and (rest := _shortened(digests) - {*known.cases}):
        ledger.add_development_cases(rest)


def asked_among(ledger: Ledger, index: Index, digests: Collection[str]) -> set[str]:
    known = index.development
    asked = {*known.cases} if known else set()
    if known and known.has_file:
        asked |= ledger.development_cases()
    return {digest for digest in digests if digest[:DIGEST_LENGTH] in asked}


def _shortened(digests: Collection[str]) -> set[str]:
    return {digest[:DIGEST_LENGTH] for digest in digests}
