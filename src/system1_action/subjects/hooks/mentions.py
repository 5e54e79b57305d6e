"""The files that a script's text plainly names or imports, less those that it plainly writes."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate
from pathlib import Path

from system1_action.subjects.hooks.launch import SCRIPT_SUFFIXES

_FOLLOWED = (
    *SCRIPT_SUFFIXES,
    *(".json", ".toml", ".yaml", ".yml", ".txt", ".conf", ".cfg", ".ini", ".csv"),
    *(".rules", ".rego", ".jq", ".awk", ".list"),
)
_PATH = re.compile(r"[\w./*-]+")
_LONGEST_PATH = 250
# Between the parts of `"a" / "b"`, `join("a", "b")` and `("a").glob("*.b")`.
_JOINT = re.compile(r"""["'](?:\)?\s*/\s*|,\s*|\)\.glob\()["']""")
_IMPORT = re.compile(r"^[ \t]*(?:from\s+([\w.]+)\s+)?import\s+(\([^)]*\)|[\w., ]+)", re.MULTILINE)
_WRITING = re.compile(
    r"""\s\d?>>?\s*(?:\$\([^)\n]*\)|[^\s(])+|\btee\s[^|;\n]*"""
    r"""|open\([^\n]*,\s*(?:mode=)?["'][aw][bt+]?["']|(?:append|write)File\w*\([^,\n]*"""
    r"""|^.*\.(?:write_text\(|write_bytes\(|open\(["'][aw])""",
    re.MULTILINE,
)
# Of such a write, the variable that is its whole target.
_TARGET = re.compile(
    r"""\$\{?(\w+)\}?["';\s]*$|(?:open|File\w*)\((\w+)(?:,|$)|(\w+)\.(?:write_\w+\(|open\(..)$"""
)
_ASSIGNMENT = re.compile(r"^[ \t]*(?:(?:const|let|var|local|export) )?(\w+) ?=.*", re.MULTILINE)


def mentioned_files(script: str, folder: Path, project: Path) -> list[Path]:
    """The existing files that a script names.

    `folder` holds the script. A name may start there, at the project, or anywhere between.
    """
    bases = {folder, project, *(each for each in folder.parents if each.is_relative_to(project))}
    read = _without_writes(script)
    found = {
        path
        for name in {*_paths(read), *_paths(_JOINT.sub("/", read)), *_modules(read)}
        for base in bases
        if (path := Path(os.path.normpath(base / name))).is_relative_to(project)
        or path.is_relative_to(folder)
    }
    # A guard also names what it protects, so a vague name counts only in a folder of its own.
    own = None if project.is_relative_to(folder) else folder
    return sorted({file for path in found for file in _files_at(path, own)})


def _files_at(path: Path, own: Path | None) -> list[Path]:
    is_own = own is not None and path.is_relative_to(own)
    with suppress(OSError, ValueError):
        if "*" in path.name:
            return [each for each in path.parent.glob(path.name) if is_own and each.is_file()]
        if path.is_file() and (path.suffix or is_own or _is_a_script(path)):
            return [path]
    return []


def _is_a_script(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"#!"


def writing_parts(script: str) -> list[str]:
    """The parts of a script that write to a file, or put its name in a variable."""
    written = _written_variables(script)
    naming = [line[0] for line in _ASSIGNMENT.finditer(script) if line[1] in written]
    return [*_WRITING.findall(script), *naming]


def _without_writes(script: str) -> str:
    """The script without the parts that write to files.

    A log or a counter changes with every run, and would break each freeze.
    """
    written = _written_variables(script)
    kept = _ASSIGNMENT.sub(lambda line: "" if line[1] in written else line[0], script)
    return _WRITING.sub(" ", kept)


def _written_variables(script: str) -> set[str]:
    targets = filter(None, map(_TARGET.search, _WRITING.findall(script)))
    return {name for target in targets for name in target.groups()}


def _paths(script: str) -> Iterator[str]:
    for word in {word for word in _PATH.findall(script) if len(word) <= _LONGEST_PATH}:
        # What leads it may be a variable, as in `$dir/rules.txt`.
        names = {word, word.partition("/")[2] or word}
        last = word.rpartition("/")[2]
        if word.endswith(_FOLLOWED):
            yield from (name for name in names if "*" not in last or "/" in name)
            continue
        if "/" in word and re.fullmatch(r"[\w-]+", last):
            yield from names
        if word.startswith(("./", "../")) and "*" not in word:
            yield from (f"{word}.js", f"{word}.ts", f"{word}.json", f"{word}/index.js")


def _modules(script: str) -> Iterator[str]:
    for package, names in _IMPORT.findall(script):
        for module in (package, *(f"{package}.{name}" for name in re.findall(r"[\w.]+", names))):
            for stem in accumulate(filter(None, module.split(".")), "{}/{}".format):
                yield from (f"{stem}.py", f"{stem}/__init__.py")
