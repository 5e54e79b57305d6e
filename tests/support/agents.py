"""The pinned coding agents that `.ci/run` installs under `.tools/`. None is taken from PATH."""

from pathlib import Path

from support.tools import ROOT, unavailable

CACHE = ROOT / ".tools"
"""Laid out as the product's cache is, so `SYSTEM1_CACHE` can name it."""
PINNED = {"claude": "2.1.358", "codex": "0.177.3", "gemini": "0.72.0", "copilot": "1.0.102"}
OLDER_CLAUDE = "2.1.290"

_PROGRAMS = {
    "claude": "@anthropic-ai/claude-code-*/claude",
    "codex": "@openai/codex-*/vendor/*/bin/codex",
    "gemini": ".bin/gemini",
    "copilot": "@github/copilot-*/copilot",
}


def agent_program(agent, version=None) -> Path:
    """The program of a pinned release. Gemini's is a script, which needs `node` on PATH."""
    name = f"{agent}-{version or PINNED[agent]}"
    found = sorted((CACHE / "agents" / name / "node_modules").glob(_PROGRAMS[agent]))
    return found[0] if found else unavailable(f"{name} is not installed")
