"""The floor that a guard meets today, in place of one that it missed."""

from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal

from system1_action.analysis.findings.floors import is_on_quality
from system1_action.analysis.metrics.summary import FloorResult, Summary
from system1_action.core.intervals import Floor


def floor_that_fits(missed: FloorResult, floor: Floor | None, summary: Summary) -> Floor | None:
    """`floor`, with the missed end moved out to the measured value.

    None where the value is no property of the decisions, or the limit would rule nothing out.
    """
    if floor is None or missed.value is None:
        return None
    if not missed.metric.startswith(("screening.", "routing.")):
        return None
    outwards = ROUND_CEILING if missed.direction == "max" else ROUND_FLOOR
    limit = float(Decimal(str(missed.value)).quantize(Decimal("0.01"), outwards))
    fitted = missed.model_copy(update={"limit": limit})
    is_empty = is_on_quality(missed, summary) and not is_on_quality(fitted, summary)
    if is_empty or limit <= 0 or (limit >= 1 and "_rate" in missed.metric):
        return None
    return floor.model_copy(update={missed.direction: limit})
