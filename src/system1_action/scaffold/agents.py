"""Finding the coding agents whose files in a repository decide calls."""

from collections.abc import Callable, Sequence
from pathlib import Path

from system1_action.core.agents import TESTED_VERSIONS
from system1_action.settings.declared import Settings
from system1_action.subjects.hooks.agent_settings import read_hooks
from system1_action.subjects.hooks.settings_files import holds_codex_rules, read_settings_file
from system1_action.subjects.registry import each_guard

# Not Claude Code's settings.local.json, which is never committed.
_FILES = {
    "claude": (".claude/settings.json",),
    "codex": (".codex/config.toml", ".codex/hooks.json", ".codex/rules/*.rules"),
    "gemini": (".gemini/settings.json",),
    "copilot": (".github/hooks/*.json",),
    "cursor": (".cursor/hooks.json",),
}


def find_agents(warn: Callable[[str], None]) -> dict[str, list[str]]:
    """The files of each agent that has a rule or a hook here.

    A file that decides nothing today is listed beside those that do, since a change may fill it.
    One that cannot be read is refused, since a gate without it would look whole.
    """
    found = {}
    for agent, patterns in _FILES.items():
        paths = [path for pattern in patterns for path in sorted(Path().glob(pattern))]
        deciding = {name: _decides_calls(agent, name, warn) for name in map(str, paths)}
        if any(deciding.values()):
            found[agent] = [*deciding]
    return found


def asked_agents(settings: Settings) -> dict[str, Settings]:
    """The guards whose rules go to the agent itself, and so depend on its release."""
    guards = each_guard(settings, Path())
    return {agent: own for agent, own in guards.items() if _is_asked(agent, own.hook_settings)}


def _is_asked(agent: str, names: Sequence[str]) -> bool:
    return any(map(holds_codex_rules, names)) if agent == "codex" else agent in TESTED_VERSIONS


def _decides_calls(agent: str, name: str, warn: Callable[[str], None]) -> bool:
    hooks = read_hooks([name], folder=Path(), agent=agent, seconds=1)
    for reason in hooks.inactive:
        warn(reason)
    if hooks.handlers or hooks.prompt_handlers or hooks.left_out or holds_codex_rules(name):
        return True
    return agent == "claude" and bool(read_settings_file(name, Path()).content.get("permissions"))
