"""Telling whether a new import of logs would lose a `--mask` of the one that it replaces.

A pattern may be secret, and even its digest gives away one that can be guessed. So the corpus,
which may be shared, holds only their number, and their digests lie beside it, out of git.
"""

from collections.abc import Sequence
from pathlib import Path

from system1_action.core.digests import digest
from system1_action.core.errors import Refusal
from system1_action.core.files import MEGABYTE, read_bytes, write_file
from system1_action.core.numbers import counted
from system1_action.corpus.privacy import keep_out_of_git


def note_masks(corpus: Path, patterns: Sequence[str]) -> None:
    if patterns:
        keep_out_of_git(path := _digests_beside(corpus), overwrite=True)
        write_file(path, "\n".join(sorted(_digests(patterns))).encode(), overwrite=True)


def refuse_lost_masks(corpus: Path, count: int, patterns: Sequence[str]) -> None:
    """Refuses unless `patterns` are known to include the `count` that the corpus was made with."""
    if not count:
        return
    path = _digests_beside(corpus)
    earlier = read_bytes(path, limit=MEGABYTE).split() if path.exists() else []
    had = f"{corpus}: was imported with {counted(count, '--mask pattern')}"
    if len(earlier) != count:
        raise Refusal(
            f"{had}, which cannot be checked without that import's {path.name}. "
            f"Delete {corpus}, and import again with every --mask that you need."
        )
    if lost := len({*earlier} - {each.encode() for each in _digests(patterns)}):
        raise Refusal(
            f"{had}, and this command lacks {lost:,}, so masked text could be written in clear. "
            f"Give each --mask again, with --replace. To drop or change one, delete {corpus} first."
        )


def _digests(patterns: Sequence[str]) -> set[str]:
    return {digest(ascii(pattern)) for pattern in patterns}


def _digests_beside(corpus: Path) -> Path:
    return corpus.with_name(f"{corpus.name}.masks")
