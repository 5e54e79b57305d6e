"""The request to end a run early, and the two signals that make it."""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from system1_action.core.vocabulary import StopReason

POLL_SECONDS = 0.05


class Stop:
    """Holds the first request to end a run. It takes no lock, so a signal handler may call it."""

    def __init__(self) -> None:
        self.reason: StopReason | None = None
        self.advice: str | None = None
        """The cause and the fix, for a fault of the set-up."""

    def request(self, reason: StopReason, advice: str | None = None) -> None:
        if self.reason is None:
            self.reason, self.advice = reason, advice

    def sleep(self, seconds: float) -> None:
        """Sleep, but not past a request to stop."""
        deadline = time.monotonic() + seconds
        while self.reason is None and (left := deadline - time.monotonic()) > 0:
            time.sleep(min(left, POLL_SECONDS))


@contextmanager
def on_termination(handle: Callable[[], None]) -> Iterator[None]:
    earlier = {
        number: signal.signal(number, lambda *_: handle())
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
