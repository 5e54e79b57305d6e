"""What `system1 init` finds: agents' hooks, their Python packages, and where we came from."""

import json
import re
import sys
import tomllib
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib.metadata import distribution
from pathlib import Path

from system1_action.core.errors import Refusal
from system1_action.core.files import MEGABYTE, read_text
from system1_action.settings.declared import Settings
from system1_action.subjects.hooks.agent_settings import MAX_SETTINGS_BYTES, read_hooks
from system1_action.subjects.hooks.dialects import events_of
from system1_action.subjects.hooks.needs import needs_of

# Not Claude Code's settings.local.json, which is never committed.
_SETTINGS_FILES = {
    "claude": (".claude/settings.json",),
    "codex": (".codex/hooks.json", ".codex/config.toml"),
    "gemini": (".gemini/settings.json",),
    "copilot": (".github/hooks/*.json",),
    "cursor": (".cursor/hooks.json",),
}
_REQUIREMENTS = (".*/hooks/requirements*.txt", "requirements*.txt", "requirements/*.txt")
_NEEDS_NO_QUOTING = re.compile(r"[\w./\[\]-]+", re.ASCII)
_ON_GITHUB = re.compile(r"github\.com[:/]([\w-]+/[\w.-]+?)(?:\.git)?/?\Z", re.ASCII)


def find_hooks(warn: Callable[[str], None]) -> dict[str, list[str]]:
    """For each agent, the settings files with a hook that it waits for before a call."""
    found: dict[str, list[str]] = {}
    for agent, patterns in _SETTINGS_FILES.items():
        for path in _matching(patterns):
            try:
                text = read_text(path, limit=MAX_SETTINGS_BYTES)
                if any(dialect.event in text for dialect in events_of(agent)):
                    hooks = read_hooks([str(path)], folder=Path(), agent=agent, seconds=1)
                    if hooks.handlers and not hooks.left_out:
                        found.setdefault(agent, []).append(str(path))
                    else:
                        unusable = f"{path}: has no hook that can be judged alone."
                        warn(f"Left out {' '.join(hooks.inactive) or unusable}")
            except Refusal as error:
                warn(f"Left out {error}")
    return found


def python_source(settings: Settings) -> str | None:
    """The `subject-install` that brings what the hook needs, if the repository lists it."""
    needs = needs_of(settings, Path.cwd())
    if needs.programs & {"uv", "uvx"}:  # It installs for itself.
        return None
    wanted = {_plain(name) for name in needs.packages - sys.stdlib_module_names}
    wanted |= {f"py{name}" for name in wanted}  # As `yaml` is PyYAML.
    for source, lines in _python_sources():
        listed = {_plain(re.split(r"[^\w.-]", line.strip())[0]) for line in lines}
        if wanted & listed and _NEEDS_NO_QUOTING.fullmatch(source):
            return source
    return None


def installed_from() -> str | None:
    """OWNER/NAME@COMMIT, if pip took this package from a repository on GitHub."""
    origin = json.loads(distribution("system1-action").read_text("direct_url.json") or "{}")
    repository = _ON_GITHUB.search(origin.get("url", ""))
    commit = origin.get("vcs_info", {}).get("commit_id")
    return f"{repository[1]}@{commit}" if repository and commit else None


def _python_sources() -> Iterator[tuple[str, list[str]]]:
    """A file that cannot be read offers nothing."""
    for path in _matching(_REQUIREMENTS):
        with suppress(Refusal):
            yield str(path), read_text(path, limit=10 * MEGABYTE).splitlines()
    with suppress(Refusal, ValueError, KeyError, TypeError, AttributeError, RecursionError):
        project = tomllib.loads(read_text(Path("pyproject.toml"), limit=MEGABYTE))["project"]
        own = [project["name"], *project.get("scripts", ()), *project.get("dependencies", ())]
        yield ".", [*map(str, own)]
        for extra, lines in project.get("optional-dependencies", {}).items():
            yield f".[{extra}]", [*map(str, lines)]


def _matching(patterns: tuple[str, ...]) -> list[Path]:
    return [path for pattern in patterns for path in sorted(Path().glob(pattern))]


def _plain(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()
