"""Finding a freeze: in a named file, or in artifacts and then the ledger, which outlives them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from system1_action.action.stored.artifacts import Shelf
from system1_action.core.errors import Refusal, refusal_listing
from system1_action.github.errors import GitHubError
from system1_action.ledger.stores import LedgerUnavailable
from system1_action.reports.assembly import RunHeader
from system1_action.reports.documents import Evidence
from system1_action.reports.freeze import freeze_problems

_FIX = "Run the development split on this code, without reused answers, and try again."


@dataclass(frozen=True)
class Candidate:
    name: str
    evidence: Evidence
    problems: list[str]


@dataclass(frozen=True)
class Search:
    nearest: Candidate | None
    """It holds if it has no problems."""
    obstacles: Sequence[str] = ()
    """Places that could not be searched."""


def search_freeze(shelf: Shelf, now: RunHeader, run_id: int) -> Search:
    """In the artifacts of workflow run `run_id` alone, unless that is 0."""
    obstacles: list[str] = []

    def stored() -> Iterator[tuple[str, Evidence]]:
        source = replace(shelf, run_id=run_id) if run_id else shelf
        try:
            for found in source.opened(a for a in source.artifacts if not a.from_fork):
                yield f"the artifact of workflow run {found.artifact.run_id}", found.evidence
        except GitHubError as error:
            obstacles.append(f"The artifacts could not be read. {error}")
        try:
            for evidence in () if run_id else shelf.remote.ledger.freezes(now.config.name):
                yield "the ledger", evidence
        except LedgerUnavailable as error:
            obstacles.append(str(error))

    candidates = []
    for name, evidence in stored():
        # A run that a comment started looks to GitHub like the default branch's.
        if not evidence.source.fork:
            candidates.append(Candidate(name, evidence, freeze_problems(evidence, now)))
            if not candidates[-1].problems:
                break
    return Search(min(candidates, key=_distance, default=None), obstacles)


def require_freeze(shelf: Shelf, now: RunHeader, run_id: int) -> Candidate:
    search = search_freeze(shelf, now, run_id)
    nearest, fix = search.nearest, " ".join([*search.obstacles, _FIX])
    if nearest is None:
        place = f"workflow run {run_id}" if run_id else "this repository's artifacts or ledger"
        raise Refusal(
            f"There is no freeze of the suite {now.config.name} in {place}. No request was sent. "
            f"{fix}"
        )
    if nearest.problems:
        raise refusal_listing(
            f"No stored freeze holds. No request was sent. The nearest is in {nearest.name}:",
            nearest.problems,
            fix,
            most=len(nearest.problems),
        )
    return nearest


def _distance(candidate: Candidate) -> tuple[bool, int]:
    return not candidate.evidence.can_serve_as_freeze, len(candidate.problems)
