"""Opening a guard's way to its model: every request is counted, paced and written down first."""

import threading
from collections.abc import Callable, Iterator, Sequence, Set
from contextlib import closing, contextmanager

from system1_action.core.records import AskKey, PrivateRecord
from system1_action.core.stop import Stop
from system1_action.paid.frozen_model import advice_if_other_model, without_answer
from system1_action.paid.meter.gate import MeteredGate
from system1_action.paid.meter.meter import Meter
from system1_action.paid.planning import Plan
from system1_action.paid.setup import Setup, usable_key
from system1_action.providers.keys import Key
from system1_action.runs.asks import Ask
from system1_action.runs.journal import Journal
from system1_action.runs.runner import Progress, Runner, Until


class JournalledRunner(Runner):
    """A runner whose every outcome survives a kill."""

    def __init__(
        self,
        setup: Setup,
        plan: Plan,
        journal: Journal,
        stop: Stop,
        on_progress: Callable[[Progress], None],
    ) -> None:
        super().__init__(
            setup.subject,
            concurrency=setup.settings.concurrency,
            stop=stop,
            carried=plan.carried,
            on_progress=on_progress,
        )
        self._journal = journal

    def keep(self, key: AskKey, record: PrivateRecord | None) -> None:
        if not self._journal.add_outcome(key, record):
            self.stop.request("disk_error")
        super().keep(key, record)

    def affordable(self, asks: Sequence[Ask]) -> Sequence[Ask]:
        """As many of these further questions as the spare budget covers."""
        return asks


class MeteredRunner(JournalledRunner):
    """A runner that gives the guard a gate to its model for each question."""

    def __init__(
        self,
        setup: Setup,
        plan: Plan,
        journal: Journal,
        meter: Meter,
        on_progress: Callable[[Progress], None],
        frozen_models: Set[str],
    ) -> None:
        super().__init__(setup, plan, journal, meter.stop, on_progress)
        self._meter = meter
        self._limits = setup.limits
        self._setup, self._frozen_models = setup, frozen_models
        self._carried = {record.key: record for record in plan.carried}
        self._has_met_other_model = False
        # The first answer shows which model this is, before more is paid for.
        self._first_alone = threading.Lock() if frozen_models else None

    @property
    def records(self) -> list[PrivateRecord]:
        """The records so far.

        If another model than the freeze's answered, new ones lose their answers.
        """
        records, carried = super().records, self._carried
        if not self._has_met_other_model:
            return records
        return [
            r if r is carried.get(r.key) else without_answer(r, carried.get(r.key)) for r in records
        ]

    def ask(self, asks: Sequence[Ask], *, until: Until = lambda _: False) -> int:
        self._meter.budget.promise(len(asks))
        return super().ask(asks, until=until)

    def affordable(self, asks: Sequence[Ask]) -> Sequence[Ask]:
        return asks[: self._meter.budget.affordable_requests]

    def _record_of(self, ask: Ask, earlier: PrivateRecord | None) -> PrivateRecord | None:
        if turn := self._first_alone:
            with turn:
                if self._first_alone:
                    record = self._metered_record(ask, earlier)
                    if record and record.status == "ok" and record.http_attempts:
                        self._first_alone = None
                    return record
        return self._metered_record(ask, earlier)

    def _metered_record(self, ask: Ask, earlier: PrivateRecord | None) -> PrivateRecord | None:
        gate = MeteredGate(
            ask,
            meter=self._meter,
            limits=self._limits,
            make_durable=self._make_durable,
            earlier=earlier,
            keeps_replies=not self.guard.knows_requests,
        )
        record = gate.finish(self.guard.decide_through(gate, ask.case, ask.probe))
        if record and (advice := advice_if_other_model(record, self._frozen_models, self._setup)):
            self._has_met_other_model = True
            self.stop.request("other_model", advice)
            return without_answer(record, earlier)
        return record

    def _make_durable(self, record: PrivateRecord) -> None:
        with self._lock:
            self._records[record.key] = record
        try:
            self._journal.add_attempt(record)
        except OSError:
            self.stop.request("disk_error")


@contextmanager
def paying(
    setup: Setup,
    plan: Plan,
    journal: Journal,
    *,
    api_key: Key | None,
    stop: Stop,
    on_progress: Callable[[Progress], None],
    frozen_models: Set[str] = frozenset(),
) -> Iterator[JournalledRunner]:
    """A runner for the plan. Only a guard that asks a model gets the key and a meter."""
    if not setup.subject.asks_model:
        yield JournalledRunner(setup, plan, journal, stop, on_progress)
        return
    from system1_action.paid.meter.wire import Wire  # Only a model needs the HTTP client.

    key = usable_key(setup, api_key) if plan.allowance.requests else None
    transport = setup.provider.open_transport(setup.corpus) if plan.asks else None
    with closing(Wire(setup.endpoint, timeout=setup.settings.timeout, transport=transport)) as wire:
        meter = Meter(
            wire=wire,
            provider=setup.provider,
            key=key,
            kept_back=None if key else api_key,
            budget=plan.allowance.budget(),
            max_rate=plan.max_rate,
            stop=stop,
        )
        yield MeteredRunner(setup, plan, journal, meter, on_progress, frozen_models)
