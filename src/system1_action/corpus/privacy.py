"""Keeping files that hold text from a team's logs out of git. Each gives what to tell the user."""

import re
from contextlib import suppress
from pathlib import Path

from system1_action.core.errors import Refusal


def keep_out_of_git(path: Path, *, overwrite: bool = False) -> list[str]:
    """Tells git to ignore a file that is about to be written."""
    if path.exists() and not overwrite:  # Writing it will be refused.
        return []
    return [f"It holds text from your logs, so {_ignore(path)} keeps it out of git."]


def keep_copy_out_of_git(path: Path, *companions: Path) -> list[str]:
    """Tells git to ignore a file that the user named, and those beside it, if in a repository."""
    if any((folder / ".git").exists() for folder in path.resolve().parents):
        with suppress(Refusal):
            rules, *_ = [_ignore(each) for each in (path, *companions)]
            return [f"{rules} keeps {path} out of git, unless it was already added."]
    return []


def _ignore(path: Path) -> Path:
    """Adds a rule to the .gitignore beside `path`, and gives that file."""
    if not path.name.isprintable():
        raise Refusal(f"{path}: has a name that git cannot be told to ignore. Choose another.")
    rules = path.parent / ".gitignore"
    escaped = re.sub(r"[][*?\\ ]", r"\\\g<0>", path.name)
    rule = f"/{escaped}".encode()
    if path.parent.name == ".system1":  # All of it, as `init` would, which leaves this file alone.
        rule = b"*"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with rules.open("a+b") as file:
            file.seek(0)
            known = file.read()
            if not {rule, b"*"} & {*known.splitlines()}:
                if known and not known.endswith(b"\n"):
                    file.write(b"\n")
                file.write(rule + b"\n")
    except OSError as error:
        raise Refusal(
            f"{rules}: cannot be written ({error.strerror}). Choose another place."
        ) from None
    return rules
