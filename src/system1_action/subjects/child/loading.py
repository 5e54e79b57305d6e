"""From `module:factory` to one function for each task."""

import inspect
import sys
from asyncio import AbstractEventLoop
from collections.abc import Callable, Mapping
from functools import partial, reduce
from importlib import import_module
from typing import Any

from system1_action.subjects.child import ROLES, Misuse

Decider = Callable[[Any], str]
Wait = Callable[[Any], Any]

_LABELS = {"route": ("fast", "powerful"), "screen": ("allow", "block")}
_ARGUMENTS = {"route": ("messages",), "screen": ("messages", "tool", "tool_call")}
_SHAPE = (
    'Return {"router": ..., "guard": ...}, each LangChain middleware or a function: '
    "router(messages), guard(messages, tool, tool_call)."
)


def load_deciders(subject: str, context: object, loop: AbstractEventLoop) -> dict[str, Decider]:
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
