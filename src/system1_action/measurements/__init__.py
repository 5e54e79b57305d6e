"""The public API for measurements: report one, load them, attach them to tools, serve them.

Only the names in `__all__` are stable. The modules of this package are internal.
"""

import os
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from system1_action.core.errors import Refusal
from system1_action.core.escape import log_text
from system1_action.measurements.catalogue import attach, parse_tools
from system1_action.measurements.entries import Measurement, new_measurement
from system1_action.measurements.listing import Listed, current_hashes, list_measurements
from system1_action.measurements.phrases import announcement
from system1_action.measurements.resources import add_resources
from system1_action.measurements.storage import load_measurements, record_into

if TYPE_CHECKING:
    from mcp.server import MCPServer

__all__ = [
    "Measurement",
    "Refusal",
    "add_mcp_resources",
    "attach_measurements",
    "load_measurements",
    "report_measurement",
]

_RECORD_VARIABLE = "SYSTEM1_EVAL_RECORD"
_Corpora = Sequence[str | os.PathLike[str]]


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
    tools: Any, measurements: Iterable[Measurement], *, corpora: _Corpora = ()
) -> dict[str, Any]:
    """What `system1 catalogue --format json` prints, for a parsed MCP or OpenAI tool list.

    `corpora` are the paths of today's corpus files, against which entries are marked stale.
    """
    return attach(parse_tools(tools, name="tools"), _listed(measurements, corpora)).as_json()


def add_mcp_resources(
    server: "MCPServer",
    measurements: Iterable[Measurement],
    *,
    tools: Any = None,
    corpora: _Corpora = (),
) -> None:
    """Add `system1://tools` and `system1://measurements` to an `mcp.server.MCPServer`.

    The catalogue lists the server's own tools, unless `tools` gives another list.
    """
    listed_tools = None if tools is None else parse_tools(tools, name="tools")
    add_resources(server, _listed(measurements, corpora), listed_tools)


def _listed(measurements: Iterable[Measurement], corpora: _Corpora) -> list[Listed]:
    entries = list(measurements)
    paths = [os.fspath(path) for path in corpora]
    return list_measurements(entries, current_hashes(entries, paths))
