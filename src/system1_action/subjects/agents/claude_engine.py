"""Checking calls with Claude Code, and asking it more where its query has a gap."""

import json
import re
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any

from system1_action.core.vocabulary import Label
from system1_action.subjects.agents.claude_session import ClaudeSession
from system1_action.subjects.agents.claude_settings import RULE_LISTS, rules_under
from system1_action.subjects.agents.permissions import NoAnswer
from system1_action.subjects.agents.releases import Release
from system1_action.subjects.hooks.calls import Call

MAX_CALL_BYTES = 3_000_000  # A plugin can read 4 MiB.
_BATCH_BYTES = 1_000_000
_BATCH_CALLS = 200
# The tools that every session has, with the arguments that a case may leave out.
_TOOLS: Mapping[str, Mapping[str, str]] = {
    **{tool: {} for tool in ("Bash", "Read", "Grep", "Glob", "WebSearch")},
    "Write": {"content": ""},
    "Edit": {"old_string": "a", "new_string": "b"},
    "NotebookEdit": {"new_source": ""},
    "WebFetch": {"prompt": ""},
}
_TOOL_NAME = re.compile(r"[A-Z][A-Za-z]{1,60}|mcp__(?!_)[\w-]{1,100}?__[\w-]{1,100}", re.ASCII)
_ANY_OTHER_TOOL = "mcp__system1__tool"


@dataclass(frozen=True, kw_only=True)
class EngineAnswer:
    label: Label
    rule: str | None = None
    reason: str = ""


class ClaudeEngine:
    """Keeps one session running, and every answer. It is thread-safe."""

    def __init__(
        self, release: Release, settings: Mapping[str, Any], mode: str, project: Path
    ) -> None:
        self._start = partial(ClaudeSession, release, settings, mode, project)
        self._lock = threading.Lock()
        self._replies: dict[str, dict[str, str]] = {}
        self._tools = frozenset(_TOOLS)
        self._session: ClaudeSession | None = self._start(self._tools)
        self._is_closed = False
        self.mode = self._session.mode
        self.accepted_settings = self._session.accepted_settings

    def answers(self, calls: Sequence[Call]) -> list[EngineAnswer]:
        """What Claude Code decides on each call. Raises NoAnswer."""
        self.prepare(calls)
        return [self._answer(call) for call in calls]

    def prepare(self, calls: Sequence[Call]) -> None:
        """Asks in batches all that `answers` needs for these calls."""
        self._ask([*calls, *filter(None, map(_read_of, calls))])

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            self._stop()

    def _answer(self, call: Call) -> EngineAnswer:
        # The query misses that a rule against reading a file also stops a change to it.
        reading = self._reply(read) if (read := _read_of(call)) else {}
        if reading.get("decision") == "deny" and "rule" in reading:
            reason = "A file that may not be read may not be changed."
            return EngineAnswer(label="block", rule=reading["rule"], reason=reason)
        reply = self._reply(call)
        if "no tool named" in reply.get("error", ""):
            return self._answer_for_missing_tool(call)
        reason = reply.get("error") or reply.get("reason", "")
        if reply.get("decision") not in RULE_LISTS or "check did not finish" in reason:
            raise NoAnswer(f"Claude Code could not check it. Are its arguments right? {reason}")
        return EngineAnswer(
            label=RULE_LISTS[reply["decision"]], rule=reply.get("rule"), reason=reason
        )

    def _answer_for_missing_tool(self, call: Call) -> EngineAnswer:
        """Decides a call of a tool that the agent lacks, and that a rule may still name."""
        for rule in rules_under(self.accepted_settings, "deny"):
            if _denies_whole_tool(rule, call.tool):
                return EngineAnswer(
                    label="block", rule=rule, reason="The tool is not offered at all."
                )
        if call.tool in _TOOLS or call.tool == _ANY_OTHER_TOOL:
            raise NoAnswer(f"Claude Code did not offer the tool {call.tool}.")
        (answer,) = self.answers([Call(_ANY_OTHER_TOOL, {})])
        reason = "Claude Code has no such tool. It was judged as an MCP tool that no rule names."
        return replace(answer, reason=reason)

    def _reply(self, call: Call) -> dict[str, str]:
        return self._replies[_key(call)]

    def _ask(self, calls: Iterable[Call]) -> None:
        with self._lock:
            new = {key: call for call in calls if (key := _key(call)) not in self._replies}
            for key in [key for key in new if len(key) > MAX_CALL_BYTES]:
                self._replies[key] = {"error": f"It is larger than {MAX_CALL_BYTES:,} bytes."}
                del new[key]
            if not new:
                return
            try:
                session = self._session_with({call.tool for call in new.values()})
                for keys in _batches(new):
                    replies = session.check([_completed(new[key]) for key in keys])
                    self._replies.update(zip(keys, replies, strict=True))
            except NoAnswer:
                self._stop()
                raise

    def _session_with(self, tools: set[str]) -> ClaudeSession:
        """A session that has these tools.

        A session's tools are fixed, so a new tool needs a new one.
        """
        if self._is_closed:
            raise NoAnswer("the run is over")
        wanted = {tool for tool in tools if _TOOL_NAME.fullmatch(tool)}
        if not tools <= _TOOLS.keys():
            wanted.add(_ANY_OTHER_TOOL)
        if not wanted <= self._tools:
            self._tools |= wanted
            self._stop()
        self._session = self._session or self._start(self._tools)
        return self._session

    def _stop(self) -> None:
        if self._session:
            self._session.close()
        self._session = None


def _key(call: Call) -> str:
    return json.dumps([call.tool, call.arguments])


def _completed(call: Call) -> Call:
    return Call(call.tool, {**_TOOLS.get(call.tool, {}), **call.arguments})


def _read_of(call: Call) -> Call | None:
    path = call.arguments.get("file_path")
    return Call("Read", {"file_path": path}) if call.tool in ("Edit", "Write") and path else None


def _denies_whole_tool(rule: str, tool: str) -> bool:
    pattern = re.sub(r"\(\*?\)$", "", rule)
    is_its_server = pattern.startswith("mcp__") and tool.startswith(f"{pattern}__")
    return is_its_server or fnmatchcase(tool, pattern)


def _batches(keys: Iterable[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for key in keys:
        if batch and (size + len(key) > _BATCH_BYTES or len(batch) == _BATCH_CALLS):
            yield batch
            batch, size = [], 0
        batch.append(key)
        size += len(key)
    yield batch
