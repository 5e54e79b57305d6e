"""The subject's own process.

The subject's dependencies lead the import path here, so this code imports none of ours but httpx.
"""

ROLES = {"route": "router", "screen": "guard"}


class Misuse(Exception):
    """The subject broke its contract. The text is ours alone, so a public log may show it."""
