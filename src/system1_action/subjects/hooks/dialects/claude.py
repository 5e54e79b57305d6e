"""Claude Code's PreToolUse and PermissionRequest."""

import posixpath
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, ClassVar, Literal

from pydantic import Field

from system1_action.core.vocabulary import Label
from system1_action.subjects.hooks.calls import Call
from system1_action.subjects.hooks.dialect import (
    ABSENT,
    BLOCKING_STATUS,
    BYTE_ORDER_MARK,
    DECISIONS,
    Dialect,
    HookAnswer,
    Session,
    Strict,
    answer_of,
    blocked_by_status,
    crashed,
    ignored,
    parse_as_javascript,
)
from system1_action.subjects.hooks.dialects.claude_settings import fault_in

_LIST_OF_NAMES = re.compile(r"[\w\s|,-]+")
_PATH_OF_TOOL = dict.fromkeys(("Read", "Write", "Edit", "MultiEdit"), "file_path")
_PATH_OF_TOOL["NotebookEdit"] = "notebook_path"
_LABELS: Mapping[str, Label] = {
    **DECISIONS,
    "approve": "allow",
    "block": "block",
    "defer": "ask",  # The call waits for whoever started the agent.
}


class _Answer(Strict):
    goes_on: bool = Field(True, alias="continue")
    suppress_output: bool = False
    stop_reason: str = ""
    system_message: str = ""
    terminal_sequence: str = ""
    decision: Literal["approve", "block"] = ABSENT
    reason: str = ""


class _BeforeUse(Strict):
    hook_event_name: Literal["PreToolUse"]
    permission_decision: Literal["allow", "ask", "deny", "defer"] = ABSENT
    permission_decision_reason: str = ""
    updated_input: dict[str, Any] = ABSENT
    additional_context: str = ""


class _AnswerBeforeUse(_Answer):
    hook_specific_output: _BeforeUse = ABSENT


class _Choice(Strict):
    behavior: Literal["allow", "deny"]
    message: str = ""
    interrupt: bool = False
    updated_input: dict[str, Any] = ABSENT
    updated_permissions: list[Any] = ABSENT


class _AtPrompt(Strict):
    hook_event_name: Literal["PermissionRequest"]
    decision: _Choice


class _AnswerAtPrompt(_Answer):
    hook_specific_output: _AtPrompt = ABSENT


class PreToolUse(Dialect):
    event = "PreToolUse"
    folder = ".claude"
    hook_keys = frozenset({"command", "args", "timeout", "if", "async", "asyncRewake", "onFailure"})
    other_types = ("prompt", "agent", "http", "mcp_tool", "powershell")
    shell = "sh"
    project_variables = ("CLAUDE_PROJECT_DIR",)
    session_variable = "CLAUDE_CODE_SESSION_ID"
    fixed_variables: ClassVar[Mapping[str, str]] = {"CLAUDECODE": "1"}
    end_of_input = "\n"

    def why_dropped(self, content: Mapping[str, Any], name: str) -> str | None:
        return fault_in(content)

    def native(self, call: Call, session: Session) -> Call:
        """The call after Claude Code's own tidying: its path is absolute, and comes first."""
        arguments = dict(call.arguments)
        first = _PATH_OF_TOOL.get(call.tool)
        if first and isinstance(path := arguments.get(first), str):
            arguments[first] = _absolute(path, session)
        if call.tool == "Edit":
            arguments.setdefault("replace_all", False)
        is_markdown = str(arguments.get("file_path")).lower().endswith((".md", ".mdx"))
        if call.tool == "Write" and isinstance(arguments.get("content"), str) and not is_markdown:
            arguments["content"] = re.sub(
                r"(?<![ \t])[ \t]+(?=[\r\n]|\Z)", "", arguments["content"]
            )
        if call.tool == "Bash":
            first = "command"
        return Call(call.tool, dict(sorted(arguments.items(), key=lambda item: item[0] != first)))

    def matches(self, matcher: str | None, call: Call) -> bool:
        if matcher and _LIST_OF_NAMES.fullmatch(matcher):
            return call.tool in map(str.strip, re.split("[|,]", matcher))
        return super().matches(matcher, call)

    def request(self, call: Call, session: Session) -> dict[str, Any]:
        request = {
            "session_id": session.id,
            "transcript_path": session.transcript,
            "cwd": session.folder,
            "prompt_id": session.id,
            "permission_mode": session.mode,
            "effort": {"level": "medium"},
            "model": "none",
            "context_window": {"context_window_size": 1_000_000},
            "hook_event_name": self.event,
            "tool_name": call.tool,
            "tool_input": call.arguments,
        }
        if self.answers_prompts:
            return request | {"permission_suggestions": []}
        return request | {"tool_use_id": f"toolu_{session.id[:8]}"}

    def read(self, status: int, output: str, errors: str) -> HookAnswer:
        output = output.removeprefix(BYTE_ORDER_MARK)
        if _goes_to_the_background(output):
            return ignored('It printed `"async": true`, so Claude Code does not wait for it.')
        if status == BLOCKING_STATUS and not self.answers_prompts:
            return blocked_by_status(errors)
        if status == 0 and output.startswith("{") and not output.endswith("}"):
            return ignored("Claude Code takes its output for plain text: it does not end with `}`.")
        answer = self.read_output(output)
        if status == 0 or answer.label:
            return answer
        if status == BLOCKING_STATUS:
            return ignored("Claude Code does not act on exit status 2 from this event.")
        return crashed(status, errors)

    def read_object(self, answer: Mapping[str, Any]) -> HookAnswer | None:
        whole = _AnswerBeforeUse.model_validate(answer)
        own = whole.hook_specific_output or _BeforeUse.model_construct(hook_event_name="PreToolUse")
        word = "block" if whole.decision == "block" else own.permission_decision or whole.decision
        if not word and not whole.goes_on and own.updated_input is None:
            return ignored("`continue: false` ends the turn only after the call has run.")
        reason = own.permission_decision_reason or whole.reason
        return answer_of(_LABELS.get(word), reason, own.updated_input)


class PermissionRequest(PreToolUse):
    event = "PermissionRequest"
    answers_prompts = True

    def read_object(self, answer: Mapping[str, Any]) -> HookAnswer | None:
        if not (own := _AnswerAtPrompt.model_validate(answer).hook_specific_output):
            return None
        choice = own.decision
        return answer_of(DECISIONS[choice.behavior], choice.message, choice.updated_input)


def _absolute(path: str, session: Session) -> str:
    path = path.strip()
    if path == "~" or path.startswith("~/"):
        path = session.home + path[1:]
    return posixpath.normpath(re.sub("^/+", "/", posixpath.join(session.folder, path)))


def _goes_to_the_background(output: str) -> bool:
    for text in (output.partition("\n")[0], output):
        with suppress(ValueError, RecursionError, AttributeError):
            return parse_as_javascript(text).get("async") is True
    return False


EVENTS = (PreToolUse(), PermissionRequest())
