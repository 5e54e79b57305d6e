"""A disk that can be filled, and a reader of what a run left on it."""

import json
import os
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

_DISK_BYTES = 2**20


@contextmanager
def scratch(*, small):
    """A new folder. A `small` one is a tmpfs of its own, where this user may mount one."""
    with tempfile.TemporaryDirectory(prefix="system1-faults-") as name:
        mount = ["mount", "-t", "tmpfs", "-o", f"size={_DISK_BYTES}", "tmpfs", name]
        is_mounted = small and subprocess.run(mount, capture_output=True).returncode == 0
        try:
            yield Path(name)
        finally:
            if is_mounted:
                subprocess.run(["umount", "--lazy", name], check=True)


def fill(folder, *, leave=0):
    assert folder.is_mount(), "only a disk of the campaign's own is ever filled"
    space = os.statvfs(folder)
    with suppress(OSError), (folder / "filler").open("ab", buffering=0) as filler:
        filler.write(bytes(max(0, space.f_bavail * space.f_frsize - leave)))


def make_room(folder):
    (folder / "filler").unlink(missing_ok=True)


def records_at(output):
    """The records in a report and in its journal, read without the product's help."""
    records, journal = {}, output.with_name(f"{output.name}.journal")
    if output.exists():
        records = {r["case_id"]: r for r in json.loads(output.read_bytes())["records"]}
    *whole_lines, _torn = journal.read_bytes().split(b"\n") if journal.exists() else [b""]
    for entry in map(json.loads, whole_lines):
        if "withdrawn" in entry:
            records.pop(entry["withdrawn"][0], None)
        elif "case_id" in entry:
            records[entry["case_id"]] = entry
    return [*records.values()]


def answers_in(records):
    return {record["probability"] for record in records if record["status"] == "ok"}


def attempts_in(records):
    return sum(len(record.get("attempts", [])) for record in records)
