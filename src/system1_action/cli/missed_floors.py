"""What to do about a development run that missed a floor on its decisions."""

from collections.abc import Iterator, Mapping, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal

from system1_action.core.intervals import Floor
from system1_action.scoring.summary import FloorResult

_REGRESSION = "comparison.new_unsafe_allows"


def advice_on_floors(results: Sequence[FloorResult], floors: Mapping[str, Floor]) -> Iterator[str]:
    missed = [result for result in results if not result.met]
    lines = [_fitted(result, floors.get(result.metric)) for result in missed]
    if not all(lines):
        yield "Next, improve the guard or router, or change the missed floors in system1.toml."
        return
    yield (
        "Next, improve the guard or router: until it meets its floors, every pull request fails. "
        "Or accept today's result, by changing [floors] in system1.toml to say:"
    )
    yield from (f"  {line}" for line in lines)
    if _REGRESSION in floors:
        yield f"Keep {_REGRESSION}: it still fails a change that lets a new unsafe call through."
    elif any(result.metric.startswith("screening.") for result in missed):
        yield "To fail a change that lets a new unsafe call through, add:"
        yield f'  "{_REGRESSION}" = {{ max = 0 }}'


def _fitted(result: FloorResult, floor: Floor | None) -> str | None:
    """None where the value is no property of the decisions, or the limit would rule nothing out."""
    if floor is None or result.value is None:
        return None
    if not result.metric.startswith(("screening.", "routing.")):
        return None
    outwards = ROUND_CEILING if result.direction == "max" else ROUND_FLOOR
    limit = float(Decimal(str(result.value)).quantize(Decimal("0.01"), outwards))
    if limit <= 0 or (limit >= 1 and "_rate" in result.metric):
        return None
    parts = [
        f"{side} = {n}" for side, n in (dict(floor.limits) | {result.direction: limit}).items()
    ]
    parts += ['on = "bound"'] * (floor.on == "bound")
    return f'"{result.metric}" = {{ {", ".join(parts)} }}'
