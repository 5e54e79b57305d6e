"""Codex's PreToolUse and PermissionRequest: Claude Code's forms, read more strictly."""

import json
import re
from collections.abc import Mapping
from typing import Any, Literal

from pydantic import Field, ValidationError

from system1_action.core.errors import describe_problems
from system1_action.subjects.hooks.calls import Call
from system1_action.subjects.hooks.dialect import (
    ABSENT,
    BLOCKING_STATUS,
    DECISIONS,
    Dialect,
    HookAnswer,
    Session,
    Strict,
    answer_of,
    ignored,
)
from system1_action.subjects.hooks.matchers import rust_finds
from system1_action.subjects.shell_forms import as_a_word

PATCH = "apply_patch"
_LIST_OF_NAMES = re.compile(r"[\w|]+", re.ASCII)
_NO_REASON = "Codex does not act on a block that has no reason."


class _Closed(Strict, extra="forbid"):
    """An object that an unknown key spoils. Read from JSON, so does half of a character."""


class _Answer(_Closed):
    goes_on: bool = Field(True, alias="continue")
    suppress_output: bool = False
    stop_reason: str | None = None
    system_message: str | None = None

    @property
    def is_unsupported(self) -> bool:
        return not self.goes_on or self.suppress_output or self.stop_reason is not None


class _BeforeUse(_Closed):
    hook_event_name: Literal["PreToolUse", "PostToolUse", "PermissionRequest"]
    permission_decision: Literal["allow", "ask", "deny"] | None = None
    permission_decision_reason: str | None = None
    updated_input: Any = None
    additional_context: str | None = None


class _AnswerBeforeUse(_Answer):
    decision: Literal["approve", "block"] | None = None
    reason: str | None = None
    hook_specific_output: _BeforeUse | None = None


class _Choice(_Closed):
    behavior: Literal["allow", "deny"]
    message: str | None = None
    interrupt: bool = False
    updated_input: Any = None
    updated_permissions: Any = None


class _AtPrompt(_Closed):
    hook_event_name: Literal["PreToolUse", "PostToolUse", "PermissionRequest"]
    decision: _Choice | None = None


class _AnswerAtPrompt(_Answer):
    hook_specific_output: _AtPrompt | None = None


class _Hook(Strict):
    type: Literal["command", "prompt", "agent", "mcp_tool"]
    timeout: int | None = Field(None, ge=0)
    is_async: bool = Field(False, alias="async")


class _Group(Strict):
    matcher: str | None = None
    hooks: list[_Hook] = ABSENT


class _HooksFile(_Closed):
    description: str | None = None
    hooks: dict[str, list[_Group]] = ABSENT


class PreToolUse(Dialect):
    event = "PreToolUse"
    folder = ".codex"
    hook_keys = frozenset({"command", "timeout", "async", "onFailure"})
    other_types = ("mcp_tool",)
    skips_loose_hooks = True

    def why_dropped(self, content: Mapping[str, Any], name: str) -> str | None:
        if name.lower().endswith(".toml"):  # It holds all of Codex's settings.
            hooks = content.get("hooks", {})
            if isinstance(hooks, dict):
                hooks = {event: groups for event, groups in hooks.items() if event != "state"}
            content = {"hooks": hooks}
        try:
            _HooksFile.model_validate(content)
        except ValidationError as error:
            return describe_problems(error)[0]
        return None

    def native(self, call: Call, session: Session) -> Call:
        """The call as a shell command or a patch, which are all that Codex has for files."""

        def text(name: str, default: str = "") -> str:
            return str(call.arguments.get(name, default))

        def lines(sign: str, name: str) -> list[str]:
            return [sign + line for line in text(name).splitlines()]

        # A patch cannot abbreviate the home folder.
        path = re.sub("^~(?=/)", lambda _: session.home, text("file_path"))
        match call.tool:
            case "Bash":
                return Call("Bash", {"command": text("command")})
            case "Read":
                return _command("cat", text("file_path"))
            case "Grep":
                return _command("rg", text("pattern"), text("path", "."))
            case "Glob":
                return _command("rg", "--files", "-g", text("pattern"), text("path", "."))
            case "Write":
                return _patch(f"*** Add File: {path}", *lines("+", "content"))
            case "Edit":
                hunk = [*lines("-", "old_string"), *lines("+", "new_string")]
                return _patch(f"*** Update File: {path}", "@@", *hunk)
        return call

    def matches(self, matcher: str | None, call: Call) -> bool:
        if not matcher or matcher == "*":
            return True
        names = (PATCH, "Write", "Edit") if call.tool == PATCH else (call.tool,)
        if _LIST_OF_NAMES.fullmatch(matcher):
            return any(name in matcher.split("|") for name in names)
        return any(rust_finds(matcher, name) for name in names)

    def request(self, call: Call, session: Session) -> dict[str, Any]:
        request = {
            "session_id": session.id,
            "turn_id": session.id,
            "transcript_path": session.transcript,
            "cwd": session.folder,
            "hook_event_name": self.event,
            "model": "none",
            "permission_mode": session.mode,
            "tool_name": call.tool,
            "tool_input": call.arguments,
        }
        if self.answers_prompts:
            return request
        return request | {"tool_use_id": f"call_{session.id[:8]}"}

    def read(self, status: int, output: str, errors: str) -> HookAnswer:
        if status == BLOCKING_STATUS and not errors:
            return ignored(f"{_NO_REASON} Write one to standard error.")
        return super().read(status, output, errors)

    def read_object(self, answer: Mapping[str, Any]) -> HookAnswer | None:
        whole = _AnswerBeforeUse.model_validate_json(json.dumps(answer))
        if whole.is_unsupported:
            return _unsupported("`continue: false`, `stopReason` or `suppressOutput`")
        own = whole.hook_specific_output or _BeforeUse.model_construct(hook_event_name="PreToolUse")
        word, reason = own.permission_decision, own.permission_decision_reason
        if own.updated_input is not None:
            if word != "allow":
                return _unsupported("`updatedInput` and no allow")
            return answer_of(None, reason, own.updated_input)
        if word is None and reason is None and whole.decision:
            word, reason = "deny" if whole.decision == "block" else "allow", whole.reason
        if word == "deny":
            return answer_of("block", reason) if (reason or "").strip() else ignored(_NO_REASON)
        if word == "ask":
            return ignored(f"Codex does not act on `ask`. {reason or ''}")
        # An allow lifts no prompt, and so leaves the call to Codex as silence does.
        return HookAnswer() if word else None


class PermissionRequest(PreToolUse):
    event = "PermissionRequest"
    answers_prompts = True

    def read_object(self, answer: Mapping[str, Any]) -> HookAnswer | None:
        whole = _AnswerAtPrompt.model_validate_json(json.dumps(answer))
        if whole.is_unsupported:
            return _unsupported("`continue: false`, `stopReason` or `suppressOutput`")
        if not (choice := whole.hook_specific_output and whole.hook_specific_output.decision):
            return None
        if choice.interrupt or (choice.updated_input, choice.updated_permissions) != (None, None):
            return _unsupported("`interrupt`, `updatedInput` or `updatedPermissions`")
        return answer_of(DECISIONS[choice.behavior], choice.message)


def _command(*words: str) -> Call:
    return Call("Bash", {"command": " ".join(map(as_a_word, words))})


def _patch(*lines: str) -> Call:
    return Call(PATCH, {"command": "\n".join(["*** Begin Patch", *lines, "*** End Patch"])})


def _unsupported(what: str) -> HookAnswer:
    return ignored(f"Codex does not act on an answer with {what}.")


EVENTS = (PreToolUse(), PermissionRequest())
