"""Paths and commands that a pattern with stars matches."""

import re

from system1_action.coverage.examples.regexes import FILLER

_MOST_CHOICES = 20
_CHOICE = re.compile(r"\{([^{},]*(?:,[^{},]*)+)\}")
_ONE_CHARACTER = re.compile(r"\[([!^]?)([^\]]+)\]|\?")
_STAR = re.compile(r"(?<!\\)\*+")
_STAR_BESIDE_A_WORD = re.compile(r"(?<=[^\W_])\*+(?![^\W_])|(?<![^/])\*+(?=[^\W_])")
# Operands that make an example read like a real call.
_OPERANDS = {
    r"git push( -\S+)*": "origin main",
    r"git branch -\S+": "topic",
    r"(sudo )?rm( -\S+)*": "data",
    r"sudo|env|eval|exec|xargs": "ls",
    r"curl|wget": "https://example.com",
    r"(chmod|chown)( -\S+)* [^-\s]\S*": "data",
}


def without_braces(glob: str) -> list[str]:
    """One glob for each choice of `{a,b}`."""
    globs = [glob]
    while found := _CHOICE.search(globs[-1]):
        globs = [
            _CHOICE.sub(choice.replace("\\", r"\\"), each, count=1)
            for each in globs
            for choice in found[1].split(",")
        ][:_MOST_CHOICES]
    return globs


def paths_of(glob: str) -> list[str]:
    """Paths that a glob matches: the simplest, one with a name for each star, and a deeper one."""
    glob = _ONE_CHARACTER.sub(lambda one: one[2][0] if one[2] and not one[1] else FILLER, glob)
    shallow = glob.replace("**/", "")
    forms = (_STAR_BESIDE_A_WORD.sub("", shallow), shallow, glob)
    paths = (_STAR.sub(FILLER, form).replace("\\", "") for form in forms)
    return [*dict.fromkeys(f"{path}{FILLER}" if path.endswith("/") else path for path in paths)]


def commands_of(glob: str) -> list[str]:
    """Commands that a glob matches: the simplest, then with a word for each star."""
    parts = [part.replace("\\*", "*") for part in _STAR.split(glob)]
    bare = _spaced(parts, " ")
    apart = _spaced(parts, f" {FILLER} ")
    typical = [with_operands(bare)] if glob.endswith("*") else []
    commands = [*typical, bare, apart.removeprefix(f"{FILLER} "), apart, FILLER.join(parts)]
    return [*dict.fromkeys(filter(None, commands))]


def with_operands(command: str) -> str:
    known = (words for start, words in _OPERANDS.items() if re.fullmatch(start, command))
    return f"{command} {next(known, '')}".strip()


def _spaced(parts: list[str], between: str) -> str:
    text = parts[0]
    for part in parts[1:]:
        is_in_a_word = text.endswith(("/", "=", "_", ":")) or part.startswith("/")
        text += (FILLER if is_in_a_word else between) + part
    return re.sub(" +", " ", text).strip()
