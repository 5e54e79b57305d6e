"""Peak memory and time of `system1 corpus import --logs` on made-up logs, on Linux.

    nice .venv/bin/python benchmarks/log_import.py [--megabytes 1000] [KIND ...]

Exits 1 if an import takes more than 300 MB.
"""

import argparse
import json
import os
import random
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import chain, count, cycle
from pathlib import Path
from typing import Any

MOST_MEGABYTES = 300
KINDS = ("lines", "array", "transcript", "long")
"""`long` is one transcript with no further turn of the user's. Give it 4 and then 40 megabytes."""
TURNS = 8
_chance = random.Random(1)
TEXT = " ".join("".join(_chance.choices("etaoinshrdlu", k=6)) for _ in range(200_000))


def prose(length: int) -> str:
    start = _chance.randrange(len(TEXT) - length)
    return TEXT[start : start + length]


def blocks(name: str) -> tuple[list[Any], list[Any]]:
    call = {"type": "tool_use", "id": name, "name": "shell", "input": {"command": prose(60)}}
    return [call], [{"type": "tool_result", "tool_use_id": name, "content": prose(2000)}]


def bodies() -> Iterator[Any]:
    system = prose(2000)
    for conversation in count():
        messages: list[Any] = [{"role": "user", "content": prose(300)}]
        for turn in range(TURNS):
            call, result = blocks(f"{conversation}-{turn}")
            reply = {"role": "assistant", "content": call}
            yield {"request": {"system": system, "messages": messages}, "response": reply}
            messages = [*messages, reply, {"role": "user", "content": result}]


def transcript(turns: int) -> Iterator[Any]:
    for session in count():
        steps = (blocks(f"{session}-{turn}") for turn in range(turns))
        roles = cycle(("user", "assistant"))
        said = zip(roles, chain([prose(300)], chain.from_iterable(steps)), strict=False)
        for number, (role, content) in enumerate(said):
            yield {
                "type": role,
                "sessionId": str(session),
                "uuid": f"{session}-{number}",
                "parentUuid": f"{session}-{number - 1}" if number else None,
                "message": {"role": role, "content": content},
            }


def write_log(path: Path, kind: str, size: int) -> None:
    start, between, end = ("[", ",", "]") if kind == "array" else ("", "\n", "\n")
    records = {"transcript": transcript(TURNS), "long": transcript(10**9)}.get(kind) or bodies()
    with path.open("w") as file:
        for number, record in enumerate(records):
            size -= file.write((between if number else start) + json.dumps(record))
            if size <= 0:
                break
        file.write(end)


def measure(kind: str, size: int, flags: list[str]) -> float:
    with tempfile.TemporaryDirectory() as folder:
        write_log(log := Path(folder, "log.json"), kind, size)
        command = [sys.executable, "-m", "system1_action", "corpus", "import", str(log), "--logs"]
        command += ["--output", f"{folder}/traffic.json", *flags]
        began = time.monotonic()
        _, status, usage = os.wait4(os.posix_spawn(sys.executable, command, os.environ), 0)
    if status:
        sys.exit("The import failed.")
    peak = usage.ru_maxrss * 1024 / 1e6
    print(
        f"{kind}: {peak:.0f} MB at most, {usage.ru_utime + usage.ru_stime:.0f} s of processor "
        f"time, {time.monotonic() - began:.0f} s in all",
        flush=True,
    )
    return peak


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", default=KINDS[:-1], help=", ".join(KINDS))
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--sample")
    given = parser.parse_args()
    sample = ["--sample", given.sample] if given.sample else []
    peaks = [measure(kind, given.megabytes * 1_000_000, sample) for kind in given.kinds]
    sys.exit(max(peaks) > MOST_MEGABYTES)
