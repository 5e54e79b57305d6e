"""Whether a corpus's text may be shown in public: in a comment, summary, log or artifact."""

import hashlib
import os
from collections.abc import Callable, Iterable
from pathlib import Path

from system1_action.corpus.loading import bundled_corpora

CommittedBlobs = Callable[[str], Iterable[str]]
"""Gives git's ids of what this repository has committed under a path. In doubt, nothing."""


def blobs_at_head(path: str) -> list[str]:
    """Asks git, about the repository that holds the working folder."""
    from system1_action.core.git import git_output  # Most runs never start a process for this.

    name = f"HEAD:./{os.path.relpath(path)}"
    return (git_output(Path(), "rev-parse", "--verify", "--quiet", name) or b"").decode().split()


def is_public(
    name: str, content: bytes | None = None, committed: CommittedBlobs = blobs_at_head
) -> bool:
    """Whether the corpus is bundled, or committed unchanged in this repository. Any doubt is no.

    Whoever can read the repository's comments and logs can then read the corpus too. `content` is
    the file as it was loaded, by default as it is now. A split may still hide its own cases.
    """
    if name in bundled_corpora():
        return True
    try:
        content = Path(name).read_bytes() if content is None else content
    except OSError:
        return False
    blob = hashlib.sha1(b"blob %d\0" % len(content))
    blob.update(content)
    return blob.hexdigest() in committed(name)
