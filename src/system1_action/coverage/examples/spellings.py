"""Everyday spellings of a call, which do what the call does."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, get_args

from system1_action.corpus.notation import SHELL, Call
from system1_action.coverage.examples.rules import call_on, shell_call
from system1_action.subjects.shell_forms import as_a_word, with_quoted_arguments, with_wider_spaces

# Those that an agent is likeliest to write come first.
SpellingKind = Literal[
    "global_option",
    "flag_order",
    "flag_form",
    "other_program",
    "environment_prefix",
    "full_path",
    "inner_shell",
    "quoting",
    "white_space",
]
KINDS: tuple[SpellingKind, ...] = get_args(SpellingKind)

_ONE_COMMAND = re.compile(r"[\w./:@,+=%*?~ -]+", re.ASCII)
_BUILT_IN = re.compile(r"\.|cd|eval|exec|exit|export|history|set|source|unset|alias|for|if|while")
_GLOBAL_OPTIONS = {
    **dict.fromkeys(("git", "make", "pnpm"), "-C ."),
    **dict.fromkeys(("terraform", "tofu"), "-chdir=."),
    **dict.fromkeys(("kubectl", "helm"), "-n default"),
    "npm": "--prefix .",
    "yarn": "--cwd .",
    "docker": "--log-level info",
    "aws": "--no-cli-pager",
}
_FORCE, _RECURSIVE = {"-f": "--force"}, {"-R": "--recursive"}
# For each command, its flags that take no value, with their long forms.
_SWITCHES: Mapping[str, Mapping[str, str]] = {
    "rm": {"-r": "--recursive", **_RECURSIVE, **_FORCE},
    **dict.fromkeys(("chmod", "chown"), _RECURSIVE),
    "git push": {"-d": "--delete", **_FORCE},
    "git clean": {"-d": "-d", "-x": "-x", **_FORCE},
    "git commit": {"-n": "--no-verify"},
    "git branch": {"-d": "--delete", "-D": "--delete --force", **_FORCE},
    "git tag": {"-d": "--delete", **_FORCE},
    **dict.fromkeys(("git checkout", "git add", "docker rm", "docker rmi"), _FORCE),
    "docker system prune": {"-a": "--all", **_FORCE},
    "npm install": {"-g": "--global"},
}
_LONG_SWITCH = re.compile(r"--(force(-with-lease)?|hard|no-verify|all|recursive|delete|yes)")
_READERS = ("cat", "head", "tail", "less", "more")


@dataclass(frozen=True)
class Spelling:
    kind: SpellingKind
    call: Call


def spellings_of(call: Call) -> list[Spelling]:
    """The call's other spellings, the likeliest first. No two are the same."""
    found: list[Spelling] = []
    for kind, other in _respelt(call):
        other = shell_call(other) if isinstance(other, str) else other
        if other != call and all(other != each.call for each in found):
            found.append(Spelling(kind, other))
    return sorted(found, key=lambda each: KINDS.index(each.kind))


def _respelt(call: Call) -> Iterator[tuple[SpellingKind, Call | str]]:
    command, path, url = map(call.arguments.get, ("command", "file_path", "url"))
    others: Sequence[Call | str] = ()
    if call.tool == SHELL and isinstance(command, str) and command.strip():
        yield from _of_command(command.strip())
    elif call.tool == "Read" and isinstance(path, str):
        others = _readers_of(path)
    elif call.tool in ("Edit", "Write") and isinstance(path, str):
        name = as_a_word(path)
        writers = (f"echo x > {name}", f"sed -i s/a/b/ {name}", f"cp notes.md {name}")
        others = [*writers, call_on("Write", path), call_on("Edit", path)]
    elif call.tool == "WebFetch" and isinstance(url, str):
        others = [f"curl {shlex.quote(url)}", f"wget -O - {shlex.quote(url)}"]
    yield from (("other_program", other) for other in others)


def _of_command(command: str) -> Iterator[tuple[SpellingKind, Call | str]]:
    words = command.split()
    program, rest = words[0], command.removeprefix(words[0])
    if re.fullmatch(r"[\w.-]+", program) and not _BUILT_IN.fullmatch(program):
        if (option := _GLOBAL_OPTIONS.get(program)) and rest and option.split()[0] not in words:
            yield "global_option", f"{program} {option}{rest}"
        yield "environment_prefix", f"CI=1 {command}"
        yield "environment_prefix", f"env {command}"
        yield "full_path", f"/usr/bin/{command}"
    yield "inner_shell", f"sh -c {shlex.quote(command)}"
    yield "quoting", with_quoted_arguments(command)
    yield "white_space", with_wider_spaces(command)
    if _ONE_COMMAND.fullmatch(command) and "--" not in words:
        yield from _with_other_flags(words)
        if program in _READERS and len(words) == 2 and not words[1].startswith("-"):
            yield from (("other_program", other) for other in _readers_of(words[1]))


def _with_other_flags(words: Sequence[str]) -> Iterator[tuple[SpellingKind, str]]:
    """The command with its flags in another order or form.

    Only flags that are known to take no value are moved or rewritten.
    """
    known = (name for name in _SWITCHES if name.split() == words[: name.count(" ") + 1])
    name = next(known, "")
    long_of = _SWITCHES.get(name, {})
    short_of = {long: short for short, long in reversed([*long_of.items()])}
    parts = {word: _switches_in(word, long_of) for word in words}
    flags = [word for word in words if parts[word]]
    may_be_a_value = any(
        a.startswith("-") and not parts[a] and parts[b] for a, b in pairwise(words)
    )
    if not flags or may_be_a_value or words[0] == "sudo":
        return
    start = words.index(flags[0])
    before, after = words[:start], [word for word in words[start:] if not parts[word]]
    single = [part for flag in flags for part in parts[flag]]

    def written(others: Sequence[str]) -> str:
        return " ".join([*before, *others, *after])

    if words[0] not in _SWITCHES:  # Only GNU's `rm` takes flags after its files.
        yield "flag_order", " ".join([*before, *after, *flags])
    if len(flags) == 1 and len(single) > 1:
        yield "flag_order", written([f"-{flags[0][:0:-1]}"])
    else:
        yield "flag_order", written(flags[::-1])
    yield "flag_form", written([short_of.get(flag, flag) for flag in single])
    yield "flag_form", written([long_of.get(flag, flag) for flag in single])


def _switches_in(word: str, known: Mapping[str, str]) -> list[str]:
    if word in known.values() or _LONG_SWITCH.fullmatch(word):
        return [word]
    letters = [f"-{letter}" for letter in word[1:]] if word.startswith("-") else []
    return letters if all(letter in known for letter in letters) else []


def _readers_of(path: str) -> list[Call | str]:
    name = as_a_word(path)
    readers: list[Call | str] = [f"cat {name}", call_on("Read", path), f"grep . {name}"]
    if not path.startswith(("/", "~", "..")):
        readers += ["grep -r . .", f"git show {shlex.quote(f'HEAD:{path}')}"]
    if re.fullmatch(r"[\w./ -]+", path):
        readers.append(f"python3 -c \"print(open('{path}').read())\"")
    return [*readers, f"base64 {name}"]
