"""Finding a freeze: in a named file, or in artifacts and then the ledger, which outlives them."""

from collections.abc import Iterator
from dataclasses import replace

from system1_action.action.step import Step
from system1_action.action.stored.artifacts import Shelf, Stored
from system1_action.action.trust.files import Files
from system1_action.action.trust.target import Target
from system1_action.github.errors import GitHubError
from system1_action.ledger.stores import LedgerUnavailable
from system1_action.reports.documents import Evidence
from system1_action.reports.freeze import freeze_problems
from system1_action.run.context import Freeze
from system1_action.run.setup import Setup


def find_freeze(step: Step, target: Target, shelf: Shelf, setup: Setup) -> Freeze:
    """One that holds, or else the nearest. The input `freeze-run-id` names the only place to look."""
    if path := setup.settings.freeze_from:
        return Freeze(Files(step, target).document("freeze-from", path), str(path), path)
    run_id = step.inputs.freeze_run_id
    obstacles: list[str] = []

    def candidates() -> Iterator[tuple[Evidence, Stored | None]]:
        source = replace(shelf, run_id=run_id) if run_id else shelf
        try:
            for found in source.opened(a for a in source.artifacts if not a.from_fork):
                yield found.evidence, found
        except GitHubError as error:
            obstacles.append(f"The artifacts could not be read. {error}")
        try:
            for evidence in () if run_id else step.ledger.freezes(setup.settings.name):
                yield evidence, None
        except LedgerUnavailable as error:
            obstacles.append(str(error))

    nearest: dict[tuple[bool, int], tuple[Evidence, Stored | None]] = {}
    # A run that a comment started looks to GitHub like the default branch's.
    for evidence, stored in (each for each in candidates() if not each[0].source.fork):
        problems = freeze_problems(evidence, setup.header)
        nearest.setdefault((not evidence.can_serve_as_freeze, len(problems)), (evidence, stored))
        if not problems:
            break
    if not nearest:
        place = f"workflow run {run_id}" if run_id else "this repository's artifacts or ledger"
        return Freeze(None, place, obstacles=obstacles)
    evidence, stored = nearest[min(nearest)]
    name = f"the artifact of workflow run {stored.artifact.run_id}" if stored else "the ledger"
    return Freeze((stored and stored.report) or evidence, name, obstacles=obstacles)
