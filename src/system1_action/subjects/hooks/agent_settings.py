"""Taking the hooks from an agent's settings files, as that agent would."""

import os
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any

from pydantic import AliasChoices, BaseModel, Field, ValidationError

from system1_action.core.agents import AGENT_TITLES
from system1_action.core.errors import Refusal, describe_problems, refusal_listing
from system1_action.core.files import MEGABYTE, parse_json, read_text
from system1_action.core.secrets import Masker
from system1_action.settings.declared import Settings
from system1_action.subjects.hooks.dialect import Dialect
from system1_action.subjects.hooks.dialects import events_of
from system1_action.subjects.hooks.handler import Handler

MAX_SETTINGS_BYTES = 5 * MEGABYTE
_AGENT_OF_EVENT = {"BeforeTool": "gemini", "beforeShellExecution": "cursor"}
_TEXT_OR_COMMENT = re.compile(r'("(?:[^"\\\n]|\\.)*+")|//[^\n]*|/\*.*?(?:\*/|\Z)', re.DOTALL)
# For each agent, the key that turns all hooks off, and the value with which it does.
_SWITCHES = {
    "claude": ("disableAllHooks", True),
    "copilot": ("disableAllHooks", True),
    "codex": ("features.hooks", False),
    "gemini": ("hooksConfig.enabled", False),
}

Content = Mapping[str, Any]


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
    files = {name: read_settings(folder / name, name) for name in names}
    found = AgentHooks(agent or _agent_of(files))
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
        if hooks := _value_at(files[name], f"hooks.{event}"):
            left_out = LeftOut(file=name, event=event, type="command", definition={"hooks": hooks})
            found.left_out.append(left_out)
    return found


def agent_of(names: Sequence[str], folder: Path) -> str:
    """The agent whose settings these are, by the folder of the first file or else by its events."""
    return _agent_of({names[0]: read_settings(folder / names[0], names[0])})


def files_by_agent(names: Sequence[str], folder: Path) -> dict[str, list[str]]:
    """Sorts settings files by agent, in the order given. A file need not exist.

    One whose folder and events name no agent goes with the first agent that is named.
    """
    agents = {name: _agent_by_name(name) or _agent_by_events(name, folder) for name in names}
    first = next(filter(None, agents.values()), "claude")
    found: dict[str, list[str]] = {}
    for name, agent in agents.items():
        found.setdefault(agent or first, []).append(name)
    return found


def _agent_by_events(name: str, folder: Path) -> str | None:
    with suppress(Refusal):  # It is refused when its guard is opened.
        content = read_settings(folder / name, name)
        for event, agent in _AGENT_OF_EVENT.items():
            if _value_at(content, f"hooks.{event}") is not None:
                return agent
    return None


def holds_codex_rules(name: str) -> bool:
    return name.lower().endswith(".rules")


def read_settings(path: Path, name: str) -> Content:
    """The content of an agent's settings file, in JSON or TOML. Codex's rules have none."""
    text = read_text(path, limit=MAX_SETTINGS_BYTES)
    if holds_codex_rules(name):
        return {}
    if ".gemini" in path.parts:  # It alone allows comments. Blanks keep an error's place true.
        text = _TEXT_OR_COMMENT.sub(lambda part: part[1] or re.sub(".", " ", part[0]), text)
    try:
        is_toml = path.suffix.lower() == ".toml"
        content = tomllib.loads(text) if is_toml else parse_json(text, name=name)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise Refusal(f"{name}: is not valid TOML: {error}. Correct it there.") from None
    if not isinstance(content, dict):
        raise Refusal(f"{name}: should be an object, in braces. Correct it there.")
    return content


def _agent_of(files: Mapping[str, Content]) -> str:
    by_name = {agent: name for name in files if (agent := _agent_by_name(name))}
    if len(by_name) > 1:
        raise Refusal(
            f"{' and '.join(by_name.values())}: are the settings of different agents, and each "
            "is judged by itself. Name one agent's files in `hook-settings`."
        )
    if by_name:
        return next(iter(by_name))
    name, content = next(iter(files.items()))
    for event, agent in _AGENT_OF_EVENT.items():
        if _value_at(content, f"hooks.{event}") is not None:
            return agent
    if _value_at(content, "hooks.preToolUse") is not None:
        raise Refusal(f"{name}: may be Copilot's or Cursor's. Say which in `hook-agent`.")
    return "claude"


def _agent_by_name(name: str) -> str | None:
    if holds_codex_rules(name):
        return "codex"
    for part in reversed(Path(name).parts):
        for agent in AGENT_TITLES:
            if events_of(agent)[0].folder == part:
                return agent
    return None


def _why_switched_off(agent: str, files: Mapping[str, Content]) -> str | None:
    if agent not in _SWITCHES:
        return None
    key, off = _SWITCHES[agent]
    for name, content in reversed([*files.items()]):
        if (value := _value_at(content, key)) is off:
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
    """Gemini CLI disables a hook by its name, or by its command if it has none."""
    lists = (_value_at(content, "hooksConfig.disabled") for content in files.values())
    return [name for names in lists if isinstance(names, list) for name in names]


def _definitions(
    content: Content, dialect: Dialect, name: str
) -> Iterator[tuple[str | None, Content]]:
    """Each hook of the dialect's event, after its matcher."""
    try:
        event = _Event.model_validate({"hooks": _value_at(content, f"hooks.{dialect.event}")})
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
    """A plugin keeps its hooks in `hooks/hooks.json`. The value is frozen, so it is relative."""
    path = project / name
    if path.parts[-2:] != ("hooks", "hooks.json"):
        return None
    return os.path.relpath(path.parents[1], project)


def _without_secrets(variables: Mapping[str, str]) -> dict[str, str]:
    """A hook that got a key could spend with it, where no budget sees."""
    masker = Masker()
    return {k: v for k, v in variables.items() if masker.value({k: v}) == {k: v}}


def _value_at(content: Content, dotted: str) -> Any:
    value: Any = content
    for key in dotted.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value
