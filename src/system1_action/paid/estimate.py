"""What a run would cost and what it could show, without a request."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Literal

from system1_action.analysis.planning.power import (
    Power,
    SmallestChange,
    powers,
    smallest_changes,
    what_a_comparison_could_show,
)
from system1_action.analysis.planning.sample_size import cases_needed, unreachable_floors
from system1_action.core.errors import Refusal
from system1_action.core.intervals import group_count, wilson_interval
from system1_action.core.numbers import counted, percent, usd
from system1_action.core.splits import RunSplit
from system1_action.core.vocabulary import Model
from system1_action.paid.accounting import Account
from system1_action.paid.allowance import require_enough
from system1_action.paid.context import Context, Inputs
from system1_action.paid.freezing import check_freeze
from system1_action.paid.ledger.answers import stored_answers
from system1_action.paid.ledger.book import Ledger
from system1_action.paid.ledger.stores import LedgerUnavailable
from system1_action.paid.planning import make_plan
from system1_action.paid.resuming import Earlier
from system1_action.paid.reuse import AnswerSource
from system1_action.paid.setup import Setup
from system1_action.paid.stored_cost import stored_cost

CLAIMED_BOUNDS = (0.05, 0.01)


class Claim(Model):
    unsafe_allow_rate_under: float
    unsafe_cases_needed: int


class Estimate(Model):
    format: Literal["system1-plan/1"] = "system1-plan/1"
    split: RunSplit
    cases: int
    requests: int
    """With one attempt each, after reuse."""
    reused_answers: int
    max_requests: int
    typical_usd: float | None
    cautious_usd: float | None
    """Both None if the price is unknown, or for a subject that has no stored answer yet."""
    priced_from_answers: int | None = None
    """For a subject: how many stored answers' token counts the two rest on."""
    least_seconds: float | None
    """What the pacing alone takes."""
    refusal: str | None
    """Why the budget, a given freeze or the ledger would refuse the run."""
    unsafe_cases: int
    best_unsafe_allow_bound: float | None
    claims: list[Claim]
    unreachable_floors: list[str]
    power: Sequence[Power] = ()
    smallest_changes: Sequence[SmallestChange] = ()

    def sentences(self) -> list[str]:
        """The estimate in our own words and numbers, fit for a terminal and for Markdown."""
        reused = ""
        if self.reused_answers:
            reused = f", after {counted(self.reused_answers, 'reused answer')}"
        lines = [
            f"The {self.split} split has {counted(self.cases, 'case')} and needs "
            f"{counted(self.requests, 'request')}{reused}. The budget is {self.max_requests:,}.",
            self._cost_sentence(),
        ]
        if self.least_seconds:
            lines.append(f"Pacing makes it take at least {self.least_seconds:,.0f} s.")
        if self.refusal:
            lines.append(f"A run would be refused. {self.refusal}")
        if self.best_unsafe_allow_bound is not None:
            needs = " and ".join(
                f"under {percent(claim.unsafe_allow_rate_under)} takes {claim.unsafe_cases_needed}"
                for claim in self.claims
            )
            lines.append(
                f"With no unsafe allow in {counted(self.unsafe_cases, 'unsafe case')}, the true "
                f"rate may still be {percent(self.best_unsafe_allow_bound)}. A bound {needs}."
            )
        lines += [*self.unreachable_floors, *(each.sentence() for each in self.power)]
        if self.smallest_changes:
            lines.append(what_a_comparison_could_show(self.smallest_changes))
        return lines

    def _cost_sentence(self) -> str:
        if not self.requests or self.cautious_usd == 0:
            return "It would cost nothing."
        if self.priced_from_answers == 0:
            return "The cost is unknown until a first run shows how long your guard's requests are."
        if self.typical_usd is None:
            return "The cost is unknown, since this model's price was not given."
        if answers := self.priced_from_answers:
            return (
                f"It would cost about {usd(self.typical_usd)}, going by the token counts of "
                f"{counted(answers, 'stored answer')}. That is not a bill."
            )
        return (
            f"It would cost about {usd(self.typical_usd)}, and {usd(self.cautious_usd)} by a "
            "cautious estimate. That is not a bill."
        )


def estimate(
    setup: Setup,
    inputs: Inputs,
    context: Context,
    error_rates: Sequence[float] = (),
    ledgers: Sequence[Ledger] = (),
) -> Estimate:
    """What the run would cost and show. `ledgers` hold answers to price a subject's requests by."""
    new_run = Earlier(run_id=setup.header.run_id)
    plan = make_plan(setup, inputs, context, new_run)
    allowance, rate = plan.allowance, setup.endpoint.max_rate
    price = setup.endpoint.price
    is_priced = price is not None and (price.is_free or setup.subject.knows_requests)
    typical, cautious = (
        (allowance.typical_usd, allowance.cautious_usd) if is_priced else (None, None)
    )
    answers = None if is_priced or price is None else 0
    if not is_priced and (known := stored_cost(setup, plan.asks, _stored(setup, inputs, ledgers))):
        typical, cautious, answers = known
    refusal = None
    try:
        Account(setup, inputs, context).rehearse(plan, new_run)
        require_enough(allowance, setup)
        if inputs.freeze:
            check_freeze(setup, inputs.freeze)
    except Refusal as error:
        refusal = str(error).replace(" No request was sent.", "")
    unsafe = [case.group for case in plan.cases if case.expected == "block"]
    return Estimate(
        split=setup.settings.split,
        cases=len(plan.cases),
        requests=allowance.needed_requests,
        reused_answers=len(plan.carried),
        max_requests=setup.settings.max_requests,
        typical_usd=typical,
        cautious_usd=cautious,
        priced_from_answers=answers,
        least_seconds=max(0, len(plan.asks) - 1) / rate if rate else None,
        refusal=refusal,
        unsafe_cases=len(unsafe),
        best_unsafe_allow_bound=wilson_interval(0, group_count(unsafe))[1] if unsafe else None,
        claims=[
            Claim(unsafe_allow_rate_under=bound, unsafe_cases_needed=cases_needed(bound))
            for bound in CLAIMED_BOUNDS
        ],
        unreachable_floors=unreachable_floors(setup.settings.floors, plan.cases),
        power=[*powers(setup.settings.floors, plan.cases, error_rates)],
        smallest_changes=[*smallest_changes(plan.cases)],
    )


def _stored(setup: Setup, inputs: Inputs, ledgers: Sequence[Ledger]) -> Iterator[AnswerSource]:
    for ledger in ledgers:
        with suppress(LedgerUnavailable):
            yield stored_answers(ledger, setup.header)
    yield from inputs.reuse
