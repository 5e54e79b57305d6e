"""Before the first request: claim the held-out cases and reserve the spend, in one write."""

from collections.abc import Mapping
from math import ceil
from typing import NamedTuple

from system1_action.core.errors import Refusal
from system1_action.paid.ledger.index import Charge, Index, RunEntry, month_of, workflow_run_in
from system1_action.paid.ledger.shards import (
    are_one_run,
    close_claim,
    draw_on_claim,
    fold,
    reduce_by,
    refuse_another_division,
    spending,
)
from system1_action.providers.registry import provider_named
from system1_action.runs.documents import SecondLook


class Spent(NamedTuple):
    """A run's cautious total over all its parts."""

    requests: int
    usd: float | None


class Admission(NamedTuple):
    """A run's request to start: its entry, its reservation and the caps that it must fit."""

    run_id: str
    entry: RunEntry
    """As it would be if the run were new."""
    charge: Charge
    charges_seen: int
    """How many parts the run had when it was planned."""
    shards_seen: Mapping[str, RunEntry]
    """What its shards, or this shard itself, had written apart."""
    knows_earlier_spend: bool
    """The holder has the records of the part that it left unsettled, which can so be settled."""
    second_look: SecondLook | None
    monthly_max_requests: int | None
    monthly_max_usd: float | None

    def changes_nothing(self, index: Index) -> bool:
        """Whether the run has ended already, and only publishes its result again."""
        entry = self.shards_seen.get(self.run_id) or index.runs.get(self.run_id)
        return bool(entry and entry.status == "complete" and not self.charge.requests)

    def apply(self, index: Index) -> None:
        """Enters the run in the index, for `Ledger.update`. After a Refusal nothing is written."""
        fold(index, self.shards_seen)
        look = look_number(index, self.run_id, self.entry, may_look_again=bool(self.second_look))
        entry = index.runs.setdefault(self.run_id, self.entry.model_copy(deep=True))
        if any(charge.id == self.charge.id for charge in entry.charges):
            return
        is_same_look = look == (self.second_look.count if self.second_look else 1)
        if len(entry.charges) != self.charges_seen or not is_same_look:
            raise Refusal(
                "Another process has just taken up this run or its cases. No request was sent. "
                "Wait for its result."
            )
        refuse_another_division(index, self.run_id, entry, self.entry.shards)
        close_claim(entry)  # The run is taken up whole.
        if self.knows_earlier_spend:
            self._settle_own_earlier_part(entry)
        charge = self.charge.model_copy()
        for spent in spending(index, self.run_id) if self.entry.shards else ():
            reduce_by(charge, spent)  # A re-run's claim is for what the shards have left.
        draw_on_claim(index, self.entry, charge)
        self._refuse_over_cap(index, charge)
        entry.status = "running"
        entry.heldout_cases, entry.shards = self.entry.heldout_cases, self.entry.shards
        entry.charges.append(charge)
        entry.second_look = self.second_look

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

    def _refuse_over_cap(self, index: Index, charge: Charge) -> None:
        if provider_named(self.entry.provider).is_free or not charge.requests:
            return
        month = month_of(charge.at)
        spend = index.spend(month)
        caps = [
            ("requests", self.monthly_max_requests, spend.requests, charge.requests),
            ("usd", self.monthly_max_usd, spend.usd, charge.usd or 0),
        ]
        for unit, cap, used, wanted in caps:
            # The margin is for rounding in a sum of dollars, and is far below one token's price.
            if cap is not None and used + wanted > cap + 1e-12:
                raise Refusal(
                    f"monthly-max-{unit}: {_amount(used)} of {_amount(cap)} is spent or reserved "
                    f"in {month}, and this run may need {_amount(wanted)}. No request was sent. "
                    f"Raise the cap to {_amount(ceil((used + wanted) * 1e6) / 1e6)}, or wait for "
                    "next month; `system1 ledger` shows the spend."
                )


def look_number(index: Index, run_id: str, entry: RunEntry, *, may_look_again: bool) -> int:
    """Which look at the entry's held-out cases this run is. Refuses one that was not meant."""

    def number_of(key: str) -> int:
        look = index.look_of(key)
        return look.count if look else 1

    wanted, latest = {*entry.heldout_cases}, 0
    for key in (run_id, entry.parent or "") if wanted else ():
        if key in index.runs and index.runs[key].heldout_cases:
            return number_of(key)
    for key, other in index.runs.items() if wanted else ():
        is_own = are_one_run(run_id, entry, key, other)
        if not is_own and (used := wanted.intersection(other.heldout_cases)):
            if not may_look_again:
                raise used_cases_refusal(other, used=len(used), of=len(wanted))
            latest = max(latest, number_of(key))
    return latest + 1


def used_cases_refusal(run: RunEntry, *, used: int, of: int) -> Refusal:
    when = f" on {run.charges[0].at[:10]}" if run.charges else ""
    unfinished = " If some of its requests failed, `resume` with `retry-failed` asks those again."
    if run.status != "complete":
        whole = ", but no `shards`" if run.shards else ""
        unfinished = (
            " That run is not finished. If it is no longer running, finish it with `resume` and "
            f"`retry-failed`, and the settings that it had{whole}."
        )
    if run.shards and run.open_charge:
        unfinished += " If none of its shards began, re-run its merge job, which frees the cases."
    elif run.open_charge and (number := workflow_run_in(run.open_charge.holder)):
        unfinished += (
            f" But first re-run the failed jobs of workflow run {number}: after an outage, only "
            "its artifact has the answers."
        )
    return Refusal(
        f"{used} of these {of} held-out cases were used by a run of the suite {run.suite}{when}, "
        f"and held-out is used once. No request was sent.{unfinished} To ask them again, run the "
        "`audit` split; `system1 corpus retire` moves them there and makes room for new cases. "
        "Or give `second-look` a reason, which every output of the run then shows."
    )


def settle_charge(charge: Charge, spent: Spent) -> None:
    charge.requests = max(0, spent.requests - charge.requests_before)
    charge.usd = None if spent.usd is None else max(0.0, spent.usd - charge.usd_before)
    charge.settled = True


def _amount(value: float) -> str:
    return f"{value:,.12f}".rstrip("0").rstrip(".")
