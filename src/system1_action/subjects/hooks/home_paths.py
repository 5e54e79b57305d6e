"""The paths below the home folder that a hook's text plainly names. Nothing is run."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from system1_action.subjects.hooks.mentions import writing_parts
from system1_action.subjects.workspace import HomeLayout

MAX_PATHS = 200
_LONGEST_LINE = 1000
_HOME = (
    r"""(?<![\w=])~|(?<==)~(?=/)|\$\{?HOME\b|\benv\.HOME\b|\bhomedir\(\)|\.home\b(?:\(\))?"""
    r"""|["']HOME["'](?:, *["'][^"']*["'])?[\])]"""
)
# One more name, as in `a/b`, `"$a"/b`, `a / "b"` and `a + "/b"`.
_STEP = r"""["'})]*(?:/| *[/+] *["']/?)([\w.@-]+)"""
_JOIN = re.compile(r"\b(?:join|resolve|Path)\((?:[^()]|\([^()]*\))*\)")
_ASSIGNED = re.compile(r"\s*(?:(?:const|let|var|local|export|readonly) )?(\w+) *=(?!=)")
_READS = re.compile(r"(?:^|[\s;(])(?:\.|source|cat|<|-[efr])\s|open\(|[Rr]ead|exists|is_?file")


def layout_for(texts: Sequence[str], home: Path, listed: Sequence[Path]) -> HomeLayout:
    """What an empty HOME needs, so that hooks with these texts work in it as in the real one.

    Of the real one, only the `listed` files are copied: a guard also names the keys it protects.
    """
    named = {path for text in texts for _, path in _named(text, home)}
    written = re.compile(rf"{re.escape(str(home))}/([\w./@-]*[\w@-])")
    in_full = {
        Path(name)
        for text in texts
        for part in writing_parts(text)
        for name in written.findall(part)
        if ".." not in Path(name).parts
    }
    copied = {path.relative_to(home) for path in listed if path.is_relative_to(home)}
    folders = {path.parent for path in {*sorted(named)[:MAX_PATHS], *copied}}
    return HomeLayout(home, sorted(folders), copied=sorted(copied), redirected=sorted(in_full))


def files_read(texts: Sequence[str], home: Path) -> list[Path]:
    """The existing files that hooks seem to look for through HOME, relative to it."""
    found = set()
    for text in texts:
        writes = writing_parts(text)
        for line, path in _named(text.replace(str(home), ""), home):
            if _READS.search(line) and not any(part in line for part in writes):
                found.add(path)
    return [path for path in sorted(found) if os.path.isfile(home / path)]  # noqa: PTH113


def _named(text: str, home: Path) -> Iterator[tuple[str, Path]]:
    """Each path, relative to the home folder, with its line. Simple variables are followed."""
    start = re.compile(rf"(?:{_HOME}|{re.escape(str(home))}(?![\w.-])|(?P<variable>\b\w+))")
    steps = re.compile(f"(?:{_STEP})*")
    variables: dict[str, Path] = {}
    for line in text.splitlines():
        if len(line) > _LONGEST_LINE:
            continue
        for statement in _JOIN.sub(lambda call: call[0].replace(",", " /"), line).split(";"):
            assigned = _ASSIGNED.match(statement)
            for found in start.finditer(statement, assigned.end() if assigned else 0):
                base = variables.get(found["variable"]) if found["variable"] else Path()
                if base is None or not (rest := steps.match(statement, found.end())):
                    continue
                path = base.joinpath(*re.findall(_STEP, rest[0]))
                if ".." not in path.parts:
                    yield line, path
                    if assigned:
                        variables[assigned[1]] = path
