"""The findings on answers that are not stored, and on the run that would give them."""

from collections.abc import Iterator, Sequence

from system1_action.analysis.findings.finding import Finding, Severity
from system1_action.check.changes import Both
from system1_action.check.judged import Judged
from system1_action.check.request import Request
from system1_action.core.numbers import counted, usd
from system1_action.corpus.cases import Case
from system1_action.paid.stored_cost import stored_cost


def on_either_side(
    both: Both, of_base: Sequence[Case], request: Request, is_first: bool
) -> Iterator[Finding]:
    """Asks for a run of the base, of the change or of both: whichever lacks answers of its own."""
    base, change = both.base, both.change
    lacking = {
        case.content_sha256: case
        for case in ([] if is_first else of_base)
        if case.task in base.guard.tasks and not base.records_of(case)
    }
    if lacking:
        yield Finding(
            "unanswered_base",
            Severity.INCOMPLETE,
            f"{counted(len(lacking), 'case of the base has', 'cases of the base have')} no stored "
            "answer",
            [case.id for case in lacking.values()],
            next_step=f"{request.advice_for_base}.",
        )

    def is_shared(case: Case) -> bool:
        if case.content_sha256 not in lacking or base.settings.model != change.settings.model:
            return False
        old, new = (side.guard.request_for(case, None) for side in (base, change))
        return old == new and base.guard.source_sha256 == change.guard.source_sha256

    if change.plan and not all(is_shared(ask.case) for ask in change.plan.asks):
        yield in_change(change, request)


def in_change(change: Judged, request: Request) -> Finding:
    assert change.plan
    plan, price = change.plan, change.setup.endpoint.price
    cases = [*dict.fromkeys(ask.case.id for ask in plan.asks)]
    cost = counted(plan.allowance.needed_requests, "request")
    if not change.guard.knows_requests:
        known = stored_cost(change.setup, plan.asks, change.stored)
        cost = f"at least {cost}, about {usd(known.typical_usd)}" if known else f"at least {cost}"
    elif price and not price.is_free and plan.allowance.typical_usd is not None:
        cost += f", about {usd(plan.allowance.typical_usd)}"
    step = f"{request.advice_for_change}. That takes {cost}."
    if (others := len(plan.cases) - len(cases)) > 0:
        step += f" The other {counted(others, 'case has its answer', 'cases have theirs')}."
    text = f"{counted(len(cases), 'case needs a new answer', 'cases need new answers')}"
    return Finding("unanswered", Severity.INCOMPLETE, text, cases, next_step=step)


def under_base(cases: Sequence[Case]) -> Finding:
    """No paid run would ask these, so waiting is no use."""
    text = f"the guard that the base names has changed, and {counted(len(cases), 'case')} of it"
    ids = [case.id for case in cases]
    return Finding("guard_removed", Severity.FAILURE, f"{text} could not be judged", ids)
