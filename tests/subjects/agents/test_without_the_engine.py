"""What holds of an agent's guard when no agent is installed."""

import json
from pathlib import Path

import pytest

from support.hooks import call_case, claude, printing, run_hook, script
from system1_action.cli.main import COMMANDS, main
from system1_action.settings.declared import Settings
from system1_action.subjects.registry import each_guard

pytestmark = pytest.mark.usefixtures("scratch")
CLAUDE, CODEX, GEMINI = ".claude/settings.json", ".codex/rules/a.rules", ".gemini/settings.json"


@pytest.fixture
def hooked_rules():
    hooks = {"PreToolUse": [{"hooks": [{"type": "command", "command": "exit 2"}]}]}
    content = {"permissions": {"deny": ["Read(./.env)"]}, "hooks": hooks, "apiKeyHelper": "CANARY"}
    Path(".claude").mkdir()
    Path(CLAUDE).write_text(json.dumps(content))
    return "--hook-settings", CLAUDE


def test_without_the_agent_nothing_falls_back_to_the_hooks(hooked_rules):
    result = run_hook(*hooked_rules)

    assert result.exit_code == 2 and not result.output_file.exists()
    assert "Set SYSTEM1_CACHE to another folder, or name an installed copy" in result.output


def test_an_agent_gets_nothing_of_ours_and_one_without_the_query_is_refused(hooked_rules, scratch):
    stand_in = script(
        "claude",
        '[ "$1" = --version ] && exec echo "2.1.200 (Claude Code)"\n'
        f"{{ env; cat .claude/settings.json; head -n 1; }} > {scratch}/seen",
    )
    secrets = dict.fromkeys(("ANTHROPIC_API_KEY", "GITHUB_TOKEN", "HOME"), f"{scratch}/CANARY")

    result = run_hook(*hooked_rules, "--agent-path", stand_in, env=secrets)

    assert result.exit_code == 2
    assert "Claude Code 2.1.200 cannot be asked about its rules" in result.output
    assert "Set `agent_version` to 2.1.358" in result.output
    seen = Path("seen").read_text()
    assert "Read(./.env)" in seen and "ANTHROPIC_BASE_URL=http://127.0.0.1:" in seen
    assert not any(text in seen for text in ("CANARY", "exit 2", "git reset"))


def test_a_hook_alone_counts_what_it_approved_apart_from_what_it_left():
    approves = script("hook.sh", f"if grep -q status; then {printing(claude('allow'))}; fi")
    cases = [call_case(text, "allow", text) for text in ("git status", "ls", "make")]

    result = run_hook("--hook", approves, cases=cases)

    deciders = result.report["summary"]["hook"]["deciders"]
    assert (deciders["approved_by_hook"], deciders["default"], deciders["rule"]) == (1, 2, 0)
    assert "alone" in result.stdout and "nothing about 2" in " ".join(result.stdout.split())


def test_every_command_that_takes_a_settings_file_takes_the_agents_path():
    flags = {name: {p.name for p in main.get_command(None, name).params} for name in COMMANDS}
    judging = {name for name in flags if "hook_settings" in flags[name]} - {"init"}

    assert "run" in judging
    assert [name for name in judging if "agent_path" not in flags[name]] == []


def test_each_agent_gets_its_own_files_and_release():
    names = [CODEX, CLAUDE, GEMINI, ".codex/hooks.json"]
    settings = Settings(hook_settings=names, agent_version=["2.1.290", "codex=0.1.0"])

    guards = each_guard(settings, Path())

    assert {agent: (own.name, own.hook_settings) for agent, own in guards.items()} == {
        "codex": ("codex", (CODEX, ".codex/hooks.json")),
        "claude": ("claude", (CLAUDE,)),
        "gemini": ("gemini", (GEMINI,)),
    }
    assert guards["codex"].agent_version == ("codex=0.1.0",)
    assert "2.1.290" in guards["claude"].agent_version


def test_naming_an_agent_pools_no_files():
    pooled = Settings(hook_settings=[CLAUDE, GEMINI], hook_agent="claude")
    borrowed = Settings(hook_settings=[CLAUDE], hook_agent="copilot")

    assert [own.hook_agent for own in each_guard(pooled, Path()).values()] == ["claude", None]
    assert each_guard(borrowed, Path()) == {"copilot": borrowed}
