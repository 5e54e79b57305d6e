"""The one gate before the transport. It alone holds the key, and counts, paces and records."""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from email.utils import parsedate_to_datetime

import httpx

from system1_action.core.digests import hashed_name
from system1_action.core.records import Attempt
from system1_action.core.vocabulary import ErrorKind
from system1_action.providers.contract import ENDS_THE_RUN, Provider, Question, Reply
from system1_action.run.meter.budget import Budget
from system1_action.run.meter.stop import Stop
from system1_action.run.meter.wire import Wire, WireResult
from system1_action.subjects.contract import Exchange

MAX_PROVIDER_TEXT = 200
_HEADERS = {
    "Accept": "application/json",
    "Accept-Encoding": "identity",
    "Content-Type": "application/json",
    "User-Agent": "system1-action",
}


@dataclass(frozen=True, kw_only=True)
class Metered:
    """An exchange, and what the record keeps of it."""

    exchange: Exchange
    attempt: Attempt | None = None
    """None if nothing was sent."""
    request_id: str | None = None
    response_id: str | None = None
    served_model: str | None = None


class Meter:
    def __init__(
        self,
        *,
        wire: Wire,
        provider: Provider,
        api_key: str | None,
        budget: Budget,
        max_rate: float | None,
        stop: Stop,
    ) -> None:
        self.budget = budget
        self._provider = provider
        self.stop = stop
        self._wire = wire
        self._key = api_key
        self._headers = _HEADERS | ({"Authorization": f"Bearer {api_key}"} if api_key else {})
        self._interval = 1 / max_rate if max_rate else 0.0
        self._next_start = 0.0
        # One attempt at a time waits for its turn, so a kill leaves at most one unsent on disk.
        self._turn: AbstractContextManager[object] = threading.Lock() if max_rate else nullcontext()

    def attempt(
        self,
        body: bytes,
        questions: Sequence[Question],
        *,
        promised: bool,
        make_durable: Callable[[], None],
    ) -> Metered:
        """Reserve, write down, wait for the pacing, send."""
        reserved = self.budget.take(len(body), promised=promised)
        if reserved is None:
            if promised:
                self.stop.request("budget_exhausted")
            return _not_sent("interrupted" if promised else "budget_exhausted")
        reported: int | None = 0
        try:
            if not self._wait_for_turn(make_durable):
                return _not_sent("interrupted")
            reported, started = None, time.monotonic()
            result = self._wire.post(body, self._headers)
            metered = self._read(result, questions, len(body), time.monotonic() - started)
            reported = metered.attempt.input_tokens if metered.attempt else None
            return metered
        finally:
            self.budget.settle(reserved, reported=reported)

    def _wait_for_turn(self, make_durable: Callable[[], None]) -> bool:
        with self._turn:
            if self.stop.reason:
                return False
            make_durable()
            self.stop.sleep(self._next_start - time.monotonic())
            self._next_start = time.monotonic() + self._interval
            return self.stop.reason is None

    def _read(
        self, result: WireResult, questions: Sequence[Question], request_bytes: int, seconds: float
    ) -> Metered:
        if result.status is None:
            reply = Reply(is_passing=True)
        else:
            reply = self._provider.read_reply(result.status, result.body, questions)
        error_kind = None if reply.answers else reply.error_kind
        if error_kind == "invalid_response" and result.error_kind:
            error_kind = result.error_kind
        if error_kind in ENDS_THE_RUN:
            self.stop.request(error_kind)
        # An error's body can echo the case, so only an answer's is passed on.
        body = b"" if error_kind else result.body
        exchange = Exchange(
            answers=reply.answers or {},
            error_kind=error_kind,
            http_status=result.status,
            body=body.replace(self._key.encode(), b"") if self._key else body,
            input_tokens=None if error_kind else reply.input_tokens,
            is_passing=reply.is_passing,
            retry_after=_retry_after(result.headers) if error_kind else None,
        )
        header_id = result.headers.get(self._provider.request_id_header)
        request_id = reply.request_id or header_id
        # Publishing checks a model's name against the ids in the records, where this one is not.
        unrecorded = [header_id] if header_id and header_id != request_id else []
        return Metered(
            exchange=exchange,
            attempt=Attempt(
                request_bytes=request_bytes,
                service_latency_seconds=round(seconds, 6),
                http_status=result.status,
                error_kind=error_kind,
                input_tokens=exchange.input_tokens,
            ),
            request_id=self._kept(request_id),
            response_id=self._kept(reply.response_id),
            served_model=None if error_kind else self._kept(reply.model, unrecorded),
        )

    def _kept(self, text: str | None, must_not_hold: Sequence[str] = ()) -> str | None:
        """A provider's text is kept only if it is short and does not echo a secret."""
        if not text:
            return None
        secrets = [self._key, *must_not_hold] if self._key else must_not_hold
        lowered = text.lower()
        if len(text) > MAX_PROVIDER_TEXT or any(s.lower() in lowered for s in secrets):
            return hashed_name(text)
        return text


def _not_sent(error_kind: ErrorKind) -> Metered:
    return Metered(exchange=Exchange(error_kind=error_kind))


def _retry_after(headers: httpx.Headers) -> float | None:
    """Seconds, from milliseconds, seconds or a date."""
    try:
        if "retry-after-ms" in headers:
            seconds = float(headers["retry-after-ms"]) / 1000
        elif (text := headers.get("retry-after", "")).replace(".", "", 1).isdecimal():
            seconds = float(text)
        else:
            seconds = parsedate_to_datetime(text).timestamp() - time.time()
    except (ValueError, OverflowError):
        return None
    return max(0.0, seconds)
