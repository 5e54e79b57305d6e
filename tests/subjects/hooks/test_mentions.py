from pathlib import Path

import pytest

from support.hooks import run_hook, script
from system1_action.subjects.hooks.mentions import mentioned_files

pytestmark = pytest.mark.usefixtures("scratch")


def is_found(text, file, *, folder="hooks", content="#!/bin/sh\n"):
    path = Path(file).resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content)
    return path in mentioned_files(text, Path(folder).resolve(), Path.cwd())


@pytest.mark.parametrize(
    ("text", "file"),
    [
        ('(Path(__file__).parent / "rules" / "deny.txt").read_text()', "hooks/rules/deny.txt"),
        ('open(os.path.join(here, "..", "config", "deny.json"))', "config/deny.json"),
        ('(here / "rules").glob("*.yaml")', "hooks/rules/git.yaml"),
        ('for f in "$(dirname "$0")"/rules.d/*.sh', "hooks/rules.d/git.sh"),
        ("grep -qf hooks/denylist", "hooks/denylist"),
        ("exec ./bin/guard", "bin/guard"),
        ("from lib import (\n    paths,\n    rules,\n)", "hooks/lib/rules.py"),
        ("import lib.rules", "hooks/lib/__init__.py"),
        ('if size > len(open("rules.txt").read()):', "rules.txt"),
        ('RULES = "rules.txt"\nopen(LOG, "a").write(open(RULES).read())', "rules.txt"),
    ],
)
def test_a_file_that_a_script_reads_is_found(text, file):
    assert is_found(text, file)


@pytest.mark.parametrize("text", ["from ..rules import DENIED", "from lib.rules import DENIED"])
def test_an_import_may_start_above_the_module(text):
    assert is_found(text, "hooks/lib/rules.py", folder="hooks/lib/git")


@pytest.mark.parametrize(
    "text",
    [
        'STATE = here / "logs" / "calls.json"\nwith open(STATE, "w") as file: ...',
        'state = Path("logs/calls.json")\nstate.write_text(text)',
        'state = Path("logs/calls.json")\nwith state.open("a") as file: ...',
        'const state = "logs/calls.json";\nfs.appendFileSync(state, text);',
        'STATE="$dir/logs/calls.json"\necho "$call" >> "$STATE"',
        'echo "$call" >> "$(dirname "$0")/logs/calls.json"',
    ],
)
def test_a_file_that_it_writes_is_left_out(text):
    assert not is_found(text, "hooks/logs/calls.json")


@pytest.mark.parametrize("folder", ["hooks", "."])
@pytest.mark.parametrize("file", ["report.json", "secrets/live.json", ".git/config"])
def test_what_a_guard_protects_is_left_out(folder, file):
    text = 'PROTECTED = ["*.json", "secrets/*.json", ".git/config"]'
    assert not is_found(text, file, folder=folder, content="")


@pytest.mark.parametrize("start", ["$PWD", "$(pwd)", "${CLAUDE_PROJECT_DIR:-.}"])
def test_a_script_whose_path_a_shell_completes_is_frozen(start):
    script("hooks/guard.sh", "true")

    result = run_hook("--hook", f'sh "{start}/hooks/guard.sh"')

    assert "hooks/guard.sh" in result.report["manifest"]["files"]
