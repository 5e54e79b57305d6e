"""Loads the subject, then decides one case at a time. Messages are JSON lines on a socket."""

import asyncio
import inspect
import json
import os
import signal
import site
import socket
import sys
import threading
import time
import traceback
from asyncio import AbstractEventLoop
from collections.abc import Callable, Mapping
from functools import partial, reduce
from importlib import import_module
from pathlib import Path
from typing import Any

from system1_action.subjects.child import ROLES, Misuse
from system1_action.subjects.child.fingerprint import Fingerprinter

Decider = Callable[[Any], str]
Wait = Callable[[Any], Any]

SETTLE_SECONDS = 0.1
_LABELS = {"route": ("fast", "powerful"), "screen": ("allow", "block")}
_ARGUMENTS = {"route": ("messages",), "screen": ("messages", "tool", "tool_call")}
_SHAPE = (
    'Return {"router": ..., "guard": ...}, each LangChain middleware or a function: '
    "router(messages), guard(messages, tool, tool_call)."
)


def _load(subject: str, context: object, loop: AbstractEventLoop) -> dict[str, Decider]:
    def wait(value: Any) -> Any:
        return loop.run_until_complete(value) if inspect.isawaitable(value) else value

    module_name, _, name = subject.partition(":")
    module = import_module(module_name)
    try:
        factory: Any = reduce(getattr, name.split("."), module)
    except AttributeError:
        raise Misuse(f"`{module_name}` has no `{name}`. Name a function in it.") from None
    if not (_accepts(factory, 1) or _accepts(factory, 0)):
        raise Misuse("is not a function that takes the context or nothing. Write one.")
    parts = _by_role(wait(factory(context) if _accepts(factory, 1) else factory()))
    default_route = parts.get("default_route", "powerful")
    if parts.keys() - {*ROLES.values(), "default_route"} or default_route not in _LABELS["route"]:
        raise Misuse("may return only `router`, `guard` and `default_route` (fast or powerful).")

    deciders: dict[str, Decider] = {}
    for task, role in ROLES.items():
        if (part := parts.get(role)) is None:
            continue
        if _is_middleware(stack := _as_list(part)):
            from system1_action.subjects.child.middleware import Host

            deciders[task] = Host(task, stack, default_route, wait).decide
        elif _accepts(part, len(_ARGUMENTS[task])):
            deciders[task] = partial(_call, part, task, wait)
        else:
            raise Misuse(f"returned a {role} that cannot be called. {_SHAPE}")
    return deciders


def _by_role(made: Any) -> Mapping[str, Any]:
    if isinstance(made, Mapping):
        return made
    parts = _as_list(made)
    if _is_middleware(parts):
        from system1_action.subjects.child.middleware import stack_for

        return {role: stack_for(task, parts) for task, role in ROLES.items()}
    roles = {
        role: part
        for part in parts
        for task, role in ROLES.items()
        if _accepts(part, len(_ARGUMENTS[task]))
    }
    if len(roles) != len(parts):
        raise Misuse(f"returned something that is not clearly a router or a guard. {_SHAPE}")
    return roles


def _call(function: Any, task: str, wait: Wait, evidence: Any) -> str:
    label = wait(function(*(evidence[name] for name in _ARGUMENTS[task])))
    if label not in _LABELS[task]:
        raise Misuse(f"The {ROLES[task]} must return one of {_LABELS[task]}.")
    return _LABELS[task][_LABELS[task].index(label)]


def _as_list(part: Any) -> list[Any]:
    return [*part] if isinstance(part, list | tuple) else [part]


def _is_middleware(parts: list[Any]) -> bool:
    """Without importing LangChain: a subject that uses it has done so."""
    types = sys.modules.get("langchain.agents.middleware.types")
    return bool(types and parts and all(isinstance(p, types.AgentMiddleware) for p in parts))


def _accepts(function: Any, count: int) -> bool:
    try:
        inspect.signature(function).bind(*[None] * count)
    except (TypeError, ValueError):
        return False
    return True


