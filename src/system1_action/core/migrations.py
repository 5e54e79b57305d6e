"""Bringing a stored file up to today's version of its format. Every reader comes through here.

A format is written NAME/VERSION. A new optional field needs no new version. Any other change
raises the version in the format's model, and adds a step here and a sample to `tests/formats/`.
"""

import re
from collections.abc import Callable
from typing import Any

from system1_action.core.errors import Refusal


def _ledger_1_to_2(index: dict[str, Any]) -> dict[str, Any]:
    """Move what version 1 hid in a suite named "(ledger)" to its place, and mark the claims."""
    suites = {**index.get("suites", {})}
    hidden = suites.pop("(ledger)", {}).get("freezes", {}).get("newer", {})
    stored = index.get("runs", {})
    parents = {run.get("parent") for run in stored.values()}
    runs = {}
    for run_id, run in stored.items():
        # Not every release gave the first claim's id its prefix.
        began_as_claim = bool(run.get("shards")) or run_id in parents
        charges = [
            charge | {"is_claim": charge["id"].startswith("claim-") or (began_as_claim and at == 0)}
            for at, charge in enumerate(run.get("charges", []))
        ]
        second_look = hidden.get("second_looks", {}).get(run_id)
        runs[run_id] = run | {"charges": charges, "second_look": second_look}
    return index | {"runs": runs, "suites": suites, "development": hidden.get("development")}


STEPS: dict[str, Callable[[dict[str, Any]], dict[str, Any]]] = {"system1-ledger/1": _ledger_1_to_2}
"""By the format that it starts from: what makes a stored object fit the next version."""


def format_of(value: Any) -> tuple[str, int]:
    """The name and version that parsed JSON states; no name if it states none."""
    stated = value.get("format") if isinstance(value, dict) else None
    parts = isinstance(stated, str) and re.fullmatch(r"([a-z0-9-]+)/([0-9]{1,9})", stated)
    return (parts[1], int(parts[2])) if parts else ("", 0)


def migrate(value: Any, today: str, *, name: str) -> Any:
    """Bring parsed JSON up to the format `today`. Another kind is left for its model to refuse."""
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
        try:
            value = step(value) | {"format": f"{kind}/{version}"}
        except (AttributeError, LookupError, TypeError):
            raise Refusal(f"{name}: is damaged: it is not a valid {kind}/{version - 1}.") from None
    return value
