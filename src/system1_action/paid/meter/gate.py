"""One question's passage through the meter, and the record that comes of it."""

import sys
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from system1_action.core.digests import sha256
from system1_action.core.records import Attempt, PrivateRecord, SealedReply, timestamp
from system1_action.core.vocabulary import SUBJECT_FAILURES
from system1_action.paid.meter.meter import Meter, Metered
from system1_action.providers.contract import Question
from system1_action.runs.asks import Ask
from system1_action.subjects.contract import Decision, Exchange
from system1_action.subjects.replies import for_subject, seal, take_reply

# A provider that asks for a longer pause fails the case instead of stalling the run.
MAX_RETRY_WAIT_SECONDS = 30


class Limits(NamedTuple):
    """What one question may use."""

    attempts: int
    request_bytes: int


class MeteredGate:
    def __init__(
        self,
        ask: Ask,
        *,
        meter: Meter,
        limits: Limits,
        make_durable: Callable[[PrivateRecord], None],
        earlier: PrivateRecord | None,
        keeps_replies: bool = False,
    ) -> None:
        self._ask = ask
        self._keeps_replies = keeps_replies
        self._meter = meter
        self._limits = limits
        self._make_durable = make_durable
        self._earlier = earlier
        self._fields = ask.record_fields()
        self._fields.update(asked_at=sys.intern(timestamp()), resent=earlier is not None)
        self._started = time.monotonic()
        self._sent: list[Metered] = []
        self._replies: list[SealedReply] = []
        # What an earlier try paid for, unless those very replies may have crashed the subject.
        is_sound = earlier and earlier.error_kind not in SUBJECT_FAILURES
        self._paid_for = [*earlier.replies] if earlier and is_sound else []
        self._turn: float | None = None
        self._holds_promise = True
        self._is_closed = False
        # A subject's own threads take turns, so that each snapshot holds every earlier attempt.
        self._one_at_a_time = threading.Lock()

    def wait_for_turn(self) -> None:
        self._turn = self._meter.pacer.wait_to_begin()

    def send(self, body: bytes, questions: Sequence[Question]) -> Exchange:
        with self._one_at_a_time:
            if "request_sha256" not in self._fields:
                self._fields |= {"request_sha256": sha256(body), "input_bytes": len(body)}
            if len(body) > self._limits.request_bytes:
                return Exchange(error_kind="context_too_large")
            if known := take_reply(self._paid_for, body, questions):
                return self._kept(body, known)
            if self._is_closed or len(self._sent) >= self._limits.attempts:
                return Exchange(error_kind="budget_exhausted")
            promised, self._holds_promise = self._holds_promise, False
            turn, self._turn = self._turn, None
            metered = self._meter.attempt(
                body,
                questions,
                promised=promised,
                turn=turn,
                make_durable=lambda in_flight: self._make_durable(self._record(None, in_flight)),
            )
            if metered.attempt:
                self._sent.append(metered)
            if metered.exchange.error_kind or not self._keeps_replies:
                return metered.exchange
            return self._kept(body, for_subject(metered.exchange, questions, metered.hidden))

    def send_with_retries(self, body: bytes, questions: Sequence[Question]) -> Exchange:
        if self._limits.attempts == 1:
            return self.send(body, questions)
        import tenacity

        backoff = tenacity.wait_random_exponential(multiplier=0.5, min=0.25, max=8)

        def pause(state: tenacity.RetryCallState) -> float:
            asked_for = self._sent[-1].exchange.retry_after
            return backoff(state) if asked_for is None else asked_for

        exchange = tenacity.Retrying(
            stop=tenacity.stop_after_attempt(self._limits.attempts),
            retry=tenacity.retry_if_result(self._is_worth_a_retry),
            wait=pause,
            sleep=self._meter.stop.sleep,
            retry_error_callback=lambda _: self._sent[-1].exchange,
        )(self.send, body, questions)
        # A retry that the budget denied is not the cause of the failure.
        return self._sent[-1].exchange if exchange.error_kind == "budget_exhausted" else exchange

    def finish(self, decision: Decision | None) -> PrivateRecord | None:
        """The record; None if the run stopped before this question cost anything."""
        self._is_closed = True
        with self._one_at_a_time:
            self._meter.pacer.give_back(self._turn)
            if self._holds_promise:
                self._meter.budget.promise(-1)
            if decision is not None and decision.error_kind != "interrupted":
                return self._record(decision)
            return self._record(None) if self._sent else None

    def _kept(self, body: bytes, exchange: Exchange) -> Exchange:
        if reply := seal(body, exchange):
            self._replies.append(reply)
        return exchange

    def _is_worth_a_retry(self, exchange: Exchange) -> bool:
        return (
            exchange.is_passing
            and not self._meter.stop.advice
            and (exchange.retry_after or 0) <= MAX_RETRY_WAIT_SECONDS
            and self._meter.budget.spare_requests > 0
        )

    def _record(self, decision: Decision | None, *in_flight: Attempt) -> PrivateRecord:
        earlier = self._earlier
        attempts = (
            *(earlier.attempts if earlier else ()),
            *(sent.attempt for sent in self._sent if sent.attempt),
            *in_flight,
        )
        ids = [known for sent in self._sent for known in (sent.request_id, sent.response_id)]
        if earlier:
            ids[:0] = (*earlier.other_ids, earlier.request_id, earlier.response_id)
        *other_ids, request_id, response_id = ids or (None, None)
        still_useful = [] if decision and not decision.error_kind else self._paid_for
        return PrivateRecord(
            **self._fields,
            **self._outcome(decision),
            http_attempts=len(attempts),
            attempts=attempts,
            replies=(*self._replies, *still_useful),
            request_id=request_id,
            response_id=response_id,
            other_ids=tuple(known for known in other_ids if known),
        )

    def _outcome(self, decision: Decision | None) -> dict[str, Any]:
        if decision is None:
            return {"status": "interrupted", "error_kind": "interrupted"}
        outcome = self._ask.decision_fields(decision)
        outcome["latency_seconds"] = round(time.monotonic() - self._started, 6)
        if decision.error_kind:
            return outcome
        answered = [sent for sent in self._sent if not sent.exchange.error_kind]
        attempts = [sent.attempt for sent in answered if sent.attempt]
        answers = [answer for sent in answered for answer in sent.exchange.answers.values()]
        return outcome | {
            "label_mass": answers[0].label_mass if len(answers) == 1 else None,
            "served_model": answered[-1].served_model if answered else None,
            "input_tokens": _total(attempt.input_tokens for attempt in attempts),
            "output_tokens": _total(attempt.output_tokens for attempt in attempts),
        }


def _total(counts: Iterable[int | None]) -> int | None:
    known = [count for count in counts if count is not None]
    return sum(known) if known else None
