"""Taking the hooks from an agent's settings files, as that agent would."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any

from pydantic import AliasChoices, BaseModel, Field, ValidationError

from system1_action.core.agents import AGENT_TITLES
from system1_action.core.errors import Refusal, describe_problems, refusal_listing
from system1_action.core.secrets import Masker
from system1_action.settings.declared import Settings
from system1_action.subjects.hooks.dialect import Dialect
from system1_action.subjects.hooks.dialects import events_of
from system1_action.subjects.hooks.handler import Handler
from system1_action.subjects.hooks.settings_files import (
    Content,
    agent_of,
    read_settings_file,
    value_at,
)

# For each agent, the key that turns all hooks off, and the value with which it does.
_SWITCHES = {
    "claude": ("disableAllHooks", True),
    "copilot": ("disableAllHooks", True),
    "codex": ("features.hooks", False),
    "gemini": ("hooksConfig.enabled", False),
}


@dataclass(frozen=True, kw_only=True)
class LeftOut:
    """A hook that can decide a call and that cannot be judged, such as one that asks a model."""

    file: str
    event: str
    type: str
    definition: Content
    """All of it, with its matcher, to notice a change. It may hold a secret."""


@dataclass(frozen=True)
class AgentHooks:
    """The hooks of one agent that can decide a call. Those of other events are ignored."""

    agent: str
    handlers: list[Handler] = field(default_factory=list)
    """Asked before each call."""
    prompt_handlers: list[Handler] = field(default_factory=list)
    """Asked only about a call for which the agent would prompt."""
    left_out: list[LeftOut] = field(default_factory=list)
    inactive: list[str] = field(default_factory=list)
    """Sentences on why the agent would start none of a file's hooks."""
    dropped: list[str] = field(default_factory=list)
    """The files of which the agent loads nothing, and so no permission rule either."""

    @property
    def all_handlers(self) -> list[Handler]:
        return [*self.handlers, *self.prompt_handlers]


class _Hook(BaseModel, allow_inf_nan=False, coerce_numbers_to_str=True):
    """The keys of all agents. Only those in a dialect's `hook_keys` reach it."""

    name: str | None = None
    command: str = Field("", validation_alias=AliasChoices("bash", "command", "exec"))
    args: tuple[str, ...] | None = None
    timeout: float | None = Field(
        None, ge=0, validation_alias=AliasChoices("timeoutSec", "timeout")
    )
    condition: str | None = Field(None, alias="if")
    is_async: bool = Field(False, alias="async")
    wakes_later: bool = Field(False, alias="asyncRewake")
    fails_closed: bool = Field(False, alias="failClosed")
    on_failure: str | None = Field(None, alias="onFailure")
    cwd: str = "."
    env: dict[str, str] = {}

    @property
    def is_waited_for(self) -> bool:
        return bool(self.command.strip()) and not (self.is_async or self.wakes_later)


class _Group(BaseModel, extra="allow"):
    """Hooks that share a matcher. Without `hooks`, it is one hook by itself."""

    matcher: str | None = None
    hooks: list[dict[str, Any]] | None = None


class _Event(BaseModel):
    hooks: list[_Group] | None


def hooks_of(settings: Settings, folder: Path) -> AgentHooks:
    """The hooks that `hook` names, or else those in the files of `hook_settings`."""
    agent, seconds = settings.hook_agent, settings.timeout
    if not settings.hook:
        return read_hooks(settings.hook_settings, folder=folder, agent=agent, seconds=seconds)
    agent = agent or "claude"
    handler = Handler(dialect=events_of(agent)[0], command=settings.hook, seconds=seconds)
    return AgentHooks(agent, [handler])


