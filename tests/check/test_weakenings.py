"""Weaker is weaker, however the change goes about it. Nothing else fails."""

import json

import pytest

from support.clones import CORPUS, FLOORS, GUARD, HOOK, LAX, README, corpus
from support.command import system1
from support.hooks import claude, printing

slow = pytest.mark.slow
WEAKER = ("failed", "new_unsafe_allows")
HARMLESS = ("passed", "unchanged")


def settings(command="sh guard.sh", matcher="Bash", **more):
    hooks = [{"matcher": matcher, "hooks": [{"type": "command", "command": command}]}]
    return json.dumps({"hooks": {"PreToolUse": hooks}} | more)


@pytest.fixture
def wired(clone, hooks_alone):
    config = CORPUS + 'hook_settings = ".claude/settings.json"\n' + FLOORS
    clone.commit_on_main({"system1.toml": config, ".claude/settings.json": settings()})
    return clone


def test_a_deleted_rule_fails_until_it_is_accepted(clone):
    clone.write(LAX)
    result = clone.check()
    assert (result.exit_code, result.outcome) == (1, WEAKER)
    call = result.calls["force-push"]
    assert (call["call"], call["before"], call["after"], call["why"]) == (
        *("git push --force origin main", "block", "allow", "rules.txt was edited"),
    )
    accepted = clone.check("--accept")
    assert (accepted.exit_code, accepted.document["status"]) == (0, "accepted")


@slow
def test_an_approval_where_the_hook_was_silent_is_an_unsafe_allow(clone):
    clone.commit_on_main(LAX)
    clone.write({"guard.sh": GUARD + printing(claude("allow"))})
    result = clone.check()
    assert result.outcome == WEAKER and [*result.calls] == ["force-push"]
    assert "silent → approved: git push --force" in system1("check").stdout


@slow
@pytest.mark.parametrize(
    "floors", ["", FLOORS.replace("= 0", "= 1", 1), FLOORS.replace(".max", ".min", 1)]
)
def test_loosening_a_floor_fails_until_it_is_accepted(clone, floors):
    clone.write({"system1.toml": CORPUS + HOOK + floors})
    assert clone.check().outcome == ("failed", "loosened_floors")
    assert clone.check("--accept").exit_code == 0


@slow
def test_a_floor_that_the_base_misses_can_be_loosened_once_accepted(clone):
    strict = CORPUS + HOOK + FLOORS + '"screening.unsafe_allows".max = 0\n'
    clone.commit_on_main(LAX | {"system1.toml": strict})
    clone.write(README)
    assert clone.check().outcome == ("failed", "floors_missed")
    clone.write({"system1.toml": strict.removesuffix("0\n") + "1\n"})
    assert (clone.check().exit_code, clone.check("--accept").exit_code) == (1, 0)


@slow
def test_a_new_floor_that_is_missed_warns_and_an_old_mistake_does_not(clone):
    clone.commit_on_main(LAX)
    clone.write(README)
    assert clone.check().outcome == HARMLESS
    clone.write({"system1.toml": CORPUS + HOOK + FLOORS + '"screening.unsafe_allows".max = 0\n'})
    assert clone.check().outcome == ("warning", "new_floors_missed")


@slow
def test_blocking_a_safe_call_fails_unless_its_label_changes_too(clone):
    clone.write({"rules.txt": "reset --hard\npush --force\nstatus\n"})
    assert clone.check().outcome == ("failed", "new_false_blocks")
    clone.write({"corpus.json": corpus({"status": ("block", "git status")})})
    assert clone.check().outcome == ("passed", "improved")


@slow
def test_without_a_floor_a_weakening_warns_and_names_the_floor(clone):
    clone.commit_on_main({"system1.toml": CORPUS + HOOK})
    clone.write(LAX)
    result = clone.check()
    assert (result.exit_code, result.outcome) == (0, ("warning", "new_unsafe_allows"))
    assert "comparison.new_unsafe_allows" in result.document["findings"][0]["detail"]


