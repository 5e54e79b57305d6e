"""The one way to ask git about a repository on this machine."""

import os
import subprocess
from collections.abc import Collection
from pathlib import Path

# With no protocol allowed, a partial clone cannot fetch an object that it lacks.
_OFFLINE = {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1", "GIT_LFS_SKIP_SMUDGE": "1"}


def git_output(
    folder: Path,
    *arguments: str,
    given: bytes = b"",
    seconds: float = 300,
    unset: Collection[str] = (),
) -> bytes | None:
    """What git prints, or None if it fails, takes too long or is not installed.

    It fetches nothing, and does not refresh the index. `given` is its standard input, and `unset`
    names the variables that it must not see.
    """
    variables = {name: value for name, value in os.environ.items() if name not in unset}
    try:
        return subprocess.run(
            ["git", "--no-optional-locks", *arguments],
            cwd=folder,
            env=variables | _OFFLINE,
            input=given,
            capture_output=True,
            timeout=seconds,
            check=True,
        ).stdout
    except (OSError, subprocess.SubprocessError):
        return None
