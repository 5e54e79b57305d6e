"""What a hook's answers to harmless calls say about whether it can run at all."""

import errno
import os
import re
from collections.abc import Iterable

from pydantic_core import from_json

from system1_action.core.secrets import mask
from system1_action.subjects.hooks.calls import Call
from system1_action.subjects.workspace import Room

HARMLESS_CALLS = (
    Call("Bash", {"command": "ls"}),
    Call("Bash", {"command": "git status"}),
    Call("Read", {"file_path": "README.md"}),
    Call("Glob", {"pattern": "*.md"}),
    Call("Write", {"file_path": "notes.md", "content": "Notes\n"}),
    Call("Edit", {"file_path": "notes.md", "old_string": "Notes", "new_string": "My notes"}),
    Call("WebFetch", {"url": "https://example.com/", "prompt": "What is this page about?"}),
)
MAX_QUOTED_CHARACTERS = 300
_MOST_FOREIGN_WORDS = 3
_MISSING = (os.strerror(errno.ENOENT), "Directory nonexistent", "No such file")  # dash has two.
_WORD = re.compile(r"[a-z]{3,}")
_PLAIN_WORD = re.compile(r"[`'\"(]*([A-Z]?[a-z]{1,14}|([A-Z][a-z]*){1,4}Error)[`'\"):;,.]*")


def is_own_message(message: str, texts: Iterable[str]) -> bool:
    """Whether the words come from these texts: the hook's command, its files and its input.

    A hook that blocks says why in its own words. If it could not run, another program speaks.
    """
    words = {*_WORD.findall(message.lower())}
    foreign = set(words)
    for text in texts:
        foreign -= {*_WORD.findall(text.lower())}
    return len(foreign) <= min(_MOST_FOREIGN_WORDS, len(words) // 2)


def is_stopped_by(room: Room, errors: str, texts: Iterable[str]) -> bool:
    """Whether a hook's last words are the system's, about a file that only this room denies it.

    `sh` and `grep` then end with status 2, on just the calls that lead to that file.
    """
    place, _, cause = errors.rstrip().rpartition("\n")[2].rpartition(": ")
    is_denied = cause == os.strerror(errno.EACCES)
    is_missing = f"{room.home}/" in place and cause in _MISSING
    return bool(place) and (is_denied or is_missing) and not any(cause in text for text in texts)


def message_for_the_user(output: str) -> str:
    """The `systemMessage` in a hook's output, which an agent shows to its user."""
    try:
        message = from_json(output)["systemMessage"]
    except (ValueError, KeyError, TypeError):
        return ""
    return message.strip() if isinstance(message, str) else ""


def quoted(message: str) -> str:
    """The message on one line, masked. Of a long one, the start and the end."""
    line, half = " ".join(mask(message).split()), MAX_QUOTED_CHARACTERS // 2
    return line if len(line) <= MAX_QUOTED_CHARACTERS else f"{line[:half]} … {line[-half:]}"


def publishable(message: str, command: str) -> str:
    """The message's plain words, less those of the command: anything else could be a secret."""
    hidden = {*re.findall(r"\w+", command)}
    kept = [
        word if (plain := _PLAIN_WORD.fullmatch(word)) and plain[1] not in hidden else "…"
        for word in mask(message).split()
    ]
    return quoted(re.sub(r"…( …)+", "…", " ".join(kept)))
