"""An agent's settings files, as text and as data."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from system1_action.core.errors import Refusal
from system1_action.core.files import MEGABYTE, parse_json, read_text

MAX_FILE_BYTES = 5 * MEGABYTE


@dataclass(frozen=True)
class SettingsFile:
    name: str
    text: str
    content: Mapping[str, Any]
    """Empty for Codex's rules, which are a program."""


def holds_codex_rules(name: str) -> bool:
    return name.lower().endswith(".rules")


def read_settings_file(name: str, folder: Path) -> SettingsFile:
    text = read_text(folder / name, limit=MAX_FILE_BYTES)
    if holds_codex_rules(name):
        return SettingsFile(name, text, {})
    try:
        is_toml = name.lower().endswith(".toml")
        content = tomllib.loads(text) if is_toml else parse_json(text, name=name)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise Refusal(f"{name}: is not valid TOML: {error}. Correct it there.") from None
    if not isinstance(content, dict):
        raise Refusal(f"{name}: should be an object. Correct it there.")
    return SettingsFile(name, text, content)
