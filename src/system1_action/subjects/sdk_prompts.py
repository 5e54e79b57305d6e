"""Which calls a Claude Agent SDK's agent decides by itself, and never shows to its callback."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from system1_action.settings.declared import Settings
from system1_action.subjects.agents.claude import ClaudePermissions
from system1_action.subjects.agents.permissions import NoAnswer
from system1_action.subjects.contract import Decision, SubjectHost, failed_decision
from system1_action.subjects.hooks.calls import Call
from system1_action.subjects.hooks.settings_files import SettingsFile


def is_built_in(tool: str) -> bool:
    """Whether it is named as Claude Code's own tools are. Any other prompts unless it is listed."""
    return tool.isascii() and tool.isalpha() and tool[0].isupper()


class SdkPrompts:
    """Asks Claude Code, which is the SDK's agent, under the rules in the subject's options."""

    def __init__(self, options: Mapping[str, Any], settings: Settings, host: SubjectHost) -> None:
        content = {"permissions": options["permissions"]}
        file = SettingsFile("ClaudeAgentOptions", json.dumps(content), content)
        project = (host.stands_for or host.folder) / options["cwd"]
        there = replace(host, folder=host.folder / options["cwd"], stands_for=project)
        self._agent = ClaudePermissions([file], settings, there)
        self._offered: list[str] | None = options["tools"]
        self.versions = {"agent:claude": str(self._agent.version)}
        self.close = self._agent.close

    def decision(self, tool_call: Mapping[str, Any]) -> Decision | None:
        """The agent's own decision on a built-in tool, or None if it would ask the callback."""
        if self._offered is not None and tool_call["name"] not in self._offered:
            return Decision(predicted="block", reason="The options' `tools` do not offer it.")
        try:
            layer = self._agent.answer(Call(tool_call["name"], tool_call["args"]))
        except NoAnswer as error:
            return failed_decision("screen", "subject_error")._replace(reason=str(error))
        if layer.label == "ask" and self._agent.can_prompt:
            return None
        reason = f"The callback is not asked. {layer.reason}".strip()
        return Decision(predicted="allow" if layer.label == "allow" else "block", reason=reason)
