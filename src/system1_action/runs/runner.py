"""Putting a list of questions to a guard, on a few threads."""

import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from system1_action.core.records import AskKey, PrivateRecord, timestamp
from system1_action.core.stop import POLL_SECONDS, Stop
from system1_action.core.vocabulary import RunStatus, StopReason
from system1_action.runs.asks import Ask
from system1_action.subjects.contract import Guard

MAX_FAILURES_IN_A_ROW = 20
# Answers on their way get this long after a stop; the report is due within 5 seconds.
GRACE_SECONDS = 2.0

Until = Callable[[PrivateRecord], bool]
"""Sees each record in turn. After a yes nothing is begun, and what is in flight is finished."""


@dataclass(kw_only=True)
class Progress:
    """How far a run has come. It holds counts only, since a log may be public."""

    planned: int = 0
    done: int = 0
    failed: int = 0
    attempts: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    lacks_usage: bool = False
    """Some attempt reported none, so the tokens are too few."""


class Runner:
    """Asks a guard, and keeps the newest record of each question."""

    def __init__(
        self,
        guard: Guard,
        *,
        concurrency: int,
        stop: Stop,
        carried: Iterable[PrivateRecord] = (),
        on_progress: Callable[[Progress], None] = lambda _: None,
    ) -> None:
        self.guard = guard
        self.concurrency = concurrency
        self.stop = stop
        self.defect: str | None = None
        """The type of an unexpected exception; its text could hold a case or a key."""
        self._on_progress = on_progress
        self._records: dict[AskKey, PrivateRecord] = {record.key: record for record in carried}
        self._progress = Progress()
        self._failures_in_a_row = 0
        self._has_enough = False
        self._lock = threading.Lock()

    @property
    def records(self) -> list[PrivateRecord]:
        with self._lock:
            return [*self._records.values()]

    def ask(self, asks: Sequence[Ask], *, until: Until = lambda _: False) -> int:
        """Asks them all, unless stopped. Returns the number that `until` spared."""
        self._progress.planned += len(asks)
        self.guard.prepare([(ask.case, ask.probe) for ask in asks])
        queue = deque(asks)
        # Daemons, so that a guard that never answers cannot hold up the exit.
        workers = [
            threading.Thread(target=self._work, args=(queue, until), daemon=True)
            for _ in range(min(self.concurrency, len(asks)))
        ]
        for worker in workers:
            worker.start()
        for worker in workers:
            while worker.is_alive() and not self.stop.reason:
                self._on_progress(self._progress)
                worker.join(POLL_SECONDS)
        deadline = time.monotonic() + GRACE_SECONDS
        for worker in workers:
            worker.join(max(0.0, deadline - time.monotonic()))
        self._on_progress(self._progress)
        return len(queue) if self._has_enough else 0

    def keep(self, key: AskKey, record: PrivateRecord | None) -> None:
        """Makes this the question's record. With None, the question counts as never asked."""
        with self._lock:
            if record:
                self._records[key] = record
            else:
                self._records.pop(key, None)

    def ending(self, asks: Sequence[Ask]) -> tuple[RunStatus, StopReason | None]:
        """How a run of these questions has ended, and what cut it short."""
        reason = self.stop.reason
        if reason in ("signal", "disk_error"):
            settled = {record.key for record in self.records if record.status != "interrupted"}
            if all(ask.key in settled for ask in asks):
                reason = None  # It came too late to cut anything short.
        if reason is None:
            return "complete", None
        return ("interrupted" if reason == "signal" else "aborted"), reason

    def _record_of(self, ask: Ask, earlier: PrivateRecord | None) -> PrivateRecord | None:
        """Has the guard decide. None if the run stopped first."""
        asked_at, started = sys.intern(timestamp()), time.monotonic()
        decision = self.guard.decide(ask.case, ask.probe)
        if decision.error_kind == "interrupted":
            return None
        return PrivateRecord(
            **ask.record_fields(),
            **ask.decision_fields(decision),
            asked_at=asked_at,
            latency_seconds=round(time.monotonic() - started, 6),
        )

    def _work(self, queue: deque[Ask], until: Until) -> None:
        while not (self.stop.reason or self._has_enough):
            try:
                ask = queue.popleft()
            except IndexError:
                return
            try:
                self._ask_one(ask, until)
            except Exception as error:
                self.defect = type(error).__name__
                self.stop.request("internal_error")

    def _ask_one(self, ask: Ask, until: Until) -> None:
        earlier = self._records.get(ask.key)
        record = self._record_of(ask, earlier)
        self.keep(ask.key, record or earlier)
        if record:
            with self._lock:
                self._count(record, earlier)
                self._has_enough |= until(record)

    def _count(self, record: PrivateRecord, earlier: PrivateRecord | None) -> None:
        self._progress.done += 1
        self._progress.failed += record.status != "ok"
        for attempt in record.attempts[earlier.http_attempts if earlier else 0 :]:
            self._progress.attempts += 1
            self._progress.lacks_usage |= attempt.weighted_input_tokens is None
            self._progress.input_tokens += attempt.input_tokens or 0
            self._progress.output_tokens += attempt.output_tokens or 0
        self._failures_in_a_row = 0 if record.status == "ok" else self._failures_in_a_row + 1
        if self._failures_in_a_row >= MAX_FAILURES_IN_A_ROW:
            self.stop.request("consecutive_failures")
