"""Tool lists, and the measurements that belong to each tool."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from system1_action.core.errors import Refusal, refusal_listing
from system1_action.core.files import read_text
from system1_action.measurements.entries import MAX_FILE_BYTES, parse_portable_json
from system1_action.measurements.listing import NOTICE, Listed, split_phrase
from system1_action.output.templating import render_template


@dataclass(frozen=True, slots=True)
class ListedTool:
    name: str
    description: str
    definition: dict[str, Any]
    """As it stood in the tool list."""


class Catalogue:
    def __init__(self, tools: Sequence[ListedTool], listed: Sequence[Listed]) -> None:
        by_tool: dict[str, list[Listed]] = defaultdict(list)
        for one in listed:
            by_tool[one.entry.tool or ""].append(one)
        names = {tool.name for tool in tools}
        self.tools = [(tool, by_tool[tool.name]) for tool in tools]
        self.tasks = by_tool[""]
        """Measurements that belong to no tool."""
        self.unlisted = [one for one in listed if one.entry.tool and one.entry.tool not in names]
        """Measurements of tools that the list lacks, such as renamed ones."""

    def as_json(self) -> dict[str, Any]:
        return {
            "format": "system1-catalogue/1",
            "notice": NOTICE,
            "tools": [
                tool.definition
                | {"measured": bool(found), "measurements": [one.as_json() for one in found]}
                for tool, found in self.tools
            ],
            "tasks": [one.as_json() for one in self.tasks],
            "unlisted": [one.as_json() for one in self.unlisted],
        }

    def as_markdown(self) -> str:
        return render_template(
            "catalogue.md.j2", catalogue=self, notice=NOTICE, split_phrase=split_phrase
        )


def read_tools(path: Path) -> list[ListedTool]:
    text = read_text(path, limit=MAX_FILE_BYTES)
    return parse_tools(parse_portable_json(text, name=str(path)), name=str(path))


def parse_tools(document: Any, *, name: str) -> list[ListedTool]:
    """An array of tools, bare or inside a `tools/list` answer or an OpenAI request."""
    for wrapper in ("result", "tools", "functions"):
        if isinstance(document, dict) and wrapper in document:
            document = document[wrapper]
    if not isinstance(document, list | tuple):
        raise Refusal(
            f"{name}: is not a tool list. Give a JSON array of MCP or OpenAI tools, "
            'or an object that has one under "tools".'
        )
    tools = [_tool(definition) for definition in document]
    if problems := [
        f"tool {position}: should be an object with a `name`, or with one under `function`"
        for position, tool in enumerate(tools, start=1)
        if tool is None
    ]:
        raise refusal_listing(f"{name}: is not a valid tool list.", problems)
    return [tool for tool in tools if tool]


def _tool(definition: Any) -> ListedTool | None:
    if not isinstance(definition, dict):
        return None
    details = definition.get("function", definition.get("custom", definition))
    if not isinstance(details, dict):
        return None
    # OpenAI's hosted tools, such as web_search, have a type and no name.
    kind = definition.get("type")
    name = details.get("name", None if kind in ("function", "custom") else kind)
    if not isinstance(name, str) or not name:
        return None
    description = details.get("description")
    return ListedTool(name, description if isinstance(description, str) else "", definition)
