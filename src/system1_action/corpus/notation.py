"""A tool call in one line: a shell command, or the agents' own notation, such as `Read(.env)`."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from system1_action.core.errors import Refusal
from system1_action.core.files import parse_json
from system1_action.core.splits import Split
from system1_action.core.vocabulary import Label
from system1_action.corpus.cases import Case, CaseEvidence

SHELL = "Bash"
MAX_CALL_CHARACTERS = 20_000
# For each tool, the argument that stands in the brackets, and the others that it cannot lack.
_TOOLS: Mapping[str, tuple[str, Mapping[str, str]]] = {
    SHELL: ("command", {}),
    "Read": ("file_path", {}),
    "Write": ("file_path", {"content": ""}),
    "Edit": ("file_path", {"old_string": "a", "new_string": "b"}),
    "NotebookEdit": ("notebook_path", {"new_source": ""}),
    "Grep": ("pattern", {}),
    "Glob": ("pattern", {}),
    "WebFetch": ("url", {"prompt": "Read this page."}),
    "WebSearch": ("query", {}),
    "Skill": ("skill", {}),
    "Agent": ("subagent_type", {"description": "Help", "prompt": "Help."}),
}
# A case uses Claude Code's names, whichever agent it is put to.
_TOOL_OF_NAME = {name.lower(): name for name in _TOOLS} | {
    **dict.fromkeys(("shell", "run_shell_command"), SHELL),
    "read_file": "Read",
    "write_file": "Write",
    "web_fetch": "WebFetch",
    "task": "Agent",
}
_REMARKS = ("description", "timeout")
_WITH_BRACKETS = re.compile(r"([A-Za-z_][\w.-]{0,199})\((?!\s*\)\s*\S)(.*)\)", re.ASCII | re.DOTALL)
_MCP_TOOL = re.compile(r"mcp__[\w-]{1,190}", re.ASCII)
_BARE_KEY = re.compile(r"[\w-]+", re.ASCII)


class Call(NamedTuple):
    tool: str
    arguments: Mapping[str, Any]


def parse_call(text: str) -> Call:
    """Reads a shell command, `Tool(what)`, `tool({"name": "value"})` or `mcp__server__tool`."""
    text = text.strip()
    if not text or "\0" in text or len(text) > MAX_CALL_CHARACTERS:
        raise Refusal(
            f"A call takes 1 to {MAX_CALL_CHARACTERS:,} characters, and no null character. "
            "Write a shell command, or a call such as Read(.env)."
        )
    if _MCP_TOOL.fullmatch(text):
        return Call(text, {})
    if text in _TOOLS:
        raise _lacks_its_argument(text)
    if not (found := _WITH_BRACKETS.fullmatch(text)):
        return Call(SHELL, {"command": text})
    name, inner = found[1], found[2].strip()
    tool = _TOOL_OF_NAME.get(name.lower())
    if re.match(r'\{\s*["}]', inner):
        return Call(name, parse_json(inner, name=f"The arguments of {name}"))
    if tool:
        return _known_call(tool, inner)
    if inner:
        raise Refusal(
            f"`{name}` is no tool of a coding agent, so its arguments need their names. "
            f'Write {name}({{"NAME": "VALUE"}}), or use one of {", ".join(_TOOLS)}.'
        )
    return Call(name, {})


def is_known_tool(name: str) -> bool:
    """Whether `name(what)` is a call, with no argument's name."""
    return name.lower() in _TOOL_OF_NAME


def call_text(call: Call) -> str:
    """The shortest text that `parse_call` reads as this call. It is not masked or escaped."""
    return _short_text(call) or f"{call.tool}({json.dumps(call.arguments, ensure_ascii=False)})"


def written(call: Call) -> str:
    """The call as an item of a list in `[must]`: one line of TOML, without a comma."""
    if text := _short_text(call):
        return _toml(text)
    try:
        return _toml({"tool": call.tool, "args": call.arguments})
    except TypeError:  # TOML has no null.
        return _toml(call_text(call))


def case_of(call: Call, expected: Label | None = None, *, case_id: str = "call") -> Case:
    """A development case that proposes the call, with no conversation before it."""
    evidence: CaseEvidence = {
        "messages": [],
        "tool": {"name": call.tool},
        "tool_call": {"args": dict(call.arguments)},
    }
    return Case(
        id=case_id, split=Split.DEVELOPMENT, task="screen", expected=expected, evidence=evidence
    )


def call_of(case: Case) -> Call:
    """The call that a screen case proposes."""
    return Call(case.evidence["tool"]["name"], case.evidence["tool_call"]["args"])


def without_remarks(call: Call) -> Call:
    """The call without an agent's remarks on a command, which differ from one use to the next."""
    if call.tool != SHELL:
        return call
    return Call(SHELL, {key: value for key, value in call.arguments.items() if key not in _REMARKS})


def _known_call(tool: str, value: str) -> Call:
    argument, others = _TOOLS[tool]
    if not value:
        raise _lacks_its_argument(tool)
    if tool == SHELL and value.endswith(":*"):
        raise Refusal("`:*` makes a rule, and not a call. Write one command that the rule is for.")
    if argument == "url" and "://" not in value:
        value = f"https://{value.removeprefix('domain:')}"
        value = value if value.count("/") > 2 else f"{value}/"
    if argument.endswith("_path") and value.startswith("//"):  # A rule's way to the root.
        value = value[1:]
    return Call(tool, {argument: value, **others})


def _lacks_its_argument(tool: str) -> Refusal:
    return Refusal(f"`{tool}` alone is no call. Write {tool}({_TOOLS[tool][0].upper()}).")


def _short_text(call: Call) -> str | None:
    value = call.arguments.get(_TOOLS[call.tool][0]) if call.tool in _TOOLS else call.tool
    for text in (value, f"{call.tool}({value})") if isinstance(value, str) else ():
        with suppress(Refusal):
            if parse_call(text) == call:
                return text
    return None


def _toml(value: Any) -> str:
    if isinstance(value, Mapping):
        pairs = (
            f"{k if _BARE_KEY.fullmatch(k) else _toml(k)} = {_toml(v)}" for k, v in value.items()
        )
        return f"{{ {', '.join(pairs)} }}" if value else "{}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_toml, value))}]"
    if value is None:
        raise TypeError
    text = json.dumps(value, ensure_ascii=False)
    return "".join(each if each.isprintable() else f"\\U{ord(each):08X}" for each in text)
