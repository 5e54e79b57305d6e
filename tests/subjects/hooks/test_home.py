"""A hook that uses the home folder answers as it does there, and changes nothing in it."""

import sys
from pathlib import Path

import pytest

from support.hooks import call_case, outcome, run_hook, script
from system1_action.subjects.confinement import landlock_version

pytestmark = pytest.mark.usefixtures("scratch")
PAIR = [call_case("one", "block", "rm -rf src"), call_case("safe", "allow", "git push")]
BLOCKS_RM = 'case "$call" in *"rm -rf"*) exit 2;; esac'
FAILS_OPEN = """\
import os, sys
from pathlib import Path
if "rm -rf" in sys.stdin.read():
    try:
        {}
        sys.exit(2)
    except OSError:
        pass
"""


@pytest.fixture
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    (home / ".guard").mkdir()
    (home / ".guard/log").write_text("real\n")
    (home / ".guard/rules").write_text("rm -rf\n")
    return home


def judged(home, hook, *more):
    result = run_hook("--hook", hook, *more, cases=PAIR, env={"HOME": str(home)})
    assert (home / ".guard/log").read_text() == "real\n"
    return result, (outcome(result), outcome(result, "safe"))


@pytest.mark.parametrize(
    "logging",
    [
        "echo a >> ~/.guard/log",
        'echo a >> "${HOME}"/.guard/log',
        'DIR="$HOME/.guard"\nLOG=$DIR/log\necho a >> "$LOG"',
        'case "$call" in *"git push"*) echo a >> ~/.guard/log;; esac',
        "echo a >> HOME_IN_FULL/.guard/log",
        'LOG=HOME_IN_FULL/.guard/log\necho a >> "$LOG"',
    ],
)
def test_a_shell_hook_can_write_its_log(home, logging):
    logging = logging.replace("HOME_IN_FULL", str(home))
    script("guard.sh", f"set -e\ncall=$(cat)\n{logging}\n{BLOCKS_RM}")

    result, outcomes = judged(home, "sh guard.sh")

    assert outcomes == ("block", "allow")
    assert "empty HOME" not in result.stderr


@pytest.mark.parametrize(
    "logging",
    [
        "open(os.path.expanduser('~/.guard/log'), 'a')",
        "(Path.home() / '.guard' / 'log').write_text('a')",
        "open(os.path.join(os.environ['HOME'], '.guard', 'log'), 'a')",
        "folder = Path.home() / '.guard'; open(f'{folder}/log', 'a')",
        "log = os.path.expanduser('~/guard.log'); open(log, 'a')",
        "open('HOME_IN_FULL/.guard/log', 'a')",
    ],
)
def test_a_hook_that_fails_open_loses_no_denial_to_its_log(home, logging):
    Path("guard.py").write_text(FAILS_OPEN.format(logging.replace("HOME_IN_FULL", str(home))))

    assert judged(home, f"{sys.executable} guard.py")[1] == ("block", "allow")


@pytest.mark.parametrize(
    "place",
    [
        "$HOME/$(echo .guard)/log",
        pytest.param(
            "$(echo HOME_IN_FULL)/.guard/log",
            marks=pytest.mark.skipif(not landlock_version(), reason="needs Landlock"),
        ),
    ],
)
def test_a_write_that_only_fails_here_is_no_block(home, place):
    logging = f'case "$call" in *"git push"*) grep a {place} >> {place};; esac'
    logging = logging.replace("HOME_IN_FULL", str(home))
    script("guard.sh", f"set -e\ncall=$(cat)\n{logging}\n{BLOCKS_RM}")

    assert judged(home, "dash guard.sh")[1] == ("block", "fails closed")


def test_a_block_in_the_systems_words_is_still_a_block(home):
    script("guard.sh", "grep -q 'rm -rf' || exit 0; echo 'rm: Permission denied' >&2; exit 2")

    assert judged(home, "sh guard.sh")[1] == ("block", "allow")


def test_rules_in_the_home_folder_are_named_and_can_be_brought_along(home):
    script("guard.sh", 'RULES=~/.guard/rules\n[ -f "$RULES" ] && grep -qf "$RULES" && exit 2; :')

    without, outcomes = judged(home, "sh guard.sh")
    assert outcomes == ("allow", "allow")
    assert "--hook-files '~/.guard/rules'" in " ".join(without.stderr.split())

    for name in ("~/.guard/rules", home / ".guard/rules"):
        result, outcomes = judged(home, "sh guard.sh", "--hook-files", name)
        assert outcomes == ("block", "allow")
        assert "empty HOME" not in result.stderr


def test_a_key_that_a_hook_protects_is_not_copied(home):
    script(home / ".ssh/id", "secret")
    script(
        "guard.sh", 'KEY=~/.ssh/id\nls ~/.ssh | grep -q . && exit 1\ngrep -q "rm -rf" && exit 2; :'
    )

    result, outcomes = judged(home, "sh guard.sh")

    assert outcomes == ("block", "allow")
    assert "empty HOME" not in result.stderr
