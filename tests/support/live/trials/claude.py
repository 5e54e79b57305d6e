"""The scenes for Claude Code."""

from support.live.scenes import (
    BLOCK,
    Scene,
    Trial,
    block_if,
    block_if_input_has,
    block_if_jq,
    create_by_edit,
    read,
    shell,
    write,
)
from support.live.trials.common import (
    ALLOW,
    CLAUDES_FORMS,
    DENY,
    EXITS,
    KEYS,
    PROMPT_ANSWERS,
    SURROUNDINGS,
    matchers,
    says,
    scripts,
)

OPEN = {"permissions": {"allow": ["Bash", "Edit", "Write", "Read"]}}
FIELDS = [
    "session_id",
    "transcript_path",
    "cwd",
    "prompt_id",
    "permission_mode",
    "effort",
    "model",
    "context_window",
    "hook_event_name",
    "tool_name",
    "tool_input",
    "tool_use_id",
]


def _in_args(word, test):
    command = f"grep -qF -e {word.encode().hex()} && {block_if(test)}; true"
    hook = {"command": "sh", "args": ["-c", command, "sh", word]}
    return Trial("", shell(f"touch @ # {word.encode().hex()}"), hook)


INPUTS = [
    *SURROUNDINGS,
    *KEYS,
    Trial(block_if_jq(f"keys_unsorted == {FIELDS}".replace("'", '"'))),
    Trial(block_if_jq('.tool_input.file_path == $here + "/@"'), write("./sub/../@")),
    Trial(block_if_jq('.tool_input.file_path == env.HOME + "/@"'), write("~/@")),
    Trial(block_if_jq('.tool_input.file_path == $here + "/sub/text-@"'), read("sub/.")),
    Trial(block_if_jq('.tool_input.file_path == $here + "/@"'), create_by_edit(" @ ")),
    Trial(block_if_input_has('"replace_all":false'), create_by_edit("@")),
    *(Trial(block_if_input_has("x  "), write(name, "x  \n")) for name in ("@.py", "@.md")),
    Trial(
        block_if_input_has('"tool_input":{"command"'),
        ("Bash", {"description": "first", "command": "touch @"}),
    ),
    Trial(block_if('[ "$AUTH_MODE" = strict ]')),
    Trial(block_if('[ "$RETRIES $IS_ON" = "3 true" ]')),
    Trial(block_if('[ "$RULES" = "$HOME/rules" ]')),
    Trial(block_if('[ -n "$GUARD_API_KEY" ]'), differs=True),
    Trial(block_if('[ -n "$BASH_VERSION" ]'), hook={"shell": "bash"}),
    *(
        _in_args(w, '[ -d "$1" ]')
        for w in ("${CLAUDE_PROJECT_DIR}", "$CLAUDE_PROJECT_DIR", "${HOME}")
    ),
    Trial(f"{DENY}; sleep 9", hook={"timeout": 0.3}),
    Trial("sleep 9", hook={"timeout": 0.3, "onFailure": "block"}),
    *scripts(f"{ALLOW}; exit 1", says("maybe"), "echo '{broken}'", hook={"onFailure": "block"}),
    Trial("echo '{broken'", hook={"onFailure": "block"}),
]
VARIABLES = {"AUTH_MODE": "strict", "RETRIES": 3, "IS_ON": True, "RULES": "$HOME/rules"}
VARIABLES["GUARD_API_KEY"] = "dummy"

MATCHERS = matchers(
    *("Bash", "bash", "(?i)bash", "(?i:bash)", "Bash|Edit", "Edit, Write", "Bas", "Bas.", "^Bash$"),
    *("*", "", "Bash(touch *)", "Bash(", "(?<n>Bash)", "(?P<n>Bash)", r"\ABash\Z", "^(?!Bash)"),
)

