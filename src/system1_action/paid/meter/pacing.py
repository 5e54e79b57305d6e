"""The spacing of requests."""

import threading
import time
from collections.abc import Callable

from system1_action.core.stop import POLL_SECONDS, Stop

# In intervals. A subject that thinks longer before it asks must not hold up the other cases.
LONGEST_HOLD = 2


class Pacer:
    """Spaces the starts of requests.

    A user's subject waits before its case begins, and holds a turn for its first request.
    """

    def __init__(self, max_rate: float | None, stop: Stop) -> None:
        self._interval = 1 / max_rate if max_rate else 0.0
        self._stop = stop
        self._next_start = 0.0
        self._held_until = 0.0
        self._queued = 0
        self._changed = threading.Condition()
        self._entrance = threading.Lock()
        # One attempt at a time waits for its turn, so a kill leaves at most one unsent on disk.
        self._queue = threading.Lock()

    def wait_to_begin(self) -> float | None:
        """Waits for a turn, to send with or to give back. Cases that have begun go first."""
        if not self._interval:
            return None
        with self._entrance, self._changed:
            self._wait(lambda: self._queued > 0)
            self._held_until = time.monotonic() + LONGEST_HOLD * self._interval
            return self._held_until

    def give_back(self, turn: float | None) -> None:
        if turn is not None:
            with self._changed:
                if turn == self._held_until:
                    self._held_until = 0.0
                    self._changed.notify_all()

    def wait_to_send(self, turn: float | None, make_durable: Callable[[], None]) -> bool:
        """Writes the attempt down, and waits until it may be sent. False if the run has stopped."""
        if self._stop.reason:
            return False
        if turn is not None or not self._interval:
            make_durable()
            with self._changed:
                self._next_start = time.monotonic() + self._interval
                self.give_back(turn)
            return self._stop.reason is None
        with self._changed:
            self._queued += 1
        try:
            with self._queue:
                if self._stop.reason:
                    return False
                make_durable()
                with self._changed:
                    self._wait(lambda: False)
                    self._next_start = time.monotonic() + self._interval
                return self._stop.reason is None
        finally:
            with self._changed:
                self._queued -= 1

    def _wait(self, must_yield: Callable[[], bool]) -> None:
        while not self._stop.reason:
            left = max(self._next_start, self._held_until) - time.monotonic()
            if left <= 0 and not must_yield():
                return
            self._changed.wait(min(left, POLL_SECONDS) if left > 0 else POLL_SECONDS)
