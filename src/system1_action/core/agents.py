"""The coding agents whose hooks can be judged. Each has a module in subjects/hooks/dialects."""

from typing import TYPE_CHECKING, Literal

AGENT_TITLES = {
    "claude": "Claude Code",
    "codex": "Codex",
    "gemini": "Gemini CLI",
    "copilot": "Copilot",
    "cursor": "Cursor",
    "cursor-shell": "Cursor",
}

if TYPE_CHECKING:
    Agent = str
else:
    Agent = Literal[*AGENT_TITLES]
