"""An agent's settings files, as text and as data."""

from dataclasses import dataclass
from pathlib import Path

from system1_action.core.files import read_text
from system1_action.subjects.hooks.agent_settings import MAX_SETTINGS_BYTES, Content, read_settings


@dataclass(frozen=True)
class SettingsFile:
    name: str
    text: str
    content: Content
    """Empty for Codex's rules, which are a program."""


def read_settings_file(name: str, folder: Path) -> SettingsFile:
    text = read_text(folder / name, limit=MAX_SETTINGS_BYTES)
    return SettingsFile(name, text, read_settings(folder / name, name))
