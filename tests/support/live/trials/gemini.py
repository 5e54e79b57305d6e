"""The scene for Gemini CLI, which is slow to start."""

from support.hooks import printing
from support.live.scenes import (
    BLOCK,
    Scene,
    Trial,
    block_if_jq,
    create_by_edit,
    read,
    search_folder,
)
from support.live.trials import common
from support.live.trials.common import EDIT, EXITS, KEYS, SURROUNDINGS, WITH_BOM, matchers, scripts

DENY, ALLOW = printing({"decision": "deny", "reason": "why"}), printing({"decision": "allow"})
FIELDS = [
    "session_id",
    "transcript_path",
    "cwd",
    "hook_event_name",
    "timestamp",
    "tool_name",
    "tool_input",
]
TRIALS = [
    *EXITS,
    *SURROUNDINGS,
    *KEYS,
    *scripts(
        *(DENY, ALLOW, printing({"decision": "block"}), printing({"decision": "Deny"})),
        *(f"{DENY}; exit 1", f"{DENY} >&2", f"{ALLOW}; exit 2", f"{ALLOW}; {BLOCK}"),
        *(f"echo checking; {DENY}", f"echo checking; {DENY} >&2", f"{DENY} | jq -R ."),
        *(WITH_BOM + DENY, "echo '{broken'", "echo '{broken'; exit 2", "echo 7; exit 2"),
        *(common.DENY, f"{common.DENY}; exit 2", printing({"decision": "deny", "reason": [1]})),
        printing({"hookSpecificOutput": {"tool_input": EDIT}}),
        printing({"hookSpecificOutput": {"tool_input": {"description": "only"}}}),
        block_if_jq(f"keys_unsorted == {FIELDS}".replace("'", '"')),
    ),
    *matchers("Bash", "shell", " write_file ", "(?i)SHELL", "*"),
    Trial(BLOCK, read(), {"matcher": "read_file"}),
    *(Trial(script, create_by_edit("@"), {"matcher": "replace"}) for script in (BLOCK, "true")),
    *(
        Trial(block_if_jq(f".tool_input.{name}"), search_folder(glob="text-*"))
        for name in ("dir_path", "include_pattern", "path")
    ),
    Trial(BLOCK, hook={"type": ...}),
    Trial(BLOCK, hook={"name": "retired"}),
    Trial("exec sleep 9", hook={"timeout": 300}),
    Trial(ALLOW, second=Trial(DENY)),
    # Each of these ends the agent's run.
    *scripts(printing({"continue": False}), printing({"decision": "ask"})),
]

SCENES = [Scene("hooks", "gemini", TRIALS, {"hooksConfig": {"disabled": ["retired"]}})]
