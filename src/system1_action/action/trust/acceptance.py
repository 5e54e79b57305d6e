"""Whether a maintainer has accepted a change's weakening, by adding a label."""

from system1_action.action.runner import Remarks
from system1_action.action.step import Step
from system1_action.action.trust.target import Target
from system1_action.github.errors import GitHubError
from system1_action.github.labels import last_labelling
from system1_action.github.pulls import can_write, get_pull, head_at
from system1_action.runs.checked import Acceptance

LABEL = "system1-accept"
_AGAIN = "A maintainer can remove it and add it again."


class _DoesNotCount(Exception):
    """The label is there. The message is Markdown, and says why it accepts nothing."""


def find_acceptance(step: Step, target: Target) -> tuple[Acceptance | None, Remarks]:
    """The acceptance, or remarks that say why the label does not count.

    GitHub is asked, since a re-run gets its first attempt's event and the label may be gone.
    """
    number = target.pull.number if target.pull else target.queued_pull
    if not (number and target.is_proposed and step.reaches_github):
        return None, Remarks()
    try:
        return _accepted(step, target, number), Remarks()
    except _DoesNotCount as reason:
        return None, Remarks([f"The label `{LABEL}` does not count, since {reason}"])
    except GitHubError as error:
        return None, step.console.remark(f"The label {LABEL} could not be looked for. {error}")


def _accepted(step: Step, target: Target, number: int) -> Acceptance | None:
    labelling = last_labelling(step.repo, number, LABEL)
    if labelling is None:
        return None
    pull = get_pull(step.repo, number)
    if not pull.has_label(LABEL):  # It may have been deleted from the repository.
        return None
    if not (labelling.person and can_write(step.repo, labelling.person)):
        raise _DoesNotCount(f"no person with write permission added it. {_AGAIN}")
    if labelling.has_another_base or (target.base and target.base.ref != pull.base_ref):
        raise _DoesNotCount(f"it was added for another base branch. {_AGAIN}")
    commit = head_at(step.repo, pull, labelling.moment)
    if commit is None:
        raise _DoesNotCount(f"GitHub's record does not show which commit it was for. {_AGAIN}")
    # A push takes a pull request out of the queue, so a queue holds its present head.
    if commit != (target.source.commit if target.pull else pull.head_sha):
        raise _DoesNotCount(f"it was added for commit `{commit:.7}`. {_AGAIN}")
    if not target.pull and not _holds_one_change(step):
        raise _DoesNotCount("this merge group may hold other pull requests' changes too.")
    return Acceptance(labelling.person, commit)


def _holds_one_change(step: Step) -> bool:
    """Whether a merge group holds one pull request. Its branch is named for the commit under it."""
    group = step.event.merge_group
    return group is not None and group.head_ref.endswith(f"-{group.base_sha}")
