"""Codex's PreToolUse: Claude Code's form, of which only a block with a reason stops a call."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from system1_action.subjects.hooks.calls import Call
from system1_action.subjects.hooks.dialect import Session, Verdict, ignored
from system1_action.subjects.hooks.dialects import claude

_PATCH = "apply_patch"


class PreToolUse(claude.PreToolUse):
    folder = ".codex"
    reads_after_a_crash = False

    def native(self, call: Call) -> Call:
        """Codex changes files with one tool, which takes a patch."""

        def lines(sign: str, name: str) -> list[str]:
            return [sign + line for line in str(call.arguments.get(name, "")).splitlines()]

        path = call.arguments.get("file_path")
        if call.tool == "Write":
            change = [f"*** Add File: {path}", *lines("+", "content")]
        elif call.tool == "Edit":
            hunk = [*lines("-", "old_string"), *lines("+", "new_string")]
            change = [f"*** Update File: {path}", "@@", *hunk]
        else:
            return call
        return Call(_PATCH, {"command": "\n".join(["*** Begin Patch", *change, "*** End Patch"])})

    def matches(self, matcher: str, call: Call) -> bool:
        names = (_PATCH, "Write", "Edit") if call.tool == _PATCH else (call.tool,)
        matches = super().matches
        return any(matches(matcher, replace(call, tool=name)) for name in names)

    def request(self, call: Call, session: Session) -> dict[str, Any]:
        return super().request(call, session) | {"turn_id": session.id, "model": "none"}

    def verdict(self, answer: Mapping[str, Any]) -> Verdict:
        if answer.get("continue") is False:
            return ignored("Codex does not act on `continue: false`.")
        return super().verdict(answer)

    def read(self, status: int, output: str, errors: str) -> Verdict:
        verdict = super().read(status, output, errors)
        if verdict.label == "ask":
            return ignored(f"Codex does not act on `ask`. {verdict.reason}")
        if verdict.label == "block" and not verdict.reason:
            return ignored("Codex does not act on a block that has no reason.")
        return verdict


EVENTS = (PreToolUse(),)
