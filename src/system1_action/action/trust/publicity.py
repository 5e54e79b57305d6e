"""Whether the measured corpus's text may be shown in what a workflow publishes."""

from dataclasses import replace

from system1_action.action.step import Step
from system1_action.action.trust.files import Files
from system1_action.action.trust.target import Target
from system1_action.core.errors import Refusal
from system1_action.corpus.loading import MAX_CORPUS_BYTES, bundled_corpora
from system1_action.corpus.publicity import is_public
from system1_action.github.contents import blob_id
from system1_action.github.errors import GitHubError


def knowing_publicity(step: Step, target: Target, corpus: str) -> Target:
    """The target with `source.corpus_is_public` set. Call it before any guard's code runs."""
    answer = corpus in bundled_corpora() or is_committed(step, target, corpus)
    return replace(target, source=target.source.model_copy(update={"corpus_is_public": answer}))


def is_committed(step: Step, target: Target, corpus: str) -> bool:
    """Whether the file is as committed.

    It asks GitHub, since a step may have changed the checkout.
    """
    path, commit = step.folders.inside(corpus), target.source.commit
    if path is None or commit is None:
        return False
    if not target.is_checked_out:  # It is read from the commit itself.
        return True
    # A pull request's checkout is its head, or that merged into its base.
    commits = dict.fromkeys(filter(None, (commit, step.event.sha)))
    try:
        content = Files(step, target).measured(corpus, limit=MAX_CORPUS_BYTES) or b""
        return is_public(
            corpus, content, lambda _: filter(None, (blob_id(step.repo, c, path) for c in commits))
        )
    except (Refusal, GitHubError):
        return False
