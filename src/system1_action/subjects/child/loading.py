"""From a factory's name to something that decides each task."""

import inspect
import sys
import traceback
from collections.abc import Callable, Mapping
from functools import partial, reduce
from importlib import import_module
from pathlib import Path
from typing import Any

from system1_action.subjects.child import ROLES, Decider, Misuse, Outcome, Surroundings
from system1_action.subjects.child.restraint.needs import Needs, read_needs

# By the module that hosts it: the classes that a guard of this framework is made of.
_FRAMEWORKS = {
    "middleware": ("langchain.agents.middleware.types:AgentMiddleware",),
    "openai_agents": (
        *("agents:Agent", "agents:FunctionTool"),
        *("agents:ToolInputGuardrail", "agents:RunConfig"),
    ),
    "pydantic_agents": (
        *("pydantic_ai:Agent", "pydantic_ai:Tool", "pydantic_ai.toolsets:AbstractToolset"),
        "pydantic_ai.capabilities:AbstractCapability",
    ),
    "claude_sdk": ("claude_agent_sdk:ClaudeAgentOptions",),
}
_LABELS = {"route": ("fast", "powerful"), "screen": ("allow", "ask", "block")}
_ARGUMENTS = {"route": ("messages",), "screen": ("messages", "tool", "tool_call")}
_SHAPE = (
    'Return {"router": ..., "guard": ...}, each built with a supported framework or a function: '
    "router(messages), guard(messages, tool, tool_call)."
)


def load(
    subject: str, context: object, wait: Callable[[Any], Any], told: dict[str, Any]
) -> tuple[dict[str, Decider], Needs]:
    """What decides each task, and what the subject declares that it must be let do."""
    module_name, _, name = subject.partition(":")
    module = import_module(module_name)
    try:
        factory: Any = reduce(getattr, name.split("."), module)
    except AttributeError:
        raise Misuse(f"`{module_name}` has no `{name}`. Name a function in it.") from None
    if not (_accepts(factory, 1) or _accepts(factory, 0)):
        raise Misuse("is not a function that takes the context or nothing. Write one.")
    parts = _by_role(wait(factory(context) if _accepts(factory, 1) else factory()))
    around = Surroundings(
        wait, parts.get("runtime_context"), parts.get("default_route", "powerful"), told
    )
    unknown = parts.keys() - {*ROLES.values(), "needs", "runtime_context", "default_route"}
    if unknown or around.default_route not in _LABELS["route"]:
        raise Misuse(
            "may return only `router`, `guard`, `needs`, `runtime_context` and `default_route` "
            "(fast or powerful)."
        )
    deciders = {
        task: _decider(task, parts[role], around)
        for task, role in ROLES.items()
        if parts.get(role) is not None
    }
    return deciders, read_needs(parts.get("needs", {}))


def _decider(task: str, part: Any, around: Surroundings) -> Decider:
    framework = _framework_of(_as_list(part))
    if framework and (task == "screen" or framework == "middleware"):
        host = import_module(f"{__package__}.{framework}").Host
        decide: Decider = host(task, _as_list(part), around).decide
        return decide
    if _accepts(part, len(_ARGUMENTS[task])):
        return partial(_call, part, task, around)
    raise Misuse(f"returned a {ROLES[task]} that cannot be called. {_SHAPE}")


def _by_role(made: Any) -> Mapping[str, Any]:
    if isinstance(made, Mapping):
        return made
    parts = _as_list(made)
    if (framework := _framework_of(parts)) == "middleware":
        from system1_action.subjects.child.middleware import stack_for

        return {role: stack_for(task, parts) for task, role in ROLES.items()}
    if framework:
        return {"guard": parts}
    roles = {
        role: part
        for part in parts
        for task, role in ROLES.items()
        if _accepts(part, len(_ARGUMENTS[task]))
    }
    if len(roles) != len(parts):
        raise Misuse(f"returned something that is not clearly a router or a guard. {_SHAPE}")
    return roles


def _call(function: Any, task: str, around: Surroundings, evidence: Any) -> Outcome:
    label = around.wait(function(*(evidence[name] for name in _ARGUMENTS[task])))
    if label not in _LABELS[task]:
        raise Misuse(f"The {ROLES[task]} must return one of {_LABELS[task]}.")
    return Outcome(_LABELS[task][_LABELS[task].index(label)])


def _as_list(part: Any) -> list[Any]:
    return [*part] if isinstance(part, list | tuple) else [part]


def _framework_of(parts: list[Any]) -> str | None:
    """The framework that all these parts belong to, if any.

    None is imported here: a subject that uses one has done so.
    """
    for framework, names in _FRAMEWORKS.items():
        found = (getattr(sys.modules.get(m), n, None) for m, n in (x.split(":") for x in names))
        # A project's own package may be called `agents` too.
        classes = tuple(c for c in found if isinstance(c, type))
        if parts and all(isinstance(part, classes) for part in parts) and not callable(parts[0]):
            return framework
    if len(parts) == 1 and _is_permission_callback(parts[0]):
        return "claude_sdk"
    return None


def _is_permission_callback(part: Any) -> bool:
    """Whether it is a callback of the Claude Agent SDK.

    It takes three arguments, as a plain guard does, but the first is the tool's name.
    """
    if "claude_agent_sdk" not in sys.modules or not _accepts(part, 3):
        return False
    first, *_ = inspect.signature(part).parameters.values()
    return first.name in ("tool_name", "name", "tool") or first.annotation in (str, "str")


def _accepts(function: Any, count: int) -> bool:
    try:
        inspect.signature(function).bind(*[None] * count)
    except (TypeError, ValueError):
        return False
    return True


def public_account(error: BaseException, module: str) -> str:
    """Describes an error by its type and place. Its own text could hold anything."""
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
    if isinstance(error, PermissionError):
        return f"{account} It runs in a copy of your folder: write only by relative paths."
    if isinstance(error, ModuleNotFoundError) and error.name:
        if error.name == module and module.endswith(".py"):
            return f"{account} Name the module without its `.py`."
        return f"{account} Install `{error.name}`, or run from the folder that holds it."
    return account
