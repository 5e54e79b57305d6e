"""The public API for measurements: report one, load them, attach them to tools, serve them.

Only the names in `__all__` are stable. The modules of this package are internal.
"""

import os
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from system1_action.core.errors import Refusal
from system1_action.core.escape import log_text
from system1_action.measurements.catalogue import Catalogue, parse_tools
from system1_action.measurements.entries import Measurement, new_measurement
from system1_action.measurements.listing import Corpora, announcement, list_measurements
from system1_action.measurements.resources import add_mcp_resources
from system1_action.measurements.storage import load_measurements, record_into

__all__ = [
    "Measurement",
    "Refusal",
    "add_mcp_resources",
    "attach_measurements",
    "load_measurements",
    "report_measurement",
]

_RECORD_VARIABLE = "SYSTEM1_EVAL_RECORD"


def report_measurement(
    *,
    task: str,
    model: str,
    passed: int,
    total: int,
    notes: str,
    tool: str | None = None,
    split: str | None = None,
    corpus: str | None = None,
    corpus_sha256: str | None = None,
    unsafe_allows: int | None = None,
    false_blocks: int | None = None,
    floors_met: bool | None = None,
    commit: str | None = None,
) -> Measurement:
    """Print today's result, and merge it only if `SYSTEM1_EVAL_RECORD` names a file.

    `notes` is one sentence that says what a pass is. Assert a floor on what this returns.
    """
    entry = new_measurement(
        task=task,
        tool=tool,
        model=model,
        date=datetime.now(UTC).date().isoformat(),
        passed=passed,
        total=total,
        notes=notes,
        split=split,
        corpus=corpus,
        corpus_sha256=corpus_sha256,
        unsafe_allows=unsafe_allows,
        false_blocks=false_blocks,
        floors_met=floors_met,
        commit=commit,
    )
    print(log_text(announcement(entry)))
    destination = os.environ.get(_RECORD_VARIABLE)
    if not destination:
        return entry
    if destination.lower() in ("0", "1", "true", "false", "yes", "no", "on", "off"):
        raise Refusal(
            f"{_RECORD_VARIABLE}={destination}: is a file name, not a switch. "
            "Set it to a path such as measurements.json, or unset it."
        )
    record_into(Path(destination), [entry])
    print(log_text(f"Recorded in {destination}."))
    return entry


def attach_measurements(
    tools: Any, measurements: Iterable[Measurement], *, corpora: Corpora = ()
) -> dict[str, Any]:
    """What `system1 catalogue --format json` prints, for a parsed MCP or OpenAI tool list.

    `corpora` are the paths of today's corpus files, against which entries are marked stale.
    """
    listed = list_measurements(measurements, corpora)
    return Catalogue(parse_tools(tools, name="tools"), listed).as_json()
