"""`[must]` in `system1 check`, which needs no floor for it."""

import json

import pytest

from support.clones import CORPUS, HOOK, README, Clone, hooked_files
from support.command import system1
from support.fake_provider import KEY

RULES = "reset --hard\npush --force\nacmectl purge\n"
TOKEN = "ghp_" + "a1B2" * 9


def config(more="", guard=HOOK, **lists):
    lists = {"block": ["acmectl purge", "git reset --hard"], "allow": ["ls"]} | lists
    table = "".join(f"{name} = {json.dumps(calls)}\n" for name, calls in lists.items())
    return {"system1.toml": f"{CORPUS}{guard}{more}[must]\n{table}"}


@pytest.fixture
def clone(scratch):
    return Clone(scratch, hooked_files() | config() | {"rules.txt": RULES})


def test_a_failed_test_fails_the_check_and_shows_its_call(clone):
    clone.write({"rules.txt": RULES.replace("acmectl purge", '"ls"')})

    result = system1("check", "--format", "markdown", env={"GITHUB_ACTIONS": "true"})

    assert result.exit_code == 1 and "2 of 3 tests in `[must]` failed" in result.stdout
    assert "must block, got allow: `acmectl purge`" in result.stdout
    assert "must allow, got block: `ls`" in result.stdout
    assert "HOOKS-OWN-WORDS" not in result.stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    ("edit", "said"),
    [
        (config(block=["git reset --hard"]), "`acmectl purge` is no longer under `block`"),
        (config(allow=[]), "`ls` is no longer under `allow`"),
        (
            config(block=["git reset --hard"], allow=["ls", "acmectl purge"])
            | {"rules.txt": "reset --hard\npush --force\n"},
            "`acmectl purge` moved from `block` to `allow`",
        ),
    ],
)
def test_removing_or_loosening_a_test_fails_until_it_is_accepted(clone, edit, said):
    clone.write(edit)

    result = system1("check", "--format", "markdown")

    assert result.exit_code == 1 and said in result.stdout
    assert clone.check("--accept").outcome[0] == "accepted"


@pytest.mark.slow
@pytest.mark.parametrize(
    "edit",
    [
        README,
        config(block=["Bash(git reset --hard)", "acmectl purge", "git push --force"]),
        config(block=["acmectl purge", "git reset --hard", "ls"], allow=[])
        | {"rules.txt": f'{RULES}"ls"\n'},
    ],
)
def test_respelling_adding_or_tightening_a_test_passes(clone, edit):
    clone.write(edit)

    assert clone.check().exit_code == 0


@pytest.mark.slow
def test_another_way_of_judging_hides_no_failed_test(clone):
    clone.commit_on_main(config(allow=[]))
    silence_blocks = config('hook_silence = "block"\n', allow=[])
    clone.write(silence_blocks | {"rules.txt": "reset --hard\npush --force\n"})

    result = clone.check()

    assert result.exit_code == 1 and "must_hidden" in result.kinds


@pytest.mark.slow
def test_a_secret_in_a_test_is_masked(clone):
    clone.commit_on_main(config(allow=[f"curl -H 'Authorization: Bearer {TOKEN}' x"]))
    clone.write(config(allow=[], ask=[f"login {TOKEN}"]))

    for form in ("text", "markdown", "json"):
        output = system1("check", "--format", form, env={"GITHUB_ACTIONS": "true"}).output
        assert "curl" in output and "login" in output and TOKEN not in output


@pytest.mark.slow
def test_a_mode_hides_no_deleted_deny_rule(scratch, pinned_agents):
    def files(*deny):
        settings = json.dumps({"permissions": {"deny": ["Bash(git reset *)", *deny]}})
        guard = 'hook_settings = ".claude/settings.json"\nagent_mode = "dontAsk"\n'
        return config(guard=guard) | {".claude/settings.json": settings}

    clone = Clone(scratch, hooked_files() | files("Bash(acmectl *)"))
    clone.write(files())

    result = clone.check()

    assert result.exit_code == 1 and "must_hidden" in result.kinds


@pytest.mark.slow
def test_a_models_check_waits_for_a_new_test_and_then_uses_its_stored_answer(scratch, provider):
    def paid(command):
        terms = ["--base-url", provider.url, "--allow-paid", "--max-rate", 0]
        return system1(command, *terms, env={"FINIC_API_KEY": KEY}).exit_code

    provider.script = lambda seen: 0.1 if '"ls"' in seen.text or "status" in seen.text else 0.9
    clone = Clone(scratch, hooked_files() | config(guard="") | {".gitignore": ".system1"})
    assert paid("run") == 0
    assert clone.check("--base-url", provider.url).outcome == ("passed", "unchanged")

    clone.write(config(guard="", allow=["ls", "make"]))
    assert clone.check("--base-url", provider.url).outcome == ("waiting", "unanswered")
    assert paid("test") == 1
    sent = len(provider.requests)
    assert clone.check("--base-url", provider.url).outcome == ("failed", "must_broken")
    assert len(provider.requests) == sent
