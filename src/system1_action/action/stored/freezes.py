"""Stored freezes, in artifacts and then in the longer-lived ledger, and the answers behind them."""

from collections.abc import Iterator

from system1_action.action.stored.artifacts import ArtifactShelf, StoredResult
from system1_action.core.errors import Refusal
from system1_action.github.errors import GitHubError
from system1_action.paid.context import Freeze
from system1_action.paid.freezing import nearest_freeze
from system1_action.paid.ledger.stores import LedgerUnavailable
from system1_action.paid.reuse import reusable_records
from system1_action.paid.setup import Setup
from system1_action.paid.shards.merge import kept_run
from system1_action.runs.documents import Evidence, RedactedReport
from system1_action.runs.identity import fingerprint_sha256, has_same_answerer


def find_freeze(shelf: ArtifactShelf, setup: Setup) -> Freeze:
    """A freeze that holds, or else the nearest. One workflow run's shelf is searched alone."""
    obstacles: list[str] = []
    if not (nearest := nearest_freeze(_candidates(shelf, obstacles), setup.header)):
        run_id = shelf.run_id
        place = f"workflow run {run_id}" if run_id else "this repository's artifacts or ledger"
        return Freeze(None, place, obstacles=obstacles)
    evidence, stored = nearest
    name = f"the artifact of workflow run {stored.artifact.run_id}" if stored else "the ledger"
    return Freeze((stored and stored.report) or evidence, name, obstacles=obstacles)


def frozen_answers(shelf: ArtifactShelf, setup: Setup) -> list[RedactedReport]:
    """The freeze that answers most of today's requests. The newest may be a pull request's."""
    asks = setup.development_asks()
    obstacles: list[str] = []
    best, most = [], 0
    for report in _with_records(shelf, setup, obstacles):
        if (answered := len(reusable_records([report], setup, asks))) > most:
            best, most = [report], answered
        if most == len(asks):
            return best
    for obstacle in dict.fromkeys(obstacles):
        shelf.step.console.warn(f"Some stored answers were passed over. {obstacle}")
    return best


def _candidates(
    shelf: ArtifactShelf, obstacles: list[str]
) -> Iterator[tuple[Evidence, StoredResult | None]]:
    """The stored freezes, newest first in each place. What is not searched joins `obstacles`."""
    step = shelf.step
    try:
        for found in shelf.opened(a for a in shelf.artifacts if not a.from_fork):
            # A run that a comment started looks to GitHub like the default branch's.
            if not found.evidence.source.fork:
                yield found.evidence, found
    except GitHubError as error:
        obstacles.append(f"The artifacts could not be read. {error}")
    try:
        freezes = () if shelf.run_id else step.ledger.freezes(step.settings.name)
        yield from ((evidence, None) for evidence in freezes if not evidence.source.fork)
    except LedgerUnavailable as error:
        obstacles.append(str(error))


def _with_records(
    shelf: ArtifactShelf, setup: Setup, obstacles: list[str]
) -> Iterator[RedactedReport]:
    """The records of one freeze for each set of terms: the others made the same requests."""
    found = set()
    for run, stored in _candidates(shelf, obstacles):
        terms = fingerprint_sha256(run)
        if terms in found or not (run.can_serve_as_freeze and has_same_answerer(run, setup.header)):
            continue
        report = stored.report if stored else None
        try:
            if not (stored or shelf.is_out_of_calls):
                report = kept_run(shelf.step.ledger, run.run_id)
        except Refusal as error:
            obstacles.append(str(error))
        if report:
            found.add(terms)
            yield report
