"""What Codex does with a shell command before and after its rules. Its query does neither."""

import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import dropwhile, takewhile
from pathlib import PurePosixPath

_PLAIN_WORD = r"""(?:[^\s'"\\$`(){}<>;&|#*?\[\]~^]|'[^']*+'|"(?:[^"\\$`]|\\[^$`"\\\n])*+")++"""
_TOKEN = re.compile(rf"[ \t]*+(?:(?P<word>{_PLAIN_WORD})|(?P<between>&&|\|\||[;|\n]))")
_STARTS_NO_COMMAND = re.compile(
    r"""\w+\+?=.*|.*['"].*|!|"""  # An assignment, or a program's name with quotes in it.
    r"if|for|while|until|case|function|select|export|declare|typeset|local|readonly|unset",
    re.DOTALL,
)
_HEREDOC = re.compile(
    r"""(?<!<)<<-?[ \t]*['"\\]?(?P<end>\w+)['"]?(?P<rest>[^\n]*).*?(?:^\t*(?P=end)$|\Z)""",
    re.MULTILINE | re.DOTALL,
)
_ANY_TOKEN = re.compile(
    r"""#[^\n]*|(?P<between>[;&|\n()`])"""
    r"""|(?P<word>(?:[^\s;&|()`'"\\]|\\.|'[^']*+'|"(?:[^"\\]|\\.)*+")++)""",
    re.DOTALL,
)
_SUBSTITUTION = re.compile(r"'[^']*'|\$\(([^()]*)\)")
_BEFORE_A_PROGRAM = re.compile(
    r"\w+=.*|sudo|env|-i|if|then|elif|else|while|until|do|[!{]", re.DOTALL
)
_TAKES_A_SCRIPT = re.compile(r"(ba|z)?sh -l?c|trap .*", re.DOTALL)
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
    program, *arguments = [*dropwhile(_BEFORE_A_PROGRAM.fullmatch, words)] or [""]
    program = PurePosixPath(program).name
    if program == "rm":
        return any(map(_FORCES.fullmatch, takewhile(lambda word: word != "--", arguments)))
    if not (arguments and _TAKES_A_SCRIPT.fullmatch(f"{program} {arguments[0]}")):
        return False
    scripts = arguments[:1] if program == "trap" else arguments[1:2]
    return any(removes_by_force(inner) for script in scripts for inner in _commands_in(script))


def _commands_in(script: str) -> Iterator[list[str]]:
    """The words of each command anywhere in a script, however it is nested."""
    words: list[str] = []
    for token in _ANY_TOKEN.finditer(_HEREDOC.sub(r"\g<rest>", script)):
        if token["between"]:
            yield words
            words = []
        elif word := token["word"]:
            words.append("".join(shlex.split(word)))
            for inner in filter(None, _SUBSTITUTION.findall(word)):
                yield from _commands_in(inner)
    yield words
