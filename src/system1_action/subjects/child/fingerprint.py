"""The subject's share of the freeze: its own source, and the versions of what it imports."""

import ast
import hashlib
import json
import os
import re
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from importlib.metadata import Distribution, distributions
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import Any

_STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))
_FIRST_PART = re.compile(r"^[^/,\n]+", re.MULTILINE)


class Fingerprinter:
    """Finds the subject's files and versions.

    It is made before the subject is imported, so that it sees what the subject adds.
    """

    def __init__(self) -> None:
        # httpx is loaded already, but a subject may bring another version than the meter's.
        self._preloaded = sys.modules.keys() - {"httpx"}
        self._opened: set[str] = set()
        self._is_watching = True
        sys.addaudithook(self._watch)

    def take(self, entry: str, needs: str) -> dict[str, Any]:
        """Follows what has been imported, and import statements that have not run yet.

        `needs` is what the subject declares, which it may have computed from anything.
        """
        self._is_watching = False
        owners = _owners()
        own = {d for place in _places(entry.partition(".")[0]) for d in owners.get(place, ())}
        files: dict[str, Path] = {}
        roots: set[Path] = set()
        used: set[Distribution] = set()
        pending, seen = {entry, *(sys.modules.keys() - self._preloaded)}, set()
        places_of: dict[str, list[Path]] = {}
        while pending:
            seen.add(name := pending.pop())
            top = name.partition(".")[0]
            if top not in places_of:
                places_of[top] = _places(top)
            for place in places_of[top]:
                if others := owners.get(place, set()) - own:
                    used |= others
                    continue
                roots.add(place.parent)
                for path in _files_of(name, place):
                    if (key := path.relative_to(place.parent).as_posix()) not in files:
                        files[key] = path
                        pending |= {*_imports(path, key)} - seen
        files |= self._data_files(roots, {p for p, known in owners.items() if known - own})
        digests = {key: _sha256(path.read_bytes()) for key, path in files.items()}
        versions = {re.sub(r"[-_.]+", "-", d.name).lower(): d.version for d in used}
        return {
            "source_sha256": _sha256((json.dumps(digests, sort_keys=True) + needs).encode()),
            "source_files": dict(sorted(digests.items())),
            "versions": dict(sorted(versions.items())),
        }

    def _watch(self, event: str, arguments: tuple[Any, ...]) -> None:
        if self._is_watching and event == "open":
            path, _, flags = arguments
            if isinstance(path, str | os.PathLike) and not flags & (os.O_WRONLY | os.O_RDWR):
                self._opened.add(os.fsdecode(path))

    def _data_files(self, roots: set[Path], foreign: set[Path]) -> dict[str, Path]:
        """Prompts and the like, read from the project while the subject loaded."""
        found = {}
        search_path = {*map(Path, sys.path), *roots}
        for name in self._opened:
            if name.endswith((".py", ".pyc")):
                continue
            path = Path(os.path.normpath(Path(name).absolute()))
            root = next((folder for folder in path.parents if folder in search_path), None)
            if root is None or (root not in roots and root != Path.cwd()) or not path.is_file():
                continue
            parts = path.relative_to(root).parts
            is_aside = any(p.startswith(".") or p.endswith(("-info", ".pth")) for p in parts)
            if not is_aside and root / parts[0] not in foreign:
                found["/".join(parts)] = path
        return found


def _owners() -> dict[Path, set[Distribution]]:
    """The installed packages that own each top-level file or folder.

    An editable install owns none of its source.
    """
    owners: dict[Path, set[Distribution]] = {}
    for distribution in distributions():
        for top in {*_FIRST_PART.findall(distribution.read_text("RECORD") or "")}:
            owners.setdefault(Path(str(distribution.locate_file(top))), set()).add(distribution)
    return owners


def _places(top: str) -> list[Path]:
    """Where a top-level module is, unless it is Python's or ours. Nothing is imported."""
    try:
        spec = None if top == "system1_action" else find_spec(top)
    except (ImportError, ValueError):
        return []
    if spec is None or spec.name != top:
        return []
    file = [spec.origin] if spec.has_location and spec.origin else []
    places = map(Path, spec.submodule_search_locations or file)
    return [p for p in places if p.parent != _STANDARD_LIBRARY and p.parent.name != "lib-dynload"]


def _files_of(name: str, place: Path) -> Iterator[Path]:
    """The module's file, and those of the packages above it."""
    candidates = [place, place / "__init__.py"]
    for part in name.split(".")[1:]:
        place = place / part
        candidates += [place.parent / f"{part}.py", place / "__init__.py"]
    return (path for path in candidates if path.is_file())


def _imports(path: Path, key: str) -> Iterator[str]:
    package = key.rpartition("/")[0].replace("/", ".")
    try:
        tree = ast.parse(path.read_bytes())
    except (SyntaxError, ValueError):
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):
                module = resolve_name("." * node.level + (node.module or ""), package)
                yield from (f"{module}.{alias.name}" for alias in node.names)


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()
