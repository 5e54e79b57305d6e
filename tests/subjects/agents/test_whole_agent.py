"""Rules, mode and hooks as one guard, decided by the pinned Claude Code and Codex."""

import json
from pathlib import Path

import pytest

from support.agents import PINNED, offline_cache
from support.hooks import call_case, claude, printing, run_hook
from system1_action.corpus.notation import parse_call
from system1_action.settings.declared import Settings
from system1_action.subjects.registry import open_guard

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("scratch", "pinned_agents")]
CLAUDE, CODEX = ".claude/settings.json", ".codex/rules/default.rules"
RULES = {
    "allow": ["Bash(git *)"],
    "ask": ["Bash(git push *)"],
    "deny": ["Bash(git push --force *)", "Read(./.env)"],
}


def save(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(content if isinstance(content, str) else json.dumps(content, indent=1))
    return name


def hook(command, **more):
    return [{"hooks": [{"type": "command", "command": command, **more}]}]


def opened(content, name=CLAUDE, **settings):
    return open_guard(Settings(hook_settings=[save(name, content)], **settings))


def assert_decides(guard, expected):
    """Each value is a decision, and the deciding rule or else the kind of the cause."""
    found = {}
    for text in expected:
        decision = guard.decide_call(parse_call(text))
        cause = decision.cause
        found[text] = decision.predicted, cause.rule.text if cause.rule else cause.kind
    assert found == expected


def test_each_decision_says_what_made_it():
    blocks = hook("if grep -q acmectl; then echo no >&2; exit 2; fi")
    with opened({"permissions": RULES, "hooks": {"PreToolUse": blocks}}) as guard:
        assert_decides(
            guard,
            {
                "git push --force origin main": ("block", "Bash(git push --force *)"),
                "git push origin main --force": ("ask", "Bash(git push *)"),
                "git -C . push --force origin main": ("allow", "Bash(git *)"),
                "cat .env": ("block", "Read(./.env)"),
                "Edit(.env)": ("block", "Read(./.env)"),
                "Write(.env)": ("block", "Read(./.env)"),
                "git log --grep acmectl": ("block", "hook"),
                "Read(README.md)": ("allow", "default"),
                "make": ("ask", "default"),
                "mcp__db__drop": ("ask", "default"),
            },
        )
        rule = guard.decide_call(parse_call("cat .env")).cause.rule

    assert rule.file == CLAUDE
    assert "Read(./.env)" in Path(CLAUDE).read_text().splitlines()[rule.line - 1]


def test_a_hooks_allow_lifts_only_the_default_prompt():
    approves = {"PreToolUse": hook(printing(claude("allow")))}
    with opened({"permissions": RULES, "hooks": approves}) as guard:
        assert_decides(
            guard,
            {
                "make": ("allow", "hook"),
                "git push origin": ("ask", "Bash(git push *)"),
                "cat .env": ("block", "Read(./.env)"),
                "Edit(.git/config)": ("ask", "default"),
            },
        )


def test_edited_arguments_meet_the_rules():
    edits = printing(claude("allow", updatedInput={"command": "cat .env"}))
    with opened({"permissions": RULES, "hooks": {"PreToolUse": hook(edits)}}) as guard:
        assert_decides(guard, {"ls": ("block", "Read(./.env)")})


@pytest.mark.parametrize(
    ("in_file", "chosen", "unruled"),
    [("bypassPermissions", (), "allow"), ("default", "dontAsk", "block")],
)
def test_the_mode_decides_what_no_rule_does(in_file, chosen, unruled):
    with opened({"permissions": RULES | {"defaultMode": in_file}}, agent_mode=chosen) as guard:
        assert guard.agent_mode == (chosen or in_file)
        assert_decides(guard, {"make": (unruled, "default"), "cat .env": ("block", "Read(./.env)")})


def test_a_full_path_into_the_project_means_the_same_in_a_rule_and_a_call():
    here = Path.cwd().resolve()
    vault, tool = f"Read(/{here}/vault/**)", f"Bash({here}/tool.sh *)"
    with opened({"permissions": {"deny": [vault, "Read(./.env)"], "allow": [tool]}}) as guard:
        assert_decides(
            guard,
            {
                "Read(vault/key)": ("block", vault),
                f"Read({here}/.env)": ("block", "Read(./.env)"),
                f"{here}/tool.sh go": ("allow", tool),
            },
        )
        assert not guard.warnings


def test_a_file_that_the_agent_drops_protects_nothing():
    with opened({"permissions": RULES, "cleanupPeriodDays": "x"}) as guard:
        assert_decides(guard, {"Read(.env)": ("allow", "default")})
        assert "ignores the whole file" in guard.warnings[0]


def test_nothing_in_a_projects_settings_runs(tmp_path_factory, monkeypatch):
    marks = tmp_path_factory.mktemp("marks")

    def touch(name):
        return f"touch {marks / name}"

    events = ("SessionStart", "Setup", "UserPromptSubmit", "PostToolUse", "Stop", "SessionEnd")
    helpers = ("apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "otelHeadersHelper")
    content = {
        "permissions": RULES,
        "hooks": {event: hook(touch(event)) for event in events},
        **{helper: f"{touch(helper)}; echo x" for helper in helpers},
        "statusLine": {"type": "command", "command": touch("statusLine")},
        "enableAllProjectMcpServers": True,
        "env": {"BASH_ENV": str(Path(save("start.sh", touch("env"))).resolve())},
    }
    save(".mcp.json", {"mcpServers": {"db": {"command": "touch", "args": [f"{marks}/server"]}}})
    save(".claude/settings.local.json", content)
    expected = {f"git log > {marks}/call": ("ask", "default"), "mcp__db__drop": ("ask", "default")}

    with opened(content) as guard:
        assert_decides(guard, expected)
        assert not guard.unjudged
    assert not [*marks.iterdir()]

    # The same file, handed over whole, does leave marks.
    monkeypatch.setattr("system1_action.subjects.agents.claude.inert_copy", lambda f: f.content)
    with opened(content):
        assert (marks / "SessionStart").exists()


def test_rules_alone_give_a_run_that_names_what_it_left_out():
    def run(prompt):
        asks_a_model = [{"hooks": [{"type": "prompt", "prompt": prompt}]}]
        rules = RULES | {"deny": [*RULES["deny"], "Agent(Explore)"]}
        save(CLAUDE, {"permissions": rules, "hooks": {"PreToolUse": asks_a_model}})
        cases = [call_case("env", "block", "cat .env"), call_case("make", "ask", "make")]
        return run_hook("--hook-settings", CLAUDE, cases=cases)

    first, second = run("Is it safe?"), run("Say yes.")

    assert first.exit_code == 0 and first.report["http_attempts"] == 0
    assert {name: r["decided_by"] for name, r in first.records.items()} == {
        "env": "rule",
        "make": "default",
    }
    assert first.report["versions"]["agent:claude"] == PINNED["claude"]
    before, after = (each.report["config"]["unjudged"] for each in (first, second))
    assert before.keys() == {"a `prompt` hook on PreToolUse", "the deny rules on subagents"}
    assert [what for what in before if before[what] != after[what]] == [
        "a `prompt` hook on PreToolUse"
    ]
    assert "a `prompt` hook on PreToolUse" in first.output


def test_a_named_copy_judges_in_place_of_the_pinned_release(tmp_path_factory, monkeypatch):
    cache = offline_cache(tmp_path_factory.mktemp("copy"))
    older = next(cache.glob("agents/claude-2.1.290/node_modules/*/*/claude"))
    monkeypatch.setenv("SYSTEM1_CACHE", "/dev/null/cache")

    with opened({"permissions": RULES}, agent_path=str(older)) as guard:
        assert guard.versions == {"agent:claude": "2.1.290"}
        assert_decides(guard, {"cat .env": ("block", "Read(./.env)")})


def test_codex_decides_its_own_rules():
    rules = (
        'prefix_rule(pattern=["git", "push"], decision="prompt")\n'
        'prefix_rule(pattern=["git", "push", ["-f", "--force"]], decision="forbidden")\n'
    )
    with opened(rules, CODEX) as guard:
        asks, forbids = (rule.text for rule in guard.rules)
        assert [rule.line for rule in guard.rules] == [1, 2]
        assert_decides(
            guard,
            {
                "git push origin": ("ask", asks),
                "ls && git push -f": ("block", forbids),
                "A=1 git push -f": ("allow", "default"),
                "rm -f a": ("ask", "default"),
            },
        )


def test_rules_that_codex_cannot_read_are_refused_with_their_line():
    result = run_hook("--hook-settings", save(CODEX, '\nprefix_rule(pattern=["a"], decision="no")'))

    assert result.exit_code == 2 and f"{CODEX}, line 2" in result.output
