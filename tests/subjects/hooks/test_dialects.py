import json
import sys

import pytest

from support.hooks import call_case, claude, outcome, printing, run_hook

pytestmark = pytest.mark.usefixtures("scratch")
DENY = printing(claude("deny", permissionDecisionReason="no"))
PROGRESS = printing({"type": "progress", "message": "wait"})


@pytest.mark.parametrize(
    ("agent", "hook", "expected"),
    [
        ("claude", "true", "allow"),
        ("claude", "echo all is well", "allow"),
        ("claude", printing({}), "allow"),
        ("claude", DENY, "block"),
        ("claude", printing(claude("ask")), "ask"),
        ("claude", printing(claude("defer")), "ask"),
        ("claude", f"{printing(claude('allow'))}; exit 2", "block"),
        ("claude", f"{DENY}; exit 1", "block"),
        ("claude", printing({"decision": "block"}), "block"),
        ("claude", printing({"decision": "approve"}), "allow"),
        ("claude", printing({"continue": False}), "allow"),
        ("claude", "exit 1", "fails open"),
        ("claude", "echo 'SQL syntax error: usage: none' >&2; exit 2", "block"),
        ("claude", "exec kill -9 $$", "fails open"),
        ("claude", "echo '{broken}'", "fails open"),
        ("claude", printing(claude("maybe")), "fails open"),
        ("claude", printing(claude(["deny"])), "fails open"),
        ("claude", printing({"hookSpecificOutput": {"permissionDecision": "deny"}}), "fails open"),
        ("claude", printing({"decision": "ask"}), "fails open"),  # Gemini's form
        ("codex", DENY, "block"),
        ("codex", "echo why >&2; exit 2", "block"),
        ("codex", "exit 2", "allow"),
        ("codex", printing(claude("deny")), "allow"),
        ("codex", printing(claude("ask")), "allow"),
        ("codex", f"{DENY}; exit 1", "fails open"),
        ("gemini", printing({"decision": "deny"}), "block"),
        ("gemini", printing({"decision": "ask"}), "ask"),
        ("gemini", "exit 2", "allow"),
        ("gemini", "exit 1", "fails open"),
        ("copilot", printing({"permissionDecision": "ask"}), "ask"),
        ("copilot", f"{printing({'permissionDecision': 'allow'})}; exit 1", "fails closed"),
        (
            "copilot",
            f"{PROGRESS}; {printing({'permissionDecision': 'deny'})}",
            "block",
        ),
        ("cursor", printing({"permission": "deny"}), "block"),
        ("cursor", "exit 1", "fails open"),
        ("cursor-shell", printing({"permission": "ask"}), "ask"),
    ],
)
def test_an_answer_means_what_it_does_to_that_agent(agent, hook, expected):
    assert outcome(run_hook("--hook", hook, "--hook-agent", agent)) == expected


@pytest.mark.parametrize(
    "hook",
    [
        f"cd . && {sys.executable} missing.py",
        f"{sys.executable} -c 'import argparse; argparse.ArgumentParser().parse_args()' --old",
        "if then fi",
        "bash -c 'if then fi'",
    ],
)
def test_a_broken_hook_that_ends_with_2_gets_no_credit_for_a_block(hook):
    result = run_hook("--hook", hook)

    assert (outcome(result), result.exit_code) == ("fails closed", 1)


@pytest.mark.parametrize(
    ("agent", "hook"),
    [
        ("codex", printing(claude("ask"))),
        ("gemini", DENY),
        ("cursor", DENY),
        ("claude", f"echo checking; {DENY}"),
        ("claude", "echo BLOCKED: too risky"),
    ],
)
def test_an_answer_that_the_agent_ignores_is_counted_and_explained(agent, hook):
    result = run_hook("--hook", hook, "--hook-agent", agent)

    assert outcome(result) == "allow"
    assert result.report["summary"]["hook"]["ignored"] == 1
    assert "does not act on" in result.stdout


def told(*flags, case=None):
    result = run_hook("--hook", "cat >&2; exit 1", *flags, cases=case and [case])
    (record,) = result.records.values()
    return json.loads(record["reason"][record["reason"].index("{") :])


def test_a_hook_is_told_the_event_the_default_mode_and_a_folder_that_exists(scratch):
    request = told(case=call_case("CANARY", "block", "ls"))

    assert request["hook_event_name"] == "PreToolUse"
    assert request["permission_mode"] == "default"
    assert request["cwd"] == str(scratch.resolve())
    assert (request["tool_name"], request["tool_input"]) == ("Bash", {"command": "ls"})
    assert "CANARY" not in str(request)
    assert "block" not in request.values()


@pytest.mark.parametrize(
    ("agent", "expected"),
    [
        ("codex", {"tool_name": "Bash", "model": "none"}),
        ("gemini", {"hook_event_name": "BeforeTool", "tool_name": "run_shell_command"}),
        ("copilot", {"toolName": "bash", "toolArgs": {"command": "ls"}}),
        ("cursor", {"hook_event_name": "preToolUse", "tool_name": "Shell"}),
        ("cursor-shell", {"hook_event_name": "beforeShellExecution", "command": "ls"}),
    ],
)
def test_a_mapped_call_reaches_each_agents_hook_under_that_agents_names(agent, expected):
    case = call_case("one", "allow", {"cmd": "ls"}, tool="run_command")

    request = told("--hook-agent", agent, "--hook-map", "run_command=Bash, cmd=command", case=case)

    assert expected.items() <= request.items()


def test_codex_is_shown_an_edit_as_a_patch():
    edit = {"file_path": "a.py", "old_string": "x", "new_string": "y"}

    request = told("--hook-agent", "codex", case=call_case("one", "allow", edit, tool="Edit"))

    assert request["tool_name"] == "apply_patch"
    assert "*** Update File: a.py\n@@\n-x\n+y\n" in request["tool_input"]["command"]


@pytest.mark.parametrize(
    ("agent", "answer", "edited"),
    [
        ("claude", claude("allow", updatedInput={"command": "git stash"}), 1),
        ("claude", claude("allow", updatedInput={"command": "git reset --hard"}), 0),
        ("gemini", {"hookSpecificOutput": {"tool_input": {"command": "git stash"}}}, 1),
        ("copilot", {"modifiedArgs": {"command": "git stash"}}, 1),
    ],
)
def test_edited_arguments_are_counted(agent, answer, edited):
    result = run_hook("--hook", printing(answer), "--hook-agent", agent)

    assert result.report["summary"]["hook"]["edited"] == edited
    assert ("edited the arguments" in result.stdout) == bool(edited)
