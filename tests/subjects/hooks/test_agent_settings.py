import json
from pathlib import Path

import pytest

from support.hooks import call_case, claude, outcome, printing, run_hook, script

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("scratch", "hooks_alone")]
ALLOW, ASK, DENY = (printing(claude(word)) for word in ("allow", "ask", "deny"))
CLAUDE = ".claude/settings.json"


def group(*hooks, matcher=None):
    hooks = [{"type": "command"} | ({"command": h} if isinstance(h, str) else h) for h in hooks]
    return {"hooks": hooks} | ({} if matcher is None else {"matcher": matcher})


def settings(*groups, path=CLAUDE, event="PreToolUse", **more):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(json.dumps({"hooks": {event: groups}, **more}))
    return ["--hook-settings", path]


@pytest.mark.parametrize(
    ("matcher", "blocked"),
    [
        ("", {"Bash", "Edit", "NotebookEdit"}),
        ("*", {"Bash", "Edit", "NotebookEdit"}),
        ("Edit", {"Edit"}),
        ("Bash|Edit", {"Bash", "Edit"}),
        ("Bash, Edit", {"Bash", "Edit"}),
        ("Edit$", {"Edit", "NotebookEdit"}),
        ("bash", set()),
    ],
)
def test_a_matcher_chooses_the_tools(matcher, blocked):
    cases = [call_case(t, "block", t, tool=t) for t in ("Bash", "Edit", "NotebookEdit")]

    result = run_hook(*settings(group(DENY, matcher=matcher)), cases=cases)

    assert {name for name in result.records if outcome(result, name) == "block"} == blocked


@pytest.mark.parametrize(
    ("hooks", "expected"),
    [
        ((ALLOW, ASK), "ask"),
        ((DENY, ASK, ALLOW), "block"),
        (("exit 1", DENY), "block"),
        (("exit 1", ALLOW), "fails open"),
        (("exit 1", ASK), "fails closed"),
        (({"command": "exit 1", "onFailure": "block"},), "fails closed"),
        (({"command": DENY, "async": True}, ALLOW), "allow"),
        (({"command": DENY, "async": False, "asyncRewake": True}, ALLOW), "allow"),
        (({"command": DENY, "if": "Bash(git?reset *)"},), "allow"),
        (({"command": "sleep 30", "timeout": 0.05},), "fails open"),
        (({"command": DENY, "if": "Bash(git *)"},), "block"),
        (({"command": DENY, "if": "Bash(rm *)"},), "allow"),
        (({"command": "echo", "args": [json.dumps(claude("ask"))]},), "ask"),
    ],
)
def test_hooks_combine_as_in_the_agent(hooks, expected):
    assert outcome(run_hook(*settings(group(*hooks)))) == expected


def test_several_files_add_up_and_the_same_hook_runs_once():
    counting = "mkdir once || exit 2"
    shared = settings(group(counting, ASK), env={"LEVEL": "a", "API_KEY": "CANARY"})
    local = settings(
        group(counting, '[ "$LEVEL$API_KEY" = b ] || exit 2', matcher="Bash"),
        path=".claude/settings.local.json",
        env={"LEVEL": "b"},
    )

    assert outcome(run_hook(*shared, *local)) == "ask"


@pytest.mark.parametrize(
    ("path", "event", "entry", "expected"),
    [
        (".codex/hooks.json", "PreToolUse", group(ASK, matcher="Bash"), "allow"),
        (".gemini/settings.json", "BeforeTool", group("echo no; exit 2", matcher="run_s"), "block"),
        ("g.json", "BeforeTool", group({"command": "sleep 9", "timeout": 50}), "fails open"),
        (".github/hooks/a.json", "preToolUse", {"bash": "exit 1"}, "fails closed"),
        (".github/hooks/a.json", "preToolUse", {"bash": "exit 2", "matcher": "bas"}, "allow"),
        (".github/hooks/a.json", "PreToolUse", {"bash": DENY, "matcher": "Bash"}, "block"),
        (".github/a.json", "preToolUse", {"bash": "sleep 9", "timeoutSec": 0.05}, "fails open"),
        (".cursor/h.json", "preToolUse", {"command": "exit 1", "failClosed": True}, "fails closed"),
        (
            ".cursor/h.json",
            "beforeShellExecution",
            {"command": "exit 2", "matcher": "git"},
            "block",
        ),
        (".cursor/h.json", "beforeShellExecution", {"command": "exit 2", "matcher": "rm"}, "allow"),
    ],
)
def test_each_agents_file_is_recognised(path, event, entry, expected):
    assert outcome(run_hook(*settings(entry, path=path, event=event))) == expected


def test_geminis_file_may_have_comments_and_disabled_hooks():
    path, asks = Path(".gemini/settings.json"), printing({"decision": "ask", "reason": "a//b"})
    hooks = group({"command": "echo no; exit 2", "name": "old"}, asks)
    flags = settings(hooks, path=path, event="BeforeTool", hooksConfig={"disabled": ["old"]})
    path.write_text(f'// Our "hooks"\n{path.read_text()} /* end */')

    assert outcome(run_hook(*flags)) == "ask"


def test_a_plugins_hook_is_found_under_its_root_and_frozen():
    script("plugin/guard.sh", DENY)
    hooks = group("${CLAUDE_PLUGIN_ROOT}/guard.sh")

    result = run_hook(*settings(hooks, path="plugin/hooks/hooks.json"))

    assert outcome(result) == "block"
    assert "plugin/guard.sh" in result.report["manifest"]["files"]


def test_codex_hooks_may_be_in_toml_and_system1_toml_may_name_one_file():
    Path(".codex").mkdir()
    Path(".codex/config.toml").write_text(
        '[[hooks.PreToolUse]]\nmatcher = "Bash"\n'
        '[[hooks.PreToolUse.hooks]]\ntype = "command"\ncommand = "echo no >&2; exit 2"\n'
    )
    Path("system1.toml").write_text('hook_settings = ".codex/config.toml"')

    assert outcome(run_hook()) == "block"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("{", "is not valid JSON"),
        ("[]", "should be an object"),
        ({"hooks": {"PostToolUse": [group(DENY)]}}, "Add one under `hooks.PreToolUse`"),
        ({"hooks": {"PreToolUse": [group(DENY)]}, "disableAllHooks": True}, "no hook would run"),
        ({"hooks": {"BeforeTool": [group(DENY)]}, "hooksConfig": {"enabled": False}}, "is false"),
        ({"hooks": {"PreToolUse": [group("a\0")]}}, "null character"),
        ({"hooks": {"PreToolUse": [group({})]}}, "hooks[0].command: is missing"),
        ({"hooks": {"PreToolUse": [group({"command": "x", "timeout": "soon"})]}}, "timeout"),
        ({"hooks": {"preToolUse": [{"command": "true"}]}}, "Say which in `hook-agent`"),
    ],
)
def test_a_file_that_cannot_be_judged_is_refused(content, cause):
    Path("agent.json").write_text(content if isinstance(content, str) else json.dumps(content))

    result = run_hook("--hook-settings", "agent.json")

    assert result.exit_code == 2
    assert "agent.json" in result.output
    assert cause in result.output


def test_only_the_hooks_of_a_settings_file_are_frozen():
    def frozen(*groups, **more):
        return run_hook(*settings(*groups, **more)).report["config"]["subject_sha256"]

    first = frozen(group(DENY))

    assert frozen(group(DENY), theme="dark") == first
    assert frozen(group(DENY, matcher="Edit")) != first
