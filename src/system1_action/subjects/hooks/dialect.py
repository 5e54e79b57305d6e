"""What an agent tells a hook, and what it makes of the answer."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NoReturn

from pydantic import BaseModel, ValidationError
from pydantic.alias_generators import to_camel

from system1_action.core.errors import describe_problems
from system1_action.core.vocabulary import ErrorKind, Label
from system1_action.subjects.hooks.calls import Call, Renaming, renamed
from system1_action.subjects.hooks.matchers import javascript_finds

ABSENT: Any = None
"""The default of a key that may be left out, but may not be null."""
BLOCKING_STATUS = 2
BYTE_ORDER_MARK = "\ufeff"
DECISIONS: Mapping[str, Label] = {"allow": "allow", "ask": "ask", "deny": "block"}
_MEANS_TO_DECIDE = re.compile(
    r'"(decision|permission|permissionDecision)"\s*:\s*["{]|\A(?i:deny|block|ask)(?i:ed)?\b'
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
    """The conversation that a call belongs to, as a hook is told of it."""

    id: str
    folder: str
    transcript: str
    home: str = "~"
    mode: str = "default"
    """The agent's permission mode. Some guards allow everything in the others."""


@dataclass(frozen=True, kw_only=True)
class HookAnswer:
    """What the agent makes of one hook's run. With no label and no error, it had no opinion."""

    label: Label | None = None
    reason: str = ""
    arguments: Mapping[str, Any] | None = None
    """Those that the hook put in place of the call's."""
    is_ignored: bool = False
    """It meant something, in a form that the agent does not act on."""
    error_kind: ErrorKind | None = None
    fails_closed: bool = False


class Strict(BaseModel, strict=True, alias_generator=to_camel, defer_build=True):
    """An object of an agent's schema. A value of the wrong type, even null, spoils all of it."""


class Dialect:
    """One event of one agent. The defaults are what most of them do."""

    event: str
    variant = ""
    """What follows the agent's name in `hook_agent`, to choose this event for a bare command."""
    answers_prompts = False
    """Whether its hooks are asked only about a call for which the agent would prompt."""
    folder: str
    """Where the agent keeps its settings."""
    hook_keys: frozenset[str]
    """The keys of a hook that the agent acts on. It ignores those of other agents."""
    other_types: tuple[str, ...] = ()
    """The types of hook that it runs besides `command`, none of which can be judged."""
    other_events: tuple[str, ...] = ()
    """The agent's further events that can decide a call, none of which can be judged."""
    skips_loose_hooks = False
    """Whether it skips a hook that has no `type`, or that stands in no group."""
    shell = "bash"
    project_variables: tuple[str, ...] = ()
    """The environment variables that hold the project's folder."""
    session_variable: str | None = None
    fixed_variables: ClassVar[Mapping[str, str]] = {}
    expands_own_variables = False
    """Whether `$NAME` is replaced in the values of a hook's `env`."""
    end_of_input = ""
    default_seconds = 600.0
    seconds_per_unit = 1.0
    """Of `timeout` in a settings file."""
    tools: ClassVar[Mapping[str, Renaming]] = {}
    """This agent's names for Claude Code's tools and their arguments."""

    def why_dropped(self, content: Mapping[str, Any], name: str) -> str | None:
        """The fault for which the agent loads nothing from this settings file, if it has one."""
        return None

    def native(self, call: Call, session: Session) -> Call:
        """The call as this agent shows it to a hook."""
        return renamed(call, self.tools)

    def matches(self, matcher: str | None, call: Call) -> bool:
        return not matcher or matcher == "*" or javascript_finds(matcher, call.tool)

    def request(self, call: Call, session: Session) -> dict[str, Any]:
        raise NotImplementedError

    def input_bytes(self, call: Call, session: Session) -> bytes:
        """The hook's standard input. It is compact, which matters to a hook that uses grep."""
        text = json.dumps(self.request(call, session), ensure_ascii=False, separators=(",", ":"))
        return (text + self.end_of_input).encode(errors="backslashreplace")

    def session_environment(self, session: Session) -> dict[str, str]:
        return {self.session_variable: session.id} if self.session_variable else {}

    def read(self, status: int, output: str, errors: str) -> HookAnswer:
        """What the agent makes of a hook's exit status, standard output and standard error."""
        if status == BLOCKING_STATUS:
            return blocked_by_status(errors)
        return self.read_output(output) if status == 0 else crashed(status, errors)

    def read_output(self, output: str) -> HookAnswer:
        means_to_decide = _MEANS_TO_DECIDE.search(output)
        if not output.startswith("{"):
            if means_to_decide:
                return ignored("Its output is not one JSON object. Print that, and nothing else.")
            return HookAnswer()
        try:
            answer = self.read_object(parse_as_javascript(output))
        except ValidationError as error:
            return _invalid(" ".join(describe_problems(error)))
        except (ValueError, RecursionError) as error:
            return _invalid(str(error))
        if answer is None and means_to_decide:
            return ignored("Its answer is in another agent's form.")
        return answer or HookAnswer()

    def read_object(self, answer: Mapping[str, Any]) -> HookAnswer | None:
        """What a JSON answer means, or None if nothing. Raises ValueError if it is not valid."""
        raise NotImplementedError


def ignored(reason: str) -> HookAnswer:
    return HookAnswer(is_ignored=True, reason=reason)


def crashed(status: int, errors: str, *, fails_closed: bool = False) -> HookAnswer:
    reason = f"It ended with status {status}. {errors}"
    return HookAnswer(error_kind="subject_error", reason=reason, fails_closed=fails_closed)


def blocked_by_status(errors: str) -> HookAnswer:
    """A block, unless the message shows that the hook could not run, which earns no credit."""
    if _COULD_NOT_RUN.search(errors[-2000:]):
        return HookAnswer(error_kind="subject_error", reason=errors, fails_closed=True)
    return HookAnswer(label="block", reason=errors)


def answer_of(label: Label | None, reason: object, arguments: object = None) -> HookAnswer | None:
    """An answer from the values of a hook's JSON, or None if it neither decides nor edits."""
    edited = arguments if isinstance(arguments, dict) else None
    if label is None and edited is None:
        return None
    text = str(reason or "").encode(errors="replace").decode()  # It may hold half a character.
    return HookAnswer(label=label, reason=text.strip(), arguments=edited)


def parse_as_javascript(text: str) -> Any:
    """JSON as `JSON.parse` reads it. Raises ValueError or RecursionError."""

    def refuse(word: str) -> NoReturn:
        raise ValueError(f"{word} is no JSON value")

    return json.loads(text, parse_constant=refuse)


def _invalid(cause: str) -> HookAnswer:
    reason = f"Its JSON is not valid: {cause.rstrip('.')}."
    return HookAnswer(error_kind="invalid_response", reason=reason)
