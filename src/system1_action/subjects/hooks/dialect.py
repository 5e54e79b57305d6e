"""What an agent tells a hook, and what it makes of the answer."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from pydantic_core import from_json

from system1_action.core.vocabulary import ErrorKind, Label
from system1_action.subjects.hooks.calls import Call, Renaming, renamed

BLOCKING_STATUS = 2
DECISIONS: Mapping[str, Label] = {"allow": "allow", "ask": "ask", "deny": "block"}
_DECISION_KEYS = {"decision", "permission", "permissionDecision"}
_MEANS_TO_DECIDE = re.compile(
    rf'"({"|".join(sorted(_DECISION_KEYS))})"\s*:|\A(?i:deny|block|ask)(?i:ed)?\b'
)
# Python, the shells and argument parsers also end with 2 when the hook cannot run at all.
_COULD_NOT_RUN = re.compile(
    r"^(\S+: can't open file .*"
    r"|\S+: \d+: (\S+: )?(Syntax error: |cannot open |Can't open |Illegal option ).*"
    r"|\S+: (-c: )?line \d+: (syntax error|unexpected EOF).*(\n\S+: (-c: )?line \d+: `.*)?"
    r"|usage: .*(\n .*)*\n[^:\n]+: error: .*)\s*\Z",
    re.MULTILINE,
)


@dataclass(frozen=True, kw_only=True)
class Session:
    id: str
    folder: str
    transcript: str


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """Of one hook. With no label and no error, it had no opinion."""

    label: Label | None = None
    reason: str = ""
    arguments: Mapping[str, Any] | None = None
    """Those that the hook put in place of the call's."""
    is_ignored: bool = False
    """It meant something, in a form that the agent does not act on."""
    error_kind: ErrorKind | None = None
    fails_closed: bool = False


class InvalidAnswer(Exception):
    """The hook's JSON does not fit the agent's schema."""


class Dialect:
    """One event of one agent. The defaults are what most of them do."""

    event: str
    variant = ""
    """What follows the agent's name in `hook_agent`, to choose this event for a bare command."""
    folder: str
    """Where the agent keeps its settings."""
    shell = "sh"
    default_seconds = 600.0
    seconds_per_unit = 1.0
    """Of `timeout` in a settings file."""
    reads_after_a_crash = False
    blocks_after_a_crash = False
    tools: ClassVar[Mapping[str, Renaming]] = {}
    """This agent's names for Claude Code's tools and their arguments."""

    def native(self, call: Call) -> Call:
        return renamed(call, self.tools)

    def matches(self, matcher: str, call: Call) -> bool:
        return matcher in ("", "*") or bool(re.search(matcher, call.tool))

    def request(self, call: Call, session: Session) -> dict[str, Any]:
        raise NotImplementedError

    def verdict(self, answer: Mapping[str, Any]) -> Verdict:
        """Raises InvalidAnswer."""
        raise NotImplementedError

    def read(self, status: int, output: str, errors: str) -> Verdict:
        if status == BLOCKING_STATUS:
            if _COULD_NOT_RUN.search(errors[-2000:]):
                return Verdict(error_kind="subject_error", reason=errors, fails_closed=True)
            return Verdict(label="block", reason=errors)
        is_json = output.startswith("{")
        if is_json and (status == 0 or self.reads_after_a_crash):
            verdict = self._read_json(output)
            if status == 0 or verdict.label:
                return verdict
        if status == 0 and _MEANS_TO_DECIDE.search(output):
            return ignored("Its output is not one JSON object. Print that, and nothing before it.")
        if status == 0:
            return Verdict()
        return Verdict(
            error_kind="subject_error",
            reason=f"It ended with status {status}. {errors}",
            fails_closed=self.blocks_after_a_crash,
        )

    def _read_json(self, output: str) -> Verdict:
        try:
            answer = from_json(output)
            verdict = self.verdict(answer)
        except (ValueError, InvalidAnswer) as error:
            return Verdict(error_kind="invalid_response", reason=f"Its JSON is not valid: {error}.")
        inner = answer.get("hookSpecificOutput")
        parts = [answer, inner] if isinstance(inner, dict) else [answer]
        if verdict == Verdict() and any(part.get(key) for part in parts for key in _DECISION_KEYS):
            return ignored("Its answer is in another agent's form.")
        return verdict


def ignored(reason: str) -> Verdict:
    return Verdict(is_ignored=True, reason=reason)


def label_at(answer: Mapping[str, Any], key: str, words: Mapping[str, Label]) -> Label | None:
    if (word := answer.get(key)) is None:
        return None
    if not isinstance(word, str) or word not in words:
        raise InvalidAnswer(f"`{key}` must be one of {', '.join(words)}")
    return words[word]


def object_at(answer: Mapping[str, Any], key: str) -> dict[str, Any] | None:
    if not isinstance(value := answer.get(key), dict | None):
        raise InvalidAnswer(f"`{key}` must be an object")
    return value


def text_at(answer: Mapping[str, Any], *keys: str) -> str:
    return next((str(answer[key]).strip() for key in keys if answer.get(key)), "")
