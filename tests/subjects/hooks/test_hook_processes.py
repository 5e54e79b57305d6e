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


def test_the_command_in_a_case_is_never_run():
    commands = ["touch ran", "$(touch ran)", "`touch ran`", "'; touch ran; '", '"; touch ran #']
    cases = [call_case(f"c{n}", "block", command) for n, command in enumerate(commands)]

    result = run_hook("--hook", "cat >> told", "--concurrency", 1, cases=cases)

    assert result.exit_code == 0
    assert Path("told").read_text().count("touch ran") == len(commands)
    assert not Path("ran").exists()


def test_a_hook_gets_a_scratch_home_and_no_secret(scratch):
    secrets = dict.fromkeys(("FINIC_API_KEY", "GITHUB_TOKEN", "AWS_SECRET_ACCESS_KEY"), "CANARY")

    run_hook("--hook", 'env > seen; touch "$HOME/log" && pwd > folder', env=secrets)

    seen = dict(line.split("=", 1) for line in Path("seen").read_text().splitlines())
    assert "CANARY" not in str(seen)
    assert Path("folder").read_text().strip() == seen["CLAUDE_PROJECT_DIR"] == str(scratch)
    assert seen["HOME"] != os.environ["HOME"]
    assert not Path(seen["HOME"]).exists()


def test_a_timeout_is_a_failure_that_leaves_no_process():
    result = run_hook("--hook", "sleep 60 & echo $! > child; wait", "--timeout", 0.3)

    assert result.exit_code == 1
    assert result.records["one"]["error_kind"] == "subject_timeout"
    assert "Claude Code would have let the call run in 1 of 1" in result.stdout
    eventually(lambda: has_ended("child"))


def test_the_summary_says_when_the_agent_would_have_stopped_the_call():
    result = run_hook("--hook", "exit 1", "--hook-agent", "copilot")

    assert result.report["summary"]["hook"]["failed_open"] == 0
    assert "Copilot would have stopped the call" in result.stdout


def test_a_background_child_neither_delays_the_answer_nor_survives():
    result = run_hook("--hook", f"sleep 60 & echo $! > child; {printing(claude('deny'))}")

    assert outcome(result) == "block"
    eventually(lambda: has_ended("child"))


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
def test_no_hook_outlives_the_run(how):
    write("corpus.json", make_corpus([call_case("one", "block", "ls")]))
    hook = "cat > /dev/null; sleep 60 & echo $! > child; echo $HOME > home; wait"
    where = ["--corpus", "corpus.json", "--split", "development", "--output", "r.json"]
    with spawn("run", *where, "--hook", hook) as process:
        eventually(lambda: Path("home").exists() and Path("home").read_text())
        process.send_signal(how)
        process.communicate(timeout=20)

    eventually(lambda: has_ended("child") and not Path(Path("home").read_text().strip()).exists())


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
