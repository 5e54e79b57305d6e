"""Choosing among earlier runs: the baseline, the freeze, and answers that are paid for already."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from system1_action.action.event import commanded
from system1_action.action.runner import Remarks, artifact_name
from system1_action.action.step import Step
from system1_action.action.stored.artifacts import Shelf, Stored
from system1_action.action.trust.files import Files
from system1_action.action.trust.target import Base, Target
from system1_action.core.errors import Refusal
from system1_action.core.escape import markdown_text
from system1_action.github.artifacts import Artifact
from system1_action.github.errors import GitHubError
from system1_action.github.pulls import PullRequest, get_pull
from system1_action.ledger.stores import LedgerUnavailable
from system1_action.reports.documents import Evidence, RedactedReport
from system1_action.reports.identity import has_same_answerer
from system1_action.reports.publishing import redact
from system1_action.run.context import Freeze
from system1_action.run.freezing import nearest_freeze
from system1_action.run.setup import Setup

_MOST_EARLIER_RUNS = 5


@dataclass(frozen=True)
class Archive:
    step: Step
    target: Target

    @cached_property
    def shelf(self) -> Shelf:
        return Shelf(self.step, artifact_name(self.step.settings.name, "development"))

    @cached_property
    def baseline(self) -> tuple[RedactedReport | None, Remarks]:
        if self.step.settings.baseline:
            return self._named_report("baseline", self.step.settings.baseline), Remarks()
        base = self.target.base
        if not (base and self.step.settings.split == "development" and self.step.publishes_cases):
            return None, Remarks()
        try:
            return _baseline_of(base, self.shelf)
        except GitHubError as error:
            warning = f"There is no comparison, since the baseline could not be read. {error}"
            return None, self.step.console.remark(warning)

    def answers(self, setup: Setup) -> list[RedactedReport]:
        settings, inputs = setup.settings, self.step.inputs
        if settings.reuse:
            return [self._named_report("reuse", settings.reuse)]
        is_check = inputs.mode == "check"
        # Shards divide the budget by what is left to pay, so each must not find its own answers.
        if (
            settings.split != "development"
            or self.step.is_sharded
            or not (is_check or inputs.reuse_answers)
        ):
            return []
        if self.target.base and (is_check or self.target.is_pull_event):
            if not (self.step.publishes_cases and setup.subject.attempts_per_case):
                return []
            # The baseline's answer wins, so that an unchanged request never shows as a change.
            baseline = self.baseline[0]
            return [*self._earlier_runs(), *([baseline] if baseline else [])]
        # A push or a dispatch asks afresh, unless its budget shows that it means to freeze again.
        needed = len(setup.corpus.split("development")) * settings.repeats
        return _last_freeze(self.shelf, setup) if is_check or settings.max_requests < needed else []

    def freeze(self, setup: Setup) -> Freeze:
        """One that holds, or else the nearest: in artifacts, then in the longer-lived ledger."""
        if path := setup.settings.freeze_from:
            return Freeze(
                Files(self.step, self.target).document("freeze-from", path), str(path), path
            )
        run_id = self.step.inputs.freeze_run_id  # If not 0, the only place to look.
        obstacles: list[str] = []

        def candidates() -> Iterator[tuple[Evidence, Stored | None]]:
            source = replace(self.shelf, run_id=run_id) if run_id else self.shelf
            try:
                for found in source.opened(a for a in source.artifacts if not a.from_fork):
                    yield found.evidence, found
                if source.artifacts and source.is_out_of_calls:
                    obstacles.append("A check reads only the newest artifacts; a run reads more.")
            except GitHubError as error:
                obstacles.append(f"The artifacts could not be read. {error}")
            try:
                for evidence in () if run_id else self.step.ledger.freezes(setup.settings.name):
                    yield evidence, None
            except LedgerUnavailable as error:
                obstacles.append(str(error))

        # A run that a comment started looks to GitHub like the default branch's.
        trusted = (each for each in candidates() if not each[0].source.fork)
        if not (nearest := nearest_freeze(trusted, setup.header)):
            place = f"workflow run {run_id}" if run_id else "this repository's artifacts or ledger"
            return Freeze(None, place, obstacles=obstacles)
        evidence, stored = nearest
        name = f"the artifact of workflow run {stored.artifact.run_id}" if stored else "the ledger"
        return Freeze((stored and stored.report) or evidence, name, obstacles=obstacles)

    def _earlier_runs(self) -> Iterator[RedactedReport]:
        """This pull request's last run that a comment started, and its last other one."""
        step, queued = self.step, self.target.queued_pull
        try:
            if pull := get_pull(step.repo, queued) if queued else self.target.pull:
                own = Shelf(step, commanded(self.shelf.name, pull.number))
                yield from _last_run(pull, own, step.default_branch)
                yield from _last_run(pull, self.shelf, pull.head_ref)
        except GitHubError as error:
            step.console.warn(f"This pull request's earlier answers could not be read. {error}")

    def _named_report(self, input_name: str, path: Path) -> RedactedReport:
        document = Files(self.step, self.target).document(input_name, path)
        if isinstance(document, Evidence):
            raise Refusal(
                f"{input_name}: {path} is evidence, with nothing per case. Give a report."
            )
        return redact(document)


