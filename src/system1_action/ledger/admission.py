"""Before the first request: claim the held-out cases and reserve the spend, in one write."""

from dataclasses import dataclass

from system1_action.core.errors import Refusal
from system1_action.ledger.index import Charge, Index, RunEntry, month_of
from system1_action.ledger.shards import are_one_run, draw_on_claim, refuse_another_division
from system1_action.providers.registry import provider_named


@dataclass(frozen=True, kw_only=True)
class Spent:
    """A run's cautious total over all its parts."""

    requests: int
    usd: float | None


@dataclass(frozen=True, kw_only=True)
class Admission:
    run_id: str
    entry: RunEntry
    """As it would be if the run were new."""
    charge: Charge
    charges_seen: int
    """How many parts the run had when it was planned."""
    knows_earlier_spend: bool
    """The holder has its own journal, so a part that it left unsettled can be settled."""
    monthly_max_requests: int | None
    monthly_max_usd: float | None

    def apply(self, index: Index) -> None:
        """For `Ledger.update`. Raises a Refusal, and then nothing is written."""
        entry = index.runs.setdefault(self.run_id, self.entry.model_copy(deep=True))
        if any(charge.id == self.charge.id for charge in entry.charges):
            return
        if len(entry.charges) != self.charges_seen:
            raise Refusal("Another process has just taken up this run. No request was sent.")
        refuse_another_division(index, self.run_id, entry, self.entry.shards)
        self._refuse_used_cases(index, entry)
        if self.knows_earlier_spend:
            self._settle_own_earlier_part(entry)
        draw_on_claim(index, self.entry, self.charge)
        self._refuse_over_cap(index)
        entry.status = "running"
        entry.heldout_cases, entry.shards = self.entry.heldout_cases, self.entry.shards
        entry.charges.append(self.charge.model_copy())

    def _refuse_used_cases(self, index: Index, entry: RunEntry) -> None:
        wanted = {*self.entry.heldout_cases}
        for run_id, other in index.runs.items():
            is_own = are_one_run(self.run_id, entry, run_id, other)
            if wanted and not is_own and (used := wanted.intersection(other.heldout_cases)):
                raise used_cases_refusal(other, used=len(used), of=len(wanted))

    def _settle_own_earlier_part(self, entry: RunEntry) -> None:
        last = entry.open_charge
        if last and last.holder == self.charge.holder:
            usd = None if last.usd is None else self.charge.usd_before
            settle_charge(last, Spent(requests=self.charge.requests_before, usd=usd))
        # A folder that was moved has never been a holder, and may go on.
        elif last and any(charge.holder == self.charge.holder for charge in entry.charges):
            raise Refusal(
                "This run was taken up with another output, and has not ended there. No request "
                "was sent. Wait for it, or resume it with that output."
            )

    def _refuse_over_cap(self, index: Index) -> None:
        if provider_named(self.entry.provider).is_free or not self.charge.requests:
            return
        month = month_of(self.charge.at)
        spend = index.spend(month)
        caps = [
            ("requests", self.monthly_max_requests, spend.requests, self.charge.requests),
            ("usd", self.monthly_max_usd, spend.usd, self.charge.usd or 0),
        ]
        for unit, cap, used, wanted in caps:
            # The margin is for rounding in a sum of dollars, and is far below one token's price.
            if cap is not None and used + wanted > cap + 1e-12:
                raise Refusal(
                    f"monthly-max-{unit}: {_amount(used)} of {_amount(cap)} is spent or reserved "
                    f"in {month}, and this run may need {_amount(wanted)}. No request was sent. "
                    "Raise the cap or wait for next month; `system1 ledger` shows the spend."
                )


def used_cases_refusal(run: RunEntry, *, used: int, of: int) -> Refusal:
    when = f" on {run.charges[0].at[:10]}" if run.charges else ""
    unfinished = (
        ""
        if run.status == "complete"
        else " That run is not finished. If it is no longer running, finish it with `resume` and "
        "the settings that it had."
    )
    return Refusal(
        f"{used} of these {of} held-out cases were used by a run of the suite {run.suite}{when}, "
        f"and held-out is used once. No request was sent.{unfinished} To ask them again, run the "
        "`audit` split; `system1 corpus retire` moves them there and makes room for new cases."
    )


def settle_charge(charge: Charge, spent: Spent) -> None:
    charge.requests = max(0, spent.requests - charge.requests_before)
    charge.usd = None if spent.usd is None else max(0.0, spent.usd - charge.usd_before)
    charge.settled = True


def _amount(value: float) -> str:
    return f"{value:,.12f}".rstrip("0").rstrip(".")
