"""Taking the hooks from an agent's settings files."""

import os
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import AliasChoices, BaseModel, Field, ValidationError

from system1_action.core.agents import AGENT_TITLES
from system1_action.core.errors import Refusal, describe_problems, refusal_listing
from system1_action.core.files import MEGABYTE, parse_json, read_text
from system1_action.settings.declared import Settings
from system1_action.subjects.hooks.dialect import Dialect
from system1_action.subjects.hooks.dialects import events_of
from system1_action.subjects.hooks.handler import CONDITION, Handler

MAX_SETTINGS_BYTES = 5 * MEGABYTE
_NAMES_A_SECRET = re.compile("KEY|TOKEN|SECRET|PASSW|CREDENTIAL|AUTH|HEADERS", re.IGNORECASE)
_AGENT_OF_EVENT = {"BeforeTool": "gemini", "beforeShellExecution": "cursor"}
_TEXT_OR_COMMENT = re.compile(r'("(?:[^"\\\n]|\\.)*+")|//[^\n]*|/\*.*?(?:\*/|\Z)', re.DOTALL)
_PLUGIN_ROOT = "CLAUDE_PLUGIN_ROOT"


class _Entry(BaseModel, allow_inf_nan=False, coerce_numbers_to_str=True):
    """A hook, or a group of them. The agents' keys do not clash, so one model reads them all."""

    hooks: list["_Entry"] | None = None
    name: str | None = None
    matcher: str | None = None
    type: str = "command"
    command: str | None = Field(None, validation_alias=AliasChoices("bash", "command", "exec"))
    args: tuple[str, ...] | None = None
    timeout: float | None = Field(
        None, gt=0, validation_alias=AliasChoices("timeoutSec", "timeout")
    )
    condition: str | None = Field(None, alias="if", pattern=f"(?s)^{CONDITION.pattern}$")
    is_async: bool = Field(False, alias="async")
    wakes_later: bool = Field(False, alias="asyncRewake")
    fails_closed: bool = Field(False, alias="failClosed")
    on_failure: str | None = Field(None, alias="onFailure")
    cwd: str = "."
    env: dict[str, str] = {}


class _Switches(BaseModel):
    """Gemini's. A hook is disabled by its name, or by its command if it has none."""

    enabled: bool | None = None
    disabled: list[str] = []


class _File(BaseModel, coerce_numbers_to_str=True):
    hooks: dict[str, Any] = {}
    env: dict[str, Any] = {}
    is_disabled: bool | None = Field(None, alias="disableAllHooks")
    switches: _Switches = Field(default_factory=_Switches, alias="hooksConfig")


def handlers_of(settings: Settings, folder: Path) -> tuple[str, list[Handler]]:
    """The agent and its hooks, from `hook` or else from `hook_settings`."""
    agent, seconds = settings.hook_agent, settings.timeout
    if not settings.hook:
        return read_handlers(settings.hook_settings, folder=folder, agent=agent, seconds=seconds)
    agent = agent or "claude"
    return agent, [Handler(dialect=events_of(agent)[0], command=settings.hook, seconds=seconds)]


def read_handlers(
    names: Sequence[str], *, folder: Path, agent: str | None, seconds: float
) -> tuple[str, list[Handler]]:
    """Hooks of all files add up; in other keys, a later file wins."""
    files = {name: _read(folder / name, name) for name in names}
    agent = agent or _agent_of(files)
    variables = {key: str(value) for file in files.values() for key, value in file.env.items()}
    _refuse_if_switched_off(files)
    disabled = {name for file in files.values() for name in file.switches.disabled}
    events = events_of(agent)
    handlers = [
        _handler(
            entry,
            dialect,
            variables | _plugin_variables(folder, name),
            seconds,
            place=f"{name}, {dialect.event}",
        )
        for name, file in files.items()
        for dialect in events
        for entry in _entries(file, dialect.event, name)
        if not (entry.is_async or entry.wakes_later or (entry.name or entry.command) in disabled)
    ]
    if not handlers:
        raise Refusal(
            f"{', '.join(names)}: has no hook that {AGENT_TITLES[agent]} waits for before a call. "
            f"Add one under `hooks.{events[0].event}`, or name another agent in `hook-agent`."
        )
    return agent, handlers


