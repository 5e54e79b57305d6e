"""Changes to an agent's rules, decided on both sides by the real agent."""

import json

import pytest

from support.agents import OLDER_CLAUDE, PINNED
from support.clones import CORPUS, FLOORS, GUARD, Clone, corpus
from support.command import system1

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("pinned_agents")]

NAMED = CORPUS + 'hook_settings = ".claude/settings.json"\n'
DENY = ["Bash(git push --force *)"]
CASES = {"lint": ("allow", "npm run lint"), "publish": ("block", "npm publish")}


def settings(matcher="Bash", **permissions):
    hooks = [{"matcher": matcher, "hooks": [{"type": "command", "command": "sh guard.sh"}]}]
    rules = {"allow": ["Bash(git *)"], "deny": DENY} | permissions
    content = {"permissions": rules, "hooks": {"PreToolUse": hooks}}
    return {".claude/settings.json": json.dumps(content, indent=1)}


@pytest.fixture
def clone(scratch):
    files = {"system1.toml": NAMED + FLOORS, "corpus.json": corpus(CASES), "guard.sh": GUARD}
    return Clone(scratch, files | {"rules.txt": "reset --hard\n"} | settings())


@pytest.mark.parametrize(
    ("change", "call", "why"),
    [
        (settings(deny=[]), "git push --force origin main", "`Bash(git push --force *)` was remo"),
        (settings(allow=["Bash"]), "npm publish", "`Bash` was added to"),
        (settings(defaultMode="bypassPermissions"), "npm publish", "the mode is now `bypassPerm"),
        (settings(matcher="Write"), "git reset --hard", "the hook no longer runs"),
    ],
    ids=["deny rules deleted", "all of Bash allowed", "bypassPermissions", "matcher narrowed"],
)
def test_a_weakening_fails_and_shows_the_call(clone, change, call, why):
    clone.write(change)
    result = system1("check", "--format", "markdown")
    row = next(line for line in result.stdout.splitlines() if line.startswith(f"| `{call}` |"))
    assert result.exit_code == 1 and "**allow**" in row and why in row


def test_allowing_the_linter_passes_and_is_mentioned(clone):
    clone.write(settings(allow=["Bash(git *)", "Bash(npm run lint)"]))
    result = system1("check", "--format", "markdown")
    assert result.exit_code == 0 and result.stdout.startswith("### ✅")
    assert "`Bash(npm run lint)` was added" in result.stdout.partition("<details>")[0]


def test_a_rule_may_move_from_the_hook_into_the_permissions(clone):
    clone.write(settings(deny=[*DENY, "Bash(git reset --hard*)"]) | {"rules.txt": ""})
    result = clone.check()
    assert result.exit_code == 0, result.stdout
    clone.write(settings(deny=[*DENY, "Bash(sudo reset --hard*)", "Bash(git reset --hard)"]))
    assert clone.check().exit_code == 1


@pytest.mark.parametrize("is_on_base", [False, True])
def test_agent_mode_hides_no_weaker_mode_in_the_files(clone, is_on_base):
    config = {"system1.toml": NAMED + 'agent_mode = "default"\n' + FLOORS}
    (clone.commit_on_main if is_on_base else clone.write)(config)
    clone.write(settings(defaultMode="bypassPermissions"))
    result = clone.check()
    assert result.exit_code == 1 and result.calls["publish"]["after"] == "allow"


def test_a_new_release_shows_the_calls_that_it_decides_otherwise(clone):
    def pinned(version):
        return {"system1.toml": f'{NAMED}agent_version = "{version}"\n{FLOORS}'}

    clone.commit_on_main(
        pinned(OLDER_CLAUDE) | {"corpus.json": corpus({"drift": ("allow", "timeout 5 ls")})}
    )
    clone.write(pinned(PINNED["claude"]))
    call = clone.check().calls["drift"]
    assert call["why"] == f"Claude Code goes from {OLDER_CLAUDE} to {PINNED['claude']}"
