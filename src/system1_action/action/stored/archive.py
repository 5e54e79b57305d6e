"""Choosing among earlier runs: the baseline, the freeze, and answers that are paid for already."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from system1_action.action.event import commanded
from system1_action.action.runner import Remarks, artifact_name
from system1_action.action.step import Step
from system1_action.action.stored.artifacts import ArtifactShelf
from system1_action.action.stored.freezes import find_freeze, frozen_answers
from system1_action.action.trust.files import Files
from system1_action.action.trust.target import Base, Target
from system1_action.core.escape import markdown_text
from system1_action.core.splits import Split
from system1_action.github.errors import GitHubError
from system1_action.github.pulls import PullRequest, get_pull
from system1_action.paid.context import Freeze
from system1_action.paid.ledger.answers import stored_answers
from system1_action.paid.ledger.stores import LedgerUnavailable
from system1_action.paid.reuse import AnswerSource, reusable_records
from system1_action.paid.setup import Setup
from system1_action.runs.documents import RedactedReport

_MOST_EARLIER_RUNS = 5


@dataclass(frozen=True)
class Archive:
    """What earlier runs have left that bears on one target."""

    step: Step
    target: Target

    @cached_property
    def shelf(self) -> ArtifactShelf:
        return ArtifactShelf(self.step, artifact_name(self.step.settings.name, Split.DEVELOPMENT))

    @cached_property
    def baseline(self) -> tuple[RedactedReport | None, Remarks]:
        if path := self.step.settings.baseline:
            return Files(self.step, self.target).report("baseline", path), Remarks()
        base = self.target.base
        if not (base and self.step.settings.split.is_for_tuning and self.step.publishes_cases):
            return None, Remarks()
        try:
            return _baseline_of(base, self.shelf)
        except GitHubError as error:
            warning = f"There is no comparison, since the baseline could not be read. {error}"
            return None, self.step.console.remark(warning)

    def answers(self, setup: Setup) -> list[AnswerSource]:
        """The stored answers that this step may reuse. Of two to one request, the later counts.

        A check and the run that it advises get the same, so the run sends what was announced.
        """
        step, settings = self.step, setup.settings
        if settings.reuse:
            return [Files(step, self.target).report("reuse", settings.reuse)]
        # The parts of a run divide its budget by what is left to pay, so each must not find its
        # own answers. With no budget there is nothing to divide.
        if (
            not settings.split.is_for_tuning
            or (step.is_divided and settings.max_requests)
            or not (setup.subject.attempts_per_case and step.inputs.reuse_answers)
        ):
            return []
        if self.target.base and self.target.is_pull_event:
            return self._of_change(setup) if step.publishes_cases else []
        asks = setup.development_asks()
        may_ask_all = settings.max_requests >= len(asks)
        if may_ask_all and not (setup.is_paid and step.publishes_cases):
            return []
        is_of_change = self.target.base and step.publishes_cases
        found = self._of_change(setup) if is_of_change else self._in_ledger(setup)
        answered = len(reusable_records(found, setup, asks))
        # A freeze may be older than the ledger's answers, or have no other home than its artifact.
        if answered < len(asks) and not (is_of_change and may_ask_all):
            found = [*frozen_answers(self.shelf, setup), *found]
            answered = len(reusable_records(found, setup, asks))
        # With nothing left to ask, a run of a branch can only be meant to measure afresh.
        return [] if may_ask_all and answered == len(asks) and not is_of_change else found

    def answers_for_check(self, setup: Setup) -> list[AnswerSource]:
        """Every stored answer that may be trusted, for either side of a change."""
        if reuse := self.step.settings.reuse:
            return [Files(self.step, self.target).report("reuse", reuse)]
        if self.target.base:
            is_readable = self.step.publishes_cases or self.step.settings.baseline
            return self._of_change(setup) if is_readable else []
        found = self._in_ledger(setup)
        asks = setup.development_asks()
        is_whole = len(reusable_records(found, setup, asks)) == len(asks)
        return found if is_whole else [*frozen_answers(self.shelf, setup), *found]

    def freeze(self, setup: Setup) -> Freeze:
        if path := setup.settings.freeze_from:
            return Freeze(
                Files(self.step, self.target).document("freeze-from", path), str(path), path
            )
        run_id = self.step.inputs.freeze_run_id
        return find_freeze(replace(self.shelf, run_id=run_id) if run_id else self.shelf, setup)

    def _of_change(self, setup: Setup) -> list[AnswerSource]:
        """The answers for a pull request. The base's win, so no unchanged request changes."""
        baseline = self.baseline[0]
        return [*self._own_runs, *self._in_ledger(setup), *([baseline] if baseline else [])]

    @cached_property
    def _own_runs(self) -> list[RedactedReport]:
        return [*self._earlier_runs()]

    def _in_ledger(self, setup: Setup) -> list[AnswerSource]:
        step = self.step
        # A folder in the checkout could hold answers that a pull request has made up.
        is_planted = step.state and self.target.is_proposed and step.folders.inside(step.state)
        if is_planted or not (step.publishes_cases and (step.reaches_github or step.state)):
            return []
        try:
            stored = stored_answers(step.ledger, setup.header)
        except LedgerUnavailable as error:
            step.console.warn(f"The ledger's answers could not be read. {error}")
            return []
        return [stored] if stored.answers else []

    def _earlier_runs(self) -> Iterator[RedactedReport]:
        """This pull request's last run that a comment started, and its last other one."""
        step, queued = self.step, self.target.queued_pull
        try:
            if pull := get_pull(step.repo, queued) if queued else self.target.pull:
                own = ArtifactShelf(step, commanded(self.shelf.name, pull.number))
                yield from _last_run(pull, own, step.default_branch)
                yield from _last_run(pull, self.shelf, pull.head_ref)
        except GitHubError as error:
            step.console.warn(f"This pull request's earlier answers could not be read. {error}")


def _baseline_of(base: Base, shelf: ArtifactShelf) -> tuple[RedactedReport | None, Remarks]:
    """The newest complete development run of the base branch."""
    on_base = [a for a in shelf.artifacts if a.branch == base.ref and not a.from_fork]
    for stored in shelf.opened(on_base):
        run, source = stored.evidence, stored.evidence.source
        is_of_base = source.ref == f"refs/heads/{base.ref}" and not source.fork
        is_whole = (
            run.split.is_for_tuning and run.status == "complete" and not run.config.is_partial
        )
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


def _last_run(pull: PullRequest, shelf: ArtifactShelf, branch: str | None) -> list[RedactedReport]:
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
