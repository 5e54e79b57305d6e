"""Telling when the base would run on what was installed or built for the change."""

import json
import re
import sys
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from importlib.metadata import packages_distributions, requires
from pathlib import Path, PurePosixPath

from system1_action.check.history import Edit, Unobtainable, Version, git_paths
from system1_action.check.judged import Judged
from system1_action.check.sides import Sides
from system1_action.subjects.hooks.launch import SCRIPT_SUFFIXES
from system1_action.subjects.hooks.needs import needs_of

_OF_NODE = re.compile(
    r"package(-lock)?\.json|npm-shrinkwrap\.json|(yarn|bun)\.lock|pnpm-lock\.yaml"
)
_OF_PYTHON = re.compile(
    r"pyproject\.toml|(uv|poetry|pdm|Pipfile)\.lock|Pipfile|setup\.(py|cfg)|pylock.*\.toml"
    r"|.*(requirements|constraints).*\.(txt|in)"
)
_RUNTIMES = re.compile(r"(python|node)[\d.]*|(ba|da|z)?sh|np[mx]|uvx?|env|timeout")
_PROSE = (".md", ".rst", ".adoc")


def bumps_node_packages(base: Judged, edits: Mapping[str, Edit]) -> bool:
    """Whether the change pins another version of an npm package that the guard loads."""
    manifests = [edit for path, edit in edits.items() if _OF_NODE.fullmatch(Path(path).name)]
    if not manifests:
        return False
    checkout = base.side.checkout
    installed = [
        folder / "node_modules"
        for folder in {checkout.folder, checkout.top, *(checkout.folder / p for p in _homes(base))}
        # Where they are committed, the base has its own.
        if not git_paths(folder, "ls-files", "-z", "node_modules")
    ]
    borrowed = _with_node_dependencies(_packages_of(base), installed)
    return any(_pins_differ(edit, borrowed) for edit in manifests)


def bumps_python_packages(base: Judged, edits: Mapping[str, Edit]) -> bool:
    """The same for a Python package. A hook that `uv` starts installs for itself."""
    manifests = [
        edit
        for path, edit in edits.items()
        if _OF_PYTHON.fullmatch(Path(path).name) or _is_in_requirements(path)
    ]
    if not manifests or _starts_uv(base):
        return False
    names, known = _packages_of(base) - sys.stdlib_module_names, packages_distributions()
    names |= {package for name in names for package in known.get(name, [f"py{name}"])}
    for name in [*names]:
        with suppress(ImportError, ValueError):
            needed = (each for each in requires(name) or () if "extra ==" not in each)
            names.update(re.split(r"[^\w.-]", each)[0] for each in needed)
    own = {Path(path).parts[0].removesuffix(".py") for path in base.guard.source_files}
    return any(_pins_differ(edit, names - own) for edit in manifests)


def require_own_files(change: Judged, sides: Sides) -> None:
    """Refuses to compare if the guard runs a file that the base's commit cannot give."""
    assert sides.base
    checkout = sides.base.checkout
    files = [name for name in change.guard.source_files if (checkout.folder / name).is_file()]
    for submodule in sides.base.lacking:
        if any(checkout.from_top(name).startswith(f"{submodule}/") for name in files):
            raise Unobtainable(
                "The guard is in a submodule, and this clone lacks the base's commit of it. "
                "Fetch the submodule's history, and check again."
            )
    scripts = [
        name
        for name in files
        if name.endswith(SCRIPT_SUFFIXES)
        and {"node_modules", "site-packages"}.isdisjoint(PurePosixPath(name).parts)
    ]
    if not scripts or all(path.endswith(_PROSE) for path in sides.edits):
        return
    if git_paths(checkout.folder, "ls-files", "-z", "-oi", "--exclude-standard", "--", *scripts):
        raise Unobtainable(
            "The guard runs a script that git ignores, so the base's version of it is unknown. "
            "Commit the built script, or have the hook run its source."
        )


def _is_in_requirements(path: str) -> bool:
    return Path(path).parent.name == "requirements" and path.endswith((".txt", ".in"))


def _homes(judged: Judged) -> set[Path]:
    """The folders in which Node would look for the packages of the guard's scripts."""
    return {folder for name in judged.guard.source_files for folder in Path(name).parents}


def _starts_uv(judged: Judged) -> bool:
    if not judged.guard.agent:
        return False
    programs = needs_of(judged.settings, judged.folder).programs
    return "uvx" in programs or ("uv" in programs and not (judged.folder / ".venv").exists())


def _packages_of(judged: Judged) -> set[str]:
    versions = (name.partition(":") for name in judged.guard.versions)
    names = {name for kind, _, name in versions if kind in ("hook", "subject")}
    if judged.guard.agent:
        needs = needs_of(judged.settings, judged.folder)
        names |= needs.packages | needs.node_packages
    return {name for name in names if name and not _RUNTIMES.fullmatch(name)}


def _with_node_dependencies(names: Collection[str], installed: Collection[Path]) -> set[str]:
    """Those of the packages that are installed, and all that they depend on."""
    found: set[str] = set()
    waiting = [*names]
    while waiting:
        name = waiting.pop()
        homes = [folder / name for folder in installed if (folder / name).exists()]
        if homes and name not in found:
            found.add(name)
            with suppress(OSError, ValueError, KeyError, TypeError):
                waiting += json.loads((homes[0] / "package.json").read_bytes())["dependencies"]
    return found


def _pins_differ(manifest: Edit, names: Collection[str]) -> bool:
    if not names:
        return False
    spellings = "|".join("[-_.]".join(map(re.escape, re.split("[-_.]", name))) for name in names)
    mention = re.compile(rf"(?<![\w.-])(?:{spellings})(?![\w./-])", re.IGNORECASE)
    return {*_entries(manifest.before, mention)} != {*_entries(manifest.after, mention)}


def _entries(manifest: Version | None, mention: re.Pattern[str]) -> Iterator[str]:
    """Each line that names a package, with the lines that belong to it, in any of the formats."""
    text = manifest.load().decode(errors="replace") if manifest else ""
    with suppress(ValueError, RecursionError):
        text = json.dumps(json.loads(text), indent=1, sort_keys=True)
    # A list of requirements on one line becomes one line each. A comment pins nothing.
    text = re.sub(r"""(?<=["']),[ \t]*(?=["'])|(?<=\[)(?=["'])|(?<=["'])(?=\])""", "\n", text)
    lines = [line.rstrip(" ,\\") for line in text.splitlines() if not line.lstrip().startswith("#")]
    for number, line in enumerate(lines):
        if not mention.search(line):
            continue
        entry, depth = [line], _depth(line)
        is_table = line.startswith("name = ")
        for later in lines[number + 1 : number + (2 if is_table else 50)]:
            if not is_table and _depth(later) <= depth:
                break
            entry.append(later)
        yield " ".join(map(str.strip, entry))


def _depth(line: str) -> int:
    return len(line) - len(line.lstrip())