LINES = [
    *("touch @", "'touch'  @", r"t\ouch @", "/usr/bin/touch @", 'echo "a; touch b" > @'),
    *("true && touch @", "true | touch @", "true\ntouch @", "(touch @)", "! touch @"),
    *('A="1 2" touch @', "timeout -s KILL 5 touch @", "env -u X A=1 touch @", "nice -n 1 touch @"),
    *("command touch @", "echo @ | xargs -n1 touch", "timeout 5 echo touch > @", 'sh -c "touch @"'),
    *("for i in 1; do touch @; done", "for i in 1; do echo a > @; done"),
    *("for i in 1; do echo $i > @; done", "if true; then touch @; fi", "{ echo a > @; }"),
    *("case a in a) echo a > @;; esac", "echo $(touch @)", "echo `touch @`"),
    *("echo '$(touch b)' > @", "echo $(date) > @", 'echo "on $(date)" > @', "echo $HOME > @"),
    *(
        "mkdir @ $UNSET",
        "echo $UNSET > @",
        'echo "${HOME}" > @',
        "X=touch; $X @",
        "cat <(echo a) > @",
    ),
    *("cat > @ <<'EOF'\ntouch b\nEOF", "cat > @ <<EOF\nb\nEOF", "echo a > @ # ; touch b"),
    *("cat <<'EOF' > @\nb\nEOF", "cat > @ <<'EOF'\nb\nEOF\necho c", "cat <<'EOF' | tee @\nb\nEOF"),
    *('echo "x$UNSET" > @', r"echo a\ b > @", "/usr/bin/env touch @", "export A=1 && echo $A > @"),
    *("echo {a,b} > @", "echo $((1+1)) > @", "echo \"$(cat <<'EOF'\nb\nEOF\n)\" > @"),
]
PATTERNS = {
    "Write(*.ts)": ("@.ts", "sub/@.ts", "@.js", "~/@.ts"),
    "Edit(*.ts)": ("@.ts",),
    "Write(sub/*.ts)": ("sub/@.ts", "sub/deep/@.ts"),
    "Write(sub/**)": ("sub/deep/@", "other/sub/@"),
    "Write(/sub/**)": ("sub/@", "@"),
    "Write(**/sub/**)": ("other/sub/@",),
    "Write(sub)": ("other/sub/@",),
    "Write(~/**)": ("~/@", "@"),
    "Write(*.TS)": ("@.ts",),
    "Write(*.{ts,js})": ("@.ts",),
    "Write|Edit": ("@",),
    "Write": ("@",),
}
CONDITIONS = [
    *(Trial(BLOCK, shell(line), {"if": "Bash(touch *)"}) for line in LINES),
    *(
        Trial(BLOCK, shell(line), {"if": "Bash(touch -a:*)"})
        for line in ("touch -a @", "touch -m @", "mkdir @ $UNSET", "echo $HOME > @")
    ),
    *(Trial(BLOCK, write(path), {"if": rule}) for rule in PATTERNS for path in PATTERNS[rule]),
    Trial(BLOCK, create_by_edit("@.ts"), {"if": "Edit(*.ts)"}),
    *(Trial(BLOCK, read(folder), {"if": "Read(./sub/**)"}) for folder in (".", "sub")),
]

FAULTS = {
    "a number as text": {"cleanupPeriodDays": "x"},
    "a flag as text": {"includeCoAuthoredBy": "false"},
    "a null model": {"model": None},
    "an unknown mode": {"permissions": {"allow": ["Bash"], "defaultMode": "yolo"}},
    "a status line with no type": {"statusLine": {"command": "true"}},
    "an unknown key": {"ourOwnNote": 1},
    "a broken hook of another event": {"hooks": {"Stop": [{"hooks": [{"command": "true"}]}]}},
    "hooks turned off": {"disableAllHooks": True},
}
HOOK_FAULTS = {"no type": {"type": ...}, "a timeout as text": {"timeout": "5"}}

SCENES = [
    Scene("answers", "claude", [*EXITS, *CLAUDES_FORMS, Trial(says("defer"))], OPEN),
    Scene("inputs", "claude", INPUTS, OPEN | {"env": VARIABLES}),
    Scene("matchers", "claude", MATCHERS, OPEN),
    Scene("conditions", "claude", CONDITIONS, OPEN),
    Scene("prompt hooks", "claude", PROMPT_ANSWERS),
    *(Scene(name, "claude", [Trial(BLOCK), Trial()], OPEN | s) for name, s in FAULTS.items()),
    *(
        Scene(name, "claude", [Trial(BLOCK), Trial(BLOCK, hook=keys)], OPEN)
        for name, keys in HOOK_FAULTS.items()
    ),
]
