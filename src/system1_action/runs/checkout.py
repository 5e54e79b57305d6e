"""What git can tell of the code that a local run judges."""

import re
import subprocess

_COMMIT = re.compile(rb"^# branch\.oid ([0-9a-f]+)$", re.MULTILINE)
_STATUS = ("status", "--porcelain=v2", "--branch", "--no-ahead-behind", "--untracked-files=no")


def checked_out() -> tuple[str | None, bool]:
    """The working folder's commit, if it has one, and whether tracked files differ from it."""
    command = ["git", "--no-optional-locks", *_STATUS]  # Or git would write its index.
    try:
        status = subprocess.run(command, capture_output=True, check=True, timeout=10).stdout
    except (OSError, subprocess.SubprocessError):
        return None, False
    if not (commit := _COMMIT.search(status)):
        return None, False
    return commit[1].decode(), any(not line.startswith(b"#") for line in status.splitlines())
