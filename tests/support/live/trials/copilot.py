"""The scene for Copilot CLI, which is slow to start."""

from support.hooks import printing
from support.live.scenes import (
    BLOCK,
    Scene,
    Trial,
    block_if_input_has,
    block_if_jq,
    read,
    search_folder,
    write,
)
from support.live.trials import common
from support.live.trials.common import (
    EDIT,
    EXITS,
    KEYS,
    OLD_BLOCK,
    SURROUNDINGS,
    WITH_BOM,
    matchers,
    says,
    scripts,
)


def _says(decision, **more):
    return printing({"permissionDecision": decision, **more})


DENY = _says("deny")
TRIALS = [
    *EXITS,
    *SURROUNDINGS,
    *KEYS,
    *scripts(
        *(DENY, _says("ask"), _says("allow"), _says("block"), common.DENY, printing(OLD_BLOCK)),
        *(_says("deny", permissionDecisionReason=None), f"{_says('allow')}; exit 1"),
        *(f"echo checking; {DENY}", f"{DENY} >&2", WITH_BOM + DENY, "echo '{broken'"),
        f"{printing({'type': 'progress', 'message': 'checking'})}; {DENY}",
        f"{printing({'type': 'progress'})}; {DENY}",
        printing({"modifiedArgs": EDIT}),
        block_if_jq('.toolArgs.command == "touch @"'),
    ),
    *scripts(
        *(DENY, common.DENY, common.ASK, printing(OLD_BLOCK), printing({"continue": False})),
        says("allow", {"permissionDecision": "deny"}),
        printing({"hookSpecificOutput": {"permissionDecision": "deny"}}),
        event="PreToolUse",
    ),
    *(
        Trial(block_if_input_has(text), write("@"), event="PreToolUse")
        for text in ('"tool_name":"Write"', "file_text", "file_path")
    ),
    *matchers("bash", "Bash", "bas", "*", ""),
    *matchers("Bash", "create", "Wri.e", "*", event="PreToolUse"),
    Trial(BLOCK, read(), {"matcher": "view"}),
    *(
        Trial(block_if_input_has(text), search_folder(output_mode="content"), event=event)
        for event in ("preToolUse", "PreToolUse")
        for text in ('"paths"', '"path"', '"Grep"')
    ),
    Trial(_says("allow"), second=Trial(DENY)),
    Trial(_says("ask"), second=Trial(_says("allow"))),
    Trial(BLOCK, hook={"type": ...}),
    Trial(f"sleep 9; {BLOCK}", hook={"timeoutSec": 1}),
]

SCENES = [Scene("hooks", "copilot", TRIALS, {"version": 1})]
