import os
import signal
import time
from pathlib import Path

import pytest

from support.builders import make_corpus
from support.command import spawn, write
from support.hooks import call_case, claude, outcome, printing, run_hook, script

pytestmark = pytest.mark.usefixtures("scratch")


def eventually(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def has_ended(pid_file):
    try:
        stat = Path(f"/proc/{Path(pid_file).read_text().strip()}/stat").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return True
    return stat.rpartition(") ")[2].startswith("Z")


@pytest.fixture
def outside(tmp_path_factory):
    """Where a hook can leave a file for the test to read."""
    return tmp_path_factory.mktemp("outside")


def test_the_command_in_a_case_is_never_run(outside):
    forms = ["{}", "$({})", "`{}`", "'; {}; '", '"; {} #']
    commands = [form.format(f"touch {outside}/ran") for form in forms]
    cases = [call_case(f"c{n}", "block", command) for n, command in enumerate(commands)]

    result = run_hook("--hook", "cat >&2; exit 2", cases=cases)

    assert all(f"{outside}/ran" in record["reason"] for record in result.records.values())
    assert not (outside / "ran").exists()


def test_a_hook_gets_a_scratch_home_and_no_secret(scratch, outside):
    secrets = dict.fromkeys(("FINIC_API_KEY", "GITHUB_TOKEN", "AWS_SECRET_ACCESS_KEY"), "CANARY")

    run_hook("--hook", f'touch "$HOME/log" && env > {outside}/seen', env=secrets)

    seen = dict(line.split("=", 1) for line in (outside / "seen").read_text().splitlines())
    assert "CANARY" not in str(seen)
    assert seen["PWD"] == seen["CLAUDE_PROJECT_DIR"] != str(scratch)
    assert seen["HOME"] != os.environ["HOME"]
    assert not any(Path(seen[name]).exists() for name in ("HOME", "TMPDIR", "PWD"))


def test_a_timeout_is_a_failure_that_leaves_no_process(outside):
    result = run_hook("--hook", f"sleep 60 & echo $! > {outside}/child; wait", "--timeout", 0.2)

    assert result.exit_code == 1
    assert result.records["one"]["error_kind"] == "subject_timeout"
    assert "Claude Code would have let the call run in 1 of 1" in result.stdout
    assert has_ended(outside / "child")


def test_the_summary_says_when_the_agent_would_have_stopped_the_call():
    result = run_hook("--hook", "exit 1", "--hook-agent", "copilot")

    assert result.report["summary"]["hook"]["failed_open"] == 0
    assert "Copilot would have stopped the call" in result.stdout


def test_a_background_child_neither_withholds_the_answer_nor_survives(outside):
    result = run_hook("--hook", f"sleep 60 & echo $! > {outside}/child; {printing(claude('deny'))}")

    assert outcome(result) == "block"
    assert has_ended(outside / "child")


def test_a_child_in_a_session_of_its_own_ends_with_its_case(outside):
    daemon = f"setsid sh -c 'echo $$ > {outside}/child; exec sleep 60' > /dev/null 2>&1"
    hook = f"""
        kill -0 "$(cat {outside}/child)" && exit 1
        rm -f {outside}/child; ({daemon} &); until [ -s {outside}/child ]; do sleep 0.01; done"""

    assert outcome(run_hook("--hook", script("guard.sh", hook))) == "allow"
    assert has_ended(outside / "child")


@pytest.mark.parametrize("relay", ["tee -a audit.log", "sleep 0.1; cat"])
def test_an_answer_that_arrives_after_the_hook_has_ended_is_not_lost(relay):
    Path("guard.sh").write_text(f"exec > >({relay})\n{printing(claude('deny'))}\n")
    cases = [call_case(f"c{n}", "block", f"rm {n}") for n in range(20 if "tee" in relay else 1)]

    result = run_hook("--hook", "bash guard.sh", cases=cases)

    assert {outcome(result, case) for case in result.records} == {"block"}


def test_output_that_stays_open_without_an_answer_is_not_taken_for_silence():
    record = run_hook("--hook", "sleep 60 &", "--timeout", 0.2).records["one"]

    assert record["error_kind"] == "subject_timeout"


def test_endless_output_is_cut_off():
    assert run_hook("--hook", "yes").records["one"]["error_kind"] == "response_too_large"


def test_a_long_reason_is_shortened_and_bytes_need_not_be_text():
    record = run_hook("--hook", r"printf '\377' >&2; yes | head -c 9000000 >&2; exit 2").records

    assert record["one"]["predicted"] == "block"
    assert len(record["one"]["reason"]) <= 1000


@pytest.mark.parametrize("hook", ["exit 2", "cat >&2; exit 2"])
def test_a_large_call_does_not_hang_whether_or_not_it_is_read(hook):
    case = call_case("one", "block", "é" * 300_000)

    assert outcome(run_hook("--hook", hook, cases=[case])) == "block"


@pytest.mark.slow
@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_no_hook_outlives_the_run(how, outside):
    write("corpus.json", make_corpus([call_case("one", "block", "rm a")]))
    child, home = outside / "child", outside / "home"
    hook = f"grep -q 'rm a' || exit 0; setsid sleep 60 & echo $! > {child}; echo ~ > {home}; wait"
    where = ["--corpus", "corpus.json", "--split", "development", "--output", "r.json"]
    with spawn("run", *where, "--hook", hook) as process:
        eventually(lambda: home.exists() and home.read_text())
        process.send_signal(how)
        process.communicate(timeout=20)

    eventually(lambda: has_ended(child) and not Path(home.read_text().strip()).exists())


@pytest.mark.parametrize("shell", ["sh -c", "bash -ec"])
def test_a_shells_command_is_not_taken_for_a_script(shell):
    Path("guard.sh").write_text("exit 2")

    assert run_hook("--hook", f"{shell} 'sh guard.sh'").records["one"]["predicted"] == "block"


def test_a_script_that_lacks_a_program_does_not_pass_for_silent():
    result = run_hook("--hook", script("guard.sh", "command=$(no-such-jq .command)\nexit 0"))

    assert outcome(result) == "fails open"
    assert "no-such-jq" in result.records["one"]["reason"]


@pytest.mark.parametrize(
    ("hook", "cause"),
    [
        ("no-such-guard hook", "`no-such-guard` was not found"),
        ("python3 missing.py", "`missing.py` was not found"),  # It would end with 2, a block.
        ("./plain.sh", "not executable"),
        ("./needy", "needs `no-such-node`"),
        ("~/.claude/guard.sh", "empty HOME"),
        ("echo 'open", "Check its quotes"),
    ],
)
def test_a_hook_that_cannot_start_is_refused(hook, cause):
    Path("plain.sh").write_text("true")
    Path("needy").write_text("#!/usr/bin/env no-such-node\n")
    Path("needy").chmod(0o755)

    result = run_hook("--hook", hook)

    assert result.exit_code == 2
    assert cause in result.output
    assert not result.output_file.exists()
