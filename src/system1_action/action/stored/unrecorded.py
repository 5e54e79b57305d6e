"""Development runs that left an artifact but could not write the ledger, as with a read token."""

from collections.abc import Iterator

from system1_action.action.stored.artifacts import MOST_DOWNLOADS, ArtifactShelf
from system1_action.core.splits import Split
from system1_action.github.errors import GitHubError
from system1_action.paid.ledger.development import file_asked, note_missed_runs
from system1_action.paid.ledger.heldout import use_digest
from system1_action.paid.ledger.index import workflow_run_in
from system1_action.paid.ledger.stores import LedgerUnavailable
from system1_action.paid.setup import Setup


def record_missed_runs(shelf: ArtifactShelf, setup: Setup) -> None:
    """Note the cases that such runs asked, so that a held-out run does not call them unseen."""
    ledger = shelf.step.ledger
    try:
        if missed := [*_missed(shelf, setup)]:
            asked = set().union(*missed)
            seen = [use_digest(c) for c in setup.corpus.cases if c.content_sha256 in asked]
            ledger.update(lambda index: note_missed_runs(index, seen))
            file_asked(ledger, seen)
    except LedgerUnavailable as error:
        if setup.provider.uses_up_heldout:
            raise LedgerUnavailable(
                f"A held-out run depends on the ledger, so no request was sent. {error}"
            ) from None


def _missed(shelf: ArtifactShelf, setup: Setup) -> Iterator[set[str]]:
    """For each run with cases that the ledger may lack, the contents that it is known to have."""
    step, ledger = shelf.step, shelf.step.ledger
    recorded = {
        workflow_run_in(run_id)
        for run_id, run in ledger.read().runs.items()
        if run.suite == step.settings.name and run.split.is_for_tuning
    }
    # A freeze has had its cases noted, and today's count as seen in any case.
    corpora = {run.corpus_sha256 for run in (setup.header, *ledger.freezes(step.settings.name))}
    today = {case.content_sha256 for case in setup.corpus.split(Split.DEVELOPMENT)}
    try:
        unknown = [a for a in shelf.artifacts if not (a.run_id and a.run_id in recorded)]
        for stored in shelf.opened(unknown):
            if stored.evidence.corpus_sha256 not in corpora:
                asked = {r.case_sha256 for r in stored.report.records} if stored.report else set()
                if not (stored.report and asked <= today):
                    yield asked
        if len(unknown) > MOST_DOWNLOADS:
            yield set()
    except GitHubError as error:
        step.console.warn(f"It is unknown which cases development has asked. {error}")
        yield set()
