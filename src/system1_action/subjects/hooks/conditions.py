"""Whether a call meets the `if` of a Claude Code hook, such as `Bash(git *)` or `Edit(*.ts)`.

It is written like a permission rule but matched by other code, which cannot be asked without
proposing the call. The comparisons with the live agent hold this imitation to it.
"""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from system1_action.subjects.hooks.calls import Call
from system1_action.subjects.hooks.dialect import Session
from system1_action.subjects.hooks.shell_line import parse_line

_CONDITION = re.compile(r"(?P<tool>[^()]+)(?:\((?P<pattern>.*)\))?", re.DOTALL)
_ONLY_A_PROGRAM = re.compile(r"[^\s*]+ ?\*")
# Programs that start another, each with its options that take a value.
_WRAPPERS = {
    "command": (),
    "env": ("-u", "-C"),
    "exec": ("-a",),
    "nice": ("-n",),
    "nohup": (),
    "setsid": (),
    "stdbuf": ("-i", "-o", "-e"),
    "sudo": ("-u", "-g"),
    "time": (),
    "timeout": ("-s", "-k"),
    "xargs": ("-n", "-I", "-P", "-L", "-d"),
}
_WRAPPERS_OWN_WORD = re.compile(r"-.*|\w+=.*|[\d.]+[smhd]?", re.DOTALL)


def meets(condition: str, call: Call, session: Session) -> bool:
    rule = _CONDITION.fullmatch(condition)
    if not rule or rule["tool"] != call.tool:
        return False
    pattern, arguments = rule["pattern"], call.arguments
    if pattern in (None, "", "*"):
        return True
    if call.tool == "Bash":
        return _command_matches(pattern, str(arguments.get("command", "")))
    if call.tool in ("Grep", "Glob"):
        return _text_matches(pattern, str(arguments.get("pattern", "")))
    if path := arguments.get("file_path") or arguments.get("notebook_path"):
        return _path_matches(pattern, PurePosixPath(str(path)), session)
    return False


def _command_matches(pattern: str, command: str) -> bool:
    """Whether some command in the line fits the pattern.

    Where Claude Code cannot tell, it starts the hook.
    """
    pattern = re.sub(r":\*$", " *", pattern)
    line = parse_line(command)
    if line is None or (line.has_unknown_words and not _ONLY_A_PROGRAM.fullmatch(pattern)):
        return True
    texts = (" ".join(inner) for words in line.commands for inner in _unwrapped(words))
    return any(_text_matches(pattern, text) or f"{text} *" == pattern for text in texts)


def _unwrapped(words: Sequence[str]) -> Iterator[Sequence[str]]:
    """The command, and then each that it wraps."""
    while words:
        yield words
        if (takes_a_value := _WRAPPERS.get(words[0].rpartition("/")[2])) is None:
            return
        words = words[1:]
        while words and _WRAPPERS_OWN_WORD.fullmatch(words[0]):
            words = words[2:] if words[0] in takes_a_value else words[1:]


def _text_matches(pattern: str, text: str) -> bool:
    """Whether the text fits a pattern in which only a star is special."""
    return fnmatchcase(text, re.sub(r"[?\[]", r"[\g<0>]", pattern))


def _path_matches(pattern: str, path: PurePosixPath, session: Session) -> bool:
    """Whether the path fits the pattern, read as a line of `.gitignore`.

    It starts from the root, the home or the project, and letter case does not count.
    """
    if pattern.startswith("*") and _text_matches(pattern, str(path)):
        return True
    root = session.folder
    if pattern.startswith(("//", "~/")):
        root = session.home if pattern[0] == "~" else "/"
        pattern = pattern[1:]
    if not path.is_relative_to(root):
        return False
    pattern = pattern.removeprefix("./").rstrip("/").lower()
    wanted = pattern.lstrip("/").split("/") if "/" in pattern else ["**", pattern]
    return _begins_with(wanted, [part.lower() for part in path.relative_to(root).parts])


def _begins_with(wanted: Sequence[str], parts: Sequence[str]) -> bool:
    """Whether the first parts of a path fit the patterns, of which `**` takes any number."""
    taken = {0}
    for pattern in wanted:
        if pattern == "**" and taken:
            taken = set(range(min(taken), len(parts) + 1))
        else:
            taken = {n + 1 for n in taken if n < len(parts) and fnmatchcase(parts[n], pattern)}
    return bool(taken)
