"""What git can tell of the code that a local run judges."""

import re
from pathlib import Path

from system1_action.core.git import git_output

_COMMIT = re.compile(rb"^# branch\.oid ([0-9a-f]+)$", re.MULTILINE)
_STATUS = ("status", "--porcelain=v2", "--branch", "--no-ahead-behind", "--untracked-files=no")


def checked_out() -> tuple[str | None, bool]:
    """The working folder's commit, if it has one, and whether tracked files differ from it."""
    status = git_output(Path(), *_STATUS, seconds=10) or b""
    if not (commit := _COMMIT.search(status)):
        return None, False
    return commit[1].decode(), any(not line.startswith(b"#") for line in status.splitlines())
