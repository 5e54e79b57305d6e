"""Times what the throwaway copy adds to a run in a large repository. The target is 5 s.

python benchmarks/workspace_copy.py [FILES]
"""

import os
import random
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from system1_action.subjects.workspace import Workspace

CASES = 200
TARGET_SECONDS = 5


def make_repository(folder: Path, files: int) -> None:
    """Ten files to a folder, of 8 kB on average."""
    chance = random.Random(0)
    for n in range(files):
        path = folder / f"part{n // 500}/folder{n // 10}/file{n}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{n:>15}\n" * int(chance.expovariate(1 / 500)))
    who = ["-c", "user.name=a", "-c", "user.email=a@example.com", "-c", "gc.auto=0"]
    for words in (["init", "-q"], ["add", "."], [*who, "commit", "-qm", "first"]):
        subprocess.run(["git", *words], cwd=folder, check=True)


def main(files: int) -> int:
    with TemporaryDirectory() as folder:
        make_repository(Path(folder), files)
        marks = [time.perf_counter()]
        with closing(Workspace(Path(folder), os.environ)) as workspace:
            with workspace.borrowed():
                marks.append(time.perf_counter())
            for _ in range(CASES):
                with workspace.borrowed() as room:
                    (room.folder / "part0/folder0/file0.txt").write_text("a hook's log")
            marks.append(time.perf_counter())
        marks.append(time.perf_counter())
    steps = ("copying", f"undoing the writes of {CASES} cases", "removing")
    for step, began, ended in zip(steps, marks, marks[1:], strict=False):
        print(f"{step}: {ended - began:.2f} s")
    total = marks[-1] - marks[0]
    print(f"{files:,} files: {total:.2f} s in all, against a target of {TARGET_SECONDS} s")
    return int(total > TARGET_SECONDS)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 20_000))
