"""Deciding again from stored answers, which costs no request."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from system1_action.core.digests import sha256
from system1_action.core.records import PrivateRecord, Record
from system1_action.providers.contract import Question
from system1_action.reports.documents import RedactedReport, Report
from system1_action.reports.freeze import flaws_of
from system1_action.reports.identity import has_same_answerer
from system1_action.reports.model_names import ModelNames
from system1_action.reports.publishing import private_records
from system1_action.run.meter.gate import Ask
from system1_action.run.setup import Setup
from system1_action.subjects.builtin import answer_of
from system1_action.subjects.contract import Exchange


class _Replay:
    """A gate that sends nothing. A record holds one answer, so it serves one request."""

    def __init__(self, find: Callable[[str], Record | None], most_bytes: int) -> None:
        self.requests: list[str] = []
        self._find = find
        self._most_bytes = most_bytes

    def send(self, body: bytes, questions: Sequence[Question]) -> Exchange:
        self.requests.append(sha256(body))
        record = self._find(self.requests[0])
        if not (record and record.probabilities) or len(body) > self._most_bytes:
            return Exchange(error_kind="budget_exhausted")
        answered = sum(attempt.error_kind is None for attempt in record.attempts)
        if max(answered, len(self.requests), len(questions)) > 1:
            return Exchange(error_kind="budget_exhausted")
        answer = replace(answer_of(record.task, record.probabilities), calibrated=record.calibrated)
        return Exchange(answers={questions[0].name: answer}, input_tokens=record.input_tokens)

    send_with_retries = send


def reusable_records(
    stored: Iterable[Report | RedactedReport], setup: Setup, asks: Iterable[Ask]
) -> list[PrivateRecord]:
    """Each answer to exactly the same request, decided again by today's code and thresholds.

    Of two answers to one request, that of the later report is taken.
    """
    answers = {
        (record.request_sha256, record.repeat, record.task): record
        for report in stored
        if has_same_answerer(report, setup.header)
        for record in _as_reusable(report)
    }

    def reused(ask: Ask) -> PrivateRecord | None:
        def find(request: str) -> PrivateRecord | None:
            return answers.get((request, ask.repeat, ask.case.task))

        gate = _Replay(find, setup.settings.max_context_bytes)
        decision = setup.subject.decide(ask.case, ask.probe, gate)
        if decision.error_kind or not gate.requests or not (answer := find(gate.requests[0])):
            return None
        return replace(
            answer,
            **ask.record_fields(),
            predicted=decision.predicted,
            fallback=decision.fallback,
            reused=True,
            resent=False,
            latency_seconds=None,
            http_attempts=0,
            attempts=(),
        )

    return [*filter(None, map(reused, asks))] if answers else []


def is_rebuilt(record: Record, ask: Ask, setup: Setup) -> bool:
    """Whether today's code makes the record's request, and from its answer its decision."""
    find = {record.request_sha256: record}.get
    gate = _Replay(find, setup.settings.max_context_bytes)
    decision = setup.subject.decide(ask.case, ask.probe, gate)
    if next(iter(gate.requests), None) != record.request_sha256:
        return False
    outcome = (decision.error_kind, decision.predicted, decision.fallback)
    return record.status != "ok" or outcome == (None, record.predicted, record.fallback)


def _as_reusable(report: Report | RedactedReport) -> Iterable[PrivateRecord]:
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
