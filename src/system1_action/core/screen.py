"""How wide printed text may be."""

import os
import sys

_WIDEST, _NARROWEST = 100, 60


def screen_width() -> int:
    """The terminal's columns, within what reads well. A pipe or a log gets the most."""
    try:
        columns = os.get_terminal_size(sys.stdout.fileno()).columns
    except (AttributeError, OSError, ValueError):
        return _WIDEST
    return max(_NARROWEST, min(columns or _WIDEST, _WIDEST))
