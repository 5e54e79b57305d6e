"""Reading Claude Code's settings: the rules, and a copy that holds nothing that runs."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from system1_action.core.vocabulary import Label
from system1_action.subjects.agents.permissions import unjudged, unjudged_keys
from system1_action.subjects.explanation import Rule, Unjudged
from system1_action.subjects.hooks.settings_files import SettingsFile

RULE_LISTS: Mapping[str, Label] = {"deny": "block", "ask": "ask", "allow": "allow"}
_PERMISSION_KEYS = {
    *RULE_LISTS,
    *("defaultMode", "additionalDirectories", "disableBypassPermissionsMode", "disableAutoMode"),
    "blockReadsOutsideWorkingDirectories",
}
# These decide nothing and run nothing, but a wrong type in one makes the agent drop the file.
_PLAIN_KEYS = (
    *("cleanupPeriodDays", "includeCoAuthoredBy", "includeGitInstructions", "attribution"),
    *("alwaysThinkingEnabled", "respectGitignore", "spinnerTipsEnabled", "language"),
)
# A sandbox approves commands where the machine has one, and a plugin brings hooks of its own.
_UNJUDGED_KEYS = ("sandbox", "enabledPlugins", "autoMode", "agent")
_ON_A_SUBAGENT = re.compile(r"(Agent|Task)\((?!\*?\))")
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"(\s*+:)?|[][{}]')


def inert_copy(file: SettingsFile) -> dict[str, Any]:
    """The settings that are on an allow-list: no hooks, helpers, servers, plugins or variables."""
    permissions = file.content.get("permissions", {})
    if isinstance(permissions, dict):
        permissions = {k: v for k, v in permissions.items() if k in _PERMISSION_KEYS}
    plain = {key: file.content[key] for key in _PLAIN_KEYS if key in file.content}
    return plain | {"permissions": permissions}


def unjudged_parts(file: SettingsFile) -> list[Unjudged]:
    parts = [*unjudged_keys(file, _UNJUDGED_KEYS)]
    # The agent applies these inside the tool, where its query does not look.
    if rules := sorted(filter(_ON_A_SUBAGENT.match, rules_under(file.content, "deny"))):
        parts.append(unjudged("the deny rules on subagents", file.name, rules))
    permissions = file.content.get("permissions")
    if isinstance(permissions, dict) and (unknown := permissions.keys() - _PERMISSION_KEYS):
        definition = {key: permissions[key] for key in unknown}
        parts.append(unjudged("an unknown key under `permissions`", file.name, definition))
    return parts


def rules_in(file: SettingsFile) -> list[Rule]:
    lines: dict[tuple[str, str], int] = {}
    for keys, text, line in _listed_strings(file.text):
        if len(keys) == 2 and keys[0] == "permissions":
            lines.setdefault((keys[1], text), line)
    return [
        Rule(text=text, label=label, file=file.name, line=lines.get((key, text)))
        for key, label in RULE_LISTS.items()
        for text in rules_under(file.content, key)
    ]


def rules_under(settings: Mapping[str, Any], key: str) -> list[str]:
    """The rules in one list of `permissions`, whatever else the settings hold there."""
    permissions = settings.get("permissions")
    rules = permissions.get(key) if isinstance(permissions, dict) else None
    if not isinstance(rules, list):
        return []
    return [*dict.fromkeys(rule for rule in rules if isinstance(rule, str))]


def merged_permissions(files: Sequence[SettingsFile]) -> dict[str, Any]:
    """Joins valid files as the agent does: lists add up, and in other keys a later file wins."""
    merged: dict[str, Any] = {}
    for file in files:
        for key, value in inert_copy(file)["permissions"].items():
            adds_up = isinstance(value, list) and isinstance(merged.get(key), list)
            merged[key] = [*merged[key], *value] if adds_up else value
    return merged


def _listed_strings(text: str) -> Iterator[tuple[list[str], str, int]]:
    """Each string in valid JSON that is no key, with the keys that lead to it, and its line."""
    keys: list[str | None] = []
    line, counted_to = 1, 0
    for token in _TOKEN.finditer(text):
        if token[0] in "[{":
            keys.append(None)
        elif token[0] in "]}":
            keys.pop()
        elif token[1]:
            keys[-1] = json.loads(token[0].removesuffix(token[1]))
        else:
            line += text.count("\n", counted_to, token.start())
            counted_to = token.start()
            yield [key for key in keys if key is not None], json.loads(token[0]), line
