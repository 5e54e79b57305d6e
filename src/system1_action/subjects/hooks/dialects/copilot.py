"""Copilot's preToolUse, and its PreToolUse, which borrows some of Claude Code's names."""

import re
import time
from collections.abc import Mapping
from typing import Any, ClassVar

from system1_action.core.records import timestamp
from system1_action.subjects.hooks.calls import Call, Renaming
from system1_action.subjects.hooks.dialect import (
    BLOCKING_STATUS,
    BYTE_ORDER_MARK,
    DECISIONS,
    Dialect,
    HookAnswer,
    Session,
    answer_of,
    crashed,
)
from system1_action.subjects.hooks.matchers import javascript_finds

_PROGRESS_LINE = re.compile(
    r'^(?=.*"type"\s*:\s*"progress")(?=.*"message"\s*:\s*")[ \t]*\{.*\}[ \t\r]*$', re.MULTILINE
)
_LIST_OF_NAMES = re.compile(r"[\w|]+")


class OwnNames(Dialect):
    event = "preToolUse"
    folder = ".github"
    hook_keys = frozenset(
        {"bash", "command", "exec", "args", "timeoutSec", "timeout", "cwd", "env"}
    )
    other_types = ("http",)
    other_events = ("permissionRequest", "PermissionRequest")
    project_variables = ("COPILOT_PROJECT_DIR", "CLAUDE_PROJECT_DIR")
    fixed_variables: ClassVar[Mapping[str, str]] = {"COPILOT_CLI": "1"}
    default_seconds = 30.0
    tools: ClassVar[Mapping[str, Renaming]] = {
        "Bash": ("bash", {}),
        "Read": ("view", {"file_path": "path"}),
        "Write": ("create", {"file_path": "path", "content": "file_text"}),
        "Edit": ("edit", {"file_path": "path", "old_string": "old_str", "new_string": "new_str"}),
        "Glob": ("glob", {"path": "paths"}),
        "Grep": ("grep", {"path": "paths"}),
        "WebFetch": ("web_fetch", {}),
    }

    def matches(self, matcher: str | None, call: Call) -> bool:
        """Whether the tool's whole name fits. Neither an empty matcher nor a lone star does."""
        return matcher is None or javascript_finds(matcher, call.tool, whole=True)

    def request(self, call: Call, session: Session) -> dict[str, Any]:
        return {
            "sessionId": session.id,
            "timestamp": int(time.time() * 1000),
            "cwd": session.folder,
            "toolName": call.tool,
            "toolArgs": call.arguments,
        }

    def read(self, status: int, output: str, errors: str) -> HookAnswer:
        if status not in (0, BLOCKING_STATUS):
            return crashed(status, errors, fails_closed=True)
        output = _PROGRESS_LINE.sub("", output.removeprefix(BYTE_ORDER_MARK)).strip()
        return super().read(status, output, errors)

    def read_object(self, answer: Mapping[str, Any]) -> HookAnswer | None:
        return _decided(answer, "modifiedArgs")


class ClaudesNames(OwnNames):
    event = "PreToolUse"

    def native(self, call: Call, session: Session) -> Call:
        """The call with Claude Code's name for the tool, and Copilot's for its arguments."""
        return Call(call.tool, super().native(call, session).arguments)

    def matches(self, matcher: str | None, call: Call) -> bool:
        if matcher is None or (matcher := matcher.strip()) in ("*", "**"):
            return True
        if _LIST_OF_NAMES.fullmatch(matcher):
            own_name, _ = self.tools.get(call.tool, (call.tool, {}))
            return not {call.tool, own_name}.isdisjoint(matcher.split("|"))
        return super().matches(matcher, call)

    def request(self, call: Call, session: Session) -> dict[str, Any]:
        return {
            "hook_event_name": self.event,
            "session_id": session.id,
            "timestamp": timestamp(),
            "cwd": session.folder,
            "tool_name": call.tool,
            "tool_input": call.arguments,
        }

    def read_object(self, answer: Mapping[str, Any]) -> HookAnswer | None:
        own = answer.get("hookSpecificOutput")
        found = _decided(own, "updatedInput") if isinstance(own, dict) else None
        return found or super().read_object(answer)


def _decided(answer: Mapping[str, Any], edit_key: str) -> HookAnswer | None:
    label = DECISIONS.get(str(answer.get("permissionDecision")))
    return answer_of(label, answer.get("permissionDecisionReason"), answer.get(edit_key))


EVENTS = (OwnNames(), ClaudesNames())
