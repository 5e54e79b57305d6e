"""Proposing calls to a real coding agent, which CARRIES OUT what it allows.

So every call here is harmless, and stays in a scratch folder. The agent is a pinned copy. It gets a
cleared environment, a scratch HOME, a scripted model, and a network that has only loopback.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

from support.agents import agent_program
from support.tools import output_of, unavailable

# New namespaces, whose processes all end with the first. Claude Code refuses one mode to root.
_ISOLATED = [
    *("unshare", "--map-root-user", "--net", "--pid", "--kill-child", "--mount-proc", "sh", "-c"),
    'ip link set lo up && exec unshare --map-user=1000 --map-group=1000 "$@"',
    "sh",
]


def propose(agent, calls, *, project, home, mode=None, prompt_hooks=0, sdk_options=None):
    """The ids of the calls that the agent asked about, and the names that it read out."""
    path = f"{os.environ['PATH']}:/usr/sbin:/sbin"
    if sys.platform != "linux" or subprocess.call([*_ISOLATED, "true"], env={"PATH": path}):
        unavailable("a network with only loopback needs `unshare`, `ip` and user namespaces")
    home.mkdir()
    environment = {"HOME": str(home), "TMPDIR": str(home), "PATH": path, "SHELL": "/bin/bash"}
    job = {"agent": agent, "program": [str(agent_program(agent))], "calls": calls}
    job |= {"mode": mode, "prompt_hooks": prompt_hooks, "sdk_options": sdk_options}
    job |= {"project": str(project), "environment": environment}
    (home / "job.json").write_text(json.dumps(job))
    command = [*_ISOLATED, sys.executable, "-m", "support.live", home / "job.json"]
    output_of(*command, cwd=Path(__file__).parents[2], env={"PATH": path}, timeout=600)
    seen = json.loads((home / "seen.json").read_text())
    return seen["asked"], seen["heard"]
