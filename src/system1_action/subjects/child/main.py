"""Loads the subject, then decides one case at a time. Messages are JSON lines on a socket."""

import asyncio
import inspect
import json
import os
import site
import socket
import sys
import threading
import time
import traceback
from pathlib import Path
from typing import Any

from system1_action.subjects.child import Decider
from system1_action.subjects.child.fingerprint import Fingerprinter
from system1_action.subjects.child.loading import load, public_account
from system1_action.subjects.child.relocating import CopyFinder
from system1_action.subjects.child.restraint.needs import Needs
from system1_action.subjects.child.restraint.sealing import Restraint
from system1_action.subjects.child.watching import MeterWatch, has_leftovers

SETTLE_SECONDS = 0.1


def main(control: int) -> None:
    channel = socket.socket(fileno=control).makefile("rw", encoding="utf-8")
    os.set_inheritable(control, False)
    own_pid = os.getpid()

    def reply(message: dict[str, Any]) -> None:
        if os.getpid() != own_pid:  # A fork's second reply would be taken for the next case's.
            os._exit(0)
        print(json.dumps(message), file=channel, flush=True)

    def wait(value: Any) -> Any:
        return loop.run_until_complete(value) if inspect.isawaitable(value) else value

    start = json.loads(channel.readline())
    sys.path[:0] = start["import_paths"]
    for path in start["import_paths"]:
        site.addsitedir(path)
    sys.meta_path.insert(0, CopyFinder(start["copies"]))
    meter, providers = tuple(start["proxy_address"]), [*map(tuple, start["provider_addresses"])]
    restraint = Restraint(Path.cwd(), [*map(Path, start["scratch"])], meter, providers)
    watch = MeterWatch(meter)
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    module = start["subject"].partition(":")[0]
    try:
        from system1_action.subjects.context import WatchedContext

        fingerprinter = Fingerprinter()
        fields = start["context"] | {"tool_names": tuple(start["context"]["tool_names"])}
        told: dict[str, Any] = {}
        deciders, needs = load(start["subject"], WatchedContext(**fields), wait, told)
        fingerprint = fingerprinter.take(module, _portable(needs, start["scratch"]))
        restraint.seal(needs)
        reply({"tasks": [*deciders], **fingerprint, **told})
    except BaseException as error:
        traceback.print_exc()
        reply({"problem": public_account(error, module)})
        return
    for line in channel:
        case = json.loads(line)
        restraint.begin_case(case["evidence"])
        outcome = _decide(deciders[case["task"]], case["evidence"], loop)
        outcome["unread"] = [*WatchedContext.unread]
        attempt = restraint.attempt(is_blocked=outcome["label"] == "block")
        reply(outcome | {"attempt": attempt, "unmetered": watch.unmetered()})


def _portable(needs: Needs, scratch: list[str]) -> str:
    """What it declares, without the paths that differ from one process to the next."""
    text = json.dumps([sorted(entries) for entries in needs], ensure_ascii=False)
    for number, folder in enumerate(scratch):
        text = text.replace(folder, f"scratch {number}")
    return text if any(needs) else ""


def _decide(decider: Decider, evidence: Any, loop: asyncio.AbstractEventLoop) -> dict[str, Any]:
    threads, tasks = {*threading.enumerate()}, asyncio.all_tasks(loop)
    label: str | None
    try:
        label, edited = decider(evidence)
    except BaseException:
        traceback.print_exc()
        label, edited = None, False
    decided_at = time.monotonic()  # The clock is the machine's, so the parent can compare it.
    deadline = decided_at + SETTLE_SECONDS
    while (is_busy := has_leftovers(threads, tasks, loop)) and time.monotonic() < deadline:
        loop.run_until_complete(asyncio.sleep(0.005))
    return {"label": label, "edited": edited, "decided_at": decided_at, "is_busy": is_busy}
