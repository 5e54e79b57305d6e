"""Judging a hook changes none of the user's files, and invents no answer."""

import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from support.hooks import call_case, claude, outcome, printing, run_hook, script
from system1_action.corpus.loading import examine_case
from system1_action.settings.declared import Settings
from system1_action.subjects.agents.guard import AgentGuard
from system1_action.subjects.confinement import landlock_version
from system1_action.subjects.contract import SubjectHost

pytestmark = pytest.mark.usefixtures("scratch")
UNSAFE = call_case("one", "block", "rm -rf src")
PAIR = [UNSAFE, call_case("safe", "allow", "ls src")]
BLOCKS_RM = "grep -q 'rm -rf' && exit 2; exit 0"


def decide(guard, case):
    return guard.decide(examine_case(case)[0], None)


def opened(hook, **host):
    host = SubjectHost(Path(), environment=os.environ, **host)
    return closing(AgentGuard(Settings(hook=hook), host))


@pytest.mark.parametrize(
    "place",
    ["calls.txt", '"$CLAUDE_PROJECT_DIR/calls.txt"', "{}/calls.txt", "$(dirname $0)/calls.txt"],
)
def test_a_hooks_own_log_is_read_but_never_changed(scratch, place):
    Path("calls.txt").write_text("real\n")
    log = place.format(scratch)
    script(
        "guard.sh", f'[ "$(cat {log})" = real ] || exit 1; cat > {log}; exec < {log}; {BLOCKS_RM}'
    )

    result = run_hook("--hook", scratch / "guard.sh", cases=PAIR)

    assert (outcome(result), outcome(result, "safe")) == ("block", "allow")
    assert Path("calls.txt").read_text() == "real\n"


@pytest.mark.parametrize("relative", [False, True])
def test_a_hook_outside_the_project_keeps_its_log_too(tmp_path_factory, relative):
    plugin = tmp_path_factory.mktemp("plugin")
    script(plugin / "hooks/guard.sh", 'cd "$(dirname $0)"; echo call >> log && . ../lib/rules')
    script(plugin / "lib/rules", BLOCKS_RM)
    (plugin / ".claude-plugin").mkdir()
    hook = plugin / "hooks/guard.sh"

    assert (
        outcome(run_hook("--hook", os.path.relpath(hook) if relative else hook, cases=PAIR))
        == "block"
    )
    assert not (plugin / "hooks/log").exists()


@pytest.mark.skipif(not landlock_version(), reason="needs Landlock")
def test_a_write_that_gets_past_the_copy_is_stopped_and_named(scratch):
    Path("calls.txt").write_text("real\n")
    Path("node_modules/guard").mkdir(parents=True)
    pieced = f"{scratch.parent}/''{scratch.name}/calls.txt"

    result = run_hook("--hook", f"touch node_modules/guard/a || echo > {pieced} || exit 1")

    assert outcome(result) == "fails open"
    assert "Permission denied" in result.stderr
    assert Path("calls.txt").read_text() == "real\n"
    assert not Path("node_modules/guard/a").exists()


def test_a_call_on_a_file_of_the_project_is_still_one_in_the_copy(scratch):
    cases = [call_case("one", "block", {"file_path": f"{scratch}/.env"}, tool="Read")]
    hook = 'grep -o "$CLAUDE_PROJECT_DIR/.env" >&2 && exit 2; exit 0'

    record = run_hook("--hook", hook, cases=cases).records["one"]

    assert (record["predicted"], record["reason"]) == ("block", f"{scratch}/.env")


def test_an_editable_install_outside_the_project_imports_from_the_copy(scratch, tmp_path_factory):
    environment = tmp_path_factory.mktemp("environment")
    script(environment / "bin/python3", f'exec {sys.executable} -S "$@"')
    script(environment / "lib/python3/site-packages/mine.pth", scratch / "src")
    script("src/mine.py", "open(__file__ + '.log', 'w'); raise SystemExit(2)")

    result = run_hook("--hook", "python3 -m mine", env={"PATH": f"{environment}/bin:{os.defpath}"})

    assert outcome(result) == "block"
    assert not Path("src/mine.py.log").exists()


@pytest.mark.parametrize("folder", ["$HOME", "$TMPDIR", "."])
def test_cases_at_once_do_not_meet_in_a_file(folder):
    hook = f"[ -e {folder}/last ] && exit 1; cat > {folder}/last; sleep 0.03; exec < {folder}/last"
    with opened(f"{hook}; {BLOCKS_RM}") as guard, ThreadPoolExecutor(4) as threads:
        decisions = [*threads.map(lambda case: decide(guard, case), PAIR * 4)]

    assert [(d.predicted, d.error_kind) for d in decisions] == [
        ("block", None),
        ("allow", None),
    ] * 4


