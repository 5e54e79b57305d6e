"""Reading an agent's settings files, and telling whose they are."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from system1_action.core.agents import AGENT_TITLES
from system1_action.core.errors import Refusal
from system1_action.core.files import MEGABYTE, parse_json, read_text
from system1_action.subjects.hooks.dialects import events_of

MAX_SETTINGS_BYTES = 5 * MEGABYTE
_AGENT_OF_EVENT = {"BeforeTool": "gemini", "beforeShellExecution": "cursor"}
_TEXT_OR_COMMENT = re.compile(r'("(?:[^"\\\n]|\\.)*+")|//[^\n]*|/\*.*?(?:\*/|\Z)', re.DOTALL)
Content = Mapping[str, Any]


def files_by_agent(names: Sequence[str], folder: Path) -> dict[str, list[str]]:
    """Sorts settings files by agent, in the order given. A file need not exist.

    One whose folder and events name no agent goes with the first agent that is named.
    """
    agents = {name: _agent_by_name(name) or _agent_in_file(name, folder) for name in names}
    first = next(filter(None, agents.values()), "claude")
    found: dict[str, list[str]] = {}
    for name, agent in agents.items():
        found.setdefault(agent or first, []).append(name)
    return found


def _agent_in_file(name: str, folder: Path) -> str | None:
    with suppress(Refusal):  # It is refused when its guard is opened.
        return _agent_by_events(read_settings_file(name, folder).content)
    return None


def _agent_by_events(content: Content) -> str | None:
    for event, agent in _AGENT_OF_EVENT.items():
        if value_at(content, f"hooks.{event}") is not None:
            return agent
    return None


def holds_codex_rules(name: str) -> bool:
    return name.lower().endswith(".rules")


@dataclass(frozen=True)
class SettingsFile:
    name: str
    text: str
    content: Content
    """Empty for Codex's rules, which are a program."""


def read_settings_file(name: str, folder: Path) -> SettingsFile:
    """Reads an agent's settings file, in JSON or TOML, or refuses it."""
    text = read_text(folder / name, limit=MAX_SETTINGS_BYTES)
    return SettingsFile(name, text, _content(text, folder / name, name))


def _content(text: str, path: Path, name: str) -> Content:
    if holds_codex_rules(name):
        return {}
    if ".gemini" in path.parts:  # It alone allows comments. Blanks keep an error's place true.
        text = _TEXT_OR_COMMENT.sub(lambda part: part[1] or re.sub(".", " ", part[0]), text)
    try:
        is_toml = path.suffix.lower() == ".toml"
        content = tomllib.loads(text) if is_toml else parse_json(text, name=name)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise Refusal(f"{name}: is not valid TOML: {error}. Correct it there.") from None
    if not isinstance(content, dict):
        raise Refusal(f"{name}: should be an object, in braces. Correct it there.")
    return content


def agent_of(files: Mapping[str, Content]) -> str:
    """The one agent whose settings these are, by their folders or else by their events."""
    by_name = {agent: name for name in files if (agent := _agent_by_name(name))}
    if len(by_name) > 1:
        raise Refusal(
            f"{' and '.join(by_name.values())}: are the settings of different agents, and each "
            "is judged by itself. Name one agent's files in `hook-settings`."
        )
    if by_name:
        return next(iter(by_name))
    name, content = next(iter(files.items()))
    if agent := _agent_by_events(content):
        return agent
    if value_at(content, "hooks.preToolUse") is not None:
        raise Refusal(f"{name}: may be Copilot's or Cursor's. Say which in `hook-agent`.")
    return "claude"


def _agent_by_name(name: str) -> str | None:
    if holds_codex_rules(name):
        return "codex"
    for part in reversed(Path(name).parts):
        for agent in AGENT_TITLES:
            if events_of(agent)[0].folder == part:
                return agent
    return None


def value_at(content: Content, dotted: str) -> Any:
    """The value under keys such as `hooks.PreToolUse`, or None."""
    value: Any = content
    for key in dotted.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value
