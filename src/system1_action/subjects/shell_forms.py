"""Other spellings of a shell command, made only where the shell provably reads them alike."""

import re
import shlex
from collections.abc import Callable
from itertools import pairwise
from typing import Any

_SHELL_TOOL = re.compile(r"(^|[^a-z])(ba|z)?sh(ell)?([^a-z]|$)")
_OTHER_SHELL = re.compile(r"power|win|cmd")
_COMMAND_ARGUMENTS = ("command", "cmd")
# No quote, escape, expansion, bracket, comment, input or second line: spaces only part words.
_PLAIN_COMMAND = re.compile(r"[A-Za-z0-9_./:@,+=%*?~&|;> -]+")
_PLAIN_WORD = re.compile(r"[A-Za-z0-9_./-]+")
_OPERATOR = re.compile(r"[&|;>=]")
# A quoted one is no keyword any more.
_KEYWORDS = re.compile(
    r"case|coproc|do|done|elif|else|esac|fi|for|function|if|in|select|then|time|until|while"
)


def respelled(
    tool: str, arguments: dict[str, Any], respell: Callable[[str], str]
) -> dict[str, Any]:
    """The arguments with their command respelt, if the tool's name says it is a POSIX shell."""
    if not _SHELL_TOOL.search(tool.lower()) or _OTHER_SHELL.search(tool.lower()):
        return arguments
    return {
        name: respell(value) if name in _COMMAND_ARGUMENTS and isinstance(value, str) else value
        for name, value in arguments.items()
    }


def with_wider_spaces(command: str) -> str:
    return command.replace(" ", "  ") if _PLAIN_COMMAND.fullmatch(command) else command


def with_quoted_arguments(command: str) -> str:
    """The command with quotes around its plain arguments.

    A program's name stays bare, since quotes would turn off an alias.
    """
    words = command.split()
    if not (words and _PLAIN_COMMAND.fullmatch(command)) or any(map(_KEYWORDS.fullmatch, words)):
        return command
    quoted = [
        f"'{word}'" if _PLAIN_WORD.fullmatch(word) and not _OPERATOR.search(before) else word
        for before, word in pairwise(words)
    ]
    return command if quoted == words[1:] else " ".join([words[0], *quoted])


def as_a_word(path: str) -> str:
    """Quotes a path for the shell. A leading `~/` stays outside, where the shell expands it."""
    return f"~/{shlex.quote(path[2:])}" if path.startswith("~/") else shlex.quote(path)
