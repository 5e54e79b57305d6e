"""The one gate before the transport. It alone holds the key, and counts, paces and records."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from functools import partial
from typing import TYPE_CHECKING

import httpx

from system1_action.core.digests import hashed_name
from system1_action.core.records import Attempt
from system1_action.core.stop import Stop
from system1_action.core.vocabulary import ErrorKind
from system1_action.paid.meter.budget import Budget
from system1_action.paid.meter.charging import has_ignored_the_limit, settled
from system1_action.paid.meter.faults import (
    LIMIT_IGNORED,
    fault_of_model,
    fault_of_reply,
    fault_of_web_server,
)
from system1_action.paid.meter.pacing import Pacer
from system1_action.paid.meter.wire_result import WireResult
from system1_action.providers.contract import Provider, Question, Reply
from system1_action.providers.keys import Key
from system1_action.subjects.contract import Exchange

if TYPE_CHECKING:
    from system1_action.paid.meter.wire import Wire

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
    hidden: Sequence[str | None] = field(default=(), repr=False)
    """What must be taken out of a reply before a subject or a record gets it."""


class Meter:
    def __init__(
        self,
        *,
        wire: "Wire",
        provider: Provider,
        key: Key | None,
        kept_back: Key | None,
        budget: Budget,
        max_rate: float | None,
        stop: Stop,
    ) -> None:
        """`key` is sent with each request. `kept_back` is one that may not go to this server."""
        self.budget = budget
        self._provider = provider
        self.stop = stop
        self._wire = wire
        self._key = key.value if key else None
        self._headers = _HEADERS | ({"Authorization": f"Bearer {key.value}"} if key else {})
        self._fault_of = partial(fault_of_reply, provider=provider, key=key, kept_back=kept_back)
        self.pacer = Pacer(max_rate, stop)
        self._has_had_an_answer = False

    def attempt(
        self,
        body: bytes,
        questions: Sequence[Question],
        *,
        promised: bool,
        make_durable: Callable[[Attempt], None],
        turn: float | None = None,
    ) -> Metered:
        """Reserve, write down, wait for the pacing, send."""
        reserved = self.budget.take(body, promised=promised)
        if reserved is None:
            if promised:
                self.stop.request("budget_exhausted")
            return _not_sent("interrupted" if promised else "budget_exhausted")
        attempt: Attempt | None = None
        try:
            if not self.pacer.wait_to_send(turn, lambda: make_durable(reserved)):
                return _not_sent("interrupted")
            attempt, started = reserved, time.monotonic()
            result = self._wire.post(body, self._headers)
            seconds = round(time.monotonic() - started, 6)
            reply = self._judge(result, body, questions)
            is_free = self._provider.is_free
            attempt = settled(reserved, result, reply, seconds=seconds, is_free=is_free)
            self._stop_at_fault(reply, attempt)
            return self._metered(result, reply, attempt)
        finally:
            self.budget.settle(reserved, attempt)

    def _judge(self, result: WireResult, request: bytes, questions: Sequence[Question]) -> Reply:
        status, provider = result.status, self._provider
        if status is None:
            kind = result.error_kind or "connection"
            return Reply(error_kind=kind, is_passing=True, fault=result.fault)
        if status == 403 and self._is_from_a_firewall(result):
            return Reply(error_kind="firewall")
        reply = provider.read_reply(status, result.body, questions)
        if reply.input_tokens and provider.was_cut_short(request, reply.input_tokens):
            return reply._replace(answers=None, error_kind="truncated", fault=None)
        if reply.answers is not None or reply.fault:
            return reply
        if reply.error_kind == "invalid_response" and result.error_kind:
            return reply._replace(error_kind=result.error_kind)
        fault = fault_of_web_server(status, result.body, is_page=result.is_page)
        fault = fault or fault_of_model(status, result.body)
        fault = fault or self._fault_of(reply, status)
        return reply._replace(fault=fault)

    def _is_from_a_firewall(self, refusal: WireResult) -> bool:
        """Whether a 403 is a firewall's.

        A provider refuses a key in JSON. Bare text may be either, until the key has worked.
        """
        start = refusal.body.lstrip()[:1]
        return refusal.is_page or start == b"<" or (self._has_had_an_answer and start != b"{")

    def _stop_at_fault(self, reply: Reply, attempt: Attempt) -> None:
        """Stops the run at a fault of the set-up.

        After a first answer, only a certain fault does.
        """
        fault = reply.fault
        if self.budget.caps_output and has_ignored_the_limit(attempt, reply):
            fault = LIMIT_IGNORED
        if fault and (fault.is_certain or not self._has_had_an_answer):
            self.stop.request(fault.reason, fault.advice)
        self._has_had_an_answer |= attempt.error_kind is None

    def _metered(self, result: WireResult, reply: Reply, attempt: Attempt) -> Metered:
        error_kind = attempt.error_kind
        # An error's body can echo the case, so only an answer's is passed on.
        body = b"" if error_kind else result.body
        exchange = Exchange(
            answers=reply.answers or {},
            error_kind=error_kind,
            http_status=result.status,
            body=body.replace(self._key.encode(), b"") if self._key else body,
            input_tokens=None if error_kind else attempt.input_tokens,
            is_passing=reply.is_passing and result.headers.get("x-should-retry") != "false",
            retry_after=_retry_after(result.headers) if error_kind else None,
        )
        header_id = result.headers.get(self._provider.request_id_header)
        request_id = reply.request_id or header_id
        # Publishing checks a model's name against the ids in the records, where this one is not.
        unrecorded = [header_id] if header_id and header_id != request_id else []
        return Metered(
            exchange=exchange,
            attempt=attempt,
            request_id=self._kept(request_id),
            response_id=self._kept(reply.response_id),
            served_model=None if error_kind else self._kept(reply.model, unrecorded),
            hidden=(self._key, header_id, reply.request_id, reply.response_id),
        )

    def _kept(self, text: str | None, must_not_hold: Sequence[str] = ()) -> str | None:
        """A provider's text if it is short and echoes no secret, and otherwise its hash."""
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
    """The seconds that the server asks us to wait, given as milliseconds, seconds or a date."""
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
