"""What a run writes in the ledger: a reservation before it starts, and its result after."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext

from system1_action.core.errors import Refusal
from system1_action.core.prices import Price
from system1_action.core.records import Record, timestamp
from system1_action.paid.context import Context, Inputs
from system1_action.paid.exposure import entry_of, exposure_of
from system1_action.paid.ledger.admission import Admission, Spent
from system1_action.paid.ledger.answers import keep_answers
from system1_action.paid.ledger.book import Ledger
from system1_action.paid.ledger.development import file_asked, note_asked
from system1_action.paid.ledger.heldout import use_digest
from system1_action.paid.ledger.index import Charge, Index, workflow_run_in
from system1_action.paid.ledger.settlement import keep_records, settle
from system1_action.paid.ledger.shards import fold, spending
from system1_action.paid.ledger.stores import LedgerReadOnly, LedgerUnavailable
from system1_action.paid.planning import Plan
from system1_action.paid.resuming import Earlier, holder_of, refuse_unknown_spend
from system1_action.paid.setup import Setup
from system1_action.runs.disclosure import discloses_cases
from system1_action.runs.documents import RedactedReport
from system1_action.runs.identity import fingerprint_sha256
from system1_action.runs.must import must_asks


class Account:
    """Reserves and settles one run. One that can do without the ledger only warns if it fails."""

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
        """The ledger's index, or None if the run goes on without it."""
        with self._before_spending():
            index = self._ledger.read()
            self._require_claim(index)
            return index
        return None

    def admit(self, plan: Plan, earlier: Earlier, *, shards: int | None = None) -> None:
        """Reserve the run's spend and cases. With `shards`, do so as their claim."""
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
            if self._context.workflow_run and admission.entry.heldout_cases:
                index.artifact_key = index.artifact_key or os.urandom(24).hex()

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
            self._admission(plan, earlier)._replace(second_look=look).apply(index)

    def settle(self, report: RedactedReport, plan: Plan) -> None:
        """Store what the run spent and measured. A failure becomes a warning."""
        context, is_paid = self._context, self._setup.is_paid
        is_published = discloses_cases(report.split, "published", context.detail)
        merge_needs_it = self._is_workflow_shard and not is_published
        if (self._left_out_by and not merge_needs_it) or self._setup.audits_an_update:
            return
        is_needed = merge_needs_it or self.dependence is not None
        starts_baseline = bool(plan.audit and plan.audit.starts_baseline)
        is_of_baseline = starts_baseline or bool(report.drift and report.drift.joined_requests)
        wants_records = (
            (context.workflow_run is not None and is_paid)
            or merge_needs_it
            or report.split.is_used_once
            or is_of_baseline
        )
        spent = spent_on(report.all_records, report.config.price)
        try:
            with self._ledger.patiently() if self._charge_id or is_needed else nullcontext():
                self.has_records = wants_records and keep_records(
                    self._ledger, report, context.detail, is_of_baseline=is_of_baseline
                )
                if self._charge_id or not self._is_workflow_shard:
                    settle(
                        self._own_index or self._ledger,
                        report,
                        {self._charge_id: spent} if self._charge_id else {},
                        has_records=self.has_records,
                        starts_baseline=starts_baseline,
                    )
        except LedgerUnavailable as error:
            self.is_unsettled, self.has_records = is_needed, False
            self._warn("The result is not in the ledger.", error, is_needed=is_needed)
            if is_needed and context.workflow_run is None:
                self.warnings.append("To store it, run the same command with --resume.")
        else:
            self._keep_answers(report)

    def _require_claim(self, index: Index) -> None:
        """Refuse a held-out shard with no claim, which could spend while another is refused."""
        setup = self._setup
        uses_up = setup.provider.uses_up_heldout and setup.settings.split.is_used_once
        if not (self._is_workflow_shard and uses_up):
            return
        claim = index.runs.get(self._context.workflow_run or "")
        if not (
            claim and claim.heldout_cases and claim.fingerprint == fingerprint_sha256(setup.header)
        ):
            raise Refusal(
                "shard: this workflow run holds no claim on these held-out cases. No request was "
                "sent. Re-run all jobs, or start a new run whose first job has the mode `claim` "
                "and the same inputs."
            )

    def _keep_answers(self, report: RedactedReport) -> None:
        context = self._context
        try:
            with self._ledger.patiently() if self._charge_id else nullcontext():
                is_of_base = context.may_change_baseline
                keep_answers(self._ledger, report, context.detail, is_of_base=is_of_base)
        except LedgerUnavailable as error:
            self._warn("The answers are not in the ledger, so no check can use them.", error)

    def _require_earlier_spend(self, earlier: Earlier) -> None:
        """Refuse a re-run that cannot learn what was spent, or tell a later one what it spends."""
        if earlier.charges or self._left_out_by:
            self.dependence = self.dependence or "A re-run"
            with self._before_spending():
                if self._left_out_by:
                    raise self._left_out_by
            return
        attempt = self._inputs.earlier_attempt
        if attempt and attempt.report and attempt.is_latest:
            return
        had_to_reserve = _dependence(self._setup, self._inputs) and not self._has_another_entry()
        if not (had_to_reserve or (attempt and attempt.sent_nothing)):
            refuse_unknown_spend()
        self.dependence = self.dependence or "A re-run without its earlier records"

    def _has_another_entry(self) -> bool:
        """Whether the ledger knows this workflow run, suite and split under another id."""
        own_id, settings = self._context.workflow_run or "", self._setup.settings
        own = (workflow_run_in(own_id), settings.name, settings.split)
        return any(
            (workflow_run_in(run_id), run.suite, run.split) == own
            for run_id, run in self._ledger.read().runs.items()
            if own_id not in (run_id, run.parent)
        )

    def _is_covered_by_claim(self) -> bool:
        """Whether an open claim holds what all the shards together may send."""
        if not self._is_workflow_shard:
            return False
        index, settings = self._ledger.read(), self._setup.settings
        claim_id = self._context.workflow_run or ""
        claim = index.runs.get(claim_id)
        if not (claim and claim.shards and (reserved := claim.open_charge)):
            return False
        asks = len(self._setup.split_cases()) * settings.repeats
        most = (asks + len(must_asks(settings, self._setup.corpus))) * self._setup.limits.attempts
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
            id=os.urandom(6).hex(),
            is_claim=shards is not None,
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
    """The requests behind these records, and their cautious cost."""
    return Spent(
        requests=sum(record.http_attempts for record in records),
        usd=price.chargeable(records) if price else None,
    )


def most_spent(plan: Plan) -> Spent:
    """What a run has spent so far, and all that it may still spend."""
    before = spent_on(plan.carried, plan.header.config.price)
    usd = None if before.usd is None else before.usd + plan.allowance.most_usd
    return Spent(requests=before.requests + plan.allowance.requests, usd=usd)


def _dependence(setup: Setup, inputs: Inputs) -> str | None:
    settings = setup.settings
    reasons = {
        "A held-out run": setup.provider.uses_up_heldout and settings.split.is_used_once,
        "A monthly cap": setup.spends_under_monthly_cap,
        "An audit": settings.split.watches_drift
        and (settings.accept_baseline or not inputs.baseline)
        and not setup.audits_an_update,
    }
    return next((reason for reason, applies in reasons.items() if applies), None)
