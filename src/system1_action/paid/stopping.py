"""`--stop-early`: ask what can break a floor first, and no more once one is out of reach."""

from collections.abc import Callable

from system1_action.analysis.metrics.scoring import floors_of_split
from system1_action.analysis.planning.reach import Reach
from system1_action.core.intervals import Direction
from system1_action.core.vocabulary import MUST
from system1_action.paid.context import Inputs
from system1_action.paid.planning import Plan
from system1_action.runs.comparing import records_by_case
from system1_action.runs.runner import Runner


def ask_while_in_reach(
    plan: Plan, inputs: Inputs, runner: Runner, warn: Callable[[str], None]
) -> dict[str, Direction]:
    """Asks until a floor is out of reach. Returns those floors, or nothing if all was asked."""
    runner.ask([ask for ask in plan.asks if ask.probe == MUST])
    asks = [ask for ask in plan.asks if ask.probe != MUST]
    keys = [ask.key for ask in asks]
    reach = Reach(
        floors_of_split(plan.header.config.floors, plan.header.split),
        plan.cases,
        records=plan.carried,
        open_questions=keys,
        baseline=records_by_case(inputs.baseline) if inputs.baseline else None,
    )
    if not reach.follows_a_floor:
        warn("stop-early: no floor on decisions applies, so every case is asked.")
    if reach.missed:
        return reach.missed if keys else {}
    urgency = reach.urgency(keys)
    unasked = runner.ask(sorted(asks, key=lambda ask: urgency(ask.key)), until=reach.add)
    return reach.missed if unasked else {}
