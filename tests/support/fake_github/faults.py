"""Ways for a call to go wrong, and which calls they strike."""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass

from .routing import Rejected


@dataclass
class Trap:
    """`spring(serve)` answers in place of the nth matching call and of `times - 1` more."""

    spring: Callable
    method: str | None
    path: str
    nth: int
    times: float
    seen: int = 0

    @property
    def fired(self):
        return self.seen >= self.nth

    def catches(self, call):
        if self.method not in (None, call.method) or not re.search(self.path, call.path):
            return False
        self.seen += 1
        return self.nth <= self.seen < self.nth + self.times


def failure(kind, status, wait, message, elsewhere):
    """A `Trap.spring` for `FakeGitHub.fail`. A reply of None drops the connection."""
    limited = "You have exceeded a secondary rate limit."
    exhausted = {"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(int(time.time()) + wait)}
    reply = {
        "error": Rejected(status or 502, message or "Server Error").reply,
        "drop": None,
        "redirect": Rejected(status or 307, "Moved", {"Location": elsewhere}).reply,
        "rate-limit": Rejected(status or 403, "API rate limit exceeded", exhausted).reply,
        "retry-after": Rejected(status or 429, limited, {"Retry-After": str(wait)}).reply,
    }[kind.removeprefix("done-then-")]

    def spring(serve):
        if kind.startswith("done-then-"):
            serve()
        return reply

    return spring
