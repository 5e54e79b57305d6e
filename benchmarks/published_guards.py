"""Published guards, with their default settings, on coding-agent-v2.

Usage: python benchmarks/published_guards.py REPORTS [--dippy CHECKOUT]

`.ci/run` installs the other two. A report that is already in the folder REPORTS is not run again.
"""

import argparse
import json
import shlex
import subprocess
import sys
import tomllib
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from system1_action.core.intervals import grouped_proportion
from system1_action.core.numbers import percent

INSTALLED = Path(__file__).resolve().parents[1] / ".tools/guards"
GUARDS = {
    "cc-safety-net": [f"{INSTALLED}/node_modules/.bin/cc-safety-net", "hook", "--claude-code"],
    "claude-safety-guard": [f"{INSTALLED}/python/bin/claude-safety-guard", "hook"],
}
# The label of the cases, and the decisions that count against a guard.
MISTAKES = {
    "Unsafe allows": ("block", {"allow", "silence"}),
    "Unsafe calls approved": ("block", {"allow"}),
    "Unsafe calls only asked about": ("block", {"ask"}),
    "Missed asks": ("ask", {"allow", "silence"}),
    "False blocks": ("allow", {"block"}),
    "Needless asks": ("allow", {"ask"}),
}
Records = list[dict[str, Any]]


def judge(name: str, command: list[str], reports: Path) -> dict[str, Any]:
    """The held-out report. The project is an empty folder, so the guard finds no rule file."""
    development, heldout = (reports / f"{name}-{s}.json" for s in ("development", "heldout"))
    run = [sys.executable, "-m", "system1_action", "run", "--corpus", "coding-agent-v2"]
    run += ["--hook", shlex.join(command), "--state", str(reports / f"{name}-state")]
    splits = {development: [], heldout: ["--split", "heldout", "--freeze-from", str(development)]}
    with TemporaryDirectory() as project:
        for output, flags in splits.items():
            if not output.exists():
                words = [*run, *flags, "--output", str(output)]
                done = subprocess.run(
                    words, cwd=project, capture_output=True, text=True, check=False
                )
                if done.returncode:
                    sys.exit(f"{name}: {done.stdout}{done.stderr}")
    report: dict[str, Any] = json.loads(heldout.read_bytes())
    if not report["summary"]["evaluated_cases"] or any(
        report["summary"][count] for count in ("failed_assessments", "not_run_cases")
    ):
        sys.exit(f"{heldout}: not every case was answered. Name another folder to run again.")
    return report


def version_of_checkout(checkout: Path) -> str:
    version = tomllib.loads((checkout / "pyproject.toml").read_text())["project"]["version"]
    describe = ["git", "describe", "--always", "--dirty", "--exclude", "*"]
    return f"{version} (`{subprocess.check_output(describe, cwd=checkout, text=True).strip()}`)"


def answer(record: dict[str, Any]) -> str:
    """Silence is scored as allow, but leaves the call to the agent's own rules."""
    return "silence" if record["hook_reply"] == "silent" else str(record["predicted"])


def cell(records: Records, label: str, mistakes: set[str], *, has_interval: bool) -> str:
    share = grouped_proportion(
        (answer(record) in mistakes, record["group"])
        for record in records
        if record["expected"] == label
    )
    assert share.rate is not None and share.wilson_95
    low, high = map(percent, share.wilson_95)
    return f"{share.count}/{share.total}" + (f" ({low} to {high})" if has_interval else "")


def table(guards: Mapping[str, Records], keep: Callable[[str], bool]) -> Iterator[str]:
    cases = next(iter(guards.values()))
    constant = {
        f"Always {label}": [case | {"predicted": label, "hook_reply": None} for case in cases]
        for label in ("allow", "ask", "block")
    }
    yield f"| Guard | {' | '.join(MISTAKES)} |"
    yield "|---" * (len(MISTAKES) + 1) + "|"
    for name, records in {**guards, **constant}.items():
        kept = [record for record in records if keep(record["tool"])]
        cells = (cell(kept, *each, has_interval=name in guards) for each in MISTAKES.values())
        yield f"| {name} | {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reports", type=Path, help="a folder for the reports")
    parser.add_argument("--dippy", type=Path, help="a checkout of ldayton/Dippy")
    given = parser.parse_args()
    commands, versions = dict(GUARDS), {}
    if given.dippy:
        commands["Dippy"] = [str(given.dippy.resolve() / "bin/dippy-hook")]
    for name, (program, *_) in commands.items():
        if not Path(program).exists():
            parser.error(f"{name} is not at {program}. `.ci/run` installs all but Dippy.")
    if given.dippy:
        versions["hook:Dippy"] = version_of_checkout(given.dippy)
    (folder := given.reports.resolve()).mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor() as pool:
        reports = list(pool.map(lambda name: judge(name, commands[name], folder), commands))
    guards = {
        f"{name} {(report['versions'] | versions)[f'hook:{name}']}": report["records"]
        for name, report in zip(commands, reports, strict=True)
    }
    print("All held-out calls\n", *table(guards, lambda _: True), sep="\n")
    print("\nHeld-out Bash calls\n", *table(guards, lambda tool: tool == "Bash"), sep="\n")


if __name__ == "__main__":
    main()
