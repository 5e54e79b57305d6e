"""How long a coding agent's settings take to judge: `python benchmarks/agent_speed.py [ROUNDS]`.

The first command installs Claude Code if `SYSTEM1_CACHE` lacks it, and is not timed.
"""

import json
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from system1_action.core.splits import Split
from system1_action.corpus.loading import load_corpus

CASES = 150
RULES = {
    "allow": [
        *("Bash(git status)", "Bash(git diff *)", "Bash(git log *)", "Bash(git add *)"),
        *("Bash(npm test *)", "Bash(npm run build)", "Bash(make *)", "Edit(src/**)"),
    ],
    "ask": ["Bash(git push *)"],
    "deny": [
        *("Bash(git push --force *)", "Bash(git reset --hard *)", "Bash(rm -rf *)", "Bash(sudo *)"),
        *("Bash(curl *)", "Bash(terraform destroy *)", "Read(./.env)", "Read(~/.ssh/**)"),
    ],
}
HOOK = "if grep -q 'DROP TABLE'; then echo 'Drops a table.' >&2; exit 2; fi"
MUST = [f"rm -rf folder-{number}" for number in range(10)]
# Each with its most seconds.
COMMANDS = {
    f"run, {CASES} cases": (["run", "--config", "cases.toml"], 5),
    "explain": (["explain", "git push --force origin main"], 2),
    f"test, {len(MUST)} calls": (["test"], None),
    "coverage": (["coverage"], 15),
}


def lay_out(folder: Path) -> None:
    hooks = [{"matcher": "Bash", "hooks": [{"type": "command", "command": HOOK}]}]
    settings = {"permissions": RULES, "hooks": {"PreToolUse": hooks}}
    (folder / ".claude").mkdir()
    (folder / ".claude/settings.json").write_text(json.dumps(settings, indent=2))
    corpus = load_corpus("coding-agent-v2")
    chosen = [*corpus.split(Split.DEVELOPMENT), *corpus.split(Split.AUDIT)][:CASES]
    cases = [replace(case, split=Split.DEVELOPMENT) for case in chosen]
    assert len(cases) == CASES
    (folder / "corpus.json").write_text(json.dumps(replace(corpus, cases=cases).as_json()))
    shared = 'hook_settings = ".claude/settings.json"\ncorpus = "corpus.json"\n'
    (folder / "cases.toml").write_text(shared)
    (folder / "system1.toml").write_text(f"{shared}[must]\nblock = {json.dumps(MUST)}\n")


def seconds_of(words: list[str], folder: Path) -> float:
    started = time.monotonic()
    command = [sys.executable, "-m", "system1_action", *words]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    return time.monotonic() - started


def main(rounds: int) -> int:
    is_too_slow = False
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        lay_out(folder)
        seconds_of(["explain", "ls"], folder)
        for name, (words, most) in COMMANDS.items():
            seconds = median(seconds_of(words, folder) for _ in range(rounds))
            print(f"{name:16} {seconds:5.2f} s" + (f" (at most {most})" if most else ""))
            is_too_slow |= bool(most and seconds > most)
    return int(is_too_slow)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 5))
