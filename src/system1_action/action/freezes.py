"""Finding a freeze: in stored artifacts, then in the ledger, where it outlives them."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from system1_action.action.job import Job
from system1_action.action.stored import Shelf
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


@dataclass
class Search:
    nearest: Candidate | None = None
    """It holds if it has no problems."""
    obstacles: list[str] = field(default_factory=list)
    """Places that could not be searched."""


def search_freeze(job: Job, shelf: Shelf, now: RunHeader) -> Search:
    search = Search()
    for name, evidence in _candidates(job, shelf, search):
        # A run that a comment started looks to GitHub like the default branch's.
        if evidence.source.fork:
            continue
        candidate = Candidate(name, evidence, freeze_problems(evidence, now))
        if search.nearest is None or _distance(candidate) < _distance(search.nearest):
            search.nearest = candidate
        if not candidate.problems:
            break
    return search


def require_freeze(job: Job, shelf: Shelf, now: RunHeader) -> Candidate:
    search = search_freeze(job, shelf, now)
    nearest, fix = search.nearest, " ".join([*search.obstacles, _FIX])
    if nearest is None:
        run_id = job.inputs.freeze_run_id
        place = f"workflow run {run_id}" if run_id else "this repository's artifacts or ledger"
        raise Refusal(
            f"There is no freeze of the suite {job.given.name} in {place}. No request was sent. "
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


def _candidates(job: Job, shelf: Shelf, search: Search) -> Iterator[tuple[str, Evidence]]:
    try:
        for stored in shelf.opened(a for a in shelf.artifacts if not a.from_fork):
            yield f"the artifact of workflow run {stored.artifact.run_id}", stored.evidence
    except GitHubError as error:
        search.obstacles.append(f"The artifacts could not be read. {error}")
    if job.inputs.freeze_run_id:
        return
    try:
        for evidence in job.ledger.freezes(job.given.name):
            yield "the ledger", evidence
    except LedgerUnavailable as error:
        search.obstacles.append(str(error))
