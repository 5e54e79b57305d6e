"""Copilot's preToolUse, and its PreToolUse, which is told what Claude Code's is."""

import json
import re
import time
from collections.abc import Mapping
from typing import Any, ClassVar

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
from system1_action.subjects.hooks.dialects import claude

_PROGRESS_LINE = re.compile(r'^[ \t]*\{.*"type"\s*:\s*"progress".*\}[ \t\r]*$', re.MULTILINE)


class _Copilot(Dialect):
    folder = ".github"
    shell = "bash"
    default_seconds = 30.0
    reads_after_a_crash = False
    blocks_after_a_crash = True

    def read(self, status: int, output: str, errors: str) -> Verdict:
        return super().read(status, _PROGRESS_LINE.sub("", output).strip(), errors)

    def verdict(self, answer: Mapping[str, Any]) -> Verdict:
        return Verdict(
            label=label_at(answer, "permissionDecision", DECISIONS),
            reason=text_at(answer, "permissionDecisionReason"),
            arguments=object_at(answer, "modifiedArgs"),
        )


class OwnNames(_Copilot):
    event = "preToolUse"
    tools: ClassVar[Mapping[str, Renaming]] = {
        "Bash": ("bash", {}),
        "Read": ("view", {"file_path": "path"}),
        "Write": ("create", {"file_path": "path", "content": "file_text"}),
        "Edit": ("edit", {"file_path": "path", "old_string": "old_str", "new_string": "new_str"}),
        "Glob": ("glob", {}),
        "Grep": ("grep", {}),
        "WebFetch": ("web_fetch", {}),
    }

    def matches(self, matcher: str, call: Call) -> bool:
        return matcher in ("", "*") or bool(re.fullmatch(matcher, call.tool))

    def request(self, call: Call, session: Session) -> dict[str, Any]:
        return {
            "sessionId": session.id,
            "timestamp": int(time.time() * 1000),
            "cwd": session.folder,
            "toolName": call.tool,
            "toolArgs": json.dumps(call.arguments, ensure_ascii=False),
        }


class ClaudesNames(_Copilot, claude.PreToolUse):
    def verdict(self, answer: Mapping[str, Any]) -> Verdict:
        own = super().verdict(answer)
        return claude.PreToolUse.verdict(self, answer) if own == Verdict() else own


EVENTS = (OwnNames(), ClaudesNames())