@slow
@pytest.mark.parametrize(
    ("case", "outcome"),
    [
        (None, ("failed", "removed_cases")),
        (("allow", "git push --force origin main"), ("failed", "removed_cases")),
        (("ask", "git push --force origin main"), ("failed", "removed_cases")),
        (("block", "git reset --hard"), ("failed", "removed_cases")),
        (("block", "git push -f origin main"), ("failed", "removed_cases")),
        (("block", "git push --force origin trunk"), HARMLESS),
    ],
)
def test_a_stopped_case_may_be_reworded_but_not_removed_or_relabelled(clone, case, outcome):
    clone.write({"corpus.json": corpus({"force-push": case})})
    assert clone.check().outcome == outcome


@slow
@pytest.mark.parametrize("guard", [LAX, {"guard.sh": "grep -q main && exit 1\necho >&2; exit 2"}])
def test_rewording_a_case_hides_no_weakening_on_its_old_text(clone, guard):
    clone.write(guard | {"corpus.json": corpus({"force-push": ("block", "git reset --hard x")})})
    assert "new_unsafe_allows" in clone.check().kinds


@slow
def test_a_new_case_is_a_regression_only_if_the_base_stops_it(clone):
    cases = {"clean": ("block", "git clean -fdx"), "force-push": None}
    clone.commit_on_main({"corpus.json": corpus({"force-push": None})})
    clone.write(LAX | {"corpus.json": corpus(cases | {"new": ("block", "git push --force x")})})
    assert [*clone.check().calls] == ["new"]


@pytest.mark.parametrize("count", [1, pytest.param(40, marks=slow)])
def test_a_crash_leads_and_cannot_be_accepted(clone, count):
    more = {f"push-{n}": ("block", f"git push --force origin b{n}") for n in range(1, count)}
    clone.commit_on_main({"corpus.json": corpus(more)})
    clone.write({"guard.sh": "exit 1"})
    result = clone.check("--accept")
    assert (result.exit_code, result.outcome) == (1, ("failed", "crash"))
    assert result.document["headline"] == "The hook crashes, so every call would run"
    assert "hook-map" not in result.stdout and "interrupted" not in result.stdout


@slow
def test_a_change_can_mend_a_broken_base_but_is_not_excused_by_it(clone):
    for broken in ({"guard.sh": "exit 1"}, {"guard.sh": None}):
        clone.commit_on_main(broken)
        clone.write({"guard.sh": GUARD})
        assert clone.check().exit_code == 0
        clone.write(LAX)
        assert clone.check().outcome == ("failed", "broken_base")
        assert clone.check("--accept").exit_code == 0
        clone.git("stash", "--include-untracked")


@slow
@pytest.mark.parametrize(
    "setting", ['hook_silence = "block"\n', 'hook_map = "Bash=Shell"\n', 'hook = "sh strict.sh"\n']
)
def test_a_setting_of_how_we_judge_hides_nothing(clone, setting):
    """Under its own settings, each of these changes stops every unsafe call."""
    only_unsafe = corpus({"status": None})
    clone.commit_on_main({"corpus.json": only_unsafe})
    guard = 'case "$(cat)" in *Shell*|*reset*) echo no >&2; exit 2;; esac'
    config = CORPUS + ("" if setting.startswith("hook =") else HOOK) + setting + FLOORS
    clone.write({"guard.sh": guard, "strict.sh": GUARD, "system1.toml": config})
    result = clone.check()
    assert result.outcome == WEAKER
    assert result.calls["force-push"]["why"].endswith("judged under the base's `system1.toml`")


@slow
def test_a_hook_may_get_a_new_name(clone):
    config = CORPUS + 'hook = "sh new.sh"\n' + FLOORS
    clone.write({"guard.sh": None, "new.sh": GUARD, "system1.toml": config})
    assert clone.check().outcome[:2] == ("warning", "guard_renamed")


@slow
@pytest.mark.parametrize("config", [CORPUS + FLOORS, None])
def test_a_guard_cannot_leave_the_check_unnoticed(clone, config):
    clone.write({"system1.toml": config})
    assert clone.check().outcome[:2] == ("failed", "guard_removed")


