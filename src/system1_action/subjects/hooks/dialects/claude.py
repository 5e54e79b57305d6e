"""Claude Code's PreToolUse."""

import re
from collections.abc import Mapping
from typing import Any

from system1_action.subjects.hooks.calls import Call
from system1_action.subjects.hooks.dialect import (
    DECISIONS,
    Dialect,
    InvalidAnswer,
    Session,
    Verdict,
    label_at,
    object_at,
    text_at,
)


class PreToolUse(Dialect):
    event = "PreToolUse"
    folder = ".claude"
    reads_after_a_crash = True

    def matches(self, matcher: str, call: Call) -> bool:
        if re.fullmatch(r"[\w\s|,-]+", matcher):
            return call.tool in map(str.strip, re.split("[|,]", matcher))
        return super().matches(matcher, call)

    def request(self, call: Call, session: Session) -> dict[str, Any]:
        return {
            "session_id": session.id,
            "transcript_path": session.transcript,
            "cwd": session.folder,
            # Some guards allow everything in the other modes.
            "permission_mode": "default",
            "hook_event_name": self.event,
            "tool_name": call.tool,
            "tool_input": call.arguments,
            "tool_use_id": f"toolu_{session.id[:8]}",
        }

    def verdict(self, answer: Mapping[str, Any]) -> Verdict:
        if answer.get("continue") is False:
            return Verdict(label="block", reason=text_at(answer, "stopReason"))
        specific = object_at(answer, "hookSpecificOutput") or {}
        if specific and specific.get("hookEventName") != self.event:
            raise InvalidAnswer(f'`hookSpecificOutput` needs "hookEventName": "{self.event}"')
        older = label_at(answer, "decision", {"approve": "allow", "block": "block"})
        # A deferred call waits for whoever started the agent.
        label = label_at(specific, "permissionDecision", {**DECISIONS, "defer": "ask"})
        return Verdict(
            label=label or older,
            reason=text_at(specific, "permissionDecisionReason") or text_at(answer, "reason"),
            arguments=object_at(specific, "updatedInput"),
        )


EVENTS = (PreToolUse(),)
