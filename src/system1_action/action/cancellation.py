"""What a cancel does at each stage. GitHub kills the step ten seconds after its first signal."""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from system1_action.running.stop import POLL_SECONDS, Stop


class Cancelled(BaseException):
    """Not an Exception, so that no library's retry loop swallows it."""


class Cancellation:
    """A signal asks the run to stop. Only inside `interruptible` does it break in."""

    def __init__(self) -> None:
        self.stop = Stop()
        self.is_requested = False
        self._breaks_in = False
        self._rescue: Callable[[], None] | None = None

    def request(self) -> None:
        self.is_requested = True
        self.stop.request("signal")
        self._run_rescue()
        if self._breaks_in:
            self._breaks_in = False
            raise Cancelled

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        """For slow work with nothing to lose: before the first request, or after the files."""
        try:
            self._breaks_in = True
            yield
        finally:
            self._breaks_in = False

    def raise_if_requested(self) -> None:
        if self.is_requested:
            raise Cancelled

    @contextmanager
    def rescuing(self, rescue: Callable[[], None]) -> Iterator[None]:
        """Call `rescue` at once if a cancel has come, or comes before the block ends."""
        try:
            self._rescue = rescue
            if self.is_requested:
                self._run_rescue()
            yield
        finally:
            self._rescue = None

    def sleep(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while not self.is_requested and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS)

    def _run_rescue(self) -> None:
        rescue, self._rescue = self._rescue, None
        if rescue:
            rescue()


@contextmanager
def cancel_on_signals() -> Iterator[Cancellation]:
    cancellation = Cancellation()
    earlier = {
        number: signal.signal(number, lambda *_: cancellation.request())
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield cancellation
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
