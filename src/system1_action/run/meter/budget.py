"""The arithmetic of a run's caps on requests and dollars."""

import threading
from collections.abc import Iterable
from math import fsum, inf

from system1_action.core.records import Record

# No tokenizer makes more tokens than bytes; the rest allows for the provider's own prompt.
PROMPT_OVERHEAD_TOKENS = 500
TYPICAL_BYTES_PER_TOKEN = 4


def cautious_tokens(request_bytes: int) -> int:
    return request_bytes + PROMPT_OVERHEAD_TOKENS


def usd_for(tokens: float, usd_per_million: float | None) -> float | None:
    return None if usd_per_million is None else tokens * usd_per_million / 1e6


def chargeable_tokens(records: Iterable[Record]) -> float:
    """An attempt with no usage record may still have been charged, so it keeps its estimate."""
    return fsum(
        cautious_tokens(attempt.request_bytes)
        if attempt.input_tokens is None
        else attempt.input_tokens
        for record in records
        for attempt in record.attempts
    )


class Budget:
    """What is left to spend. A dollar cap is kept in tokens, since a run has one price."""

    def __init__(self, *, requests: int, tokens: float = inf, mean_request_bytes: int = 0) -> None:
        self._requests = requests
        self._tokens = tokens
        self._tokens_per_promise = cautious_tokens(mean_request_bytes)
        self._promised = 0
        self._in_flight = 0
        self._worst_overrun = 1.0
        self._changed = threading.Condition()

    @property
    def spare_requests(self) -> int:
        return self._requests - self._promised

    @property
    def affordable_requests(self) -> int:
        """How many more questions both caps have room for."""
        return int(max(0, min(self.spare_requests, self._tokens / self._tokens_per_promise)))

    def promise(self, first_attempts: int) -> None:
        """Set requests aside, so that no retry can take a later case's first attempt."""
        with self._changed:
            self._promised += first_attempts

    def take(self, request_bytes: int, *, promised: bool) -> float | None:
        """Reserve one attempt. Returns its tokens, for `settle`, or None if it does not fit."""
        with self._changed:
            if promised:
                # Answers on their way usually cost less than was reserved for them.
                self._changed.wait_for(
                    lambda: not self._in_flight or self._estimate(request_bytes) <= self._tokens
                )
                self._promised -= 1
            kept_back = 0 if promised else self._promised * self._tokens_per_promise
            tokens = self._estimate(request_bytes)
            if self.spare_requests < 1 or tokens > self._tokens - kept_back:
                return None
            self._requests -= 1
            self._tokens -= tokens
            self._in_flight += 1
            return tokens

    def settle(self, reserved: float, *, reported: int | None) -> None:
        with self._changed:
            self._in_flight -= 1
            if reported is not None:
                self._tokens += reserved - reported
                self._worst_overrun *= max(1.0, reported / reserved)
            self._changed.notify_all()

    def _estimate(self, request_bytes: int) -> float:
        return cautious_tokens(request_bytes) * self._worst_overrun
