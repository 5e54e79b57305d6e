"""What a subject asked during one case, and the decision that this makes."""

import threading
import time
from collections.abc import Callable, Sequence
from math import inf

from system1_action.core.vocabulary import (
    CAUTIOUS_LABEL,
    LABELS,
    ErrorKind,
    Label,
    Task,
    Thresholds,
)
from system1_action.providers.contract import ENDS_THE_RUN, Answer, Question
from system1_action.subjects.builtin import OPTION_OF_LABEL, by_label
from system1_action.subjects.contract import Decision, Exchange, Gate, failed_decision

# A subject that goes on asking after this many refusals will not stop by itself.
MAX_REFUSALS = 20


class CaseRequests:
    def __init__(self, gate: Gate, *, reverse_options: bool) -> None:
        self.reverse_options = reverse_options
        self._gate = gate
        self._started = time.monotonic()
        self._waited = 0.0
        self._sending = threading.Lock()
        self._is_closed = False
        self._is_interrupted = False
        self._refusals = 0
        self._unanswered: dict[bytes, ErrorKind] = {}
        self._answered: dict[bytes, list[tuple[Question, Answer]]] = {}
        self._received_at: dict[bytes, float] = {}
        self._undelivered: dict[bytes, list[Exchange]] = {}

    def serve(
        self,
        body: bytes,
        questions: Sequence[Question],
        count: int,
        is_listening: Callable[[], bool],
    ) -> list[Exchange]:
        """Sends a request until it has `count` answers, or a failure, which then comes last."""
        with self._sending:
            if self._is_closed:
                return [Exchange(error_kind="budget_exhausted")]
            # A client that gave up and asks again gets what is paid for already.
            exchanges = self._undelivered.pop(body, [])[:count]
            while len(exchanges) < count:
                exchanges.append(self._send(body, questions))
                if exchanges[-1].error_kind:
                    return exchanges
            self._received_at[body] = time.monotonic()
            if not is_listening():
                self._received_at[body], self._undelivered[body] = inf, exchanges
            return exchanges

    def _send(self, body: bytes, questions: Sequence[Question]) -> Exchange:
        started = time.monotonic()
        exchange = self._gate.send(body, questions)
        self._waited += time.monotonic() - started
        if exchange.error_kind is None:
            self._unanswered.pop(body, None)
            self._answered[body] = [(q, exchange.answers[q.name]) for q in questions]
        elif exchange.error_kind == "interrupted":
            self._is_interrupted = True
        elif exchange.error_kind in ("budget_exhausted", "context_too_large"):
            self._refusals += 1
            # A retry that was denied is not the cause of the failure.
            self._unanswered.setdefault(body, exchange.error_kind)
        else:
            self._unanswered[body] = exchange.error_kind
        return exchange

    def refuse(self, error_kind: ErrorKind) -> None:
        """Notes a request that was refused before it reached the gate."""
        with self._sending:
            if not self._is_closed:
                self._refusals += 1
                self._unanswered.setdefault(b"", error_kind)

    def is_over(self, seconds: float) -> bool:
        """Whether the subject has used up its time or its requests.

        Time at the gate, in pacing or with the provider, is not the subject's.
        """
        if self._is_interrupted or self._refusals >= MAX_REFUSALS:
            return True
        now = time.monotonic()
        return not self._sending.locked() and now - self._started - self._waited > seconds

    def close(self, decided_at: float) -> None:
        """Waits for a request that is on its way, since it is paid for."""
        with self._sending:
            self._is_closed = True
            for body, received_at in self._received_at.items():
                if received_at > decided_at:  # The subject decided without this answer.
                    self._unanswered.setdefault(body, "timeout")

    def decision(
        self, task: Task, label: Label | None, mishap: ErrorKind, thresholds: Thresholds
    ) -> Decision:
        """The case's decision. If the subject gave no label, `mishap` says why."""
        failure = next(iter(self._unanswered.values()), None)
        if (self._is_interrupted or mishap == "interrupted") and failure not in ENDS_THE_RUN:
            return failed_decision(task, "interrupted")
        cautious = CAUTIOUS_LABEL[task]
        if label is None:
            return failed_decision(task, failure or mishap)
        if failure:
            # A failed record holds the cautious label, so `fallback` tells if it failed open.
            is_closed = label != LABELS[task][0]
            return Decision(predicted=cautious, fallback=is_closed, error_kind=failure)
        if (answer := self._only_answer(task)) is None:
            return Decision(predicted=label)
        weights = by_label(task, answer)
        is_fallback = label == "powerful" and (
            weights["fast"] > weights["powerful"] or thresholds.decide(task, weights)[1]
        )
        return Decision(
            predicted=label,
            fallback=is_fallback,
            probabilities=weights,
            calibrated=answer.calibrated,
        )

    def _only_answer(self, task: Task) -> Answer | None:
        """The one answer that fits the task, or None.

        With several candidates, nobody can say which one the decision rests on.
        """
        kind = "choice" if task == "route" else "noul"
        options = {*OPTION_OF_LABEL[task].values()}
        fitting = [
            answer
            for answers in self._answered.values()
            for question, answer in answers
            if question.type == kind and answer.probabilities.keys() == options
        ]
        return fitting[0] if len(fitting) == 1 else None
