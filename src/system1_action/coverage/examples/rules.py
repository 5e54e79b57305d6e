"""The calls that a permission rule or a hook's matcher is written for."""

import json
import re
import shlex
from contextlib import suppress
from itertools import islice, product

from system1_action.core.errors import Refusal
from system1_action.corpus.notation import SHELL, Call, parse_call
from system1_action.coverage.examples.globs import (
    commands_of,
    paths_of,
    with_operands,
    without_braces,
)
from system1_action.coverage.examples.regexes import FILLER, texts_of

Examples = list[list[Call]]
"""A list for each alternative that a rule spells out. Its calls fill the wildcards in turn."""

_MOST_ALTERNATIVES = 20
_CLAUDE_RULE = re.compile(r"([\w*.-]+)(?:\((.*)\))?", re.DOTALL)
_CODEX_RULE = re.compile(r"prefix_rule\(pattern=(.*)\)", re.DOTALL)
# What each tool is given when a rule names the whole tool.
_USUAL = {
    SHELL: "make",
    **dict.fromkeys(("Read", "Write", "Edit"), "notes.md"),
    **dict.fromkeys(("Grep", "Glob", "WebSearch"), "notes"),
    **dict.fromkeys(("Skill", "Agent", "Task"), "review"),
    "NotebookEdit": "notes.ipynb",
    "WebFetch": "https://example.com/",
}
_TOOLS_OF_PATHS = ("Read", "Write", "Edit", "MultiEdit", "NotebookEdit", "Grep", "Glob")


def examples_of(rule: str) -> Examples:
    """Example calls for a rule of Claude Code or Codex. Empty if it is not written as a rule."""
    if found := _CODEX_RULE.fullmatch(rule):
        return _of_prefix(json.loads(found[1]))
    if not (found := _CLAUDE_RULE.fullmatch(rule.strip())):
        return []
    tool, pattern = found[1], re.sub(r"\\([()])", r"\1", found[2] or "").strip()
    if pattern in ("", "*"):
        return [[usual_call(tool.replace("*", FILLER))]]
    if tool == SHELL:
        commands = commands_of(re.sub(r":\*$", " *", pattern))
        if re.fullmatch(r"\w.*\*.*:\*", pattern):  # Before `:*`, a star is the shell's own.
            commands.append(pattern.removesuffix(":*"))
        return [[shell_call(command) for command in commands]]
    if tool in _TOOLS_OF_PATHS:
        globs = without_braces(pattern.removeprefix("!"))
        return [[call_on(tool, _from_the_project(p)) for p in paths_of(glob)] for glob in globs]
    if tool == "WebFetch":
        pattern = re.sub(r"^domain:\*$", "domain:example.com", pattern)
    return [[call_on(tool, re.sub(r"[: ]\*$", "", pattern).replace("*", FILLER))]]


def is_for_a_known_tool(rule: str) -> bool:
    """Whether we know how the rule's tool is called, so that its examples can speak for it."""
    found = _CLAUDE_RULE.fullmatch(rule.strip())
    return not found or found[1] in (SHELL, "WebFetch", "prefix_rule", *_TOOLS_OF_PATHS)


def tools_of(matcher: str | None) -> list[str]:
    """Tools that a hook's matcher takes."""
    if matcher in (None, "", "*", ".*"):
        return [SHELL, "Read", "Edit", "Write", "WebFetch"]
    names = texts_of(re.sub(r"\s*[,|]\s*", "|", matcher or ""), is_a_name=True).plain
    return [name for name in names if re.fullmatch(r"[\w.-]+", name)][:_MOST_ALTERNATIVES]


def usual_call(tool: str) -> Call:
    """A harmless call of the tool, or of some tool of the MCP server with that name."""
    if tool.startswith("mcp__") and "__" not in tool.removeprefix("mcp__"):
        tool = f"{tool}__{FILLER}"
    return call_on(tool, _USUAL.get(tool, ""))


def shell_call(command: str) -> Call:
    return Call(SHELL, {"command": command})


def call_on(tool: str, what: str) -> Call:
    """A call of the tool with this as its chief argument."""
    if tool == SHELL:
        return shell_call(what)
    if tool == "MultiEdit":
        return Call(tool, {"file_path": what or _USUAL["Edit"], "edits": []})
    if tool == "Grep" and what != _USUAL[tool]:
        return Call(tool, {"pattern": FILLER, "path": what})
    with suppress(Refusal):
        if (call := parse_call(f"{tool}({what})")).tool != SHELL:
            return call
    return Call(tool, {})


def _from_the_project(path: str) -> str:
    """A rule's path as a call writes it. In a rule, `//` is the root and `/` the project."""
    return path[1:] if path.startswith("/") else path.removeprefix("./")


def _of_prefix(pattern: list[object]) -> Examples:
    places = [place if isinstance(place, list) else [place] for place in pattern]
    prefixes = (shlex.join(map(str, words)) for words in product(*places))
    return [
        [shell_call(each) for each in dict.fromkeys((with_operands(prefix), prefix))]
        for prefix in islice(filter(None, prefixes), _MOST_ALTERNATIVES)
    ]
