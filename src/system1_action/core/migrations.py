"""Bringing a stored file up to today's version of its format. Every reader comes through here.

A format is written NAME/VERSION. A new optional field needs no new version. Any other change
raises the version in the format's model, and adds a step here and a sample to `tests/formats/`.
"""

import re
from collections.abc import Callable
from typing import Any

from system1_action.core.errors import Refusal

STEPS: dict[str, Callable[[dict[str, Any]], dict[str, Any]]] = {}
"""By the format that it starts from: what makes a stored object fit the next version."""


def format_of(value: Any) -> tuple[str, int]:
    """The name and version that parsed JSON states; no name if it states none."""
    stated = value.get("format") if isinstance(value, dict) else None
    parts = isinstance(stated, str) and re.fullmatch(r"([a-z0-9-]+)/([0-9]{1,9})", stated)
    return (parts[1], int(parts[2])) if parts else ("", 0)


def migrate(value: Any, today: str, *, name: str) -> Any:
    """Parsed JSON in the format `today`. One in another format is left for its model to refuse."""
    kind, version = format_of(value)
    if not today.startswith(f"{kind}/"):
        return value
    if version > int(today.removeprefix(f"{kind}/")):
        raise Refusal(
            f"{name}: is a {kind}/{version}, which a newer version wrote; this one reads up to "
            f"{today}. To read it, upgrade system1-action."
        )
    while step := STEPS.get(f"{kind}/{version}"):
        version += 1
        value = step(value) | {"format": f"{kind}/{version}"}
    return value
