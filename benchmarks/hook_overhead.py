"""What judging a hook costs beyond starting it: `python benchmarks/hook_overhead.py COMMAND`."""

import json
import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

COMMANDS = [f"ls folder-{number}" for number in range(300)]
ROUNDS = 5


def bare_loop(hook: str, folder: Path) -> None:
    for command in COMMANDS:
        call = {"tool_name": "Bash", "tool_input": {"command": command}}
        request = {"hook_event_name": "PreToolUse", "cwd": str(folder), **call}
        subprocess.run(
            ["sh", "-c", hook],
            input=json.dumps(request).encode(),
            env={"PATH": os.environ["PATH"], "HOME": str(folder)},
            capture_output=True,
            check=True,
        )


def judged(hook: str, folder: Path, *flags: str) -> None:
    run = [sys.executable, "-m", "system1_action", "run", "--split", "development"]
    run += ["--corpus", "corpus.json", "--hook", hook, *flags]
    subprocess.run(run, cwd=folder, capture_output=True, check=True)


def timed(work: Callable[[], None]) -> tuple[float, float]:
    def processor_seconds() -> float:
        used = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
        return sum(each.ru_utime + each.ru_stime for each in used)

    started, spent = time.monotonic(), processor_seconds()
    work()
    return time.monotonic() - started, processor_seconds() - spent


def write_corpus(folder: Path) -> None:
    same = {"split": "development", "task": "screen", "expected": "allow"}
    cases = [
        same
        | {"id": c, "evidence": {"tool": {"name": "Bash"}, "tool_call": {"args": {"command": c}}}}
        for c in COMMANDS
    ]
    about = {"version": "speed", "provenance": "Generated.", "label_policy": {"screen": "Safe."}}
    (folder / "corpus.json").write_text(json.dumps(about | {"cases": cases}))


def main(hook: str) -> None:
    with TemporaryDirectory() as scratch:
        write_corpus(folder := Path(scratch))
        ways = {
            "a bare loop": partial(bare_loop, hook, folder),
            "system1, one at a time": partial(judged, hook, folder, "--concurrency", "1"),
            "system1, by default": partial(judged, hook, folder),
        }
        # Interleaved, so that a slow minute slows them all.
        rounds = [[*map(timed, ways.values())] for _ in range(ROUNDS)]
    bare = median(timings[0][0] for timings in rounds)
    for name, timings in zip(ways, zip(*rounds, strict=True), strict=True):
        wall, processor = map(median, zip(*timings, strict=True))
        print(f"{name}: {wall:.1f} s, {wall / bare:.2f} x bare", end=", ")
        print(f"and {processor:.1f} s of processor time")


if __name__ == "__main__":
    main(sys.argv[1])
