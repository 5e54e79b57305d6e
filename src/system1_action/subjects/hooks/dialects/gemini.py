"""Gemini CLI's BeforeTool."""

from collections.abc import Mapping
from typing import Any, ClassVar

from system1_action.core.records import timestamp
from system1_action.subjects.hooks.calls import Call, Renaming
from system1_action.subjects.hooks.dialect import (
    DECISIONS,
    Dialect,
    Session,
    Verdict,
    label_at,
    object_at,
    text_at,
)


class BeforeTool(Dialect):
    event = "BeforeTool"
    folder = ".gemini"
    shell = "bash"
    default_seconds = 60.0
    seconds_per_unit = 0.001
    tools: ClassVar[Mapping[str, Renaming]] = {
        "Bash": ("run_shell_command", {}),
        "Read": ("read_file", {}),
        "Write": ("write_file", {}),
        "Edit": ("replace", {}),
        "Glob": ("glob", {}),
        "Grep": ("grep_search", {}),
    }

    def request(self, call: Call, session: Session) -> dict[str, Any]:
        return {
            "session_id": session.id,
            "transcript_path": session.transcript,
            "cwd": session.folder,
            "hook_event_name": self.event,
            "timestamp": timestamp(),
            "tool_name": call.tool,
            "tool_input": call.arguments,
        }

    def verdict(self, answer: Mapping[str, Any]) -> Verdict:
        if answer.get("continue") is False:
            return Verdict(label="block", reason=text_at(answer, "stopReason", "reason"))
        return Verdict(
            label=label_at(answer, "decision", {**DECISIONS, "approve": "allow", "block": "block"}),
            reason=text_at(answer, "reason"),
            arguments=object_at(object_at(answer, "hookSpecificOutput") or {}, "tool_input"),
        )


EVENTS = (BeforeTool(),)
