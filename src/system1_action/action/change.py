"""Checking a change in a workflow: its two sides, from git or GitHub, and its comment."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cache, partial
from pathlib import Path

from system1_action.action.extras import ensure_local_runtime, provide_for_hook, provide_tools
from system1_action.action.runner import Remarks
from system1_action.action.step import Step
from system1_action.action.stored.archive import Archive
from system1_action.action.suite import measured_commit, subject_host
from system1_action.action.trust.acceptance import LABEL
from system1_action.action.trust.code import refuse_keys_beside_a_fork, why_no_code_runs
from system1_action.action.trust.files import Files
from system1_action.action.trust.publicity import is_committed
from system1_action.action.trust.target import COMMAND, FOR_A_FORK, Base, Target
from system1_action.check.history import Clone, Edit, History, Version
from system1_action.check.request import Request
from system1_action.check.sides import Checkout, Side, Sides, sides_of
from system1_action.core.errors import Refusal
from system1_action.core.escape import markdown_text
from system1_action.github import trees
from system1_action.github.contents import Entry, branch_head, read_blob
from system1_action.output.change import Links, render_change
from system1_action.paid.reuse import AnswerSource
from system1_action.providers.registry import PROVIDERS
from system1_action.runs.checked import Acceptance, Checked
from system1_action.settings.declared import Settings
from system1_action.subjects.contract import SubjectHost

_PATHS = ("config", "corpus", "variants")
_HOW_TO_ACCEPT = (
    f"Repeat it with `system1 check`. If it is meant, a maintainer adds the label `{LABEL}`."
)
_NOTHING_IS_STORED = (
    "`artifact-detail: aggregate` stores no answers for a check. Use `cases` for the runs and the "
    "check, or require a paid run's commit status in place of this check"
)


class _Commits(History):
    """Asks the checkout's git where that has the commits, and otherwise GitHub."""

    def __init__(self, step: Step, target: Target) -> None:
        self._step = step
        self._clone = Clone(step.folders.workspace)
        self._has = cache(lambda commit: target.is_checked_out and self._clone.commit(commit))

    def edits(self, old: str, new: str) -> dict[str, Edit]:
        if self._has(old) and self._has(new):
            return self._clone.edits(old, new)
        files = trees.differing_files(self._step.repo, old, new)
        return {path: Edit(*map(self._version, pair)) for path, pair in files.items()}

    def merge_base(self, one: str, other: str) -> str | None:
        known = self._has(one) and self._has(other) and self._clone.merge_base(one, other)
        return known or trees.merge_base(self._step.repo, one, other)

    def _version(self, entry: Entry | None) -> Version | None:
        if entry is None:
            return None
        return Version(entry.mode, entry.sha, cache(partial(read_blob, self._step.repo, entry.sha)))


@contextmanager
def open_request(
    archive: Archive,
    settings: Settings,
    acceptance: Acceptance | None,
    own_answers: Sequence[AnswerSource] = (),
) -> Iterator[Request]:
    """Opens both sides of the change for the check.

    `settings` are those of the checkout. `own_answers` come before all that are stored.
    """
    step, target = archive.step, archive.target
    folders, files = step.folders, Files(step, target)
    if PROVIDERS[settings.provider].needs_local_extra:
        ensure_local_runtime()
    if not why_no_code_runs(step, target):
        provide_tools(settings)
    checkout = Checkout(
        top=folders.workspace,
        folder=folders.workspace,
        environment=step.environment,
        read=lambda path, limit: files.measured(path, limit=limit),
        is_committed=cache(partial(is_committed, step, target)),
    )
    hosts: dict[Path, SubjectHost] = {}

    def host(of_guard: Settings, folder: Path) -> SubjectHost:
        # The base may bring a guard that the checkout's own settings do not name.
        if why := why_no_code_runs(step, target):
            raise Refusal(f"{why}.")
        refuse_keys_beside_a_fork(step, target)
        if not target.is_checked_out and folders.checked_out_commit() != target.source.commit:
            raise Refusal("The workspace is at another commit, so other code would be judged.")
        if folder in hosts:
            provide_for_hook(of_guard, folder)
        else:
            hosts[folder] = subject_host(step, target, of_guard, folder, name=f"side-{len(hosts)}")
        return hosts[folder]

    base = target.base
    tip = _tip_of(step, target, base) if base else None
    sides = _sides(step, target, checkout, tip) if tip else Sides(Side(checkout, {}))
    in_checkout = {n: folders.inside(step.flags[n]) for n in _PATHS if step.flags.get(n)}
    with closing(sides):
        yield Request(
            sides=sides,
            base_name=base.ref if base else None,
            base_commit=tip,
            flags={**step.flags, **{name: path for name, path in in_checkout.items() if path}},
            readers="repository" if step.publishes_cases else "totals",
            host=host,
            answers=lambda setup: [*archive.answers_for_check(setup), *own_answers],
            advice_for_change=_advice_for_change(step, target, settings),
            advice_for_base=_advice_for_base(step, base),
            installs_python_packages=bool(step.inputs.subject_install),
            acceptance=acceptance,
        )


