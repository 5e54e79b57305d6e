"""A run's dealings with the ledger, before its first request and after its last."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from system1_action.core.prices import Price
from system1_action.core.records import Record, timestamp
from system1_action.ledger.admission import Admission, Spent
from system1_action.ledger.heldout import use_digest
from system1_action.ledger.index import Charge, Index, RunEntry
from system1_action.ledger.settlement import settle
from system1_action.ledger.stores import LedgerUnavailable
from system1_action.reports.documents import RedactedReport
from system1_action.reports.identity import fingerprint_sha256
from system1_action.run.context import Context, Inputs
from system1_action.run.planning import Plan
from system1_action.run.resuming import Earlier, holder_of
from system1_action.run.setup import Setup


class Account:
    """A run that does not depend on the ledger goes on without it, with a warning."""

    def __init__(self, setup: Setup, inputs: Inputs, context: Context) -> None:
        self._setup = setup
        self._context = context
        self._charge_id: str | None = None
        self.dependence = _dependence(setup, inputs, context)
        self.warnings: list[str] = []
        self.is_unsettled = False

    def read(self) -> Index | None:
        with self._before_spending():
            return self._context.ledger.read()
        return None

    def admit(self, plan: Plan, earlier: Earlier, *, shards: int | None = None) -> None:
        if self.warnings or not (self._setup.is_paid or self.dependence):
            return
        admission = self._admission(plan, earlier, shards)
        with self._before_spending():
            self._context.ledger.update(admission.apply)
            self._charge_id = admission.charge.id

    def rehearse(self, plan: Plan, earlier: Earlier) -> None:
        """Raise what `admit` would, without a write."""
        if self.dependence and (index := self.read()):
            self._admission(plan, earlier).apply(index)

    def _admission(self, plan: Plan, earlier: Earlier, shards: int | None = None) -> Admission:
        setup, settings = self._setup, self._setup.settings
        parent = self._context.workflow_run if settings.shard else None
        # A shard claims its cases too: its parent's claim may be missing, or released.
        claims = setup.provider.uses_up_heldout and settings.split == "heldout"
        before = spent_on(earlier.records, setup.endpoint.price)
        charge = Charge(
            id=os.urandom(6).hex(),
            holder=holder_of(setup, self._context),
            at=timestamp(),
            requests=plan.allowance.requests,
            usd=plan.allowance.most_usd if setup.endpoint.price else None,
            requests_before=before.requests,
            usd_before=before.usd or 0.0,
        )
        entry = RunEntry(
            suite=settings.name,
            split=settings.split,
            provider=settings.provider,
            fingerprint=fingerprint_sha256(plan.header),
            shard=settings.shard,
            parent=parent,
            shards=shards,
            heldout_cases=sorted({*map(use_digest, plan.cases)}) if claims else [],
        )
        return Admission(
            run_id=plan.header.run_id,
            entry=entry,
            charge=charge,
            charges_seen=earlier.charges,
            knows_earlier_spend=earlier.is_from_journal,
            monthly_max_requests=settings.monthly_max_requests,
            monthly_max_usd=settings.monthly_max_usd,
        )

    def settle(self, report: RedactedReport, plan: Plan) -> None:
        if self.warnings:
            return
        in_workflow = self._context.workflow_run is not None and self._setup.is_paid
        spent = spent_on(report.all_records, report.config.price)
        try:
            settle(
                self._context.ledger,
                report,
                {self._charge_id: spent} if self._charge_id else {},
                keeps_records=in_workflow or report.split == "heldout" or plan.starts_baseline,
                starts_baseline=plan.starts_baseline,
            )
        except LedgerUnavailable as error:
            self.is_unsettled = self.dependence is not None
            self.warnings.append(f"The result is not in the ledger. {error}")

    @contextmanager
    def _before_spending(self) -> Iterator[None]:
        try:
            yield
        except LedgerUnavailable as error:
            if self.dependence:
                raise LedgerUnavailable(
                    f"{self.dependence} depends on the ledger, so no request was sent. {error}"
                ) from None
            self.warnings.append(f"This run is not recorded in the ledger. {error}")


def spent_on(records: Sequence[Record], price: Price | None) -> Spent:
    return Spent(
        requests=sum(record.http_attempts for record in records),
        usd=price.chargeable(records) if price else None,
    )


def _dependence(setup: Setup, inputs: Inputs, context: Context) -> str | None:
    settings = setup.settings
    has_cap = settings.monthly_max_requests is not None or settings.monthly_max_usd is not None
    reasons = {
        "A held-out run": setup.provider.uses_up_heldout and settings.split == "heldout",
        "A monthly cap": setup.is_paid and has_cap,
        "An audit": settings.split == "audit" and (settings.accept_baseline or not inputs.baseline),
        "A re-run without its earlier records": (
            setup.is_paid and context.is_rerun and not inputs.earlier_attempt
        ),
    }
    return next((reason for reason, applies in reasons.items() if applies), None)
