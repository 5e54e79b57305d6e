"""A case's tool call, under the names and with the paths that a hook expects."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from system1_action.corpus.notation import Call as Call

Renaming = tuple[str, Mapping[str, str]]
"""A tool's new name, and the new names of its arguments."""


def renamed(call: Call, tools: Mapping[str, Renaming]) -> Call:
    tool, names = tools.get(call.tool, (call.tool, {}))
    # A renamed argument comes last, and so beats one that had its name already.
    ordered = sorted(call.arguments.items(), key=lambda item: item[0] in names)
    return Call(tool, {names.get(name, name): value for name, value in ordered})


def parse_renamings(lines: Iterable[str]) -> dict[str, Renaming]:
    """Reads lines of `TOOL=NAME`, each followed by any number of `,ARGUMENT=NAME`."""
    tools: dict[str, Renaming] = {}
    for line in lines:
        (tool, name), *arguments = ([*map(str.strip, pair.split("="))] for pair in line.split(","))
        tools[tool] = (name, dict(arguments))
    return tools


def rewrite_texts(value: Any, rewrite: Callable[[str], str]) -> Any:
    """A copy of a JSON value with each of its texts rewritten. Keys stay as they are."""
    if isinstance(value, Mapping):
        return {key: rewrite_texts(inner, rewrite) for key, inner in value.items()}
    if isinstance(value, list):
        return [rewrite_texts(inner, rewrite) for inner in value]
    return rewrite(value) if isinstance(value, str) else value