def comment_on(
    step: Step,
    target: Target,
    result: Checked,
    remarks: Remarks,
    *,
    folded_notes: Sequence[str] = (),
    spend: str = "",
) -> str:
    commit, judged = target.source.commit, measured_commit(step, target)
    facts = [f"Commit {markdown_text(commit[:7])}" if commit else "This commit"]
    if result.base_name and result.base_commit:
        base = f"{markdown_text(result.base_name)} at {markdown_text(result.base_commit[:7])}"
        facts = [f"{facts[0]} against {base}"]
    if step.settings.name != Settings.model_fields["name"].default:
        facts.append(f"suite {markdown_text(step.settings.name)}")
    text = render_change(
        result,
        how_to_accept=_HOW_TO_ACCEPT,
        links=Links(step.event.files_url(judged), step.event.files_url(result.base_commit)),
        notes=remarks.notes,
        folded_notes=folded_notes,
        footer=" · ".join(filter(None, [*facts, spend])),
    )
    return remarks.headed(text)


def _tip_of(step: Step, target: Target, base: Base) -> str:
    """The base as it is now, which can be newer than the event says."""
    if target.pull is None:  # A queue's base holds the changes ahead of this one.
        return base.commit
    return branch_head(step.repo, base.ref) or base.commit


def _sides(step: Step, target: Target, checkout: Checkout, tip: str) -> Sides:
    commits, head = _Commits(step, target), target.source.commit
    assert head
    if (here := measured_commit(step, target) or head) == head:
        return sides_of(checkout, commits, base=tip, head=head)
    # GitHub's merge will do, unless it is one into a branch that is no longer the base.
    into, *others = trees.parents_of(step.repo, here) or [""]
    if others == [head] and (into == tip or commits.merge_base(tip, into) == into):
        return sides_of(checkout, commits, base=tip, head=here)
    return sides_of(checkout, commits, base=tip, head=head, checked_out=here)


def _advice_for_change(step: Step, target: Target, settings: Settings) -> str:
    if not step.publishes_cases:
        return _NOTHING_IS_STORED
    if target.source.fork and settings.subject:
        return (
            "A fork's guard is never given the key. Someone with write permission can review "
            "it, open a pull request from a branch of this repository, and run the workflow there"
        )
    if target.source.fork:
        return f"{FOR_A_FORK} Then run this check again"
    if not target.pull:
        return "Run the development split on this branch, and then this check again"
    return (
        f"Run the workflow by hand on {markdown_text(target.pull.head_ref)}, brought up to date "
        f"(or, where that is set up, comment `{COMMAND}`), and then this check again"
    )


def _advice_for_base(step: Step, base: Base | None) -> str:
    if not (base and step.publishes_cases):
        return _NOTHING_IS_STORED
    return f"Run the workflow by hand on {markdown_text(base.ref)}, and then this check again"
