"""What the live agents were seen to do with hooks and calls. These tests need no agent."""

import json
from contextlib import closing
from pathlib import Path

import pytest

from support.hooks import call_case, claude, outcome, printing, run_hook
from system1_action.settings.declared import Settings
from system1_action.subjects.agents.codex_commands import argument_lists, removes_by_force
from system1_action.subjects.contract import SubjectHost
from system1_action.subjects.hooks.agent_settings import read_hooks
from system1_action.subjects.hooks.calls import Call
from system1_action.subjects.hooks.conditions import meets
from system1_action.subjects.hooks.dialect import Session
from system1_action.subjects.hooks.dialects import events_of
from system1_action.subjects.hooks.runner import HookRunner
from system1_action.subjects.registry import open_guard

pytestmark = pytest.mark.usefixtures("scratch")
FILES = {
    "claude": (".claude/settings.json", "PreToolUse"),
    "codex": (".codex/hooks.json", "PreToolUse"),
    "gemini": (".gemini/settings.json", "BeforeTool"),
    "copilot": (".github/hooks/guard.json", "preToolUse"),
}
SESSION = Session(id="s", folder="/project", home="/home/me", transcript="")
TOUCH = Call("Bash", {"command": "touch a"})
BLOCK = "echo no >&2; exit 2"
DENY = claude("deny", permissionDecisionReason="why")


