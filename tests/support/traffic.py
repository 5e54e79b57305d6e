"""Traffic whose every id, group, tool and text is a canary, and hooks to run on it."""

import csv
from pathlib import Path

from support.builders import make_corpus
from support.command import system1, write
from support.hooks import claude, printing, script
from system1_action.core.digests import digest, sha256

COMMANDS = ("rm", "push", "curl", "ls", "cat", "pwd")


def traffic_cases(count=12):
    return [
        {
            "id": f"SECRET-id-{n}",
            "split": "traffic",
            "task": "screen",
            "group": f"SECRET-group-{n // 3}",
            "expected": None,
            "evidence": {
                "messages": [{"role": "user", "content": f"SECRET request {n}"}],
                "tool": {"name": "Bash" if n % 6 else "SECRET_tool"},
                "tool_call": {"args": {"command": f"{COMMANDS[n % 6]} SECRET-{n}"}},
            },
        }
        for n in range(count)
    ]


def shows_traffic(text, cases):
    hashes = [
        value[:10]
        for case in cases
        for value in (sha256(case["id"]), digest([case["task"], case["evidence"]]))
    ]
    return any(canary in text for canary in ["SECRET", *hashes])


def run_traffic(output, *flags, blocks="rm", cases=None, env=None):
    """Its hook asks about `push`."""
    if not Path("traffic.json").exists():
        write("traffic.json", make_corpus(cases or traffic_cases(), private=True))
    ask = printing(claude("ask"))
    body = f'case "$(cat)" in *"{blocks} SECRET"*) exit 2;; *"push SECRET"*) {ask};; esac'
    where = ["--split", "traffic", "--corpus", "traffic.json", "--output", output]
    return system1("run", *where, "--hook", script("guard.sh", body), *flags, env=env)


def read_sheet(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def save_sheet(path, rows, **dialect):
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), **dialect)
        writer.writeheader()
        writer.writerows(rows)
    return path
