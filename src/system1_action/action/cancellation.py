"""What a cancel does at each stage. GitHub kills the step ten seconds after its first signal."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from system1_action.core.stop import POLL_SECONDS, Stop


class Cancelled(BaseException):
    """Raised by a cancel. It is no Exception, so that no library's retry loop swallows it."""


class Cancellation:
    """A signal asks the run to stop. Only inside `interruptible` does it break in."""

    def __init__(self) -> None:
        self.stop = Stop()
        self.is_requested = False
        self._breaks_in = False

    def request(self) -> None:
        self.is_requested = True
        self.stop.request("signal")
        if self._breaks_in:
            self._breaks_in = False
            raise Cancelled

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        """Lets a cancel break in, for slow work before the first request or after the files."""
        try:
            self._breaks_in = True
            yield
        finally:
            self._breaks_in = False

    @contextmanager
    def before_spending(self) -> Iterator[None]:
        """As `interruptible`, but a cancel that came earlier ends the step too."""
        with self.interruptible():
            if self.is_requested:
                raise Cancelled
            yield

    def sleep(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while not self.is_requested and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS)
