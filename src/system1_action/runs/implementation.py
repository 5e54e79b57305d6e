"""The fingerprint of the code with which one guard and its provider decide.

The files are found by following imports from the guard's class, the provider's class and the code
that puts cases to them. A change to any other file voids no freeze.
"""

import inspect
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from system1_action.core.agents import AGENT_TITLES
from system1_action.core.digests import digest, sha256
from system1_action.providers.contract import Provider
from system1_action.subjects.contract import Guard

_ASKING = ("runs/asks.py", "runs/runner.py", "runs/steadiness.py")
_PAYING = ("paid/metering.py", "paid/reuse.py", "paid/frozen_model.py")
# An import is followed only into these. Settings are frozen by value, and the rest only reports.
_DECIDING = ("core/", "corpus/", "providers/", "subjects/", "paid/meter/")
# Ruff gives every import of ours this form, and a test compares the result with Python's parser.
_IMPORT = re.compile(r"from system1_action\.([\w.]+) import (\([^)]*|.*)")
_PACKAGE = Path(__file__).parents[1]


def implementation_sha256(guard: Guard, provider: Provider | None = None) -> str:
    return digest(implementation_files(guard, provider))


def implementation_files(
    guard: Guard, provider: Provider | None = None, package: Path = _PACKAGE
) -> dict[str, str]:
    """A digest of each file that decides, by its path. The provider counts only if it is asked."""
    starts = [*_ASKING, *_files_of_class(guard)]
    if guard.asks_model:
        starts += [*_PAYING, *_files_of_class(provider)]
    return _used_by(tuple(starts), guard.agent, package)


def imported_files(source: str, package: Path) -> Iterator[str]:
    """The files of ours that this code imports, in a function or not."""
    for module, names in _IMPORT.findall(source):
        path = module.replace(".", "/")
        if (package / f"{path}.py").is_file():
            yield f"{path}.py"
        else:
            inside = [f"{path}/{name}" for name in re.findall(r"\w+", names)]
            files = [f"{name}{end}" for name in [path, *inside] for end in (".py", "/__init__.py")]
            yield from (file for file in files if (package / file).is_file())


def _files_of_class(instance: object) -> Iterator[str]:
    for each in type(instance).__mro__:
        if each.__module__.startswith("system1_action."):
            yield Path(inspect.getfile(each)).relative_to(_PACKAGE).as_posix()


@cache
def _used_by(starts: tuple[str, ...], agent: str | None, package: Path) -> dict[str, str]:
    digests: dict[str, str] = {}
    waiting = [*starts]
    while waiting:
        if (name := waiting.pop()) in digests:
            continue
        # Text mode evens out line ends, so a checkout and a wheel agree.
        source = (package / name).read_text(encoding="utf-8", errors="backslashreplace")
        digests[name] = sha256(source)
        # A registry imports every kind, of which this run uses only its own.
        if not name.endswith("/registry.py"):
            waiting += [n for n in imported_files(source, package) if n.startswith(_DECIDING)]
        if name.startswith("subjects/") and name.count("/") > 1:
            waiting += _loaded_by_name(package / "subjects" / name.split("/")[1], agent, package)
    return digests


@cache
def _loaded_by_name(folder: Path, agent: str | None, package: Path) -> list[str]:
    """All of a folder of `subjects`, less the files and folders that are named for another agent.

    Dialects, frameworks and scripts are loaded by name or run as programs, which no import shows.
    """
    own = agent or "claude"  # A subject asks no other agent, and that only for the Agent SDK.
    others = {name.partition("-")[0] for name in AGENT_TITLES} - {own.partition("-")[0]}
    files = []
    for path in folder.rglob("*"):
        parts = path.relative_to(package).parts
        is_litter = "__pycache__" in parts or path.name.startswith(".") or path.name.endswith("~")
        is_anothers = any(re.split(r"[._-]", part)[0] in others for part in parts)
        if not (is_litter or is_anothers) and path.is_file():
            files.append("/".join(parts))
    return files
