"""The table of docs/limits.md. Tests take their numbers from it, so it cannot go stale."""

import re
from pathlib import Path

_PAGE = Path(__file__).parents[2] / "docs" / "limits.md"
_ROW = re.compile(r"^\| (.+?) \| ([\d,]+)( MB)?[^|]*\|[^|]*\|(?: `(.+)`)? \|$", re.MULTILINE)
_ROWS = _ROW.findall(_PAGE.read_text())

LIMITS = {what: int(n.replace(",", "")) * (10**6 if mb else 1) for what, n, mb, _ in _ROWS}
CONSTANTS = {f"system1_action.{name}": LIMITS[what] for what, _, _, name in _ROWS if name}
