"""The coding agents whose hooks can be judged. Each has a module in subjects/hooks/dialects."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

AGENT_TITLES = {
    "claude": "Claude Code",
    "codex": "Codex",
    "gemini": "Gemini CLI",
    "copilot": "Copilot",
    "cursor": "Cursor",
    "cursor-shell": "Cursor",
}

TESTED_VERSIONS = {"claude": "2.1.358", "codex": "0.177.3"}
"""The agents that are asked about their own rules, each with its default release."""

if TYPE_CHECKING:
    Agent = str
else:
    Agent = Literal[*AGENT_TITLES]


def for_agent(values: Sequence[str], agent: str) -> str | None:
    """One agent's value of a setting: from `AGENT=VALUE`, or else from a plain `VALUE`."""
    plain = None
    for value in values:
        name, equals, own = value.partition("=")
        if not (equals and name in AGENT_TITLES):
            plain = value
        elif name == agent:
            return own
    return plain