def _last_freeze(shelf: Shelf, setup: Setup) -> list[RedactedReport]:
    """The answers of the newest freeze that asked the same model."""

    def fits(run: Evidence) -> bool:
        return run.can_serve_as_freeze and has_same_answerer(run, setup.header)

    ledger = shelf.step.ledger
    try:
        for stored in shelf.opened(a for a in shelf.artifacts if not a.from_fork):
            if fits(stored.evidence) and stored.report:
                return [stored.report]
        runs = ledger.read().runs
        for run in filter(fits, ledger.freezes(setup.settings.name)):
            if run.run_id in runs and runs[run.run_id].has_records:
                return [ledger.kept(run.run_id)]
    except (GitHubError, Refusal) as error:
        shelf.step.console.warn(f"The stored answers could not be read. {error}")
    return []


def _baseline_of(base: Base, shelf: Shelf) -> tuple[RedactedReport | None, Remarks]:
    """The newest complete development run of the base branch."""
    on_base = [a for a in shelf.artifacts if a.branch == base.ref and not a.from_fork]
    for stored in shelf.opened(_likeliest_first(on_base)):
        run, source = stored.evidence, stored.evidence.source
        is_of_base = source.ref == f"refs/heads/{base.ref}" and not source.fork
        is_whole = run.split == "development" and run.status == "complete" and not run.config.shard
        if is_of_base and is_whole and stored.report:
            stale = (
                "**The baseline may be stale.** It measured "
                f"{markdown_text((source.commit or 'unknown')[:7])}, but this pull request is "
                f"based on {markdown_text(base.commit[:7])}, so the comparison can include "
                "other changes."
            )
            return stored.report, Remarks([stale] if source.commit != base.commit else [])
    note = (
        f"There is no comparison: none of the newest artifacts filed under "
        f"{markdown_text(base.ref)} is a development run of it with records. "
        "Run the development split there to make a baseline."
    )
    return None, Remarks([note])


def _likeliest_first(newest_first: list[Artifact]) -> list[Artifact]:
    """The first release filed the runs that comments started here too, after a commit's own run."""
    oldest = {artifact.commit: artifact for artifact in newest_first}
    likely = [*newest_first[:2], *[*oldest.values()][:_MOST_EARLIER_RUNS]]
    return [*{artifact.id: artifact for artifact in (*likely, *newest_first)}.values()]


def _last_run(pull: PullRequest, shelf: Shelf, branch: str | None) -> list[RedactedReport]:
    step = shelf.step
    # A check may follow a run in one workflow. A re-run has its own way to its earlier answers.
    own_run = None if step.inputs.mode == "check" else step.event.run_id
    earlier = [a for a in shelf.artifacts if a.branch == branch and a.run_id != own_run]
    for stored in shelf.opened(earlier[:_MOST_EARLIER_RUNS]):
        source = stored.evidence.source
        is_its_branch = not pull.is_fork and source.ref == f"refs/heads/{pull.head_ref}"
        is_its_own = is_its_branch or source.ref == f"refs/pull/{pull.number}/head"
        if is_its_own and stored.evidence.summary.successful_assessments and stored.report:
            return [stored.report]
    return []
