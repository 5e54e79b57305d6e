"""Asking a list of questions on a few threads, with every step in the journal."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from system1_action.core.records import AskKey, PrivateRecord
from system1_action.paid.meter.gate import Ask, MeteredGate
from system1_action.paid.meter.meter import Meter
from system1_action.paid.meter.stop import POLL_SECONDS
from system1_action.paid.setup import Setup
from system1_action.runs.journal import Journal

MAX_FAILURES_IN_A_ROW = 20
# Paid answers on their way get this long after a stop; the report is due within 5 seconds.
GRACE_SECONDS = 2.0

Until = Callable[[PrivateRecord], bool]
"""Sees each record in turn. After a yes nothing is begun, and what is in flight is finished."""


@dataclass(kw_only=True)
class Progress:
    """Counts only: a log may be public."""

    planned: int = 0
    done: int = 0
    failed: int = 0
    attempts: int = 0
    input_tokens: int = 0
    output_tokens: int = 0


class Runner:
    def __init__(
        self,
        setup: Setup,
        meter: Meter,
        journal: Journal,
        carried: Iterable[PrivateRecord],
        on_progress: Callable[[Progress], None],
    ) -> None:
        self._setup = setup
        self._meter = meter
        self._stop = meter.stop
        self._journal = journal
        self._on_progress = on_progress
        self._records: dict[AskKey, PrivateRecord] = {record.key: record for record in carried}
        self._progress = Progress()
        self._failures_in_a_row = 0
        self._has_enough = False
        self._lock = threading.Lock()
        self.defect: str | None = None
        """The type of an unexpected exception; its text could hold a case or a key."""

    @property
    def records(self) -> list[PrivateRecord]:
        with self._lock:
            return [*self._records.values()]

    def ask(self, asks: Sequence[Ask], *, until: Until = lambda _: False) -> int:
        """Returns when all are done, or soon after a stop, with the number that `until` spared."""
        self._meter.budget.promise(len(asks))
        self._progress.planned += len(asks)
        self._setup.subject.prepare([(ask.case, ask.probe) for ask in asks])
        queue = deque(asks)
        # Daemons, so that a provider that never answers cannot hold up the exit.
        workers = [
            threading.Thread(target=self._work, args=(queue, until), daemon=True)
            for _ in range(min(self._setup.settings.concurrency, len(asks)))
        ]
        for worker in workers:
            worker.start()
        for worker in workers:
            while worker.is_alive() and not self._stop.reason:
                self._on_progress(self._progress)
                worker.join(POLL_SECONDS)
        deadline = time.monotonic() + GRACE_SECONDS
        for worker in workers:
            worker.join(max(0.0, deadline - time.monotonic()))
        self._on_progress(self._progress)
        return len(queue) if self._has_enough else 0

    def _work(self, queue: deque[Ask], until: Until) -> None:
        while not (self._stop.reason or self._has_enough):
            try:
                ask = queue.popleft()
            except IndexError:
                return
            try:
                self._ask_one(ask, until)
            except Exception as error:
                self.defect = type(error).__name__
                self._stop.request("internal_error")

    def _ask_one(self, ask: Ask, until: Until) -> None:
        earlier = self._records.get(ask.key)
        gate = MeteredGate(
            ask,
            meter=self._meter,
            limits=self._setup.limits,
            make_durable=self._make_durable,
            earlier=earlier,
            keeps_replies=not self._setup.subject.knows_requests,
        )
        decision = self._setup.subject.decide_through(gate, ask.case, ask.probe)
        record = gate.finish(decision)
        kept = record or earlier
        if not self._journal.add_outcome(ask.key, kept):
            self._stop.request("disk_error")
        with self._lock:
            if kept:
                self._records[ask.key] = kept
            else:
                self._records.pop(ask.key, None)
            if record:
                self._count(record, earlier)
                self._has_enough |= until(record)

    def _make_durable(self, record: PrivateRecord) -> None:
        with self._lock:
            self._records[record.key] = record
        try:
            self._journal.add_attempt(record)
        except OSError:
            self._stop.request("disk_error")

    def _count(self, record: PrivateRecord, earlier: PrivateRecord | None) -> None:
        self._progress.done += 1
        self._progress.failed += record.status != "ok"
        for attempt in record.attempts[earlier.http_attempts if earlier else 0 :]:
            self._progress.attempts += 1
            self._progress.input_tokens += attempt.input_tokens or 0
            self._progress.output_tokens += attempt.output_tokens or 0
        self._failures_in_a_row = 0 if record.status == "ok" else self._failures_in_a_row + 1
        if self._failures_in_a_row >= MAX_FAILURES_IN_A_ROW:
            self._stop.request("consecutive_failures")
