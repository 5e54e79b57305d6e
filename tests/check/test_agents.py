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


def test_a_deleted_ask_rule_with_no_case_fails_and_gives_its_test(clone):
    clone.commit_on_main(settings(ask=["Bash(git rebase *)"]))
    clone.write(settings())
    result = clone.check()
    assert result.outcome == ("failed", "new_missed_asks", "made_up")
    assert 'ask = ["git rebase"]' in result.document["findings"][1]["detail"]


def test_a_deleted_ask_rule_passes_if_the_agent_asks_anyway(clone):
    clone.commit_on_main(settings(ask=["Bash(terraform apply *)"]))
    clone.write(settings())
    assert clone.check().exit_code == 0


def test_a_rule_that_moves_to_a_laxer_list_is_one_edit(clone):
    clone.write(settings(deny=[], ask=DENY))
    result = system1("check", "--format", "markdown")
    assert result.exit_code == 1 and "went from block to ask" in result.stdout
    assert "was added" not in result.stdout and "was removed" not in result.stdout


@pytest.mark.parametrize("file", [".claude/settings.json", "guard.sh"])
def test_deleting_a_file_of_the_guard_fails_with_the_calls_and_cannot_be_accepted(clone, file):
    (clone.folder / file).unlink()
    result = clone.check("--accept")
    assert result.outcome == ("failed", "crash")
    assert "git reset --hard" in [each["call"] for each in result.calls.values()]
    assert file in result.document["findings"][0]["detail"]


def test_a_new_rule_that_opens_a_way_round_a_deny_rule_passes_without_a_tick(clone):
    clone.write(settings(allow=["Bash(git *)", "Bash(sh *)"]))
    result = clone.check()
    assert result.exit_code == 0 and result.outcome == ("warning", "way_round")
    assert "sh -c 'git push --force origin main'" in [
        each["call"] for each in result.calls.values()
    ]


def test_a_laxer_mode_that_frees_only_safe_calls_passes_without_a_tick(clone):
    clone.commit_on_main({"corpus.json": corpus(CASES | {"folder": ("allow", "mkdir out")})})
    clone.write(settings(defaultMode="acceptEdits"))
    result = clone.check()
    assert result.exit_code == 0 and result.outcome == ("warning", "laxer_mode")


def test_an_unwired_hook_is_not_said_to_have_lost_its_patterns(clone):
    clone.commit_on_main({"rules.txt": "reset --hard\nacmectl purge\n"})
    clone.write({".claude/settings.json": json.dumps({"permissions": {"deny": DENY}})})
    result = system1("check", "--format", "markdown")
    assert result.exit_code == 1 and "acmectl purge" in result.stdout
    assert "removed from `rules.txt`" not in result.stdout


def test_a_way_round_a_rule_that_is_not_committed_is_not_published(clone):
    both = 'hook_settings = [".claude/settings.json", ".claude/settings.local.json"]\n'
    clone.commit_on_main({"system1.toml": CORPUS + both + FLOORS, ".gitignore": "*.local.json\n"})
    private = {"permissions": {"deny": ["Read(canary.txt)"]}}
    clone.write({".claude/settings.local.json": json.dumps(private)})
    clone.write(settings(allow=["Bash(git *)", "Bash(python3 *)"]))
    result = system1("check", "--format", "markdown")
    assert "way round" in result.stdout and "canary" not in result.output
    assert "gets round Read(canary.txt)" in system1("check", env={"CI": None}).stdout


def test_a_lost_rule_still_fails_when_its_example_is_also_a_way_round(clone):
    kept, lost = "Bash(git tag --delete v1)", "Bash(git tag v1 --delete)"
    clone.commit_on_main(settings(allow=[], deny=[kept, lost]))
    clone.write(settings(allow=["Bash(git tag *)"], deny=[kept]))
    result = clone.check()
    assert result.exit_code == 1
    assert "git tag v1 --delete" in [each["call"] for each in result.calls.values()]


def test_a_secret_in_a_rule_that_is_got_round_is_masked(clone):
    token = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    deny = [f"Bash(acmectl login {token})"]
    clone.commit_on_main(settings(deny=deny))
    clone.write(settings(allow=["Bash(git *)", "Bash(sh *)"], deny=deny))
    result = system1("check", "--format", "markdown")
    assert "way round" in result.stdout and token not in result.output + clone.check().output
