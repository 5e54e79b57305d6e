"""What an attempt reserves, and how much of the usage that a server reports is believed."""

import threading
from collections.abc import Iterable
from dataclasses import replace
from math import ceil

from system1_action.core.records import Attempt
from system1_action.paid.meter.wire_result import WireResult
from system1_action.providers.contract import Provider, Reply

# Text has about 4 bytes a token. The margin is for padding, and for fields that are not counted.
MOST_BYTES_PER_TOKEN = 32
LARGEST_CONTEXT_TOKENS = 10_000_000
RUNAWAY_TOKENS = 4096
"""What a model is taken to write if its server ignores the limit, until a reply shows more."""

# A request that timed out, or that a filter or the model had already read, may be billed.
_GAVE_UP = (408, 499)
_WAS_READ = ("content_filter", "no_label")


class Reserves:
    """The most tokens that a request can take, raised by each attempt that took more."""

    def __init__(self, provider: Provider, earlier: Iterable[Attempt] = ()) -> None:
        self._provider = provider
        self._input_factor = 1.0
        self._added_input = 0
        self._longest_output = 0
        self._lock = threading.Lock()
        for attempt in earlier:
            self.learn_from(attempt)

    def attempt_for(self, request: bytes | None, size: int) -> Attempt:
        """An attempt in flight, whose charge is its reserve. None is any request of that size."""
        usual = self._provider.most_input_tokens(size)
        # A server may add a prompt of its own, or count in smaller units. One reply cannot tell.
        most_input = max(usual + self._added_input, ceil(usual * self._input_factor))
        allowed = self._provider.most_output_tokens(request)
        return Attempt(
            request_bytes=size,
            max_output_tokens=allowed,
            error_kind="interrupted",
            assumed_input_tokens=most_input,
            assumed_output_tokens=self._longest_output if self._longest_output > allowed else None,
        )

    def learn_from(self, attempt: Attempt) -> None:
        usual = self._provider.most_input_tokens(attempt.request_bytes)
        with self._lock:
            if (read := ceil(attempt.weighted_input_tokens or 0)) > usual:
                self._added_input = max(self._added_input, read - usual)
                self._input_factor = max(self._input_factor, read / usual)
            if attempt.charged_output_tokens > attempt.max_output_tokens:
                self._longest_output = max(self._longest_output, attempt.charged_output_tokens)


def settled(
    in_flight: Attempt, result: WireResult, reply: Reply, *, seconds: float, is_free: bool
) -> Attempt:
    """The attempt after its reply. A count that cannot be true is dropped, so its reserve stays."""
    read, written = reply.input_tokens, reply.output_tokens
    if not is_free:
        read, written = _believed(in_flight, reply)
    is_unbilled = read is None and _was_turned_away(result, reply)
    most_written = max(in_flight.charged_output_tokens, _most_written(in_flight, reply))
    assumes_more = (
        written is None and not is_unbilled and most_written > in_flight.max_output_tokens
    )
    return replace(
        in_flight,
        service_latency_seconds=seconds,
        http_status=result.status,
        error_kind=reply.error_kind if reply.answers is None else None,
        input_tokens=read,
        output_tokens=written,
        cache_write_tokens=reply.cache_write_tokens if read else None,
        assumed_input_tokens=None if read or is_unbilled else in_flight.assumed_input_tokens,
        assumed_output_tokens=most_written if assumes_more else None,
        unbilled=is_unbilled,
    )


def has_ignored_the_limit(attempt: Attempt, reply: Reply) -> bool:
    """Whether the model wrote more than the request allowed, by its usage or its text."""
    written = attempt.output_tokens
    if written is None:
        written = max(reply.output_tokens or 0, reply.least_written)
    return attempt.error_kind == "response_too_large" or written > attempt.max_output_tokens


def _believed(attempt: Attempt, reply: Reply) -> tuple[int | None, int | None]:
    """The input and output tokens. A server that is wrong about the input is trusted on neither."""
    read, written = reply.input_tokens, reply.output_tokens
    least = max(1, attempt.request_bytes // MOST_BYTES_PER_TOKEN)
    if read is not None and not least <= read <= LARGEST_CONTEXT_TOKENS:
        return None, None
    # The margin is for a tokenizer that joins words.
    if written is not None and 2 * written < reply.least_written:
        return read, None
    return read, written


def _most_written(attempt: Attempt, reply: Reply) -> int:
    if reply.error_kind == "response_too_large" and attempt.max_output_tokens:
        return RUNAWAY_TOKENS
    return max(reply.output_tokens or 0, reply.most_written)


def _was_turned_away(result: WireResult, reply: Reply) -> bool:
    """Whether no model can have seen the request."""
    if result.status is None:
        return not result.was_connected
    is_refused = 400 <= result.status < 500 and result.status not in _GAVE_UP
    return is_refused and reply.error_kind not in _WAS_READ and not reply.output_tokens
