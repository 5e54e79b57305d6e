"""The subject's own process.

The subject's dependencies lead the import path here, so this code imports none of ours but httpx.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

ROLES = {"route": "router", "screen": "guard"}
CALL_ID = "call_proposed"


class Misuse(Exception):
    """The subject broke its contract. The text is ours alone, so a public log may show it."""


class Outcome(NamedTuple):
    label: str
    edited: bool = False
    """The call was let through with other arguments."""


class Surroundings(NamedTuple):
    """What a framework's host needs beside the user's router or guard."""

    wait: Callable[[Any], Any]
    """Gives the result of an awaitable, and any other value as it is."""
    runtime_context: Any
    default_route: str
    told: dict[str, Any]
    """What a host adds to the message that the subject has loaded."""


Decider = Callable[[Any], Outcome]
