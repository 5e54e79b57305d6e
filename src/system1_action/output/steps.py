"""The line that names a next step, with its command."""

import shlex
from collections.abc import Sequence
from pathlib import Path


def step_text(purpose: str, words: Sequence[object] = (), *, into: str | None = None) -> str:
    command = f": system1 {shlex.join(map(str, words))}" if words else "."
    return f"Next, {purpose}{command}" + (f" > {into}" if into else "")


def page_beside(report: Path, suffix: str = "") -> str:
    """A quoted path for a report's page.

    It lies beside the report, where git may ignore its case text.
    """
    return shlex.quote(str(report.with_name(f"{report.stem}{suffix}.html")))