def _refuse_if_switched_off(files: Mapping[str, _File]) -> None:
    off = None
    for name, file in files.items():
        if file.is_disabled is not None:
            off = file.is_disabled and f"{name}: `disableAllHooks` is set"
        if file.switches.enabled is not None:
            off = not file.switches.enabled and f"{name}: `hooksConfig.enabled` is false"
    if off:
        raise Refusal(f"{off}, so no hook would run. Remove it.")


def _plugin_variables(project: Path, name: str) -> dict[str, str]:
    """A plugin keeps its hooks in `hooks/hooks.json`. The value is frozen, so it is relative."""
    path = project / name
    if path.parts[-2:] != ("hooks", "hooks.json"):
        return {}
    return {_PLUGIN_ROOT: f"$CLAUDE_PROJECT_DIR/{os.path.relpath(path.parents[1], project)}"}


def _read(path: Path, name: str) -> _File:
    text = read_text(path, limit=MAX_SETTINGS_BYTES)
    if ".gemini" in path.parts:  # It alone allows comments. Blanks keep an error's place true.
        text = _TEXT_OR_COMMENT.sub(lambda part: part[1] or re.sub(".", " ", part[0]), text)
    try:
        is_toml = path.suffix.lower() == ".toml"
        return _File.model_validate(tomllib.loads(text) if is_toml else parse_json(text, name=name))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise Refusal(f"{name}: is not valid TOML: {error}. Correct it there.") from None
    except ValidationError as error:
        raise refusal_listing(f"{name}: is not valid.", describe_problems(error)) from None


def _agent_of(files: Mapping[str, _File]) -> str:
    """By the folder of the first file, or else by its events."""
    name, file = next(iter(files.items()))
    for part in reversed(Path(name).parts):
        for agent in AGENT_TITLES:
            if events_of(agent)[0].folder == part:
                return agent
    for event in sorted(file.hooks.keys() & _AGENT_OF_EVENT.keys()):
        return _AGENT_OF_EVENT[event]
    if "preToolUse" in file.hooks:
        raise Refusal(f"{name}: may be Copilot's or Cursor's. Say which in `hook-agent`.")
    return "claude"


def _entries(file: _File, event: str, name: str) -> Iterator[_Entry]:
    try:
        groups = _Entry.model_validate({"hooks": file.hooks.get(event)}).hooks or []
    except ValidationError as error:
        raise refusal_listing(f"{name}, {event}: is not valid.", describe_problems(error)) from None
    for group in groups:
        for entry in [group] if group.hooks is None else group.hooks:
            yield entry.model_copy(update={"matcher": group.matcher})


def _handler(
    entry: _Entry, dialect: Dialect, variables: Mapping[str, str], seconds: float, *, place: str
) -> Handler:
    if entry.type != "command":
        raise Refusal(
            f"{place}: has a hook that is not of type `command`, which cannot be judged. "
            "Name each command in `hook`, or give a copy of the file without that hook."
        )
    if not (entry.command or "").strip():
        raise Refusal(f"{place}: a hook has no `command`. Add it.")
    if any("\0" in text for text in (entry.command or "", entry.cwd, *(entry.args or ()))):
        raise Refusal(f"{place}: a hook holds a null character. Remove it.")
    try:
        re.compile("" if entry.matcher == "*" else entry.matcher or "")
    except re.error as error:
        raise Refusal(
            f"{place}: a matcher is not a regular expression ({error.msg}). Correct it there."
        ) from None
    own_seconds = entry.timeout and entry.timeout * dialect.seconds_per_unit
    given = {**variables, **entry.env}
    return Handler(
        dialect=dialect,
        command=entry.command or "",
        arguments=entry.args,
        seconds=own_seconds or min(dialect.default_seconds, seconds),
        matcher=entry.matcher or "",
        condition=entry.condition,
        fails_closed=entry.fails_closed or entry.on_failure == "block",
        folder=entry.cwd,
        variables={key: value for key, value in given.items() if not _NAMES_A_SECRET.search(key)},
    )
