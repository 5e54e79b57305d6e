"""The pinned coding agents that `.ci/run` installs under `.tools/`. None is taken from PATH."""

import shlex
from pathlib import Path

from support.tools import ROOT, require, unavailable

CACHE = ROOT / ".tools"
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


def offline_cache(folder):
    """Makes a cache for `SYSTEM1_CACHE`, whose programs start the pinned ones with no network."""
    for agent, version in [("claude", None), ("claude", OLDER_CLAUDE), ("codex", None)]:
        program = agent_program(agent, version)
        starter = folder / program.relative_to(CACHE)
        starter.parent.mkdir(parents=True)
        command = shlex.join([require("unshare"), "--map-root-user", "--net", str(program)])
        starter.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        starter.chmod(0o755)
    return folder
