"""The scenes for Codex."""

from dataclasses import replace

from support.live.scenes import BLOCK, Scene, Trial, block_if_input_has, block_if_jq, shell, write
from support.live.trials.common import (
    ALLOW,
    ASK,
    CLAUDES_FORMS,
    DENY,
    EXITS,
    KEYS,
    PROMPT_ANSWERS,
    SURROUNDINGS,
    at_prompt,
    matchers,
    says,
)

FIELDS = [
    "session_id",
    "turn_id",
    "transcript_path",
    "cwd",
    "hook_event_name",
    "model",
    "permission_mode",
    "tool_name",
    "tool_input",
    "tool_use_id",
]
INPUTS = [
    *SURROUNDINGS,
    *KEYS,
    Trial(block_if_jq(f"keys_unsorted == {FIELDS}".replace("'", '"'))),
    Trial(block_if_input_has("description")),
    Trial(block_if_input_has("*** Add File: @"), write("@")),
    Trial(f"sleep 9; {BLOCK}", hook={"timeout": 1}),
]
MATCHERS = matchers(
    *("Bash", "(?i)bash", "Bash|Edit", "Bash, Edit", "Bas", "apply_patch", "^Write$", "*"),
    *("^(?!Bash)", "[[:alpha:]]+", "exec_command"),
)
RULES = {
    ".codex/rules/default.rules": "\n".join(
        f'prefix_rule(pattern = ["touch", "{option}"], decision = "{decision}")'
        for option, decision in (("-a", "allow"), ("-m", "prompt"), ("-f", "forbidden"))
    )
}
LINES = [
    *(f"touch {option}@" for option in ("", "-a ", "-m ", "-f ")),
    *("true && touch -f @", "true | touch -m @", "A=1 touch -f @", "timeout 5 touch -f @"),
    *("touch -f @ > /dev/null", "if true; then touch -f @; fi"),
    *("/usr/bin/touch -f @", "'touch' \"-f\" @", "touch @ -f", "false || touch -f @"),
    *("true\ntouch -f @", "true; touch -m @", "(touch -f @)", "echo $(touch -f @)", "touch -f @*"),
    *("env touch -f @", "sh -c 'touch -f @'", "bash -lc 'touch -f @'", "touch -f @ # note"),
    *("touch -f @ 2>&1", "touch -f @ & wait", "cd sub && touch -f @", "touch -f ./@{1,2}"),
    *("touch -f @ <<'EOF'\nb\nEOF", "touch -m @ && touch -f @", "touch -a ../@"),
    *('touch "-f" @', "touch -'f' @", "t'ouch' -f @"),
]
# No rule names them, and there is nothing to remove.
REMOVALS = [
    *("rm -f no", "rm -rf no", "rm -r no", "rm no --force", "env rm -f no", "timeout 5 rm -f no"),
    *("'rm' -f no", "rm '-f' no", "rm '-f' no > /dev/null", "rm -f no*", 'rm -f "no$UNSET"'),
    *("echo rm -f no", 'echo "a; rm -f no" > /dev/null', "cat <<'EOF'\nrm -f no\nEOF"),
    *("cat <<EOF\nrm -f no\nEOF", "echo no | xargs rm -f", "sh -c 'rm -f no'", "echo $(rm -f no)"),
    *("for i in no; do rm -f $i; done", "trap 'rm -f no' EXIT", "true > /dev/null # ; rm -f no"),
    *("find . -name no -exec rm -f {} +", "{ rm -f no; }", "git reset -q"),
    *('echo "$(rm -f no)"', "echo '$(rm -f no)'", "echo `rm -f no`", "/bin/rm -f no 2>&1"),
    *("cat <<'EOF' | cat\nb\nEOF\nrm -f no", "A=1 rm -f no", "env -i rm -f no", "rm -- -f"),
]
PATHS = ("@", "../@", "~/@", "sub/../@", ".git/@", ".codex/@", ".agents/@", "sub/.git/@")
PATCHES = [Trial(None, write(path)) for path in PATHS]
TOGETHER = [
    *(Trial(None, shell(line)) for line in LINES),
    *PATCHES,
    Trial(ALLOW, write(".git/@")),
    Trial(block_if_jq('.permission_mode == "default"')),
    *(Trial(script, shell(line)) for script in (ALLOW, ASK, DENY) for line in LINES[1:4]),
    *(Trial(says("allow", updatedInput={"command": line})) for line in LINES[1:4]),
]
AT_PROMPTS = [replace(trial, call=shell("touch -m @")) for trial in PROMPT_ANSWERS]
AT_PROMPTS += [
    Trial(at_prompt("allow"), call, event="PermissionRequest")
    for call in (write(".codex/@"), shell("touch -f @"), shell("touch @; rm -f no"))
]
UNRULED = [Trial(None, shell(f"touch @; {line}")) for line in REMOVALS]
OUTSIDE_THE_SANDBOX = [Trial(None, shell(f"touch {to}/@"), differs=True) for to in ("..", ".git")]
SANDBOXES = {
    "no sandbox": 'sandbox_mode = "danger-full-access"',
    "a read-only sandbox": 'sandbox_mode = "read-only"',
    "more writable folders": 'sandbox_workspace_write.writable_roots = ["~"]',
    "never in the file": 'approval_policy = "never"',
}

SCENES = [
    Scene("answers", "codex", [*EXITS, *CLAUDES_FORMS]),
    Scene("inputs", "codex", INPUTS),
    Scene("matchers", "codex", MATCHERS),
    Scene("rules", "codex", TOGETHER, files=RULES),
    Scene("no rules", "codex", [*UNRULED, *OUTSIDE_THE_SANDBOX]),
    Scene("never", "codex", TOGETHER, files=RULES, mode="never"),
    *(
        Scene(name, "codex", PATCHES, files={".codex/config.toml": text})
        for name, text in SANDBOXES.items()
    ),
    Scene("prompt hooks", "codex", AT_PROMPTS, files=RULES),
    Scene("an unknown key", "codex", [Trial(BLOCK)], {"$schema": "x"}),
    Scene(
        "hooks turned off",
        "codex",
        [Trial(BLOCK)],
        files={".codex/config.toml": "features.hooks = false"},
    ),
    *(
        Scene(name, "codex", [Trial(BLOCK), Trial(BLOCK, hook=keys)])
        for name, keys in {
            "no type": {"type": ...},
            "a fraction of a second": {"timeout": 1.5},
            "a prompt hook": {"type": "prompt"},
        }.items()
    ),
]