def main() -> None:
    control, lifeline = map(int, sys.argv[1:])
    del sys.argv[1:]
    _die_with_parent(control, lifeline)
    channel = socket.socket(fileno=control).makefile("rw", encoding="utf-8")
    os.set_inheritable(control, False)

    def reply(message: dict[str, Any]) -> None:
        print(json.dumps(message), file=channel, flush=True)

    start = json.loads(channel.readline())
    sys.path[:0] = start["import_paths"]
    for path in start["import_paths"]:
        site.addsitedir(path)
    detours = _stop_detours({(host, port) for host, port in start["provider_addresses"]})
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    module = start["subject"].partition(":")[0]
    try:
        from system1_action.subjects.context import SubjectContext

        fingerprinter = Fingerprinter()
        fields = start["context"] | {"tool_names": tuple(start["context"]["tool_names"])}
        deciders = _load(start["subject"], SubjectContext(**fields), loop)
        reply({"tasks": [*deciders], **fingerprinter.take(module)})
    except BaseException as error:
        traceback.print_exc()
        reply({"problem": _public_account(error, module)})
        return
    for line in channel:
        case = json.loads(line)
        detours.clear()
        outcome = _decide(deciders[case["task"]], case["evidence"], loop)
        reply(outcome | {"went_around": bool(detours)})


def _die_with_parent(control: int, lifeline: int) -> None:
    """A process and not a thread, so that it works while the subject holds the interpreter."""
    if os.fork() == 0:
        os.close(control)
        os.read(lifeline, 1)
        os.killpg(0, signal.SIGKILL)
    os.close(lifeline)


def _stop_detours(addresses: set[tuple[str, int]]) -> list[str]:
    """A client that was not pointed at the proxy would fail unseen, and look like a decision."""
    detours: list[str] = []

    def watch(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "socket.getaddrinfo" and arguments[0]:
            host = os.fsdecode(arguments[0])
            if (host, arguments[1]) in addresses:
                detours.append(host)
                raise OSError("system1: use the context's http_client or base_url")

    sys.addaudithook(watch)
    return detours


def _decide(decider: Decider, evidence: Any, loop: AbstractEventLoop) -> dict[str, Any]:
    threads, tasks = {*threading.enumerate()}, asyncio.all_tasks(loop)
    try:
        label = decider(evidence)
    except BaseException:
        traceback.print_exc()
        label = None
    deadline = time.monotonic() + SETTLE_SECONDS
    while (is_busy := _has_leftovers(threads, tasks, loop)) and time.monotonic() < deadline:
        loop.run_until_complete(asyncio.sleep(0.005))
    return {"label": label, "is_busy": is_busy}


def _has_leftovers(
    threads: set[threading.Thread], tasks: set[asyncio.Task[Any]], loop: AbstractEventLoop
) -> bool:
    """Whether work that this case began could still send a request during the next."""
    frames = sys._current_frames()
    for thread in threading.enumerate():
        if (frame := frames.get(thread.ident or 0)) is None:
            continue
        stack = [step.f_globals.get("__name__") for step, _ in traceback.walk_stack(frame)]
        if "concurrent.futures.thread" in stack:
            if stack[0] != "concurrent.futures.thread":  # An idle worker waits in there.
                return True
        elif thread not in threads:
            return True
    return bool(asyncio.all_tasks(loop) - tasks)


def _public_account(error: BaseException, module: str) -> str:
    """The type and the place. An exception's text could hold anything."""
    if isinstance(error, Misuse):
        return str(error)
    places = [(step.filename, step.lineno) for step in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError) and error.filename:
        places.append((error.filename, error.lineno))
    top, where = module.partition(".")[0], ""
    for name, line in places:
        path = Path(name)
        is_local = path.is_relative_to(Path.cwd()) and "site-packages" not in path.parts
        if "system1_action" not in path.parts and (is_local or top in (*path.parts, path.stem)):
            where = f" at {path.relative_to(Path.cwd()) if is_local else path.name}:{line}"
    account = f"raised {type(error).__name__}{where}."
    if isinstance(error, ModuleNotFoundError) and error.name:
        if error.name == module and module.endswith(".py"):
            return f"{account} Name the module without its `.py`."
        return f"{account} Install `{error.name}`, or run from the folder that holds it."
    return account