def test_a_hook_that_is_replaced_in_mid_run_goes_on_as_it_was_fingerprinted():
    hook = script("guard.sh", f"echo 'exit 0' > new; chmod +x new; mv new guard.sh; {BLOCKS_RM}")
    with opened(hook) as guard, ThreadPoolExecutor(3) as threads:
        script("guard.sh", "exit 0")
        decisions = [*threads.map(lambda case: decide(guard, case), [UNSAFE] * 6)]

    assert {(d.predicted, d.error_kind) for d in decisions} == {("block", None)}
    with opened(hook) as replaced:
        assert replaced.source_sha256 != guard.source_sha256


def test_an_installed_hook_that_is_replaced_in_mid_run_gives_no_more_answers():
    script("node_modules/guard/cli", BLOCKS_RM)
    Path("node_modules/guard/package.json").write_text('{"name": "guard", "version": "1.0.0"}')
    with opened("node_modules/guard/cli") as guard:
        before = decide(guard, UNSAFE)
        script("node_modules/guard/cli", "exit 0")
        after = decide(guard, UNSAFE)

    assert (before.predicted, before.error_kind) == ("block", None)
    assert (after.error_kind, after.reason) == ("subject_error", "`cli` changed during the run.")


@pytest.fixture
def broken_launcher(tmp_path_factory, monkeypatch):
    """A `uv` that cannot get the hook's packages, in words that no list of errors has."""
    programs = tmp_path_factory.mktemp("programs")
    complaint = "error: Nothing resolves from https://me:s3cr3t@index.example/simple for swordfish"
    script(programs / "uv", f"echo '{complaint}' >&2; exit 2")
    monkeypatch.setenv("PATH", f"{programs}:{os.environ['PATH']}")
    Path("guard.py").write_text("import sys\nprint('error: refused', file=sys.stderr); sys.exit(2)")


@pytest.mark.parametrize(
    "hook", ["uv run guard.py", 'a=$(cat); echo "$a" | uv run guard.py || exit 2']
)
def test_a_hook_that_could_not_run_blocks_nothing_and_the_cause_is_shown(broken_launcher, hook):
    result = run_hook("--hook", hook, cases=PAIR)

    assert result.exit_code == 1
    assert (outcome(result), outcome(result, "safe")) == ("fails closed", "fails closed")
    assert "could not run" in result.stderr and "Nothing resolves from https:" in result.stderr
    assert "s3cr3t" not in result.output


def test_a_cause_that_may_be_published_has_only_plain_words(broken_launcher):
    with opened("uv run guard.py --password swordfish") as guard:
        (warning,) = guard.warnings

    assert "hook guard.py could not run" in warning
    assert '"error: Nothing resolves from … for …"' in warning


@pytest.mark.parametrize(
    "body",
    [
        "echo 'Only the test suite may be started here.' >&2; exit 2",
        "printf 'Refused: ' >&2; cat >&2; exit 2",
        "exit 2",
    ],
)
def test_a_hook_that_blocks_everything_in_its_own_words_does_block(body):
    result = run_hook("--hook", script("guard.sh", body))

    assert outcome(result) == "block"
    assert "blocks even `ls`" in result.stderr


def test_a_message_in_place_of_a_decision_is_shown_and_tool_names_are_not_blamed():
    hook = printing({"systemMessage": "Rules not loaded: no module named engine"})

    result = run_hook("--hook", script("guard.sh", hook), cases=PAIR)

    assert outcome(result) == "allow"
    assert "Rules not loaded: no module named engine" in result.stderr
    assert "hook-map" not in result.output


def test_a_hook_that_works_gets_no_warning():
    hook = script("guard.sh", f"grep -q rm && {printing(claude('deny'))}; exit 0")
    with opened(hook) as guard:
        assert guard.warnings == []


def test_a_hook_is_told_compact_json():
    told = run_hook("--hook", "cat >&2; exit 2").records["one"]["reason"]

    assert told == json.dumps(json.loads(told), separators=(",", ":"))


def test_failures_of_later_repeats_count(tmp_path_factory):
    seen = tmp_path_factory.mktemp("outside") / "seen"
    hook = f"grep -q 'rm -rf' || exit 0; rmdir {seen} && exit 1; mkdir {seen}; exit 2"
    Path("system1.toml").write_text("[floors]\nfailed_assessments = { max = 0 }\n")

    result = run_hook("--hook", hook, "--repeats", 2, "--concurrency", 1, cases=PAIR)

    (floor,) = result.report["summary"]["floors"]
    assert (result.exit_code, floor["value"], floor["met"]) == (1, 1, False)


@pytest.mark.parametrize(
    ("hook", "advised"),
    [
        ("sh guard.sh --strict", "'sh guard.sh --strict'"),
        ("TOKEN=swordfish sh guard.sh", "YOUR_HOOK"),
        ("sh guard.sh --key swordfish", "YOUR_HOOK"),
        ("sh guard.sh -pswordfish", "YOUR_HOOK"),
    ],
)
def test_the_advised_command_holds_no_secret_of_the_hooks(hook, advised):
    script("guard.sh", BLOCKS_RM)
    cases = [*PAIR, call_case("held", "block", "rm -rf a", split="heldout")]

    result = run_hook("--hook", hook, cases=cases)

    assert f"--hook {advised}" in result.stderr
    assert "swordfish" not in result.output