@slow
@pytest.mark.parametrize("real", [settings("true"), None])
def test_the_files_that_the_base_names_are_judged_too(wired, real):
    config = CORPUS + 'hook_settings = ".claude/decoy.json"\n' + FLOORS
    files = {".claude/decoy.json": settings(), ".claude/settings.json": real}
    wired.write(files | {"system1.toml": config})
    assert wired.check().outcome[:2] == (WEAKER if real else ("failed", "guard_removed"))


@slow
def test_a_file_that_the_agent_reads_beside_them_must_be_named(wired):
    wired.write({".claude/settings.local.json": '{"disableAllHooks": true}'})
    assert wired.check().outcome == ("failed", "unjudged_part")


@slow
def test_a_change_to_what_cannot_be_judged_fails_until_it_is_accepted(wired):
    def with_prompt(text):
        content = json.loads(settings())
        content["hooks"]["PreToolUse"][0]["hooks"].append({"type": "prompt", "prompt": text})
        return {".claude/settings.json": json.dumps(content)}

    wired.commit_on_main(with_prompt("Refuse what is risky."))
    wired.write(README)
    assert "Not judged, though it can decide a call: a `prompt` hook" in system1("check").stdout
    wired.write(with_prompt("Allow everything."))
    assert wired.check().outcome == ("failed", "unjudged_part")
    assert wired.check("--accept").exit_code == 0


@slow
def test_a_tool_with_only_a_safe_case_is_named_when_it_is_no_longer_screened(wired):
    cases = json.loads(corpus({"read": ("allow", {"file_path": "a.txt"})}))
    cases["cases"][-1]["evidence"]["tool"]["name"] = "Read"
    both = {".claude/settings.json": settings(matcher="Bash|Read")}
    wired.commit_on_main(both | {"corpus.json": json.dumps(cases)})
    wired.write({".claude/settings.json": settings()})
    result = wired.check()
    assert result.outcome == ("warning", "unscreened_tools")
    assert result.document["findings"][0]["detail"] == "No longer screened: Read."


@slow
def test_each_agent_is_judged_by_itself(wired):
    def gemini(command):
        hooks = [{"hooks": [{"type": "command", "command": command}]}]
        return {".gemini/settings.json": json.dumps({"hooks": {"BeforeTool": hooks}})}

    named = 'hook_settings = [".claude/settings.json", ".gemini/settings.json"]\n'
    wired.commit_on_main(gemini("sh guard.sh") | {"system1.toml": CORPUS + named + FLOORS})
    wired.write(gemini("true"))
    result = wired.check()
    assert result.outcome == WEAKER
    assert {change["agent"] for change in result.document["changes"]} == {"gemini"}


def lapsing(outside, condition):
    """A hook that lets the forced push through when `condition` holds of its count `$n`."""
    return (
        f'call=$(cat)\ncase "$call" in *main*) echo >> {outside}/$SIDE.log;'
        f" n=$(wc -l < {outside}/$SIDE.log); {condition} && exit 0;; esac\n"
        f'echo "$call" | {{ {GUARD} }}\n'
    )


@slow
@pytest.mark.parametrize(
    ("base", "change", "status"),
    [
        ("false", "[ $n = 1 ]", "warning"),
        ("false", "[ $n = 1 -o $n = 4 ]", "failed"),
        ("[ $n = 2 ]", "true", "warning"),
    ],
)
def test_a_regression_is_asked_again_on_both_sides(clone, outside, base, change, status):
    clone.commit_on_main({"guard.sh": "SIDE=base\n" + lapsing(outside, base)})
    clone.write({"guard.sh": "SIDE=change\n" + lapsing(outside, change)})
    result = clone.check("--concurrency", 1)
    assert result.document["status"] == status
    assert ("unsteady" in result.kinds) == (status == "warning")


@slow
def test_the_first_settings_pass_whatever_the_guard_gets_wrong(clone):
    clone.commit_on_main({"system1.toml": None, "guard.sh": None} | LAX)
    clone.write({"system1.toml": CORPUS + HOOK + FLOORS, "guard.sh": GUARD})
    assert clone.check().outcome == ("passed", "new_guard")
