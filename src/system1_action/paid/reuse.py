"""Deciding again from stored answers, which costs no request."""

import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

from system1_action.core.digests import sha256
from system1_action.core.records import PrivateRecord, Record, SealedReply, timestamp
from system1_action.paid.ledger.answers import StoredAnswers
from system1_action.paid.setup import Setup
from system1_action.providers.contract import Question
from system1_action.runs.asks import Ask
from system1_action.runs.documents import RedactedReport, Report, Run
from system1_action.runs.freeze import flaws_of
from system1_action.runs.identity import has_same_answerer
from system1_action.runs.model_names import ModelNames
from system1_action.runs.publishing import private_records
from system1_action.subjects.builtin import answer_of
from system1_action.subjects.contract import Decision, Exchange
from system1_action.subjects.replies import seal, take_reply

AnswerSource = Report | RedactedReport | StoredAnswers


class _Replay:
    """A gate that sends nothing. `find` gives the record that holds a request's answer."""

    def __init__(self, find: Callable[[str], PrivateRecord | None], setup: Setup) -> None:
        self.requests: list[bytes] = []
        self.sources: list[PrivateRecord] = []
        self.replies: list[SealedReply] = []
        self._input_tokens: list[int | None] = []
        self._find = find
        self._limits = setup.limits
        self._keeps_replies = not setup.subject.knows_requests
        self._unused: dict[str, list[SealedReply]] = {}

    @property
    def is_whole(self) -> bool:
        return len(self.sources) == len(self.requests)

    @property
    def usage(self) -> dict[str, Any]:
        """The tokens of today's requests, which may come from one record or several."""
        first, counts = self.sources[0], self._input_tokens
        stored = [reply.request_sha256 for reply in first.replies] or [first.request_sha256 or ""]
        is_same = sorted(stored) == sorted(map(sha256, self.requests))
        return {
            "input_tokens": None if None in counts else sum(count or 0 for count in counts),
            # A stored reply does not keep its own share of these.
            "output_tokens": first.output_tokens if is_same else None,
        }

    def wait_for_turn(self) -> None:
        return None

    def send(self, body: bytes, questions: Sequence[Question]) -> Exchange:
        self.requests.append(body)
        limits = self._limits
        fits = len(body) <= limits.request_bytes and len(self.requests) <= limits.attempts
        record = self._find(sha256(body)) if fits else None
        if not (record and (exchange := self._answer(record, body, questions))):
            return Exchange(error_kind="budget_exhausted")
        self.sources.append(record)
        self._input_tokens.append(exchange.input_tokens)
        if self._keeps_replies and (reply := seal(body, exchange)):
            self.replies.append(reply)
        return exchange

    send_with_retries = send

    def _answer(
        self, record: Record, body: bytes, questions: Sequence[Question]
    ) -> Exchange | None:
        if record.replies:
            unused = self._unused.setdefault(sha256(body), [*record.replies])
            return take_reply(unused, body, questions)
        # Without replies, a record holds only the probabilities of one answer.
        answered = sum(attempt.error_kind is None for attempt in record.attempts)
        is_single = answered <= 1 == len(questions) == self.requests.count(body)
        if not (record.probabilities and is_single):
            return None
        answer = replace(answer_of(record.task, record.probabilities), calibrated=record.calibrated)
        return Exchange(answers={questions[0].name: answer}, input_tokens=record.input_tokens)


def reusable_records(
    stored: Iterable[AnswerSource], setup: Setup, asks: Iterable[Ask]
) -> list[PrivateRecord]:
    """The records that a run need not ask for. With nothing stored, the subject is not run."""
    reports = [*stored]
    return replay(reports, setup, asks) if reports and setup.limits.attempts else []


def replay(
    stored: Iterable[AnswerSource], setup: Setup, asks: Iterable[Ask]
) -> list[PrivateRecord]:
    """Each case that today's code decides from stored answers alone, or with no request at all.

    Of two answers to one request, the case's own is taken, and then that of the later report.
    """
    answers: dict[tuple[object, ...], PrivateRecord] = {}
    for report in stored:
        for record in answered_records(report, setup.header):
            for request in {record.request_sha256, *(r.request_sha256 for r in record.replies)}:
                answers[request, record.repeat, record.task] = record
                if record.replies:  # Several cases may share one of their requests.
                    answers[request, record.repeat, record.case_sha256, record.probe] = record

    def decided(ask: Ask) -> PrivateRecord | None:
        def find(request: str) -> PrivateRecord | None:
            own = answers.get((request, ask.repeat, case_sha256, ask.probe))
            return own or answers.get((request, ask.repeat, ask.case.task))

        case_sha256 = None if setup.subject.knows_requests else ask.case.content_sha256
        gate, started = _Replay(find, setup), time.monotonic()
        decision = setup.subject.decide_through(gate, ask.case, ask.probe)
        if not gate.is_whole or decision.error_kind == "interrupted":
            return None
        return _record(ask, decision, gate, seconds=time.monotonic() - started)

    if setup.subject.knows_requests:
        return [*filter(None, map(decided, asks))] if answers else []
    pool = ThreadPoolExecutor(setup.settings.concurrency)
    try:
        return [*filter(None, pool.map(decided, asks))]
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def is_rebuilt(record: PrivateRecord, ask: Ask, setup: Setup) -> bool:
    """Whether today's code makes the record's requests, and from their answers its decision."""
    known = {record.request_sha256, *(reply.request_sha256 for reply in record.replies)}
    gate = _Replay(lambda request: record if request in known else None, setup)
    decision = setup.subject.decide_through(gate, ask.case, ask.probe)
    if (gate.requests or record.request_sha256) and (
        record.request_sha256 not in [*map(sha256, gate.requests)]
    ):
        return False
    outcome = (decision.error_kind, decision.predicted, decision.fallback)
    return record.status != "ok" or outcome == (None, record.predicted, record.fallback)


def _record(ask: Ask, decision: Decision, gate: _Replay, *, seconds: float) -> PrivateRecord:
    fields = ask.record_fields() | ask.decision_fields(decision)
    if not gate.sources:
        return PrivateRecord(**fields, asked_at=timestamp(), latency_seconds=round(seconds, 6))
    return replace(
        gate.sources[0],
        **fields,
        **gate.usage,
        request_sha256=sha256(gate.requests[0]),
        input_bytes=len(gate.requests[0]),
        replies=tuple(gate.replies),
        asked_at=min(source.asked_at for source in gate.sources),
        from_clean_run=all(source.from_clean_run for source in gate.sources),
        reused=True,
        resent=False,
        latency_seconds=None,
        http_attempts=0,
        attempts=(),
    )


def answered_records(report: AnswerSource, run: Run) -> Iterable[PrivateRecord]:
    """The answered records, if they come from the model that `run` asks."""
    if isinstance(report, StoredAnswers):
        return report.records_for(run)
    if not has_same_answerer(report, run):
        return ()
    records, is_clean = private_records(report), not flaws_of(report)
    # Not all of the old run's ids come along, so its model names are checked against them now.
    names = ModelNames(records)
    return (
        replace(
            record,
            served_model=record.served_model and names.public(record.served_model),
            from_clean_run=is_clean and (record.from_clean_run or not record.reused),
        )
        for record in records
        if record.status == "ok"
    )
