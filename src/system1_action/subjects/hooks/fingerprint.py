"""A hook's share of the freeze: its scripts, its rule files and its version. Nothing is run."""

import hashlib
import json
import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from importlib.metadata import Distribution, distributions
from itertools import pairwise
from pathlib import Path

from system1_action.core.errors import Refusal
from system1_action.core.files import MEGABYTE, read_bytes
from system1_action.subjects.hooks.launch import SCRIPT_SUFFIXES, Launch
from system1_action.subjects.hooks.mentions import mentioned_files

MAX_FILES = 2000
MAX_FILE_BYTES = 500 * MEGABYTE
# Where published guards look for a project's own rules.
_USUAL_RULE_FILES = (".cc-safety-net", ".safety-net.json", ".dippy")
_WRITTEN_SUFFIXES = (".log", ".jsonl", ".pyc")
# They differ from one machine to the next, while the guard stays the same.
_GENERAL_PROGRAM = re.compile(
    r"(python|node|ruby|perl)[\d.]*|(ba|da|z)?sh|env|npx|uvx?|pipx|bunx?|deno|"
    r"jq|[ef]?grep|cat|echo|printf|true|false|sleep|tee|test|git|sed|awk|timeout"
)


class Fingerprint:
    def __init__(self, project: Path, launches: Iterable[Launch], patterns: Sequence[str]) -> None:
        self._project = project
        self.paths: set[Path] = set()
        """The files behind `files`."""
        self.watched: dict[Path, tuple[int, ...]] = {}
        """Those, and the files behind `versions`, each as it was before it was read."""
        self.texts: list[str] = []
        """Of the files that are small enough to be scripts or rules."""
        self.files: dict[str, str] = {}
        """Digests, by a name that is the same on every machine."""
        self.versions: dict[str, str] = {}
        self.listed: set[Path] = set()
        """The files that the patterns name."""
        for launch in launches:
            self._add_command(launch)
            if (package := launch.package) and re.match(r"\d+\.\d+\.\d", package[1]):
                self.versions[package[0]] = package[1]
        for name in _USUAL_RULE_FILES:
            self._add(project / name)
        for pattern in patterns:
            self._add_listed(pattern)

    def changed(self, paths: Iterable[Path]) -> Path | None:
        """One of these watched files that is no longer as it was, if any."""
        return next((path for path in paths if _state(path) != self.watched[path]), None)

    def _watch(self, *paths: Path) -> None:
        for path in paths:
            self.watched.setdefault(path, _state(path))

    def _add_version(self, package: Distribution) -> None:
        self.versions[package.name] = package.version
        listed = package.files or ()
        self._watch(*(Path(str(file.locate())) for file in listed if file.name == "RECORD"))

    def _add_command(self, launch: Launch) -> None:
        for before, word in pairwise(["", *launch.words]):
            if ">" in before or before == "tee" or len(word) > 1000:
                continue
            name = word.rpartition("=")[2]
            if _GENERAL_PROGRAM.fullmatch(Path(name).name):
                continue
            if before == "-m":
                self._add_module(name, launch)
            elif name and os.path.exists(launch.folder / name):  # noqa: PTH110  (it never raises)
                self._add_named(launch.folder / name)
            elif program := launch.find_program(name):
                is_first = word == launch.program
                if not self._add_package(program) and is_first:
                    self._add(program)
            elif " " in word or "/" in word:  # A script, or a path that a shell completes.
                self._follow(word, launch.folder)

    def _add_named(self, path: Path) -> None:
        if path.is_dir():
            if self._project in path.resolve().parents:
                self._add(path)
        elif not self._add_package(path):
            self._add(path)

    def _add_module(self, module: str, launch: Launch) -> None:
        top = module.partition(".")[0]
        for path in (launch.folder / top, launch.folder / f"{top}.py"):
            self._add(path)
        python = launch.find_program(launch.program) or launch.folder
        places = [*launch.variables.get("PYTHONPATH", "").split(os.pathsep), *_libraries(python)]
        for package in distributions(path=[*filter(None, places)]):
            if re.search(rf"^{re.escape(top)}[/.]", package.read_text("RECORD") or "", re.M):
                self._add_version(package)

    def _add_listed(self, pattern: str) -> None:
        root = Path(Path(pattern).anchor or self._project)
        try:
            found = sorted(root.glob(pattern.lstrip("/")))
        except (ValueError, IndexError, OSError):
            found = []
        if not found:
            raise Refusal(
                f"hook-files: `{pattern}` matches no file. Give a path from the project's folder."
            )
        for path in found:
            self._add(path)
        named = {*found}
        self.listed |= {each for each in self.paths if not named.isdisjoint((each, *each.parents))}

    def _add_package(self, program: Path) -> bool:
        """Whether npm or pip installed it, so that a version speaks for it."""
        real = program.resolve()
        if "node_modules" in real.parts:
            for folder in real.parents:
                with suppress(OSError, ValueError, KeyError, TypeError):
                    package = json.loads((folder / "package.json").read_bytes())
                    self.versions[str(package["name"])] = str(package["version"])
                    self._watch(real, folder / "package.json")
                    return True
        if real.parent.name == "bin":
            for found in distributions(path=_libraries(real)):
                if found.entry_points.select(group="console_scripts", name=real.name):
                    self._add_version(found)
                    self._watch(real)
                    return True
        return False

    def _add(self, path: Path) -> None:
        path = Path(os.path.normpath(path))
        if path in self.paths or path.name.endswith(_WRITTEN_SUFFIXES):
            return
        if os.path.isdir(path):  # noqa: PTH112  (it never raises)
            for inner in sorted(path.rglob("*")):
                if inner.is_file():
                    self._add(inner)
        elif os.path.isfile(path):  # noqa: PTH113
            self.paths.add(path)
            self._add_file(path)

    def _add_file(self, path: Path) -> None:
        if len(self.paths) > MAX_FILES:
            raise Refusal(
                f"hook: names more than {MAX_FILES:,} files. Name its rule files, and not a "
                "folder that holds much else."
            )
        self._watch(path)
        content = read_bytes(path, limit=MAX_FILE_BYTES).replace(b"\r\n", b"\n")
        is_own = path.is_relative_to(self._project)
        name = path.relative_to(self._project).as_posix() if is_own else f".../{path.name}"
        # Files outside the project can share a name.
        self.files[name] = hashlib.sha256(self.files.get(name, "").encode() + content).hexdigest()
        is_script = path.suffix in SCRIPT_SUFFIXES or content.startswith(b"#!")
        if len(content) < MEGABYTE:
            self.texts.append(content.decode(errors="replace"))
            if is_script:
                self._follow(self.texts[-1], path.parent)

    def _follow(self, script: str, folder: Path) -> None:
        for path in mentioned_files(script, folder, self._project):
            # An installed program's first line differs from one machine to the next.
            if path.suffix or not self._add_package(path):
                self._add(path)


def _state(path: Path) -> tuple[int, ...]:
    try:
        status = path.stat()
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _libraries(program: Path) -> list[str]:
    """Where pip puts the packages whose programs it puts in this `bin`."""
    prefix = program.parent.parent
    return [str(prefix), *map(str, prefix.glob("lib/python*/*-packages"))]
