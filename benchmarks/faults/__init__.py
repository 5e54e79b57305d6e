"""The seeded fault campaign: `python -m benchmarks.faults`. See docs/reliability.md."""

import sys
from pathlib import Path

# The fake provider and the fake GitHub are the tests' own.
sys.path.append(str(Path(__file__).parents[2] / "tests"))

HANG_SECONDS = 300
"""Long enough that a busy machine is not taken for a hang."""