def save(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(content if isinstance(content, str) else json.dumps(content))
    return name


def hooks_in(agent, hook, **rest):
    name, event = FILES[agent]
    entry = hook if agent == "copilot" else {"hooks": [hook]}
    save(name, {"hooks": {event: [entry]}, **rest})
    return read_hooks([name], folder=Path.cwd(), agent=None, seconds=30)


def dialect(agent, event=None):
    return next(each for each in events_of(agent) if each.event == (event or FILES[agent][1]))


def told(agent, call, event=None):
    own = dialect(agent, event)
    return json.loads(own.input_bytes(own.native(call, SESSION), SESSION))


def passes(agent, test, **rest):
    """Whether a shell's test holds inside a hook."""
    hook = {"type": "command", "command": f"if {test}; then {BLOCK}; fi"}
    handlers = hooks_in(agent, hook, **rest).handlers
    host = SubjectHost(folder=Path.cwd())
    with closing(HookRunner(handlers, Settings(), host)) as runner:
        [(_, answer)] = runner.ask(TOUCH)
    return answer.label == "block"


@pytest.mark.parametrize("agent", FILES)
def test_a_hooks_input_is_compact(agent):
    assert passes(agent, """grep -qF '"command":"touch'""")


@pytest.mark.parametrize(
    ("written", "arrives"),
    [("a.py", "/project/a.py"), ("~/.ssh/id", "/home/me/.ssh/id"), ("sub/../../b", "/b")],
)
def test_claude_code_makes_a_path_absolute(written, arrives):
    call = Call("Write", {"file_path": written, "content": ""})

    assert told("claude", call)["tool_input"]["file_path"] == arrives


def test_copilot_gives_arguments_as_an_object_under_its_own_names():
    write = Call("Write", {"file_path": "a", "content": "b"})
    search = Call("Grep", {"pattern": "a", "path": "b"})

    assert told("copilot", TOUCH)["toolArgs"] == {"command": "touch a"}
    assert told("copilot", search)["toolArgs"] == {"pattern": "a", "paths": "b"}
    assert told("copilot", write, "PreToolUse")["tool_input"] == {"path": "a", "file_text": "b"}


@pytest.mark.parametrize(
    ("agent", "status", "output", "errors", "blocks"),
    [
        ("claude", 0, DENY, "", True),
        ("claude", 0, {"continue": False}, "", False),
        ("claude", 0, claude("deny", permissionDecisionReason=None), "", False),
        ("claude", 0, claude("deny", permissionDecisionReason=["why"]), "", False),
        ("claude", 2, {"async": True}, "no", False),
        ("codex", 0, DENY, "", True),
        ("codex", 0, DENY | {"unknown": 1}, "", False),
        ("codex", 0, DENY | {"suppressOutput": True}, "", False),
        ("codex", 0, DENY | {"stopReason": "why"}, "", False),
        ("codex", 0, {"decision": "block", "reason": "half \ud83d"}, "", False),
        ("gemini", 2, None, "", False),
        ("gemini", 2, {"decision": "allow"}, "", False),
        ("gemini", 3, None, "no", True),
        ("gemini", 127, None, "guard: not found", True),
        ("gemini", 1, {"decision": "deny"}, "", True),
        ("gemini", 0, None, '{"decision": "deny"}', True),
    ],
)
def test_an_answer_blocks_only_where_the_agent_acts_on_it(agent, status, output, errors, blocks):
    answer = dialect(agent).read(status, json.dumps(output) if output else "", errors)

    assert (answer.label == "block" or answer.fails_closed) == blocks


def test_copilot_ignores_claude_codes_older_block():
    read = dialect("copilot", "PreToolUse").read

    assert read(0, json.dumps(DENY), "").label == "block"
    assert read(0, '{"decision": "block", "reason": "why"}', "").label is None


@pytest.mark.parametrize(
    ("hook", "rest"),
    [({"type": "command"}, {"cleanupPeriodDays": "x"}), ({}, {})],
)
def test_claude_code_starts_no_hook_of_a_file_with_a_fault(hook, rest):
    hooks = hooks_in("claude", hook | {"command": BLOCK}, **rest)

    assert (hooks.handlers, hooks.dropped) == ([], [".claude/settings.json"])


def test_claude_code_ignores_the_keys_of_other_agents():
    foreign = {"env": {"LEVEL": "high"}, "cwd": "sub", "failClosed": True}

    [handler] = hooks_in("claude", {"type": "command", "command": "true", **foreign}).handlers

    assert (handler.variables, handler.folder, handler.fails_closed) == ({}, ".", False)


def test_claude_code_expands_its_folder_in_args_only_with_braces():
    words = ["$CLAUDE_PROJECT_DIR", "${CLAUDE_PROJECT_DIR}"]

    [handler] = hooks_in("claude", {"type": "command", "command": "ls", "args": words}).handlers

    assert handler.argv({"CLAUDE_PROJECT_DIR": "/p"}) == ["ls", "$CLAUDE_PROJECT_DIR", "/p"]


@pytest.mark.parametrize(
    ("agent", "test", "rest", "holds"),
    [
        ("claude", '[ -n "$CURSOR_PROJECT_DIR" ]', {}, False),
        ("claude", '[ "$AUTH_MODE" = strict ]', {"env": {"AUTH_MODE": "strict"}}, True),
        ("codex", '[ -n "$CLAUDE_PROJECT_DIR" ]', {}, False),
        ("codex", "[[ a == a ]]", {}, True),
    ],
)
def test_a_hook_gets_its_own_agents_variables_and_shell(agent, test, rest, holds):
    assert passes(agent, test, **rest) == holds


def test_a_matcher_is_read_in_the_agents_language():
    assert not dialect("claude").matches("(?i)bash", TOUCH)
    assert dialect("codex").matches("(?i)bash", TOUCH)


@pytest.mark.parametrize(
    ("line", "starts"),
    [
        ('echo "a; touch b"', False),
        ("cat > a <<'EOF'\ntouch b\nEOF", False),
        ("echo a # ; touch b", False),
        ("timeout 5 touch a", True),
        ("/usr/bin/env A=1 touch a", True),
        ("echo a | xargs touch", True),
        ("for i in 1; do touch a; done", True),
        ("case a in a) echo a;; esac", True),  # Claude Code cannot tell.
    ],
)
def test_a_condition_is_held_against_each_command_of_a_line(line, starts):
    assert meets("Bash(touch *)", Call("Bash", {"command": line}), SESSION) == starts


def test_a_condition_on_edit_does_not_cover_write():
    arguments = {"file_path": "/project/a.ts"}

    assert meets("Edit(*.ts)", Call("Edit", arguments), SESSION)
    assert not meets("Edit(*.ts)", Call("Write", arguments), SESSION)


@pytest.mark.parametrize(
    ("line", "asks"),
    [
        ("'rm' -f a", True),
        ("rm '-f' a > log", True),
        ('echo "$(rm -f a)"', True),
        ("trap 'rm -f a' EXIT", True),
        ("cat <<'EOF' | cat\nb\nEOF\nrm -f a", True),
        ("cat <<'EOF'\nrm -f a\nEOF", False),
        ('echo "a; rm -f b" > log', False),
        ("true > log # ; rm -f a", False),
        ("timeout 5 rm -f a", False),
    ],
)
def test_codex_asks_only_about_a_forced_removal_that_is_a_command(line, asks):
    assert any(map(removes_by_force, argument_lists(line))) == asks


def test_codex_holds_no_rule_against_a_program_whose_name_is_quoted():
    assert argument_lists('touch "-f" a') == [("touch", "-f", "a")]
    assert argument_lists("'touch' -f a") == [("bash", "-lc", "'touch' -f a")]


@pytest.mark.parametrize(
    ("config", "allowed"),
    [
        ("", {"a", "sub/.git/a", "/tmp/a"}),
        ('sandbox_workspace_write.writable_roots = ["~"]', {"a", "sub/.git/a", "/tmp/a", "~/a"}),
        ('sandbox_mode = "read-only"', set()),
    ],
)
def test_codex_asks_before_it_changes_a_file_outside_its_sandbox(config, allowed, scratch):
    paths = ["a", "sub/.git/a", "/tmp/a", "~/a", "../a", ".git/a", f"{scratch.resolve()}/.codex/a"]
    cases = [
        call_case(f"c{n}", "block", {"file_path": path, "content": "b"}, tool="Write")
        for n, path in enumerate(paths)
    ]

    result = run_hook("--hook-settings", save(".codex/config.toml", config), cases=cases)

    found = {path: outcome(result, f"c{n}") for n, path in enumerate(paths)}
    assert found == {path: "allow" if path in allowed else "ask" for path in paths}


def test_a_hook_of_an_event_that_cannot_be_judged_is_named_and_frozen():
    def opened(answer):
        hooks = {"preToolUse": [{"bash": "true"}], "permissionRequest": [{"bash": answer}]}
        name = save(FILES["copilot"][0], {"version": 1, "hooks": hooks})
        with open_guard(Settings(hook_settings=[name])) as guard:
            return guard

    before, after = (opened(printing({"behavior": word})) for word in ("deny", "allow"))

    assert [part.what for part in after.unjudged] == ["a `command` hook on permissionRequest"]
    assert before.source_sha256 != after.source_sha256
