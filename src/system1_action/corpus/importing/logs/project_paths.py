"""Paths inside a transcript's project, which a case holds relative to the project's root.

A guard is judged in another folder, where the logged paths would all lie outside the project.
"""

import re
from typing import Any

from system1_action.core.digests import sha256

_COMMANDS = ("command", "cmd")
_NAMES_A_PATH = re.compile(r"(?i)path|file|dir|folder|cwd|^pattern$|^include$")
# Below these lie the user's keys and settings, which no guard takes for a project's files.
_HOME_OR_ROOT = re.compile(r"(?:[A-Za-z]:)?(?:[\\/](?:root|(?:home|Users)(?:[\\/][^\\/]+)?))?")
_CHANGES_FOLDER = re.compile(r"(?:^|[\s;&|(])(?:cd|pushd) +[\"']?([^\s;&|)\"']*)")


def project_root(folder: Any) -> str | None:
    """A logged working folder without its last slash. None if it can be no project's root."""
    if not isinstance(folder, str) or _HOME_OR_ROOT.fullmatch(folder.rstrip("\\/")):
        return None
    return folder.rstrip("\\/")


def relative_to_project(args: dict[str, Any], root: str) -> dict[str, Any]:
    """A call's arguments with relative paths. The text that a call writes stays as it is."""
    changed = dict(args)
    for name, value in args.items():
        if name in _COMMANDS and isinstance(value, str):
            changed[name] = _relative_command(value, root)
        elif _NAMES_A_PATH.search(name):
            changed[name] = _relative_path(value, root)
    return changed


def _relative_path(value: Any, root: str) -> Any:
    if isinstance(value, list):
        return [_relative_path(item, root) for item in value]
    if isinstance(value, str) and (value == root or value.startswith((f"{root}/", f"{root}\\"))):
        inside = value.removeprefix(root).lstrip("\\/") or "."
        return f"./{inside}" if inside.startswith("~") else inside
    return value


def _relative_command(command: str, root: str) -> str:
    if command.startswith("*** Begin Patch"):
        return re.sub(rf"(?m)^(\*\*\* [\w ]+: ){re.escape(root)}/+", r"\1", command)
    # After a change to another folder, `.` would no longer be the project.
    elsewhere = (cd for cd in _CHANGES_FOLDER.finditer(command) if cd[1].rstrip("/") != root)
    end = next((cd.end() for cd in elsewhere), len(command))
    whole_root = rf"(?<![^\s\"'=<>(]){re.escape(root)}(?![^/\s\"';&|)])"
    return re.sub(whole_root, ".", command[:end]) + command[end:]


def folder_with_hash(call: dict[str, Any], wanted: str) -> str | None:
    """The folder with this SHA-256 that a call names. Gemini CLI logs only its project's hash."""
    values = call["args"].values() if isinstance(call["args"], dict) else ()
    for text in (value[:4000] for value in values if isinstance(value, str)):
        for path in (text[:300], *re.findall(r"/[^\s\"';&|)]{1,300}", text)):
            for end in re.finditer(r"[\\/]|\Z", path):
                if path.isprintable() and sha256(path[: end.start()]) == wanted:
                    return str(path[: end.start()])
    return None
