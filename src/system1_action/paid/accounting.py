"""A run's dealings with the ledger, before its first request and after its last."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace

from system1_action.core.prices import Price
from system1_action.core.records import Record, timestamp
from system1_action.paid.context import Context, Inputs
from system1_action.paid.exposure import entry_of, exposure_of
from system1_action.paid.ledger.admission import Admission, Spent
from system1_action.paid.ledger.book import Ledger
from system1_action.paid.ledger.development import file_asked, note_asked
from system1_action.paid.ledger.heldout import use_digest
from system1_action.paid.ledger.index import CLAIM, Charge, Index
from system1_action.paid.ledger.settlement import keep_records, settle
from system1_action.paid.ledger.shards import fold, spending
from system1_action.paid.ledger.stores import LedgerReadOnly, LedgerUnavailable
from system1_action.paid.planning import Plan
from system1_action.paid.resuming import Earlier, holder_of, refuse_unknown_spend
from system1_action.paid.setup import Setup
from system1_action.runs.disclosure import discloses_cases
from system1_action.runs.documents import RedactedReport


class Account:
    """A run that does not depend on the ledger goes on without it, with a warning."""

    def __init__(self, setup: Setup, inputs: Inputs, context: Context) -> None:
        self._setup, self._inputs, self._context = setup, inputs, context
        self._ledger = context.ledger
        self._own_index: Ledger | None = None
        self._charge_id: str | None = None
        self._left_out_by: LedgerUnavailable | None = None
        self._is_workflow_shard = bool(context.workflow_run and setup.settings.shard)
        self.dependence = _dependence(setup, inputs)
        self.warnings: list[str] = []
        self.is_unsettled = False
        self.has_records = False
        """The ledger holds the run's records."""

    def read(self) -> Index | None:
        with self._before_spending():
            return self._ledger.read()
        return None

    def admit(self, plan: Plan, earlier: Earlier, *, shards: int | None = None) -> None:
        """With `shards`, this is their claim, which sends nothing itself."""
        is_paid_rerun = self._context.is_rerun and self._setup.is_paid and not shards
        if is_paid_rerun and plan.allowance.requests:
            self._require_earlier_spend(earlier)
        # The claim has noted the cases of its shards.
        notes = plan.header.split.is_for_tuning and not self._is_workflow_shard
        asked = {*map(use_digest, plan.cases)} if notes else set()
        reserves = self._setup.is_paid or self.dependence is not None
        if self._left_out_by or not (reserves or asked):
            return
        admission = self._admission(plan, earlier, shards)

        def change(index: Index) -> None:
            if asked:
                note_asked(index, asked)
            if reserves:
                admission.apply(index)

        with self._before_spending():
            if self._is_workflow_shard and admission.changes_nothing(self._ledger.read()):
                return
            if self._is_covered_by_claim():
                self._admit_apart(admission)
            else:
                self._ledger.update(change)
            self._charge_id = admission.charge.id if reserves else None
        if asked and not self._left_out_by:
            try:
                file_asked(self._ledger, asked)
            except LedgerUnavailable as error:
                self._warn("The ledger does not know which cases this run asks.", error)

    def rehearse(self, plan: Plan, earlier: Earlier) -> None:
        """Raise what a run would for the ledger's sake, without a write."""
        if self.dependence and (index := self.read()):
            look = exposure_of(self._setup, self._context, index, earlier.run_id).second_look
            replace(self._admission(plan, earlier), second_look=look).apply(index)

    def settle(self, report: RedactedReport, plan: Plan) -> None:
        context, is_paid = self._context, self._setup.is_paid
        is_published = discloses_cases(report.split, "published", context.detail)
        merge_needs_it = self._is_workflow_shard and not is_published
        if self._left_out_by and not merge_needs_it:
            return
        is_needed = merge_needs_it or self.dependence is not None
        wants_records = (
            (context.workflow_run is not None and is_paid)
            or merge_needs_it
            or report.split.is_used_once
            or plan.starts_baseline
        )
        spent = spent_on(report.all_records, report.config.price)
        try:
            with self._ledger.patiently() if self._charge_id or is_needed else nullcontext():
                self.has_records = wants_records and keep_records(
                    self._ledger, report, context.detail, starts_baseline=plan.starts_baseline
                )
                if self._charge_id or not self._is_workflow_shard:
                    settle(
                        self._own_index or self._ledger,
                        report,
                        {self._charge_id: spent} if self._charge_id else {},
                        has_records=self.has_records,
                        starts_baseline=plan.starts_baseline,
                    )
        except LedgerUnavailable as error:
            self.is_unsettled, self.has_records = is_needed, False
            self._warn("The result is not in the ledger.", error, is_needed=is_needed)
            if is_needed and context.workflow_run is None:
                self.warnings.append("To store it, run the same command with --resume.")

    def _require_earlier_spend(self, earlier: Earlier) -> None:
        """No attempt may spend what a later one could not learn of."""
        if earlier.charges or self._left_out_by:
            self.dependence = self.dependence or "A re-run"
            with self._before_spending():
                if self._left_out_by:
                    raise self._left_out_by
            return
        attempt = self._inputs.earlier_attempt
        if attempt and attempt.report and attempt.is_latest:
            return
        if not _dependence(self._setup, self._inputs) and not (attempt and attempt.sent_nothing):
            refuse_unknown_spend()
        self.dependence = self.dependence or "A re-run without its earlier records"

    def _is_covered_by_claim(self) -> bool:
        """Whether an open claim holds what all the shards together may send."""
        if not self._is_workflow_shard:
            return False
        index, settings = self._ledger.read(), self._setup.settings
        claim_id = self._context.workflow_run or ""
        claim = index.runs.get(claim_id)
        if not (claim and claim.shards and (reserved := claim.open_charge)):
            return False
        most = len(self._setup.split_cases()) * settings.repeats * self._setup.limits.attempts
        held = sum(charge.requests for charge in (reserved, *spending(index, claim_id)))
        return held >= min(most, settings.max_requests)

    def _admit_apart(self, admission: Admission) -> None:
        def change(own: Index) -> None:
            whole = self._ledger.read()
            fold(whole, own.runs)
            admission.apply(whole)
            own.runs[admission.run_id] = whole.runs[admission.run_id]

        self._own_index = self._ledger.of_shard(admission.run_id)
        with self._ledger.patiently():  # GitHub rejects commits that reach a branch at once.
            self._own_index.update(change)

    def _admission(self, plan: Plan, earlier: Earlier, shards: int | None = None) -> Admission:
        setup, settings = self._setup, self._setup.settings
        # A shard claims its cases too: its parent's claim may be missing, or released.
        claims = setup.provider.uses_up_heldout and settings.split.is_used_once
        before = spent_on(earlier.records, setup.endpoint.price)
        charge = Charge(
            id=(CLAIM if shards else "") + os.urandom(6).hex(),
            holder=holder_of(setup, self._context),
            at=timestamp(),
            requests=plan.allowance.requests,
            usd=plan.allowance.most_usd if setup.endpoint.price else None,
            requests_before=before.requests,
            usd_before=before.usd or 0.0,
        )
        digests = [*map(use_digest, plan.cases)] if claims else []
        return Admission(
            run_id=plan.header.run_id,
            entry=entry_of(setup, self._context, digests, shards),
            charge=charge,
            charges_seen=earlier.charges,
            shards_seen=earlier.shards,
            knows_earlier_spend=earlier.knows_open_part,
            second_look=plan.header.second_look,
            monthly_max_requests=settings.monthly_max_requests,
            monthly_max_usd=settings.monthly_max_usd,
        )

    @contextmanager
    def _before_spending(self) -> Iterator[None]:
        try:
            yield
        except LedgerUnavailable as error:
            if self.dependence:
                raise LedgerUnavailable(
                    f"{self.dependence} depends on the ledger, so no request was sent. {error}"
                ) from None
            self._left_out_by = error
            self._warn("This run is not recorded in the ledger.", error)

    def _warn(self, loss: str, error: LedgerUnavailable, *, is_needed: bool = False) -> None:
        # A workflow that spends nothing has no reason to ask for write permission.
        if is_needed or self._setup.is_paid or not isinstance(error, LedgerReadOnly):
            self.warnings.append(f"{loss} {error}")


def spent_on(records: Sequence[Record], price: Price | None) -> Spent:
    return Spent(
        requests=sum(record.http_attempts for record in records),
        usd=price.chargeable(records) if price else None,
    )


def _dependence(setup: Setup, inputs: Inputs) -> str | None:
    settings = setup.settings
    reasons = {
        "A held-out run": setup.provider.uses_up_heldout and settings.split.is_used_once,
        "A monthly cap": setup.spends_under_monthly_cap,
        "An audit": settings.split.watches_drift
        and (settings.accept_baseline or not inputs.baseline),
    }
    return next((reason for reason, applies in reasons.items() if applies), None)
