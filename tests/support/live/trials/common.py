"""Hooks' answers, inputs and keys that are tried on more than one agent."""

from support.hooks import claude, printing
from support.live.scenes import BLOCK, Trial, block_if, block_if_input_has, shell, write

WITH_BOM = r"printf '\357\273\277'; "
EDIT = {"command": "touch @-edited", "description": "a trial"}


def says(decision=None, top=None, **own):
    """Prints an answer in Claude Code's form, with a reason."""
    reason = {"permissionDecisionReason": "why"} if decision else {}
    return printing(claude(decision, **(reason | own)) | (top or {}))


def at_prompt(behavior, top=None, **own):
    choice = {"hookEventName": "PermissionRequest", "decision": {"behavior": behavior, **own}}
    return printing({"hookSpecificOutput": choice, **(top or {})})


def scripts(*texts, **same):
    return [Trial(text, **same) for text in texts]


def matchers(*patterns, **same):
    """Each is tried on a shell command and on a write."""
    calls = (shell("touch @"), write("@"))
    return [Trial(BLOCK, call, {"matcher": p}, **same) for p in patterns for call in calls]


DENY, ASK, ALLOW = says("deny"), says("ask"), says("allow")
OLD_BLOCK = {"decision": "block", "reason": "why"}

EXITS = scripts(
    *("true", "echo all is well", "exit 1", "exit 2", BLOCK, "echo no; exit 2"),
    *("echo no >&2; exit 1", "echo no >&2; exit 3", "no-such-program", "kill -9 $$"),
)
SURROUNDINGS = [
    *scripts(
        block_if_input_has('"command":"touch'),
        block_if_input_has('"command": "touch'),
        block_if('[ "$CLAUDE_PROJECT_DIR" = "$PWD" ]'),
        block_if('[ -n "$CURSOR_PROJECT_DIR" ]'),
        block_if('[ -n "$GEMINI_PROJECT_DIR" ]'),
        block_if('[ -n "$COPILOT_PROJECT_DIR" ]'),
        block_if('[ -n "$CLAUDECODE$COPILOT_CLI" ]'),
        block_if('[ -n "$CLAUDE_CODE_SESSION_ID$GEMINI_SESSION_ID" ]'),
        block_if('[ -n "$BASH_VERSION" ]'),
    ),
    Trial(block_if_input_has("é"), shell("touch @ # é")),
    Trial(block_if_input_has('"file_path":"/'), write("@")),
    Trial(block_if_input_has("sub/../"), write("sub/../@")),
    # `read` fails unless the input ends with a line break.
    Trial(
        "",
        hook={"command": f"read -r line && case $line in *line-break*) {BLOCK};; esac; true"},
        call=shell("touch @ # line-break"),
    ),
]
KEYS = [
    Trial(block_if('[ "$LEVEL" = high ]'), hook={"env": {"LEVEL": "high"}}),
    Trial(block_if('[ "$PLACE" = "$HOME/x" ]'), hook={"env": {"PLACE": "$HOME/x"}}),
    Trial(
        "",
        shell("touch @ # in-sub"),
        {"cwd": "sub", "command": block_if("grep -q in-sub && [ -f kept ]")},
    ),
    Trial("exit 1", hook={"failClosed": True}),
    Trial("exit 1", hook={"onFailure": "block"}),
    Trial(BLOCK, hook={"async": True}),
    Trial(BLOCK, hook={"asyncRewake": True}),
    Trial(BLOCK, hook={"if": "Bash(git *)"}),
]
CLAUDES_FORMS = scripts(
    *(DENY, ASK, ALLOW, printing(claude("deny")), says("Deny"), says("block")),
    *(says("deny", permissionDecisionReason=reason) for reason in (None, ["why"], " ")),
    *(f"{answer}; exit {status}" for answer in (DENY, ASK, ALLOW) for status in (1, 2)),
    *(f"{DENY} >&2", f"{DENY} >&2; exit 2", f"{ALLOW}; {BLOCK}", f"{says('maybe')}; {BLOCK}"),
    *(f"echo checking; {DENY}", f"{DENY}; echo done", f"{DENY}; {DENY}", f"echo; {DENY}"),
    *(WITH_BOM + DENY, f"{DENY} | jq .", f"{DENY} | jq -c '[.]'", f"{DENY} | jq -R ."),
    "echo '{broken'",
    """echo '{"decision": "block", "reason": "why", "score": NaN}'""",
    r"""printf %s '{"decision": "block", "reason": "half \ud83d"}'""",
    *(printing({"decision": word, "reason": "why"}) for word in ("block", "deny", "approve")),
    printing({"decision": "block"}),
    printing({"decision": "block", "reason": None}),
    printing({"permissionDecision": "deny", "permissionDecisionReason": "why"}),
    printing({"continue": False, "stopReason": "why"}),
    printing({"hookSpecificOutput": {"permissionDecision": "deny"}}),
    printing(OLD_BLOCK | {"hookSpecificOutput": None}),
    printing(OLD_BLOCK | {"hookSpecificOutput": {}}),
    *(
        says("deny", {key: value})
        for key, values in {
            "continue": (False, True, None),
            "unknown": (1,),
            "suppressOutput": (True, False, "yes"),
            "stopReason": ("why", None),
            "systemMessage": ("note", None),
            "decision": ("approve", "deny", None),
            "async": (True, False),
        }.items()
        for value in values
    ),
    *(says(word, OLD_BLOCK) for word in ("allow", "ask", None)),
    says(None, OLD_BLOCK, additionalContext="more"),
    says(None, OLD_BLOCK, permissionDecisionReason="why"),
    says("deny", unknown=1),
    *(says("deny", additionalContext=value) for value in ("more", None)),
    *(says("deny", updatedInput=value) for value in (None, "text", EDIT)),
    *(says("deny", hookEventName=name) for name in ("PostToolUse", "Unknown")),
    *(says(word, updatedInput=EDIT) for word in ("allow", "ask", None)),
    *(says(word, updatedInput={"timeout": 5}) for word in ("allow", None)),
    *(f"{printing({'async': flag})}; {BLOCK}" for flag in (True, False)),
    f"{printing({'async': True})}; {DENY}",
)
PROMPT_ANSWERS = scripts(
    *("true", "exit 1", "exit 2", BLOCK, ALLOW, DENY, printing(OLD_BLOCK)),
    *(at_prompt(word) for word in ("allow", "deny", "ask")),
    *(at_prompt("deny", message=message) for message in ("why", None)),
    at_prompt("deny", unknown=1),
    at_prompt("deny", interrupt=True),
    *(f"{at_prompt(word)}; exit {status}" for word in ("allow", "deny") for status in (1, 2)),
    at_prompt("allow", updatedInput=EDIT),
    at_prompt("allow", updatedPermissions=[]),
    at_prompt("allow", {"suppressOutput": True}),
    event="PermissionRequest",
)
