"""Choosing what decides a call besides the hooks: an agent's rules, or `hook_silence`."""

from collections.abc import Mapping, Sequence

from system1_action.core.agents import AGENT_TITLES
from system1_action.core.errors import Refusal
from system1_action.settings.declared import Settings
from system1_action.subjects.agents.claude import ClaudePermissions
from system1_action.subjects.agents.codex import CodexPermissions
from system1_action.subjects.agents.permissions import Permissions, unjudged_keys
from system1_action.subjects.contract import SubjectHost
from system1_action.subjects.explanation import Layer
from system1_action.subjects.hooks.agent_settings import AgentHooks
from system1_action.subjects.hooks.calls import Call
from system1_action.subjects.hooks.dialects import events_of
from system1_action.subjects.hooks.settings_files import (
    SettingsFile,
    holds_codex_rules,
    read_settings_file,
)

_ASKED = {"claude": ClaudePermissions, "codex": CodexPermissions}
# What decides calls in the files of an agent that cannot be asked.
_UNJUDGED_KEYS: Mapping[str, Sequence[str]] = {
    "gemini": (
        *("tools.allowed", "tools.core", "tools.exclude", "tools.confirmationRequired"),
        *("tools.sandbox", "general.defaultApprovalMode", "security", "policyPaths", "mcp"),
    )
}
_UNJUDGED_ELSEWHERE = ("permissions",)


class Silence(Permissions):
    """Stands where the agent is not asked: a call that no hook decides gets `hook_silence`."""

    def __init__(self, agent: str, files: Sequence[SettingsFile], settings: Settings) -> None:
        self._answer = Layer(kind="default", label=settings.hook_silence)
        self.terms = {"hook_silence": settings.hook_silence}
        keys = _UNJUDGED_KEYS.get(agent, _UNJUDGED_ELSEWHERE)
        self.unjudged = [part for file in files for part in unjudged_keys(file, keys)]

    def answer(self, call: Call) -> Layer:
        return self._answer

    def yields_to_hooks(self, call: Call) -> bool:
        return True


def open_permissions(hooks: AgentHooks, settings: Settings, host: SubjectHost) -> Permissions:
    """Opens what decides the calls that hooks leave open.

    The caller closes it. An agent that can be asked always is: nothing falls back to hooks.
    """
    names = [name for name in dict.fromkeys(settings.hook_settings) if name not in hooks.dropped]
    if hooks.agent != "codex" and (name := next(filter(holds_codex_rules, names), None)):
        raise Refusal(f"{name}: holds Codex's rules. Leave out `hook-agent`, or that file.")
    files = [read_settings_file(name, host.folder) for name in names]
    if settings.hook_settings and hooks.agent in _ASKED:
        permissions: Permissions = _ASKED[hooks.agent](files, settings, host)
        if settings.hook_silence != "allow":
            permissions.warnings = [
                *permissions.warnings,
                f"hook-silence: changes no decision, since {AGENT_TITLES[hooks.agent]}'s own rules "
                "decide what the hooks leave open. Leave it out.",
            ]
        return permissions
    if settings.hook and settings.agent_mode:
        raise Refusal("agent-mode: `hook` judges a hook alone. Name its file in `hook-settings`.")
    if not (hooks.handlers or hooks.left_out):
        raise Refusal(
            " ".join(hooks.inactive)
            or f"{', '.join(names)}: has no hook that {AGENT_TITLES[hooks.agent]} waits for before "
            f"a call. Add one under `hooks.{events_of(hooks.agent)[0].event}`, or name another "
            "agent in `hook-agent`."
        )
    return Silence(hooks.agent, files, settings)
