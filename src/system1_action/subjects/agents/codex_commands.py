"""What Codex does with a shell command before and after its rules. Its query does neither."""

import re
import shlex
from collections.abc import Sequence
from itertools import dropwhile, takewhile
from pathlib import PurePosixPath

_PLAIN_WORD = r"""(?:[^\s'"\\$`(){}<>;&|#*?\[\]~^]|'[^']*+'|"(?:[^"\\$`]|\\[^$`"\\\n])*+")++"""
_TOKEN = re.compile(rf"[ \t]*+(?:(?P<word>{_PLAIN_WORD})|(?P<between>&&|\|\||[;|\n]))")
_STARTS_NO_COMMAND = re.compile(
    r"\w+\+?=.*|!|if|for|while|until|case|function|select|export|declare|typeset|local|readonly|unset",
    re.DOTALL,
)
_BETWEEN_ANY_COMMANDS = re.compile(r"[;&|\n(){}`]+")
_BEFORE_A_PROGRAM = re.compile(r"\w+=.*|sudo|env|if|then|else|do|!|(ba|z)?sh|-l?c")
_FORCES = re.compile(r"--force|-[A-Za-z]*f[A-Za-z]*")


def argument_lists(script: str) -> list[tuple[str, ...]]:
    """The commands that the rules are asked about: each of a plain chain, or else the shell."""
    whole: list[tuple[str, ...]] = [("bash", "-lc", script)]
    commands: list[list[str]] = [[]]
    text, position = script.strip(), 0
    while position < len(text):
        if not (token := _TOKEN.match(text, position)):
            return whole
        position = token.end()
        if token["between"]:
            commands.append([])
        elif not commands[-1] and _STARTS_NO_COMMAND.fullmatch(token["word"]):
            return whole
        else:
            commands[-1].append("".join(shlex.split(token["word"])))
    return [tuple(words) for words in commands if words] or whole


def removes_by_force(words: Sequence[str]) -> bool:
    """Whether Codex asks about it though no rule matches."""
    if PurePosixPath(words[0]).name == "rm":
        return any(map(_FORCES.fullmatch, takewhile(lambda word: word != "--", words[1:])))
    if not _BEFORE_A_PROGRAM.fullmatch(words[0]):
        return False
    for part in _BETWEEN_ANY_COMMANDS.split(" ".join(words)):
        inner = [*dropwhile(_BEFORE_A_PROGRAM.fullmatch, part.split())]
        if inner and removes_by_force(inner):
            return True
    return False
