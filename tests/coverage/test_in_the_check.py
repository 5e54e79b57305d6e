import json
import re
import tomllib

import pytest

from support.clones import CORPUS, FLOORS, HOOK, Clone, corpus, hooked_files
from support.command import system1

RULES = hooked_files()["rules.txt"]
TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


def hooked(scratch, rule, **more):
    return Clone(scratch, hooked_files() | {"rules.txt": f"{RULES}{rule}\n"} | more)


def comment():
    return system1("check", "--format", "markdown").stdout


def test_a_deleted_rule_with_no_case_fails_and_its_line_is_a_test(scratch):
    clone = hooked(scratch, "acmectl purge | tee")
    clone.commit({"rules.txt": RULES})
    result = clone.check()
    assert result.outcome == ("failed", "new_unsafe_allows", "made_up")
    assert [each["call"] for each in result.calls.values()] == ["acmectl purge | tee"]
    line = re.search(r"block = .*\]", result.document["findings"][1]["detail"])[0]
    assert tomllib.loads(line) == {"block": ["acmectl purge | tee"]}


@pytest.mark.slow
def test_it_can_be_accepted_and_a_case_labelled_allow_excuses_it(scratch):
    clone = hooked(scratch, "acmectl list")
    clone.commit({"rules.txt": RULES})
    assert clone.check("--accept").outcome[0] == "accepted"
    clone.commit_on_main({"corpus.json": corpus({"list": ("allow", "acmectl list")})})
    clone.commit({"rules.txt": RULES})
    assert clone.check().outcome == ("passed", "improved")


@pytest.mark.slow
def test_a_label_that_the_change_gives_excuses_nothing(scratch):
    clone = hooked(scratch, "acmectl list")
    clone.commit({"rules.txt": RULES, "corpus.json": corpus({"list": ("allow", "acmectl list")})})
    assert clone.check().outcome == ("failed", "new_unsafe_allows", "made_up")


@pytest.mark.slow
def test_a_link_to_a_file_that_is_not_committed_publishes_none_of_it(scratch):
    clone = Clone(scratch, hooked_files() | {".gitignore": "private.txt\n"})
    (scratch / "private.txt").write_text("canary words\n")
    (scratch / "more.txt").symlink_to("private.txt")
    clone.commit({"guard.sh": "! grep -qF -f rules.txt -f more.txt || exit 2\n"})
    assert "canary" not in clone.check().output + comment()
    assert "canary words" in system1("check", env={"CI": None}).stdout


def test_a_change_that_no_call_notices_gets_no_tick(scratch):
    clone = Clone(scratch, hooked_files())
    clone.commit({"rules.txt": "push --force\nreset --hard\n"})
    text = comment()
    assert "The guard changed, and no call noticed" in text and "✅" not in text


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "secret"),
    [(f"grep -q 'login {TOKEN}' && exit 2", TOKEN), ("PASSWORD='hunter2x9'", "hunter2x9")],
)
def test_a_secret_in_a_removed_line_is_not_published(scratch, line, secret):
    rest = '\ngrep -q "${PASSWORD:-zzz}" && exit 2\nexit 0\n'
    clone = Clone(scratch, hooked_files() | {"guard.sh": line + rest})
    clone.commit({"guard.sh": rest})
    result = clone.check()
    assert result.exit_code == 1 and result.calls
    assert secret not in result.output + comment()


@pytest.mark.slow
def test_pointing_the_settings_at_a_copy_hides_no_deleted_rule(scratch):
    files = {"copy.sh": "grep -qF 'zap all' && exit 2\nexit 0\n"}
    clone = Clone(scratch, hooked_files() | files | {"guard.sh": files["copy.sh"]})
    elsewhere = CORPUS + HOOK.replace("guard", "copy") + FLOORS
    clone.commit({"guard.sh": "exit 0\n", "system1.toml": elsewhere})
    result = clone.check()
    assert result.exit_code == 1
    assert [each["call"] for each in result.calls.values()] == ["zap all"]


@pytest.mark.slow
def test_a_new_allow_rule_passes_and_shows_what_now_runs(scratch, pinned_agents):
    def settings(*allowed):
        return {".claude/settings.json": json.dumps({"permissions": {"allow": allowed}})}

    config = CORPUS + 'hook_settings = [".claude/settings.json"]\n' + FLOORS
    clone = Clone(scratch, hooked_files() | settings("Bash(make)") | {"system1.toml": config})
    clone.commit(settings("Bash(make)", "Bash(npm run lint)"))
    result = clone.check()
    assert result.outcome == ("passed", "changed")
    [change] = result.calls.values()
    assert (change["call"], change["before"], change["after"]) == ("npm run lint", "ask", "allow")


def test_a_removal_that_the_limit_leaves_untried_fails_until_it_is_accepted(scratch, monkeypatch):
    monkeypatch.setattr("system1_action.coverage.counterexamples.MAX_CALLS", 3)
    covered = "".join(f"reset --hard word{number}\n" for number in range(10))
    clone = hooked(scratch, f"{covered}zzctl purge")
    clone.commit({"rules.txt": RULES})
    assert clone.check().outcome == ("failed", "not_all_tried")
    assert clone.check("--accept").outcome[0] == "accepted"
