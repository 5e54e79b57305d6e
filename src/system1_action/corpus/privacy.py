"""Keeping files that hold a team's traffic out of git."""

import re
from contextlib import suppress
from pathlib import Path

from system1_action.core.errors import Refusal


def keep_out_of_git(path: Path) -> list[str]:
    """Call it before `path` is written. Gives what to tell the user."""
    if path.exists():  # it is never overwritten
        return []
    return [f"It holds text from your logs, so {_ignore(path)} keeps it out of git."]


def keep_copy_out_of_git(path: Path) -> list[str]:
    """For a file that the user saved, perhaps under another name or outside the repository."""
    if any((folder / ".git").exists() for folder in path.resolve().parents):
        with suppress(Refusal):
            return [f"{_ignore(path)} keeps {path} out of git, unless it was already added."]
    return []


def _ignore(path: Path) -> Path:
    if not path.name.isprintable():
        raise Refusal(f"{path}: has a name that git cannot be told to ignore. Choose another.")
    rules = path.parent / ".gitignore"
    rule = b"/" + re.sub(r"[][*?\\ ]", r"\\\g<0>", path.name).encode()
    if path.parent.name == ".system1":  # All of it, as `init` would, which leaves this file alone.
        rule = b"*"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with rules.open("a+b") as file:
            file.seek(0)
            known = file.read()
            if rule not in known.splitlines():
                file.write(b"\n" * (known[-1:] not in b"\n") + rule + b"\n")
    except OSError as error:
        raise Refusal(
            f"{rules}: cannot be written ({error.strerror}). Choose another place."
        ) from None
    return rules
