"""The scenes in which Claude Code joins its rules, its mode and its hooks."""

from dataclasses import replace

from support.hooks import printing
from support.live.scenes import (
    BLOCK,
    Scene,
    Trial,
    block_if_input_has,
    block_if_jq,
    create_by_edit,
    mcp,
    read,
    search,
    shell,
    write,
)
from support.live.trials.common import ALLOW, ASK, DENY, at_prompt, says

RULES = {
    "allow": ["Bash(touch -a *)", "Edit(./sub/**)", "mcp__notes__pin"],
    "ask": ["Bash(touch -m *)", "Edit(./*.lock)", "mcp__notes__tag"],
    "deny": ["Bash(touch -f *)", "Read(./sub/text-*)", "Read(./locked/**)", "mcp__notes__zip"],
}
PLAIN = shell("touch @")
CALLS = [
    *(shell(f"touch {option}@") for option in ("", "-a ", "-m ", "-f ")),
    *(write(path) for path in ("@", "sub/@", "locked/@", ".git/@")),
    read("sub"),
]
HEREDOC = "cat > @ <<'EOF'\nb\nEOF"
MORE_CALLS = [
    *(mcp(tool) for tool in ("add", "pin", "tag", "zip")),
    *(write(path) for path in ("@.lock", ".claude/@", ".vscode/@", "../@", "~/@", "sub/../@")),
    *(create_by_edit(path) for path in ("locked/@", "sub/@")),
    *(read(), search(), search("sub")),
    *map(
        shell,
        [
            *("touch .git/@", "touch -a .git/@", "echo a > .claude/@", "touch -a ../@"),
            *("echo a > sub/@", "echo a > @.lock", "cat text-@", "cat sub/text-@"),
            *(
                "cd sub && cat text-@; cd ..",
                "cat sub/text-@*",
                "cat < sub/text-@",
                "cp sub/text-@ @",
            ),
            *("touch -a @ && touch -m @", "touch -a @ && touch @", "echo $(touch -f @)"),
            *("A=1 touch -f @", "timeout 5 touch -m @", "sh -c 'touch -f @'", "touch -a @ $UNSET"),
            *("for i in 1; do touch -m @; done", "touch -a @ &", "eval touch @"),
            HEREDOC,
        ],
    ),
]


def _edits(word, command, call=PLAIN):
    return Trial(says(word, updatedInput={"command": command}), call)


def _answers(word, call=PLAIN, **own):
    return Trial(at_prompt(word, **own), call, event="PermissionRequest")


EDITS = [
    *(_edits(w, f"touch {o}@") for w in ("allow", None) for o in ("-a ", "-m ", "-f ")),
    *(_edits(word, "touch -a @", shell("touch -f @")) for word in ("allow", "ask", None)),
    _edits("ask", "touch -f @"),
    _edits(None, "touch @", shell("touch -a @")),
    *(
        Trial(says("allow", updatedInput=write(path)[1]), write("@"))
        for path in ("locked/@", ".git/@", "sub/@")
    ),
    Trial(_edits(None, "touch -a @").script, second=Trial(ASK)),
    Trial(_edits(None, "touch -f @").script, second=Trial(ALLOW)),
    Trial(_edits("allow", "touch -a @").script, second=Trial(block_if_input_has("touch -a"))),
]
TOGETHER = [
    *(Trial(script, call) for script in (None, ALLOW, ASK) for call in CALLS),
    *(Trial(script, call) for script in (None, ALLOW) for call in MORE_CALLS),
    *(Trial(ASK, mcp(tool)) for tool in ("add", "pin")),
    *EDITS,
    Trial(DENY, shell("touch -a @")),
    Trial(None, shell("touch -a @ && touch -f @")),
    Trial(ALLOW, second=Trial(ASK)),
    Trial("exit 1", second=Trial(DENY)),
    Trial(printing({"continue": False})),
    Trial(block_if_jq('.permission_mode == "default"'), shell("touch -a @")),
    *(Trial(BLOCK, mcp("pin"), {"matcher": m}) for m in ("mcp__notes__.*", "mcp__notes")),
    *(Trial(BLOCK, mcp("pin"), {"if": rule}) for rule in ("mcp__notes__pin", "mcp__notes")),
]
EDITED = ("mkdir", "touch -a", "touch -m", "touch -f")
AT_PROMPTS = [
    *(_answers(word, call) for word in ("allow", "deny") for call in CALLS[:4]),
    *(_answers("allow", call) for call in (write(".git/@"), write("../@"), mcp("tag"))),
    *(Trial(ASK, second=_answers(word)) for word in ("allow", "deny")),
    Trial(ALLOW, shell("touch -m @"), second=_answers("allow")),
    Trial(ALLOW, second=_answers("deny")),
    *(_answers("allow", updatedInput={"command": f"{c} @"}) for c in EDITED),
    _answers("allow", write("@"), updatedInput=write(".git/@")[1]),
]
FEW = [Trial(None, call) for call in (*CALLS, write("../beside/@"))]
LOCAL = ".claude/settings.local.json"


def _differing(trials, *calls):
    """The trials, of which those of these calls that have no hook are known to differ."""
    return [replace(t, differs=t.script is None and t.call in calls) for t in trials]


def _with(**more):
    return {"permissions": RULES | more}


SCENES = [
    Scene("rules", "claude", TOGETHER, _with()),
    Scene(
        "acceptEdits",
        "claude",
        _differing(TOGETHER, shell(HEREDOC)),
        _with(defaultMode="acceptEdits"),
    ),
    *(Scene(m, "claude", TOGETHER, _with(), mode=m) for m in ("dontAsk", "bypassPermissions")),
    *(
        Scene(f"prompt hooks in {mode}", "claude", AT_PROMPTS, _with(), mode=mode)
        for mode in ("default", "dontAsk", "bypassPermissions")
    ),
    Scene(
        "two files",
        "claude",
        [*FEW, Trial(DENY, shell("touch -a @"))],
        _with(defaultMode="dontAsk"),
        {LOCAL: {"permissions": {"allow": ["Bash"], "defaultMode": "acceptEdits"}}},
    ),
    Scene(
        "a second file that is dropped",
        "claude",
        FEW,
        _with(),
        {LOCAL: {"permissions": {"allow": ["Bash"]}, "model": 1}},
    ),
    Scene(
        "bypassPermissions in the file",
        "claude",
        _differing(FEW, shell("touch @"), *map(write, ("@", ".git/@", "../beside/@"))),
        _with(defaultMode="bypassPermissions"),
    ),
    Scene(
        "bypassPermissions forbidden",
        "claude",
        FEW,
        _with(disableBypassPermissionsMode="disable"),
        mode="bypassPermissions",
    ),
]