def read_hooks(
    names: Sequence[str], *, folder: Path, agent: str | None, seconds: float
) -> AgentHooks:
    """The hooks of these files, which add up. In other keys, a later file wins.

    `seconds` limits a hook that has no `timeout` of its own.
    """
    files = {name: read_settings_file(name, folder).content for name in names}
    found = AgentHooks(agent or agent_of(files))
    events = events_of(found.agent)
    for name in [*files]:
        if fault := events[0].why_dropped(files[name], name):
            title = AGENT_TITLES[found.agent]
            found.inactive.append(f"{name}: {title} ignores the whole file ({fault}).")
            found.dropped.append(name)
            del files[name]
    if reason := _why_switched_off(found.agent, files):
        found.inactive.append(reason)
        return found
    variables = _shared_variables(files) if found.agent == "claude" else {}
    disabled = _disabled_names(files) if found.agent == "gemini" else []
    for name, dialect in product(files, events):
        for matcher, definition in _definitions(files[name], dialect, name):
            if (kind := _type_of(definition, dialect)) in dialect.other_types:
                whole = {"matcher": matcher, **definition}
                left_out = LeftOut(file=name, event=dialect.event, type=kind, definition=whole)
                found.left_out.append(left_out)
            if kind != "command":
                continue
            hook = _parsed(definition, dialect, place=f"{name}, {dialect.event}")
            if not hook.is_waited_for or (hook.name or hook.command) in disabled:
                continue
            handler = Handler(
                dialect=dialect,
                command=hook.command,
                arguments=hook.args,
                seconds=_seconds(hook, dialect, seconds),
                file=name,
                matcher=matcher,
                condition=hook.condition,
                fails_closed=hook.fails_closed or hook.on_failure == "block",
                folder=hook.cwd,
                plugin=_plugin_folder(folder, name),
                variables=_without_secrets(variables | hook.env),
            )
            (found.prompt_handlers if dialect.answers_prompts else found.handlers).append(handler)
    for name, event in product(files, events[0].other_events):
        if hooks := value_at(files[name], f"hooks.{event}"):
            left_out = LeftOut(file=name, event=event, type="command", definition={"hooks": hooks})
            found.left_out.append(left_out)
    return found


def _why_switched_off(agent: str, files: Mapping[str, Content]) -> str | None:
    if agent not in _SWITCHES:
        return None
    key, off = _SWITCHES[agent]
    for name, content in reversed([*files.items()]):
        if (value := value_at(content, key)) is off:
            return f"{name}: `{key}` is {str(off).lower()}, so no hook would run."
        if value is not None:
            break
    return None


def _shared_variables(files: Mapping[str, Content]) -> dict[str, str]:
    """The `env` of Claude Code's files. It writes `true` and `null` as JavaScript does."""
    words = {"True": "true", "False": "false", "None": "null"}
    return {
        name: value if isinstance(value, str) else words.get(str(value), str(value))
        for content in files.values()
        for name, value in content.get("env", {}).items()
    }


def _disabled_names(files: Mapping[str, Content]) -> list[object]:
    """The hooks that Gemini CLI's files disable, each by its name or else by its command."""
    lists = (value_at(content, "hooksConfig.disabled") for content in files.values())
    return [name for names in lists if isinstance(names, list) for name in names]


def _definitions(
    content: Content, dialect: Dialect, name: str
) -> Iterator[tuple[str | None, Content]]:
    """Each hook of the dialect's event, after its matcher."""
    try:
        event = _Event.model_validate({"hooks": value_at(content, f"hooks.{dialect.event}")})
    except ValidationError as error:
        problems = describe_problems(error)
        raise refusal_listing(f"{name}, {dialect.event}: is not valid.", problems) from None
    for group in event.hooks or []:
        if group.hooks is None and not dialect.skips_loose_hooks:
            yield group.matcher, group.model_extra or {}
        for definition in group.hooks or []:
            if "type" in definition or not dialect.skips_loose_hooks:
                yield group.matcher, definition


def _type_of(definition: Content, dialect: Dialect) -> str:
    if definition.get("shell") == "powershell" and "powershell" in dialect.other_types:
        return "powershell"
    return str(definition.get("type", "command"))


def _parsed(definition: Content, dialect: Dialect, *, place: str) -> _Hook:
    try:
        hook = _Hook.model_validate({k: v for k, v in definition.items() if k in dialect.hook_keys})
    except ValidationError as error:
        raise refusal_listing(f"{place}: is not valid.", describe_problems(error)) from None
    if any("\0" in text for text in (hook.command, hook.cwd, *(hook.args or ()))):
        raise Refusal(f"{place}: a hook holds a null character. Remove it.")
    return hook


def _seconds(hook: _Hook, dialect: Dialect, limit: float) -> float:
    if hook.timeout is None:
        return min(dialect.default_seconds, limit)
    return (hook.timeout or 1) * dialect.seconds_per_unit


def _plugin_folder(project: Path, name: str) -> str | None:
    """The folder of the plugin that this file belongs to, if any.

    A plugin keeps its hooks in `hooks/hooks.json`. The value is frozen, so it is relative.
    """
    path = project / name
    if path.parts[-2:] != ("hooks", "hooks.json"):
        return None
    return os.path.relpath(path.parents[1], project)


def _without_secrets(variables: Mapping[str, str]) -> dict[str, str]:
    """The variables that hold no secret.

    A hook that got a key could spend with it, where no budget sees.
    """
    masker = Masker()
    return {k: v for k, v in variables.items() if masker.value({k: v}) == {k: v}}
